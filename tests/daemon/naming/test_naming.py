import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.names import LONGEST_NAME, checked, same
from audiary.naming.requests import Teach
from audiary.running.host import send
from audiary.settings import default_file
from support.recording import recording
from support.room import RATE, ROUND, Hall, examples, heard_later, lesson, room, wav

AWKWARD = 'Café 🔔 "ding" <b>[red]:dog:\'; DROP TABLE sounds'


def listed(command, what="sounds"):
    return {it["id"]: it for it in json.loads(command(what, "--json"))}


def test_sounds_are_listed_with_a_description(command, ids):
    kettle = listed(command)[ids["kettle"]]
    assert (kettle["name"], kettle["count"]) == (None, 6)
    assert {"last_heard", "importance", "group", "key"} < kettle.keys()
    assert f"({kettle['description']})" in command("sounds")


def test_a_name_is_text_and_lasts_through_restarts_and_refits(command, state, ids, monkeypatch):
    command("name", ids["doorbell"], AWKWARD)
    monkeypatch.setenv("COLUMNS", "200")
    assert AWKWARD in command("sounds")
    for at in (1000, 2000):
        assert heard_later(state, at)[2::3] == [(ids["doorbell"], AWKWARD)] * 6
    assert listed(command)[ids["doorbell"]]["count"] == 18
    command("name", AWKWARD.upper(), "--clear")
    assert heard_later(state, 3000)[2] == (ids["doorbell"], None)


def test_a_merge_joins_the_history_keeps_the_name_and_lasts(command, state, ids):
    command("name", ids["kettle"], "noise")
    assert "12 occurrences" in command("merge", "noise", ids["dog"])
    assert heard_later(state).count((ids["dog"], "noise")) == 12
    assert send(state, lesson("dog", "NOISE"))[0]["id"] == ids["dog"]
    with pytest.raises(AudiaryError, match=f"now part of sound {ids['dog']}"):
        command("forget", ids["kettle"])


def test_sounds_with_different_names_stay_apart_however_alike(tmp_path):
    Journal(tmp_path).close()
    taught = {send(tmp_path, lesson("kettle", name))[0]["id"]: name for name in ("mine", "yours")}
    heard_later(tmp_path)
    assert {sound.id: sound.name for sound in Reader(tmp_path).sounds() if sound.name} == taught


def test_an_ignored_sound_is_recognised_but_never_key(command, state):
    id = next(id for id, sound in listed(command).items() if sound["key"])
    command("ignore", id)
    assert (id, None) in heard_later(state)
    assert (listed(command)[id]["ignored"], listed(command)[id]["key"]) == (True, False)
    command("ignore", id, "--undo")
    assert not listed(command)[id]["ignored"]


def test_a_forgotten_sound_comes_back_as_a_stranger(command, state, ids):
    command("name", ids["dog"], "Rex")
    command("forget", "rex")
    assert sum(it.sound is None for it in Reader(state).occurrences()) == 6
    id, name = heard_later(state)[-2]
    assert id > max(ids.values())
    assert name is None


def test_a_category_keeps_its_name(command, state):
    id = next(id for id, it in listed(command, "categories").items() if it["kind"] == "scene")
    command("name-category", id, "Küche")
    assert "Küche" in command("categories")
    with Hall(state, at=1000, block=10) as hall:
        hall.hear(190, *ROUND)
    assert [event.name for event in hall.events if isinstance(event, ev.SceneEnded)] == ["Küche"]


def test_teaching_a_fresh_folder_serves_a_later_import(command, tmp_path):
    files = [wav(tmp_path / f"{n}.wav", wave) for n, wave in enumerate(examples("dog"))]
    command("teach", "Rex", *files, state=tmp_path / "new")
    later = wav(tmp_path / "2026-03-14T09-00-00.wav", room(35, *ROUND[:3]))
    timeline = json.loads(command("analyze", later, "--json", state=tmp_path / "new"))
    (rex,) = (sound["id"] for sound in timeline["sounds"] if sound["name"] == "Rex")
    assert [round(it["start"]) for it in timeline["occurrences"] if it["sound"] == rex] == [15]


def test_teaching_says_when_the_examples_are_like_another_sound(command, ids, tmp_path):
    command("name", ids["dog"], "Rex")
    for name, kind, warned in ("Fido", "dog", True), ("pump", "pump", False):
        files = [wav(tmp_path / f"{n}.wav", wave) for n, wave in enumerate(examples(kind))]
        assert ("hard to tell from sound" in command("teach", name, *files)) == warned


