import subprocess
import sys

import pytest

from audiary import events as ev
from audiary.describing import sound_title
from audiary.errors import AudiaryError
from audiary.settings.tagger import TaggerSettings
from audiary.tagger.yamnet import Yamnet, load
from support.happenings import at
from support.recording import Room, audio_files, recording


@pytest.fixture
def tagger(shared):
    return TaggerSettings(model=shared / "models/yamnet.tflite")


def test_a_sound_gets_a_word_once_it_is_discovered_and_a_name_wins(tmp_path, shared, tagger, monkeypatch):
    with Room(tmp_path, tagger=tagger) as room:
        described = {}
        monkeypatch.setattr(room.station.engine, "describe", described.__setitem__)
        for index in range(3):
            room.occur(1, recording(shared, "keyboard-typing", index))
        assert not described
        room.discover(1)
        (suggested,) = [event for event in room.events if isinstance(event, ev.SoundSuggested)]
        assert suggested.label in ("typing", "computer keyboard")
        assert described[1][suggested.label] == suggested.confidence
        assert sound_title(room.journal.reader.sound(1)) == suggested.label
        room.say(ev.SoundNamed(time=at(room.now), sound=1, name="Ana at work"))
        assert sound_title(room.journal.reader.sound(1)) == "Ana at work"
    assert not audio_files(tmp_path)


def test_an_alert_is_labelled_and_other_audio_is_not_tagged(tmp_path, shared, tagger, monkeypatch):
    with Room(tmp_path, tagger=tagger) as room:
        with monkeypatch.context() as patch:
            patch.setattr(load(tagger.model), "hear", None)
            room.play(recording(shared, "rain"))
        assert room.alert(recording(shared, "siren", 1)).label in ("siren", "emergency vehicle")
        assert room.alert(recording(shared, "siren", 1), reason="absence").label is None


def test_a_missing_or_wrong_model_or_extra_is_explained(tmp_path, monkeypatch):
    with pytest.raises(AudiaryError, match=r"No such file.*audiary model fetch"):
        Yamnet(tmp_path / "model")
    (tmp_path / "model").write_text("<html>")
    with pytest.raises(AudiaryError, match="is not YAMNet"):
        Yamnet(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(AudiaryError, match="needs the tagger extra"):
        Yamnet(tmp_path / "model")


def test_loading_the_model_prints_nothing(tagger):
    script = f"from audiary.tagger.yamnet import Path, load; load(Path({str(tagger.model)!r}))"
    assert not subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stderr
