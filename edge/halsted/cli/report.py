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
    grades = []
    for target, grade in result["grades"].items():
        unseen = result["model"]["cards"][target]["balanced_accuracy"]
        trust = (
            "model trained on simulated data"
            if result["model"]["simulated"]
            else f"{unseen:.0%} right on unseen people"
        )
        grades.append((target, grade["label"], f"({trust})"))
    body = sections(
        ("Streams", streams_table(result["streams"])),
        ("Measurements", table((m["name"], m["value"], m["unit"]) for m in result["measurements"].values())),
        ("Grades", table(grades)),
        ("No grade", bullets(withheld["reason"] for withheld in result["withheld"])),
        ("Notes", bullets(result["notes"])),
        ("Stored in", bullets([result["path"]] if result.get("path") else [])),
    )
    return f"{', '.join(filter(None, labels))}\n\n{body}"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "-" if value is None else str(value)
