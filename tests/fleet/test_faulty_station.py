"""What a station sends is checked. This one is a stand-in, which says whatever the test tells it to."""

import hashlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from halsted.recording.manifest import Manifest
from halsted.scoring.replay import Erasure
from halsted_lab.fleet.collect import collect
from halsted_lab.fleet.ledger import Ledger
from halsted_lab.fleet.settings import Fleet
from halsted_sim.site import certify
from shelf import result_of

MANIFEST = Manifest(start_host_ns=0).model_dump_json().encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        told, url = self.server.told, urlsplit(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_manifest = parse_qs(url.query).get("file") == ["manifest.json"]
        files = {"manifest.json": len(MANIFEST), told["file"]: told["size"]}
        answer = {
            "site": {"station": "s"},
            "status": {"state": "idle", "problems": ["\x1b[2J"]},
            "replay": {"results": [], "erasures": told["erasures"], "cursor": "stuck", "more": True},
            "collect": {told["recording"]: "stamp"},
            "r": {"files": {name: {"size_bytes": size, "version": "1"} for name, size in files.items()}},
            "checksum": hashlib.sha256(MANIFEST if is_manifest else b"abc").hexdigest(),
            "file": MANIFEST if is_manifest else told["content"],
        }.get(url.path.rpartition("/")[2], {})
        self.send_response(206 if "Range" in self.headers else 200)
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    certify(folder := tmp_path_factory.mktemp("server"), "s", None)
    (folder / "password").write_text("secret")
    (tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)).load_cert_chain(folder / "s.pem")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        files = {"certificate_file": folder / "s.crt", "password_file": folder / "password"}
        server.fleet = Fleet(stations={"s": {"url": f"https://127.0.0.1:{server.server_port}", **files}})
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def collected(server, tmp_path, **told):
    server.told = {"recording": "r", "file": "a.mcap", "size": 3, "content": b"abc", "erasures": []} | told
    (station,), _ = collect(server.fleet, tmp_path / "collection")
    assert station.status_problems == ["?[2J"]
    assert [path.name for path in tmp_path.iterdir()] == ["collection"]
    return station


@pytest.mark.parametrize(
    ("told", "why"),
    [
        ({"recording": "../r"}, "cannot be a name"),
        ({"file": "../../../a.mcap"}, "answer is refused"),
        ({"file": ".collected.json"}, "answer is refused"),
        ({"file": "a.mcap\n"}, "answer is refused"),
        ({"size": -1}, "answer is refused"),
        ({"size": 10**15}, "answer is refused"),
        ({"file": "marks.json", "size": 10**9}, "over the limit"),
        ({"content": b"a"}, "cut short"),
        ({"content": b"abd"}, "does not match its checksum"),
    ],
)
def test_a_bad_name_size_or_content_is_refused(server, tmp_path, told, why):
    (problem,) = collected(server, tmp_path, **told).problems
    assert why in problem
    assert not list(tmp_path.glob("collection/s+*"))


def test_no_more_is_stored_than_was_stated_and_an_erasure_reaches_only_that_stations_copies(server, tmp_path):
    (other := tmp_path / "collection" / "other+r").mkdir(parents=True)
    erasures = [
        {"recording": name, "revision": None, "remaining": []} for name in ("../other+r", "other+r", "..")
    ]
    assert collected(server, tmp_path, content=b"abc" + bytes(10**5), erasures=erasures).problems == []
    assert (tmp_path / "collection" / "s+r" / "a.mcap").read_bytes() == b"abc"
    assert other.exists()


def test_results_and_erasures_may_come_in_any_order(tmp_path):
    def result(who, revision, retracted=False):
        made = result_of(tmp_path / "r", Manifest(start_host_ns=0, participant=who))
        return made.model_copy(
            update={"id": f"{who}{revision}", "revision": revision, "retracted": retracted}
        )

    erasure = Erasure(recording="r", revision=1, remaining=["b"])
    messages = [
        result("a", 1),
        result("b", 1),
        result("a", 2, True),
        erasure,
        result("c", 2),
        result("c", 3, True),
    ]
    for turn in range(2 * len(messages)):
        ledger = Ledger(tmp_path, f"s{turn}")
        for message in (messages[turn // 2 :] + messages[: turn // 2])[:: 1 if turn % 2 else -1]:
            ledger.add(message)
            ledger.add(message)
        held = json.loads((tmp_path / "results" / f"s{turn}" / "r.json").read_text())
        assert [result["id"] for result in held] == ["b1", "c2", "c3"]
