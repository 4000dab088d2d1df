"""Reads an ELAN annotation file (.eaf): its tiers as marks, and how it lines up the files that it links."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from halsted.errors import InputError
from halsted.limits import MAX_MARKS, MAX_TIME_S, read_small
from halsted.trial import Mark

MAX_BYTES = 50_000_000
RECORDING_PROPERTY = "halsted.recording"

_MAX_ELEMENTS = 10 * MAX_MARKS
_SpanMs = tuple[float, float]


@dataclass(frozen=True)
class Link:
    name: str  # the file's, without its folder
    origin_s: float  # the time in the file at which ELAN's clock reads zero
    is_video: bool


@dataclass(frozen=True)
class Annotations:
    path: Path
    marks: tuple[Mark, ...]  # on ELAN's clock
    kinds: tuple[str, ...]  # of all its tiers, the empty ones too
    links: tuple[Link, ...]
    recording_uid: str | None  # of the recording that it was exported from
    notes: tuple[str, ...]

    def link_to(self, name: str) -> Link | None:
        return next((link for link in self.links if link.name.casefold() == name.casefold()), None)


def read_elan(path: Path) -> Annotations:
    try:
        document = _parse(path)
        if document.tag != "ANNOTATION_DOCUMENT":
            raise InputError(f"{path} is XML, but not an ELAN file.")
        return _annotations(path, document)
    except InputError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path} is damaged, or not an ELAN file: {problem:.200}.") from None


def _parse(path: Path) -> Element:
    content = read_small(path, MAX_BYTES)
    if content.count(b"<") - content.count(b"</") > _MAX_ELEMENTS:
        raise _too_many(path)

    def refuse(*_: object) -> None:
        raise InputError(f"{path} has a DOCTYPE, which ELAN never writes. Save it again from ELAN.")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse  # only there can entities be declared
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    parser.Parse(content, True)
    return builder.close()


def _too_many(path: Path) -> InputError:
    return InputError(f"{path} has more than the limit of {MAX_MARKS:,} annotations.")


def _annotations(path: Path, document: Element) -> Annotations:
    slots = document.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    slots_ms = {slot.attrib["TIME_SLOT_ID"]: _ms(slot.attrib["TIME_VALUE"]) for slot in slots}
    tiers = {tier.attrib["TIER_ID"]: tier for tier in document.iterfind("TIER")}
    parents = {name: {tier.get("PARENT_REF", "")} & tiers.keys() for name, tier in tiers.items()}
    spans_ms: dict[str, _SpanMs] = {}
    marks, untimed = [], 0
    for name in TopologicalSorter(parents).static_order():
        tier, kind = tiers[name], _kind(name)
        spans_ms |= _aligned(tier, slots_ms)
        spans_ms |= dict(_referring(tier, spans_ms))
        for annotation in tier.iterfind("ANNOTATION/*"):
            if not (span_ms := spans_ms.get(annotation.attrib["ANNOTATION_ID"])):
                untimed += 1
                continue
            if span_ms[0] > span_ms[1]:
                raise ValueError(f"on tier {name!r}, what starts at {span_ms[0] / 1e3:g} s ends before that")
            value = annotation.findtext("ANNOTATION_VALUE", "").strip()
            marks.append(
                Mark(kind, span_ms[0] / 1e3, span_ms[1] / 1e3, value.lower() if kind == "side" else value)
            )
    if len(marks) > MAX_MARKS:
        raise _too_many(path)
    return Annotations(
        path,
        tuple(sorted(marks, key=lambda mark: mark.start_s)),
        tuple(dict.fromkeys(map(_kind, tiers))),
        tuple(_links(document)),
        document.findtext(f"HEADER/PROPERTY[@NAME='{RECORDING_PROPERTY}']"),
        (f"Left out {untimed} of the annotations, for having no time",) if untimed else (),
    )


def _kind(tier: str) -> str:
    """`In use`, `IN-USE` and `in_use (2)` are all `in_use`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r" \(\d+\)$", "", tier).casefold())) or "unnamed"


def _ms(text: str) -> float:
    if not abs(value := float(text)) < 1e3 * MAX_TIME_S:
        raise ValueError(f"{text!r} is not a time")
    return value


def _aligned(tier: Element, slots_ms: dict[str, float]) -> dict[str, _SpanMs]:
    """Slots without a time are spread evenly between those with one, as ELAN shows them, and so gain one."""
    ends = {
        each.attrib["ANNOTATION_ID"]: (each.attrib["TIME_SLOT_REF1"], each.attrib["TIME_SLOT_REF2"])
        for each in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
    }
    following = dict(ends.values())
    for first in [slot for slot in following if slot in slots_ms]:
        chain = [following.pop(first)]
        while chain[-1] not in slots_ms and chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        if chain[-1] in slots_ms:
            step_ms = (slots_ms[chain[-1]] - slots_ms[first]) / len(chain)
            slots_ms |= {slot: slots_ms[first] + i * step_ms for i, slot in enumerate(chain[:-1], 1)}
    return {
        name: (slots_ms[a], slots_ms[b]) for name, (a, b) in ends.items() if a in slots_ms and b in slots_ms
    }


def _referring(tier: Element, spans_ms: dict[str, _SpanMs]) -> Iterator[tuple[str, _SpanMs]]:
    """Annotations with no times of their own share their parent's span evenly."""
    children = defaultdict(list)
    for each in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
        children[each.attrib["ANNOTATION_REF"]].append(each.attrib["ANNOTATION_ID"])
    for parent, names in children.items():
        if parent in spans_ms:
            start_ms, end_ms = spans_ms[parent]
            step_ms = (end_ms - start_ms) / len(names)
            for i, name in enumerate(names):
                yield name, (start_ms + i * step_ms, start_ms + (i + 1) * step_ms)


def _links(document: Element) -> Iterator[Link]:
    for tag, key in (("MEDIA_DESCRIPTOR", "MEDIA_URL"), ("LINKED_FILE_DESCRIPTOR", "LINK_URL")):
        for each in document.iterfind(f"HEADER/{tag}"):
            name = re.split(r"[/\\]", unquote(each.get(key) or each.get(f"RELATIVE_{key}", "")))[-1]
            is_video = each.get("MIME_TYPE", "").startswith("video")
            yield Link(name, _ms(each.get("TIME_ORIGIN", "0")) / 1e3, is_video)
