"""Results on a station, with no samples behind them."""

from halsted.recording.manifest import Manifest
from shelf import result_of


def announce(station, number, participant="p"):
    """As the station does once it has scored a recording."""
    (folder := station.station.store.recordings / f"{number:06d}-test").mkdir()
    manifest = Manifest(participant=participant, start_host_ns=0)
    (folder / "manifest.json").write_text(manifest.model_dump_json())
    with station.records._lock:
        station.records.publisher.publish(folder, [result := result_of(folder, manifest)])
    return result
