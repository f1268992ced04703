"""Only ever against a server on loopback."""

import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from audiary.errors import AudiaryError
from audiary.tagger.fetching import fetch, is_yamnet
from support.daemon import audiary


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/model"
        server.shutdown()


def test_it_saves_the_model_once_and_prints_the_setting(site, shared):
    folder, url = site
    (folder / "model").symlink_to(shared / "models/yamnet.tflite")
    printed = audiary("model", "fetch", "--url", url).stdout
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
