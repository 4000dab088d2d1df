"""Writes marks as an ELAN annotation file (EAF 3.0)."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from halsted.formats.elan import RECORDING_PROPERTY
from halsted.trial import Mark

_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_Annotation = tuple[int, int, str]  # start and end in ms, and value


def elan_document(uid: str, marks: Iterable[Mark], kinds: Iterable[str], videos: Sequence[Path]) -> bytes:
    """`kinds` get a tier even without marks. The videos are to lie beside the file, on the marks' clock."""
    date = datetime.now(UTC).isoformat(timespec="seconds")
    document = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=date, FORMAT="3.0", VERSION="3.0")
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    for video in videos:
        # ELAN takes what follows the scheme as a plain path, not as a quoted one.
        urls = {"MEDIA_URL": f"file://{video.absolute()}", "RELATIVE_MEDIA_URL": f"./{video.name}"}
        SubElement(header, "MEDIA_DESCRIPTOR", urls, MIME_TYPE="video/mp4")
    SubElement(header, "PROPERTY", NAME=RECORDING_PROPERTY).text = uid
    last_id = SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId")
    order = SubElement(document, "TIME_ORDER")

    slots: list[tuple[int, Element, str]] = []
    for name, annotations in _tiers(marks, kinds).items():
        tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF="mark", TIER_ID=name)
        for start_ms, end_ms, value in annotations:
            number = len(slots) // 2 + 1
            each = SubElement(
                SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ANNOTATION_ID=f"a{number}"
            )
            SubElement(each, "ANNOTATION_VALUE").text = value
            slots += [(start_ms, each, "TIME_SLOT_REF1"), (end_ms, each, "TIME_SLOT_REF2")]
    for number, (time_ms, annotation, end) in enumerate(sorted(slots, key=lambda slot: slot[0]), 1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time_ms))
        annotation.set(end, f"ts{number}")
    last_id.text = str(len(slots) // 2)
    SubElement(
        document,
        "LINGUISTIC_TYPE",
        GRAPHIC_REFERENCES="false",
        LINGUISTIC_TYPE_ID="mark",
        TIME_ALIGNABLE="true",
    )
    indent(document)
    text = _NOT_XML.sub("\ufffd", tostring(document, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _tiers(marks: Iterable[Mark], kinds: Iterable[str]) -> dict[str, list[_Annotation]]:
    """ELAN allows no time below zero, no empty span, and no overlap on a tier: that goes on `kind (2)`."""
    lanes: dict[str, list[list[_Annotation]]] = defaultdict(list, {kind: [[]] for kind in kinds})
    ends: dict[str, list[tuple[int, int]]] = defaultdict(list)  # a heap of each lane's end, and the lane
    free: dict[str, list[int]] = defaultdict(list, {kind: [0] for kind in lanes})
    for mark in sorted(marks, key=lambda mark: mark.start_s):
        start_ms = max(0, round(mark.start_s * 1e3))
        end_ms = max(start_ms + 1, round(mark.end_s * 1e3))
        own, busy, vacant = lanes[mark.kind], ends[mark.kind], free[mark.kind]
        while busy and busy[0][0] <= start_ms:
            heapq.heappush(vacant, heapq.heappop(busy)[1])
        if not vacant:
            vacant.append(len(own))
            own.append([])
        own[lane := heapq.heappop(vacant)].append((start_ms, end_ms, mark.value))
        heapq.heappush(busy, (end_ms, lane))
    return {
        f"{kind} ({number})" if number > 1 else kind: annotations
        for kind, own in lanes.items()
        for number, annotations in enumerate(own, 1)
    }
