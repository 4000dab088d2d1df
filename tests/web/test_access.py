"""Who gets in. The server runs in its own process, as on a station, with a stand-in for the station."""

import http.client
import logging
import re
import socket
import ssl
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from commands import halsted_json, refusal
from halsted.shipped import FIRMWARE_CONFIG
from halsted.station.config import StationConfig, read_config
from halsted.station.web.accounts import Accounts
from halsted.station.web.attempts import FROM_ONE_ADDRESS, ON_ONE_SIDE, WINDOW_S, Attempts
from halsted.station.web.certificate import own_certificate
from halsted.station.web.host import Page
from halsted.station.web.process import station_gate
from halsted.station.web.settings import WebSettings, on_a_free_port
from visitors import Client
from waiting import wait_for

PASSWORD = "correct horse"
PUBLIC = {"/login", "/enter", "/api/login", "/static/login.js", "/static/style.css", "/static/icon.svg"}


def config_in(folder, **web):
    (folder / "recordings").mkdir(exist_ok=True)
    return StationConfig(name="bench", data_dir=folder, web={"port": on_a_free_port().port} | web)


def is_listening(config):
    sockets = psutil.Process().net_connections()
    return any(one.status == "LISTEN" and one.laddr.port == config.web.port for one in sockets)


@contextmanager
def serving(config, wait=True):
    page = Page(config)
    page.open({"status": lambda: {"state": "idle"}, "verb": lambda name, body: None})
    try:
        if wait:
            wait_for(lambda: is_listening(config))
        yield page
    finally:
        page.close()


def servers(config):
    ours = (child for child in psutil.Process().children() if child.status() != "zombie")
    return [
        child
        for child in ours
        if any(c.laddr and c.laddr.port == config.web.port for c in child.net_connections())
    ]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    config = config_in(tmp_path_factory.mktemp("data"))
    for role in ("admin", "operator", "rater"):
        Accounts(config.data_dir).set_password(role, role, PASSWORD)
    with serving(config):
        yield config


def logged_in(config, name, password=PASSWORD):
    client = Client(config.web.url)
    assert client.log_in(name, password).status == 200
    return client


def every_route(config):
    for route in station_gate(config, None).routes:
        yield min(route.methods), re.sub(r"\{\w+\}", "x", route.path)


def test_nothing_but_the_login_form_is_reachable_without_login(config):
    stranger, routes = Client(config.web.url), list(every_route(config))
    stranger.cookie = f"halsted-{config.web.port}=guess"
    assert len(routes) > 60
    assert {path for method, path in routes if stranger.send(method, path).status != 401} == PUBLIC | {"/"}
    for path in ("/", "/enter", "/enter?key=guess"):
        assert stranger.get(path).headers["Location"] == "/login"


def test_each_role_reaches_only_its_own(config):
    def reached(role):
        client = logged_in(config, role)
        routes = (route for route in every_route(config) if re.match("/api/(?!log|site|password)", route[1]))
        return {path for method, path in routes if client.send(method, path).status != 403}

    rating = {"/api/queue", "/api/queue/x", "/api/queue/x/video"}
    assert reached("rater") == rating | {"/api/shortfall"}
    managing = "accounts accounts/remove disk models roster/remove erase/recording erase/participant"
    managing += " recordings/x/zip do/models do/activate do/rollback do/regrade"
    managing += " do/replay collect collect/x collect/x/checksum collect/x/file"
    assert reached("admin") - reached("operator") == rating | {f"/api/{path}" for path in managing.split()}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"X-Halsted": ""}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.example"}, 421),
        ({"Host": "localhost"}, 200),
    ],
)
def test_another_site_can_change_nothing(config, headers, status):
    answer = logged_in(config, "operator").send("POST", "/api/do/stop", headers=headers)
    assert answer.status == status
    assert "default-src 'none'; script-src 'self';" in answer.headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in answer.headers


def test_bad_bodies_are_refused_plainly(config):
    admin = logged_in(config, "admin")
    assert admin.send("POST", "/api/models", headers={"Content-Length": str(10**9)}).status == 413
    assert admin.send("POST", "/api/login", iter([b" " * 5000])).status == 413  # with no length stated
    for body in (b"{", b"[]", b"\xff", b'{"name": 1}', b'{"name": "\\ud800", "password": ""}'):
        assert admin.send("POST", "/api/login", body).status == 400
    for query in ("offset=-1", "limit=x", "colour=red"):
        assert admin.get(f"/api/recordings?{query}").status == 400
    problem = admin.send("POST", "/api/roster/import?name=class.csv", b"id,handedness\nR1,both\n").json[
        "error"
    ]
    assert problem.startswith("class.csv")
    assert "line 2" in problem


def test_guessing_stops_even_the_right_password_and_not_a_colleague(config):
    Accounts(config.data_dir).set_password("target", "rater", PASSWORD)
    client = Client(config.web.url)
    assert {client.log_in("target", "wrong").status for _ in range(FROM_ONE_ADDRESS)} == {403}
    assert client.log_in(" Target", PASSWORD).status == 429
    assert client.log_in("rater", PASSWORD).status == 200


