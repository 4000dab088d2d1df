"""Recordings with results and ratings, but no samples."""

from halsted.recording.manifest import Manifest, video_file
from halsted.recording.ratings import Rating, save_rating
from halsted.scoring.result import Result, next_revision, result_id, save_results
from halsted.scoring.verdict import Grade, ModelSummary
from halsted.trial import Measurement


def shelve(folder, participant="p1", day=1, *, video=True, scored=True, model=None, time_s=30, **labels):
    folder.mkdir(parents=True)
    defaults = {"task": "knot-tying", "station": "a", "clock_trusted": True, "stop_host_ns": 30 * 10**9}
    manifest = Manifest(
        participant=participant,
        started_at=f"2026-01-{day:02}T09:00:00+00:00",
        start_host_ns=0,
        **defaults | labels,
    )
    manifest.save(folder)
    if video:
        (folder / video_file("camera")).write_bytes(b"video")
    if scored:
        save_results(folder, [result_of(folder, manifest, model, time_s)])
    return manifest


def result_of(folder, manifest, model=None, time_s=30):
    revision = next_revision(folder)
    return Result(
        id=result_id(manifest.uid, manifest.participant, revision),
        recording=folder.name,
        revision=revision,
        streams={},
        measurements={"time_s": Measurement("Time", time_s, "s")},
        grades={"OP": Grade(label="expert")} if model else {},
        model=model and ModelSummary(name=model, id=model, method="", sensors=[], simulated=False, cards={}),
        **manifest.model_dump(),
    )


def rate(folder, rater, participant, **scores):
    save_rating(folder, Rating(rater, participant, scores, "2026-02-01"))


def holding(folder, text):
    """The files below the folder in which the text stands."""
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
