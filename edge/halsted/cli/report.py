"""What commands print."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halsted.scoring.result import Result


@dataclass(frozen=True)
class Report:
    data: Mapping[str, Any]  # for --json
    text: str
    failed: bool = False


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def sections(*parts: tuple[str, Sequence[str]]) -> str:
    """Each a heading and its lines. Empty ones are left out."""
    return "\n\n".join("\n".join([heading, *lines]) for heading, lines in parts if lines)


def bullets(sentences: Iterable[str]) -> list[str]:
    return [f"  {sentence}" for sentence in sentences]


def streams_table(streams: Mapping[str, Mapping[str, Any]]) -> list[str]:
    columns = ("kind", "samples", "lost", "duration_s", "rate_hz", "sync_error_ms", "lag_ms")
    return table(
        [("name", *columns), *((name, *(row[key] for key in columns)) for name, row in streams.items())]
    )


def results_report(results: "Sequence[Result]") -> Report:
    data = [result.model_dump(mode="json", by_alias=True) for result in results]
    return received_report(data)


def received_report(data: Sequence[Mapping[str, Any]]) -> Report:
    return Report(data[0] if len(data) == 1 else {"results": data}, "\n\n".join(map(_result_text, data)))


def _result_text(result: Mapping[str, Any]) -> str:
    labels = [result["recording"], result["task"], result["participant"], result["simulated"] and "simulated"]
    grades = [_grade_row(target, grade, result["model"]) for target, grade in result["grades"].items()]
    body = sections(
        ("Streams", streams_table(result["streams"])),
        ("Measurements", table((m["name"], m["value"], m["unit"]) for m in result["measurements"].values())),
        ("Grades", table(grades)),
        ("Feedback", bullets(result["feedback"])),
        ("Least like the experts", bullets(map(_moment_text, result["moments"]))),
        ("No grade", bullets(withheld["reason"] for withheld in result["withheld"])),
        ("Notes", bullets(result["notes"])),
        ("Stored in", bullets([result["path"]] if result.get("path") else [])),
    )
    return f"{', '.join(filter(None, labels))}\n\n{body}"


def _moment_text(moment: Mapping[str, Any]) -> str:
    start, end = ("{}:{:02d}".format(*divmod(int(moment[key]), 60)) for key in ("start_s", "end_s"))
    return f"{start} to {end}: {moment['text']}"


def _grade_row(target: str, grade: Mapping[str, Any], model: Mapping[str, Any]) -> tuple[str, ...]:
    card = model["cards"][target]
    if grade["interval"]:
        sure = "probably {:g} to {:g}".format(*grade["interval"])
        trust = f"off by {card['mae']:.2g} on average for unseen people"
    else:
        sure = f"{min(grade['probabilities'][grade['label']], 0.99):.0%} likely"
        trust = f"{card['balanced_accuracy']:.0%} right on unseen people"
    return (
        target,
        grade["label"],
        sure,
        f"({'model trained on simulated data' if model['simulated'] else trust})",
    )


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "-" if value is None else str(value)
