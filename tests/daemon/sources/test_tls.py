import subprocess
from base64 import b64encode

import pytest

from audiary.sources.items import Down
from support.broadcast import encode, pitch, tone
from support.listening import Consumer, audio_of
from support.mediamtx import Mediamtx
from support.mosquitto import signed_certificate
from support.peers import need
from support.stalling import StallingServer


@pytest.fixture
def authority(tmp_path):
    return signed_certificate(tmp_path)[0]


@pytest.fixture
def secure(tmp_path, authority):
    with StallingServer(tmp_path, certificate=(tmp_path / "broker.crt", tmp_path / "broker.key")) as server:
        server.address, server.url = (url.replace("127.0.0.1", "localhost") for url in (server.address, server.url))
        yield server


def show(folder, **options):
    """A finished HLS playlist of six seconds."""
    return encode(folder / "show.m3u8", tone(6), "aac", format="hls", container_options=options)


def assert_whole_show(url, **settings):
    with Consumer(url, **settings) as consumer:
        consumer.thread.join(30)
        assert (consumer.story(), consumer.error, consumer.source.finite) == ([], None, True)
    samples = audio_of(consumer.items)
    assert len(samples) / 16_000 == pytest.approx(6, abs=0.2)
    assert pitch(samples) == pytest.approx(440, abs=1)


def test_https_checks_the_certificate(secure, authority, monkeypatch):
    with Consumer(secure.url) as consumer:
        assert "verify_tls" in consumer.wait_for(Down).reason
    assert not secure.requests
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    with Consumer(secure.url) as consumer:
        assert pitch(consumer.hear()) == pytest.approx(440, abs=4)


def test_rtsps_checks_the_certificate_unless_told_not_to(tmp_path, authority):
    pair = tmp_path / "broker.crt", tmp_path / "broker.key"
    with Mediamtx(tmp_path, pair) as server, server.start().broadcast(tone(1), 16_000):
        with Consumer(server.url, verify_tls=False) as consumer:
            assert pitch(consumer.hear()) == pytest.approx(440, abs=4)
        with Consumer(server.url) as consumer:
            assert "verify_tls" in consumer.wait_for(Down).reason


def test_a_python_that_knows_only_a_folder_of_authorities(tmp_path, secure, authority, monkeypatch):
    (folder := tmp_path / "trusted").mkdir()
    (folder / "home.pem").symlink_to(authority)
    subprocess.run([need("openssl"), "rehash", folder], check=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    assert_whole_show(f"{secure.address}/{show(tmp_path).name}")


def test_segments_are_checked_wherever_their_playlist_came_from(tmp_path, secure, authority, monkeypatch):
    playlist = show(tmp_path, hls_base_url=f"{secure.address}/")
    with StallingServer(tmp_path) as plain:
        url = f"{plain.address}/{playlist.name}"
        with Consumer(url) as consumer:
            assert "certificate is not trusted" in consumer.wait_for(Down).reason
        assert not secure.requests
        assert_whole_show(url, verify_tls=False)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        assert_whole_show(url)


@pytest.mark.parametrize(
    "options", [{"hls_enc": "1", "hls_enc_key_url": "key"}, {"hls_flags": "single_file"}, {"hls_segment_type": "fmp4"}]
)
def test_kinds_of_hls_behind_a_password_and_a_redirect(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    show(tmp_path, **options)
    with StallingServer(tmp_path) as server:
        server.authorization = f"Basic {b64encode(b'me:a/b').decode()}"
        assert_whole_show(f"{server.address}/moved/show.m3u8".replace("//", "//me:a%2Fb@"))
    assert {path for path in server.requests if "moved" in path} == {"/moved/show.m3u8"}


@pytest.mark.parametrize("link", ["file://{}", "crypto+file://{}", "file:{}"])
def test_a_playlist_cannot_read_a_file(tmp_path, link):
    playlist = show(tmp_path)
    playlist.write_text(playlist.read_text().replace("show", link.format(tmp_path / "show")))
    with StallingServer(tmp_path) as server, Consumer(f"{server.address}/show.m3u8") as consumer:
        consumer.wait_for(Down)
    assert not len(audio_of(consumer.items))
