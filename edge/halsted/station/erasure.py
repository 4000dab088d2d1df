"""Takes a person's id out of a recording that others have a part in."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from halsted.errors import InputError
from halsted.library.scan import ERASED
from halsted.recording.manifest import read_manifest
from halsted.recording.marks import read_marks, write_marks
from halsted.recording.ratings import move_ratings, read_ratings
from halsted.scoring.result import remove_results, standing


@dataclass
class Erased:
    """What was done, by the recordings' names."""

    deleted: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)  # operations, kept for their other surgeons
    reassigned: list[str] = field(default_factory=list)  # someone else's by now; only old results were theirs
    retired: list[str] = field(default_factory=list)  # no longer on the station, but perhaps collected
    from_roster: bool = False
    unreadable: int = 0  # recordings so damaged that it is unknown whose they are

    @property
    def summary(self) -> str:
        sentences = [f"Recordings deleted: {len(self.deleted)}."]
        if self.shared:
            sentences.append(
                f"Kept for the other surgeons: {', '.join(self.shared)}. The id, results and ratings are "
                "gone, but the motion and any video remain. Erase the case to remove those too."
            )
        if self.reassigned:
            sentences.append(f"Earlier results were taken out of {', '.join(self.reassigned)}.")
        if self.retired:
            sentences.append(f"Recordings deleted earlier, whose copies will be erased: {len(self.retired)}.")
        if self.from_roster:
            sentences.append("The id is off the roster.")
        if self.unreadable:
            sentences.append(f"Damaged recordings that could not be searched: {self.unreadable}.")
        return " ".join(sentences)


def people_in(folder: Path) -> set[str]:
    surgeons = (mark.value for mark in read_marks(folder).marks if mark.kind == "surgeon")
    return {name for name in (read_manifest(folder).participant, *surgeons) if name and name != ERASED}


def named_in(folder: Path) -> set[str]:
    """Also those who have only a rating or an earlier result there. Damaged files are passed over."""
    names = {result.participant for result in standing(folder)}
    with suppress(InputError):
        names |= people_in(folder)
    with suppress(InputError):
        names |= {rating.participant for rating in read_ratings(folder)}
    return {name for name in names if name and name != ERASED}


def rename_surgeon(folder: Path, old: str, new: str) -> None:
    marks = [mark.until() for mark in read_marks(folder).marks]
    renamed = [replace(m, value=new) if (m.kind, m.value) == ("surgeon", old) else m for m in marks]
    if renamed != marks:
        write_marks(folder, renamed)


def blot_out(folder: Path, participant: str) -> None:
    """Their turns stay marked, or their strokes would count as another surgeon's."""
    rename_surgeon(folder, participant, ERASED)
    move_ratings(folder, participant, None)
    remove_results(folder, participant)
    if (manifest := read_manifest(folder)).participant == participant:
        manifest.model_copy(update={"participant": ERASED}).save(folder)