def test_guessing_is_limited_across_names_and_addresses_and_forgotten_in_time():
    now_s = 0
    attempts = Attempts(lambda: now_s)
    for n in range(ON_ONE_SIDE):
        assert attempts.begin("one address", f"name {n}") == attempts.begin(f"address {n}", "admin") == 0
    assert attempts.begin("one address", "another") == attempts.begin("another", "admin") == WINDOW_S
    now_s = WINDOW_S
    assert attempts.begin("one address", "admin") == 0


def test_logging_out_or_a_new_password_ends_a_session(config, tmp_path):
    (station_file := tmp_path / "station.toml").write_text(f'name = "x"\ndata_dir = "{config.data_dir}"')
    assert "Give it a role" in refusal("password", "nurse", "--config", station_file)
    password = halsted_json("password", "nurse", "--role", "operator", "--config", station_file)["password"]
    first, second, third = (logged_in(config, "nurse", password) for _ in range(3))
    first.post("/api/logout")
    assert [client.get("/api/status").status for client in (first, second)] == [401, 200]
    assert second.post("/api/password", old=password, new="short").status == 400
    assert second.post("/api/password", old=password, new=PASSWORD).status == 200
    assert [client.get("/api/status").status for client in (second, third)] == [200, 401]
    stored = (config.data_dir / "web" / "accounts.json").read_text()
    assert PASSWORD not in stored
    assert second.cookie.partition("=")[2] not in stored


def test_a_disk_that_takes_no_write_shuts_nobody_out(tmp_path):
    accounts = Accounts(tmp_path)
    password = accounts.set_password("admin", "admin")
    (draft := accounts.folder / ".accounts.json.tmp").mkdir()  # so that it cannot be written
    token = accounts.log_in("admin", password)
    assert accounts.user_of(token).role == "admin"
    draft.rmdir()
    accounts.set_password("admin")
    assert accounts.user_of(token) is None


def test_the_first_password_is_in_no_log_and_the_server_comes_and_goes_as_needed(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    config, file = config_in(tmp_path), tmp_path / "web" / "first-password"
    with serving(config):
        password = file.read_text().strip()
        assert (file.stat().st_mode & 0o77, servers(config)) == (0, [])
        assert str(file) in caplog.text
        assert password not in caplog.text
        admin = Client(config.web.url)
        assert "HttpOnly" in (cookie := admin.log_in("admin", password).headers["Set-Cookie"])
        assert "SameSite=strict" in cookie
        assert not file.exists()
        (server,) = servers(config)
        server.kill()
        wait_for(lambda: "died" in caplog.text)
        assert admin.get("/api/status").json == {"state": "idle"}
    assert servers(config) == []


def test_a_busy_port_is_a_problem_until_it_is_free(tmp_path):
    config = config_in(tmp_path)
    with socket.create_server(("127.0.0.1", config.web.port)) as other, serving(config, wait=False) as page:
        assert "already in use" in wait_for(lambda: page.problem)
        other.close()
        wait_for(lambda: page.problem is None)
        assert Client(config.web.url).get("/login").status == 200


def test_only_the_example_stations_leave_loopback_and_then_with_https():
    assert StationConfig(name="x").web.url == "http://127.0.0.1:8800"
    for file in (FIRMWARE_CONFIG / "stations").glob("*.toml"):
        assert re.fullmatch(r"https://.*\.local:8800", read_config(file).web.url)


def test_off_loopback_it_speaks_only_https_with_a_certificate_that_lasts(tmp_path):
    config = config_in(tmp_path, host="0.0.0.0", names=["bench.example"])
    link = Accounts(tmp_path).link("", "demo")
    certificate = own_certificate(tmp_path / "web", config.web)
    tls, before = ssl.create_default_context(cafile=certificate), certificate.read_bytes()
    password = Accounts(tmp_path).set_password("admin", "admin")
    with serving(config):
        client = Client(f"https://localhost:{config.web.port}", tls)
        assert client.get(link).headers["Location"] == "/login"  # links are for one's own machine
        assert "Secure" in client.log_in("admin", password).headers["Set-Cookie"]
        assert client.get("/api/status", Host="bench.example").status == 200
        with pytest.raises((ConnectionError, http.client.HTTPException)):
            Client(f"http://127.0.0.1:{config.web.port}").get("/login")
    assert certificate.read_bytes() == before
    assert own_certificate(tmp_path / "web", WebSettings(names=["renamed.example"])).read_bytes() != before


def test_a_given_certificate_is_used_and_a_bad_one_is_a_problem(tmp_path):
    config = config_in(tmp_path, certificate_file=(given := tmp_path / "given.pem"))
    given.write_text("not a certificate")
    with serving(config) as page:
        with socket.create_connection(("127.0.0.1", config.web.port)):
            assert "given.pem" in wait_for(lambda: page.problem)
        Path.replace(own_certificate(tmp_path, config.web), given)
        wait_for(lambda: page.problem is None)
        client = Client(f"https://localhost:{config.web.port}", ssl.create_default_context(cafile=given))
        assert client.get("/login").status == 200
