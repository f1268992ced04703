"""A model that is fetched, damaged, switched off or removed, as the commands meet it."""

import json
import signal
import subprocess

import numpy as np
import pytest
import soundfile

import audiary
from audiary.cli import app
from audiary.journal.reader import Reader
from audiary.settings.tagger import TaggerSettings, own_place
from audiary.status import danger_notes
from support import yardstick
from support.daemon import SLOW, Running, household_wav
from support.microphone import VirtualMicrophone
from support.peers import wait_until


def damage():
    own_place().parent.mkdir(parents=True, exist_ok=True)
    own_place().write_bytes(b"half a download")


def test_the_api_uses_a_fetched_model_unless_it_is_switched_off(fetch_model, tmp_path):
    path, off = household_wav(tmp_path / "room.wav", 2), audiary.Settings(tagger=TaggerSettings(enabled=False))
    built_in = audiary.analyze(path)
    damage()
    with pytest.raises(audiary.AudiaryError, match=r"damaged.*audiary model fetch"):
        audiary.analyze(path)
    assert audiary.analyze(path, settings=off) == built_in
    fetch_model()
    assert any(sound.suggestion for sound in audiary.analyze(path).sounds)
    assert not any(sound.suggestion for sound in built_in.sounds)


def test_ids_and_names_last_when_the_model_comes_and_goes(short_takes, fetch_model, tmp_path, capsys):
    (path, truth), state = short_takes, tmp_path / "state"
    samples, rate = soundfile.read(path, dtype="int16")
    true, classes = yardstick.score.paint(truth["sounds"], "label", truth["seconds"])
    edges = [0, *(int(truth["scenes"][index]["start"]) for index in (9, 12, 15)), truth["seconds"]]

    def hear(part):
        """Each cell's sound and true class."""
        start, end = edges[part : part + 2]
        soundfile.write(file := tmp_path / f"2024010{part + 1}T100000Z.wav", samples[start * rate : end * rate], rate)
        capsys.readouterr()
        assert app(["analyze", str(file), "--json", "--state", str(state)]) == 0
        found, ids = yardstick.score.paint(json.loads(capsys.readouterr().out)["occurrences"], "sound", end - start)
        return np.array(ids)[found], np.array(classes)[true[start * 10 : end * 10]]

    found, real = hear(0)
    names = {id: max(classes, key=real[found == id].tolist().count) for id in set(found) - {None}}
    names = {id: name for id, name in names.items() if name}
    for id, name in names.items():
        app(["name", str(id), f"{name} {id}", "--state", str(state)])
    for part, change in enumerate((fetch_model, lambda: None, own_place().unlink), 1):
        change()
        found, real = hear(part)
        sounds = Reader(state).sounds()
        assert {sound.id: sound.name for sound in sounds if sound.name} == {i: f"{n} {i}" for i, n in names.items()}
        assert any(sound.suggestion for sound in sounds)
        both = found.astype(bool) & real.astype(bool)
        share = np.mean([names.get(id) == name for id, name in zip(found[both], real[both], strict=True)])
        assert share > 0.9


def test_a_running_daemon_tells_of_a_damaged_model_and_takes_up_a_fetched_one(fetch_model, tmp_path):
    (config := tmp_path / "settings.toml").write_text("web.enabled = false\n")
    damage()
    with VirtualMicrophone(tmp_path) as microphone:
        microphone.start()
        microphone.play(household_wav(tmp_path / "room.wav", 1))
        with Running(tmp_path / "state", "--config", config, env=microphone.env, stdin=subprocess.DEVNULL) as daemon:
            assert "damaged" in daemon.wait_for("source.impaired")["reason"]
            assert "breaking glass" in danger_notes(daemon.status())[0]

            path = fetch_model()
            wait_until(lambda: daemon.status().model == str(path), "the model", SLOW)
            wait_until(lambda: daemon.status().sources[0].state in ("up", "muted"), "health", SLOW)
            assert not danger_notes(daemon.status())

            config.write_text("web.enabled = false\ntagger.enabled = false\n")
            daemon.process.send_signal(signal.SIGHUP)
            wait_until(lambda: "switches it off" in str(danger_notes(daemon.status())), "the reload", SLOW)
            assert daemon.stop() == 0
