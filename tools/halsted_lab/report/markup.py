"""Pieces of HTML. Text is escaped unless it is `Html` already."""

import base64
import html
import io
from collections.abc import Iterable, Sequence

from matplotlib import rc_context
from matplotlib.figure import Figure


class Html(str):
    pass


def tag(name: str, *content: object, **attributes: object) -> Html:
    """Write `class_` for `class`."""
    settings = "".join(f' {key.rstrip("_")}="{html.escape(str(value))}"' for key, value in attributes.items())
    inside = "".join(one if isinstance(one, Html) else html.escape(str(one)) for one in content)
    return Html(f"<{name}{settings}>{inside}</{name}>")


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """A row of one cell is a subheading."""
    body = (
        tag(
            "tr",
            *(tag("td", cell) for cell in row) if len(row) > 1 else [tag("th", *row, colspan=len(heading))],
        )
        for row in rows
    )
    return tag("div", tag("table", tag("tr", *(tag("th", cell) for cell in heading)), *body), class_="scroll")


def tile(label: str, value: str, detail: str) -> Html:
    return tag("div", label, tag("b", value), tag("small", detail), class_="tile")


def picture(caption: str, figure: Figure) -> Html:
    with rc_context({"svg.hashsalt": "halsted"}):  # the same figure is then the same bytes
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return tag(
        "figure", Html(f'<img alt="{html.escape(caption)}" src="{source}">'), tag("figcaption", caption)
    )
