import asyncio
import logging
import socket
import stat
import subprocess
import sys

import httpx
import pytest

from audiary.errors import AudiaryError
from audiary.running.daemon import open_daemon
from audiary.views.web import access
from audiary.views.web.app import ROUTES, make_app
from audiary.views.web.server import serving
from support.daemon import audiary
from support.page import client_of, settings, three_days, visiting

IGNORE = {"command": "ignore", "sound": 1}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return three_days(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="module")
def client(state):
    with visiting(state, settings(names=("Audiary.example",))) as client:
        yield client


def test_nothing_but_styles_and_scripts_opens_without_the_token(client):
    with client_of(client.base_url) as stranger:
        stranger.get("/?token=wröng")
        for route in ROUTES:
            if not route.path.startswith("/static"):
                response = stranger.get(route.path_format.format(day="2026-03-01", id=1))
                assert response.status_code == 401
                assert "audiary web" in response.text
                assert client.base_url.path.strip("/") not in response.text
        assert stranger.get(client.base_url.join("/static/base.css")).status_code == 200


def test_the_token_moves_to_a_cookie_and_reaches_no_log(tmp_path, caplog):
    state = three_days(tmp_path)
    caplog.set_level(logging.DEBUG)
    with serving(settings(), state) as address, client_of(address) as client:
        assert address.startswith("http://127.0.0.1:")
        response = client.get(access.link(state, address))
        assert response.status_code == 303
        assert "HttpOnly" in response.headers["set-cookie"]
        assert access.token(state) not in client.send(response.next_request).raise_for_status().text
    ours = [record.getMessage() for record in caplog.records if not record.name.startswith("http")]
    assert ours
    assert access.token(state) not in str(ours)
    assert stat.S_IMODE((state / access.TOKEN).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("[::1]:9", 200), ("audiary.example", 200), ("other.example", 421),
     ("127.0.0.1.other.example", 421), ("192.0.2.1", 421), ("localhost@other.example", 421)],
)  # fmt: skip
def test_host_names(client, host, status):
    cookie = "; ".join(map("=".join, client.cookies.items()))
    assert client.get("/", headers={"host": host, "cookie": cookie}).status_code == status


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://127.0.0.1:9"])
def test_a_change_must_come_from_the_page(client, origin):
    assert client.post("/change", json=IGNORE, headers={"origin": origin} if origin else {}).status_code == 403


def test_another_port_may_link_to_the_page_but_not_embed_its_audio(client):
    def get(mode):
        return client.get("/sounds", headers={"sec-fetch-site": "same-site", "sec-fetch-mode": mode}).status_code

    assert (get("navigate"), get("no-cors")) == (200, 403)


@pytest.mark.parametrize("path", ["/", "/nowhere", "/static/page.js", "/audio/sound?sound=1"])
def test_every_response_is_strict(client, path):
    headers = client.get(path).headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")


def test_limits_and_bad_changes(client):
    def post(content):
        return client.post("/change", content=content, headers={"origin": f"http://127.0.0.1:{client.base_url.port}"})

    assert client.get("/search?q=" + "a" * 5000).status_code == 414
    assert post(b" " * 20_000).status_code == 413
    assert post(iter([b" " * 10_000] * 2)).status_code == 413
    for body in b"", b"\xff", b'{"command": "erase", "sound": 1}', b'{"x":' + b"[" * 9000:
        assert post(body).status_code == 400
    assert "no sound" in post(b'{"command": "ignore", "sound": 99999999999999999999}').text.lower()


def test_a_busy_port_gives_way_and_two_pages_keep_their_own_cookies(client, tmp_path):
    other = three_days(tmp_path)
    with serving(settings(port=client.base_url.port), other) as address:
        assert address != client.base_url
        assert client.get(address).status_code == 401
        assert client.get(access.link(other, address), follow_redirects=True).status_code == 200
        assert client.get("/").status_code == 200


@pytest.mark.parametrize(("names", "status"), [((), 401), (("audiary.example",), 200)])
def test_a_token_outlasts_a_restart_only_for_those_who_come_from_afar(tmp_path, names, status):
    with serving(settings(names=names), three_days(tmp_path)):
        token = access.token(tmp_path)
    with serving(settings(names=names), tmp_path) as address, client_of(address) as client:
        assert client.get(f"/?token={token}", follow_redirects=True).status_code == status


def test_a_lasting_token_outlasts_a_start_with_other_settings_until_its_file_is_deleted(tmp_path):
    def token(**web):
        with serving(settings(**web), tmp_path):
            return access.token(tmp_path)

    lasting = token(names=("audiary.example",))
    assert token() == token() == lasting
    (tmp_path / access.TOKEN).unlink()
    assert len({lasting, token(), token()}) == 3


def test_the_command_gives_a_link_for_each_proxy_without_the_daemon_s_settings(tmp_path):
    with open_daemon(settings(names=("Audiary.example", "http://pi.example:8080/")), tmp_path):
        printed = audiary("web", "--state", tmp_path).stdout
        with client_of(access.addresses(tmp_path)[0]) as client:
            assert client.get("/", headers={"host": "pi.example:8080"}).status_code == 401
    assert "Through a proxy: https://audiary.example/\nThrough a proxy: http://pi.example:8080/\n" in printed
    with pytest.raises(AudiaryError, match="is not like"):
        settings(names=("https://pi.example/audiary",))


def test_a_page_that_cannot_be_served_does_not_stop_the_daemon(tmp_path, caplog):
    (tmp_path / access.ADDRESS).write_text("left by a crash")
    with open_daemon(settings(host="é" * 70), tmp_path) as daemon:
        assert daemon.status().running
        assert not (tmp_path / access.ADDRESS).exists()
    assert "There is no web page. Cannot serve the page on é" in caplog.text


def test_beyond_loopback_it_answers_to_addresses_and_to_the_machine_s_name(state):
    async def status(host):
        transport = httpx.ASGITransport(make_app(settings(), state, "secret", local=False))
        async with httpx.AsyncClient(transport=transport) as client:
            return (await client.get(f"http://{host}:8747/")).status_code

    hosts = "192.0.2.1", socket.gethostname(), "other.example"
    assert [asyncio.run(status(host)) for host in hosts] == [401, 401, 421]


def test_it_stops_with_a_connection_open_and_frees_its_port(state):
    with visiting(state) as client:
        port = client.base_url.port
        idle = socket.create_connection(("127.0.0.1", port))
    with idle, serving(settings(port=port), state) as address:
        assert address.endswith(f":{port}/")


def test_no_web_library_is_loaded_before_the_first_visit(state):
    script = f"""
import sys, pathlib, audiary.views.web.service, audiary.taps.spectrum
from audiary.settings import Settings, WebSettings
with audiary.views.web.service.serving(Settings(web=WebSettings(port=0)), pathlib.Path({str(state)!r})):
    pass
assert not {{"starlette", "uvicorn", "jinja2"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
