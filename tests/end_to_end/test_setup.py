import json
import os

import pytest

from audiary.settings import load_settings
from support.daemon import audiary, household_wav
from support.integrations import Receiver
from support.microphone import NAME, VirtualMicrophone


@pytest.fixture
def home(tmp_path):
    return {"XDG_CONFIG_HOME": str(tmp_path / "config"), "XDG_DATA_HOME": str(tmp_path / "data")}


def test_a_newcomer_is_asked_and_may_get_an_answer_wrong(tmp_path, home):
    with VirtualMicrophone(tmp_path) as microphone, Receiver() as phone:
        microphone.start()
        microphone.play(household_wav(tmp_path / "room.wav", 1))
        answers = ["no such thing", "kitchen", "", "my phone", phone.url, "json", "n"]
        said = audiary("setup", input="\n".join(answers), env=microphone.env | home).stdout
    assert all(words in said for words in (NAME, "no microphone or file", "loudest level", "That is no webhook"))
    assert json.loads(phone.taken(1)[0].body)["urgent"]
    path = tmp_path / "config/audiary/settings.toml"
    settings = load_settings(path)
    assert ([each.input for each in settings.sources], settings.tagger.model) == (["kitchen"], None)
    assert [(hook.url, hook.urgent_only) for hook in settings.webhooks] == [(phone.url, True)]
    assert path.stat().st_mode & 0o777 == 0o600
    assert not (tmp_path / "data").exists()


def test_flags_keep_what_the_file_says_and_a_failed_step_writes_nothing(tmp_path, home, shared):
    path, model = tmp_path / "mine.toml", shared / "models/yamnet.tflite"
    path.write_text(text := '# Mine\ntimezone = "UTC"  # on purpose\n')
    with Receiver() as phone:
        flags = "setup", "--yes", "--config", path, "--model", model, "--notify", phone.url, "--format", "ntfy"
        phone.statuses = [403]
        assert "status 403" in audiary(*flags, check=False, env=os.environ | home).stderr
        assert path.read_text() == text
        for _ in range(2):
            audiary(*flags, env=os.environ | home)
    assert phone.taken(2)[0].headers["Priority"] == "high"
    assert path.read_text().startswith(text)
    assert (load_settings(path).tagger.model, len(load_settings(path).webhooks)) == (model.absolute(), 1)