def test_a_clean_download_is_recognised_in_a_room(command, shared, tmp_path):
    bark, samples = recording(shared, "dog"), np.random.default_rng(0).normal(0, 0.001, 100 * RATE)
    for start in range(15, 95, 20):
        samples[start * RATE :][: len(bark)] += bark
    command("teach", "Rex", wav(tmp_path / "bark.wav", 9 * bark), state=tmp_path / "new")
    later = wav(tmp_path / "2026-03-14T09-00-00.wav", samples)
    timeline = json.loads(command("analyze", later, "--json", state=tmp_path / "new"))
    names = {sound["id"]: sound["name"] for sound in timeline["sounds"]}
    assert [names[it["sound"]] for it in timeline["occurrences"]] == ["Rex"] * 4


def test_a_source_that_lacks_a_rules_sound_is_pointed_out(command, state, caplog):
    send(state, lesson("dog", sources=("garage",)))
    default_file().parent.mkdir(parents=True)
    default_file().write_text('[[rules]]\nsound = "dog"')
    assert [(it["problem"], it["unknown_to"]) for it in json.loads(command("rules", "--json"))] == [(None, ["hall"])]
    assert "not known to hall" in command("rules")
    with Hall(state, {"sound": "dog"}, at=1000, sources=[{"name": "garage"}]):
        assert 'The rule "dog" cannot fire on hall' in caplog.text


def test_a_name_needs_no_quotes(command, ids):
    assert 'is now "front door".' in command("name", ids["doorbell"], "front", "door")


def test_teaching_takes_over_the_sound_that_was_found(command, state):
    (taught,) = send(state, lesson("dog"))
    assert taught["count"] == 6
    assert heard_later(state)[1::3] == [(taught["id"], "dog")] * 6


def test_every_source_is_taught_and_keeps_its_own(command, state):
    default_file().parent.mkdir(parents=True)
    default_file().write_text('[[sources]]\nname = "garage"')
    taught = {sound["source"]: sound["id"] for sound in send(state, lesson("dog", sources=()))}
    assert taught.keys() == {"hall", "garage"}
    with pytest.raises(AudiaryError, match="each source keeps its own"):
        command("merge", *taught.values())
    with pytest.raises(AudiaryError, match="Several sounds"):
        command("ignore", "dog")


def test_rules_that_cannot_fire_are_pointed_out(command, ids):
    default_file().parent.mkdir(parents=True)
    rules = 'sound = "doorbel"', 'sound = "DOORBELL"', "above_db = 70", 'above_db = -9\nsource = "hal"'
    default_file().write_text("".join(f"[[rules]]\n{rule}\n" for rule in rules))
    command("name", ids["doorbell"], "doorbell")
    misspelt, right, loud, elsewhere = (it["problem"] for it in json.loads(command("rules", "--json")))
    assert 'Did you mean "doorbell"?' in misspelt
    assert right is None
    assert "calibration_db" in loud
    assert "only hall" in elsewhere
    assert 'The rule "DOORBELL" cannot fire' in command("name", "doorbell", "bell")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("name", 999, "x"), "no sound 999"),
        (("name", "9" * 30, "x"), "No sound has"),
        (("name", "dog"), "--clear"),
        (("name", "dog", " "), "empty"),
        (("name", "dog", "\u200b"), "empty"),
        (("name", "dog", "x" * 101), "at most 100"),
        (("name", "dog", "a\x1b[2Jb"), "control"),
        (("name", "dog", "caf\udce9"), "UTF-8"),
        (("merge", "dog", "dog"), "two different"),
        (("name-category", 10**30, "x"), "no category"),
        (("teach", "x"), "recordings"),
        (("teach", "silent.wav", "other.wav"), "The name comes first"),
        (("teach", "x", "missing.wav"), "missing.wav"),
        (("teach", "x", "silent.wav"), "silent.wav is silent"),
        (("teach", "x", "long.wav"), "over 300 s"),
        (("sounds", "--source", "attic"), "no source"),
    ],
)
def test_mistakes_change_nothing(command, state, ids, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    wav("silent.wav", np.zeros(RATE))
    wav("long.wav", np.zeros(301 * RATE * ("long.wav" in words)))
    command("name", ids["dog"], "dog")
    before = Reader(state).head()
    with pytest.raises(AudiaryError, match=message):
        command(*words)
    assert Reader(state).head() == before


@pytest.mark.parametrize("pcm", [(), (b"odd",), (b"",), (bytes(32_000),)])
def test_examples_with_no_sound_are_refused(state, pcm):
    with pytest.raises(AudiaryError, match="examples"):
        send(state, Teach(name="x", examples=pcm))


@given(st.text(st.characters(categories=("L", "M", "N", "P", "S")), min_size=1, max_size=LONGEST_NAME // 3))
def test_any_text_is_a_name(text):
    assert checked(checked(text)) == checked(text)
    assert same(checked(text), f" {text} ")
