"""Only ever against a server on loopback."""

import os
import sys
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from audiary.errors import AudiaryError
from audiary.settings import Settings
from audiary.settings.tagger import TaggerSettings, own_place, place_to_fetch, shared_place
from audiary.tagger.fetching import fetch, install, is_yamnet
from support.daemon import audiary


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/model"
        server.shutdown()


def test_a_fetch_switches_the_model_on_and_mends_a_damaged_one(site, shared, tmp_path):
    folder, url = site
    (folder / "model").symlink_to(shared / "models/yamnet.tflite")
    assert Settings().tagger.file is None
    assert "The model is on" in audiary("model", "fetch", "--url", url).stdout
    assert Settings().tagger.file == own_place()
    assert TaggerSettings(enabled=False).file is None
    assert TaggerSettings(model=tmp_path / "mine").file == tmp_path / "mine"
    own_place().write_bytes(b"half")
    (config := tmp_path / "off.toml").write_text("tagger.enabled = false")
    assert "The settings switch it off" in audiary("model", "fetch", "--url", url, "--config", config).stdout
    assert is_yamnet(own_place())


def test_what_root_fetches_is_there_for_every_user(site, shared, monkeypatch, tmp_path):
    folder, url = site
    (folder / "model").symlink_to(shared / "models/yamnet.tflite")
    monkeypatch.delenv("XDG_DATA_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SUDO_USER", "someone")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert place_to_fetch() == own_place()
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    umask = os.umask(0o077)
    try:
        path, _ = install(url)
    finally:
        os.umask(umask)
    assert path == shared_place() == Settings().tagger.file
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o644, 0o755)


def test_nothing_is_fetched_without_the_extra(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    with pytest.raises(AudiaryError, match="needs the tagger extra"):
        install(site[1])


def test_it_saves_the_model_elsewhere_once_and_prints_the_setting(site, shared, tmp_path):
    folder, url = site
    (folder / "model").symlink_to(shared / "models/yamnet.tflite")
    printed = audiary("model", "fetch", "--url", url, "--to", tmp_path / "models").stdout
    path = Path(tomllib.loads(printed[printed.index("[tagger]") :])["tagger"]["model"])
    assert is_yamnet(path)
    (folder / "model").unlink()
    assert not fetch(url, path)


@pytest.mark.parametrize(("served", "message"), [(b"<html>Sign in</html>", "SHA-256 differs"), (None, "not found")])
def test_a_wrong_or_missing_file_leaves_nothing(site, tmp_path, served, message):
    folder, url = site
    if served:
        (folder / "model").write_bytes(served)
    with pytest.raises(AudiaryError, match=message):
        fetch(url, tmp_path / "out/yamnet.tflite")
    assert not (tmp_path / "out").exists()


def test_another_file_is_never_overwritten(site, tmp_path):
    (target := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(AudiaryError, match="exists and is not YAMNet"):
        fetch(site[1], target)
    assert target.read_text() == "mine"
