import json
import random
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.journal import edits
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.naming import requests
from audiary.running.host import send
from audiary.taps.recording.requests import Erase
from support.happenings import alert, at, heard
from support.room import NAMES, ROUND, Hall, examples, heard_later, lesson, wav


def history(state):
    """The name of each occurrence of the first round, or else its sound's id."""
    reader = Reader(state)
    names = {sound.id: sound.name for sound in reader.sounds()}
    return [names.get(it.sound) or it.sound for it in reader.occurrences(end=at(500))]


def everything(state):
    reader = Reader(state)
    sounds = [(it.id, it.name, it.ignored, it.count, it.profile, it.example) for it in reader.sounds()]
    return sounds, [(it.id, it.sound) for it in reader.occurrences()], [it.sound for it in reader.alerts()]


@pytest.fixture
def named(state, ids):
    for name, id in ids.items():
        send(state, requests.NameSound(sound=id, name=name))
    return {name: [it.id for it in Reader(state).occurrences(sound=id)] for name, id in ids.items()}


@pytest.mark.parametrize("words", [("merge", "dog", "kettle"), ("forget", "dog"), ("name", "dog", "Rex")])
def test_undoing_brings_back_the_history_the_name_and_the_recognition(command, state, ids, named, words):
    with Journal(state) as journal:
        journal.append([alert(16, sound=ids["dog"])])
    before = everything(state)
    command(*words)
    assert everything(state) != before
    assert "Undone" in command("undo")
    assert everything(state) == before
    assert heard_later(state) == [(ids[name], name) for _, name in ROUND]


def test_what_was_heard_since_a_merge_is_shared_out_when_it_is_undone(command, state, named):
    command("merge", "dog", "kettle")
    heard_later(state)
    command("undo")
    assert [sound.count for sound in Reader(state).sounds() if sound.name] == [12] * 3


@pytest.mark.parametrize("seed", range(4))
def test_any_changes_undone_in_turn_leave_things_as_they_were(state, seed):
    rng, before = random.Random(seed), everything(state)
    for turn in range(5):
        reader = Reader(state)
        one, other = (sound.id for sound in rng.choices(reader.sounds(), k=2))
        some = (rng.choice(reader.occurrences()).id,)
        choices = [
            requests.NameSound(sound=one, name=f"name {turn}"),
            requests.IgnoreSound(sound=one),
            requests.Correct(occurrences=some, sound=rng.choice((one, f"new {turn}"))),
            requests.Correct(occurrences=some, wrong=one),
            *[requests.MergeSounds(sound=one, into=other), requests.ForgetSound(sound=one)] * (one != other),
        ]
        send(state, rng.choice(choices))
    while edits.undoable(Reader(state)):
        send(state, requests.Undo())
    assert everything(state) == before


def test_an_earlier_change_can_be_undone_unless_a_later_name_would_be_lost(command, state, ids):
    command("name", ids["dog"], "dog")
    command("name", ids["kettle"], "kettle")
    command("name", "dog", "Rex")
    assert 'from "dog" to "Rex"' in command("undo", "--list")
    with pytest.raises(AudiaryError, match="Undo the later change first"):
        command("undo", 1)
    command("undo", 2)
    assert history(state)[:2] == [ids["kettle"], "Rex"]


@pytest.mark.parametrize(
    "changes",
    [
        [("merge", "dog", "kettle"), ("merge", "kettle", "doorbell")],
        [("ignore", "dog"), ("forget", "dog")],
        [("correct", 1, "--is", "cat"), ("correct", 2, "--is", "cat")],
        [("correct", 1, "--is", "dog"), ("correct", 1, "--is", "doorbell")],
    ],
)
def test_a_change_that_a_later_one_builds_on_waits_for_that_one(command, state, named, changes):
    before = everything(state)
    for words in changes:
        command(*words)
    later, earlier = edits.undoable(Reader(state))[:2]
    with pytest.raises(AudiaryError, match=f"audiary undo {later.id}"):
        command("undo", earlier.id)
    command("undo", later.id)
    command("undo", earlier.id)
    assert everything(state) == before


def test_a_revision_keeps_the_occurrences_of_a_sound_that_was_just_forgotten(state, ids):
    with Hall(state, at=1000, block=10) as hall:
        before = hall.hear(260, *ROUND).journal.reader.occurrences()
        hall.send(requests.ForgetSound(sound=ids["dog"]))
        hall.send(requests.Correct(occurrences=(before[-1].id,), sound="chime"))
    assert [it.id for it in Reader(state).occurrences()] == [it.id for it in before]


@pytest.mark.parametrize("words", [("name", "{dog}", "dog"), ("merge", "{dog}", "{kettle}")])
def test_a_sound_that_the_engine_has_dropped_is_recognised_again_once_it_has_a_name(command, state, ids, words):
    command("name", ids["kettle"], "kettle")
    command("relearn", "--yes")
    command(*(word.format(**ids) for word in words))
    assert [name for _, name in heard_later(state)][-8::3] == ["dog" if "dog" in words else "kettle"] * 3


def test_undoing_the_naming_of_an_alert_gives_back_its_label(command, state):
    with Journal(state) as journal:
        raised = journal.append([alert(16)])[0].id
    for name in "fox", "owl":
        assert send(state, requests.NameAlert(alert=raised, name=name))["label"] == name
    for label in "fox", None:
        command("undo")
        assert Reader(state).alert(raised).label == label


def test_erasing_takes_what_the_user_said_of_that_time(command, state, ids, named):
    with Journal(state) as journal:
        raised = journal.append([alert(16)])[0].id
    send(state, requests.NameAlert(alert=raised, name="sobbing"))
    command("correct", *named["dog"][:2], "--is", "sobbing")
    command("erase", "--from", at(0).isoformat(), "--to", at(20).isoformat(), "--yes")
    events = Reader(state).replay(0, 9999)
    told = {id for it in events if isinstance(it, ev.SoundRelabelled) for id in it.ids}
    assert [id in told for id in named["dog"][:2]] == [False, True]
    assert not [it for it in events if isinstance(it, ev.SoundEdited | ev.AlertJudged)]


def test_erasing_takes_a_sound_of_that_time_that_has_no_occurrence_left(command, state, ids):
    command("correct", *(it.id for it in Reader(state).occurrences(sound=ids["dog"])), "--is", "fox")
    command("erase", "--from", at(0).isoformat(), "--to", at(500).isoformat(), "--yes")
    assert [sound.name for sound in Reader(state).sounds()] == ["fox"]


def test_erasing_says_when_a_named_sound_is_no_longer_recognised(command, named):
    for seconds, is_lost in (20, False), (500, True):
        told = command("erase", "--from", at(0).isoformat(), "--to", at(seconds).isoformat(), "--yes")
        assert ("no longer recognised" in told, "dog" in told) == (is_lost, is_lost)


def test_erasing_one_source_ends_the_undoing_of_a_change_to_several(command, state):
    send(state, lesson("dog", sources=("hall", "shed")))
    command("erase", "--from", at(0).isoformat(), "--to", at(1).isoformat(), "--source", "shed", "--yes")
    assert not edits.undoable(Reader(state))


def test_erasing_and_time_end_the_undoing_and_leave_nothing_of_a_forgotten_sound(command, state, ids):
    command("forget", ids["dog"])
    command("erase", "--from", at(0).isoformat(), "--to", at(20).isoformat(), "--yes")
    with pytest.raises(AudiaryError, match="nothing to undo"):
        command("undo")
    command("forget", ids["kettle"])
    with Journal(state) as journal:
        journal.expire(datetime.now(UTC) + timedelta(days=31))
    assert "nothing" in command("undo", "--list")


def test_a_merge_says_which_name_goes_and_hides_no_named_sound(command, state, ids, named):
    command("ignore", "kettle")
    told = command("merge", "dog", "kettle")
    assert 'The name "dog" is gone' in told
    assert "no longer ignored" in told
    assert not Reader(state).sound(ids["kettle"]).ignored
    command("undo")
    assert Reader(state).sound(ids["kettle"]).ignored


def test_one_correction_frees_a_swallowed_sound_in_the_past_and_the_future(command, state, ids, named):
    command("merge", "dog", "kettle")
    assert "5 others changed too" in command("correct", named["dog"][0], "--is", "Rex")
    assert history(state) == ["kettle", "Rex", "doorbell"] * 6
    assert [name for _, name in heard_later(state)] == ["kettle", "Rex", "doorbell"] * 6


def test_what_is_not_the_kettle_leaves_it_in_the_past_and_the_future(command, state, named):
    command("merge", "dog", "kettle")
    command("correct", named["dog"][0], "--not", "kettle")
    assert [name == "kettle" for name in history(state)] == [True, False, False] * 6
    assert [name == "kettle" for _, name in heard_later(state)] == [True, False, False] * 6


def test_the_users_word_on_an_occurrence_outlasts_later_corrections(command, state, named):
    command("correct", named["dog"][0], "--is", "dog")
    command("correct", *named["dog"][1:], "--is", "fox")
    assert history(state)[1::3] == ["dog", *["fox"] * 5]


def test_an_occurrence_with_no_vector_can_be_corrected_but_not_searched_by(command, state, ids, named):
    with Journal(state) as journal:
        id = journal.append(heard(ids["dog"], 300, 302))[-1].id
    command("correct", id, "--is", "kettle")
    assert history(state) == [*NAMES * 6, "kettle"]
    with pytest.raises(AudiaryError, match="no vector"):
        command("similar", id)
    command("correct", id, "--is", "fox")
    send(state, lesson("dog", "Fox"))
    assert [sound.name for sound in Reader(state).sounds()].count("fox") == 1


def test_a_correction_of_several_sources_counts_them_all(command, state, named):
    with Journal(state) as journal:
        id = journal.append(heard(None, 300, 302, source="shed"))[-1].id
    command("merge", "dog", "kettle")
    assert '2 occurrences are "Rex". 5 others' in command("correct", named["dog"][0], id, "--is", "Rex")


def test_a_split_takes_a_merged_sound_apart(command, state, named):
    command("merge", "dog", "kettle")
    command("split", "kettle")
    first, second, _ = (set(history(state)[turn::3]) for turn in range(3))
    assert (len(first), len(second), "kettle" in first ^ second) == (1, 1, True)
    assert len({sound for sound, _ in heard_later(state)}) == 3
    command("name", *(first ^ second) - {"kettle"}, "part")
    with pytest.raises(AudiaryError, match="Undo the later change first"):
        command("undo", edits.undoable(Reader(state))[1].id)
    command("undo")
    command("undo")
    assert history(state) == ["kettle", "kettle", "doorbell"] * 6


def test_more_like_an_occurrence_an_alert_and_a_file(command, state, named, tmp_path):
    with Journal(state) as journal:
        raised = journal.append([alert(16)])[0].id
    for like in [named["dog"][0]], ["--alert", raised]:
        found = json.loads(command("similar", *like, "--json"))
        assert {it["id"] for it in found[:5]} == {*named["dog"][1:]}
        assert [it["similarity"] for it in found] == sorted((it["similarity"] for it in found), reverse=True)
    found = json.loads(command("similar", wav(tmp_path / "bell.wav", examples("doorbell")[0]), "--limit", 6, "--json"))
    assert [it["name"] for it in found] == ["doorbell"] * 6
    assert "--is NAME" in command("similar", named["dog"][0])


def test_teaching_finds_the_earlier_occurrences_and_can_be_undone(command, state, ids):
    before = history(state)
    send(state, lesson("dog", "Rex"))
    assert history(state) == [ids["kettle"], "Rex", ids["doorbell"]] * 6
    heard_later(state)
    command("undo")
    assert history(state) == before
    assert Reader(state).sound(ids["dog"]).count == 12
    assert heard_later(state, at=2000)[1::3] == [(ids["dog"], None)] * 6


def test_undoing_a_lesson_reaches_a_source_that_had_it_later(tmp_path):
    Journal(tmp_path).close()
    for name in "dog", "kettle":
        send(tmp_path, lesson(name, "noise", sources=()))
    with Hall(tmp_path):
        pass
    send(tmp_path, requests.Undo())
    assert [name for _, name in heard_later(tmp_path)][-6:] == [None, "noise", None] * 2
    send(tmp_path, requests.Undo())
    assert not [sound for sound in Reader(tmp_path).sounds() if sound.name]


def test_a_taught_sound_reaches_a_later_source_under_its_present_name(command, tmp_path):
    state = tmp_path / "new"
    Journal(state).close()
    for name, sources in ("dog", ()), ("kettle", ("garage",)), ("doorbell", ()):
        for sound in send(state, lesson(name, sources=sources)):
            if name == "dog":
                send(state, requests.NameSound(sound=sound["id"], name="Rex"))
            elif name == "doorbell":
                send(state, requests.ForgetSound(sound=sound["id"]))
    for start in 0, 1000:
        with Hall(state, {"sound": "Rex"}, at=start, block=10) as hall:
            hall.hear(35, *ROUND[:3])
        assert [it.name for it in hall.alerts()] == ["Rex"]
    assert [sound.name for sound in Reader(state).sounds("hall") if sound.name] == ["Rex"]
    assert sqlite3.connect(state / "journal.sqlite").execute("SELECT count(*) FROM lessons").fetchone() == (1,)


def test_the_review_offers_the_most_heard_its_suggestion_and_its_twin(command, state, ids):
    with Hall(state, at=1000, block=10) as hall:
        (twin,), events = hall.station.engine.split(ids["kettle"])
        hall.station.emit([*events, ev.SoundNamed(time=at(1000), sound=twin, name="kettle")])
    with Journal(state) as journal:
        journal.append(
            [ev.SoundSuggested(time=at(200), source="hall", sound=ids["dog"], label="Dog's bark", confidence=0.9)]
        )
    queue = json.loads(command("review", "--json"))
    assert [it["seconds"] for it in queue["sounds"]] == sorted((it["seconds"] for it in queue["sounds"]), reverse=True)
    twins = {it["id"]: it["twins"] for it in queue["sounds"]}
    assert (twins[ids["kettle"]], twins[ids["dog"]]) == ([twin], [])
    assert f"audiary name {ids['dog']} 'dog'\"'\"'s bark'" in command("review")


def test_the_review_doubts_a_wrong_name_until_the_user_vouches_for_it(command, state, ids, named):
    def doubted():
        return [(it["id"], it["rival"]) for it in json.loads(command("review", "--json"))["occurrences"]]

    assert doubted() == []
    bark = named["dog"][2]
    with Journal(state) as journal:
        journal.append([ev.SoundRelabelled(time=at(200), source="hall", sound=ids["kettle"], ids=(bark,), sure=(1.0,))])
    assert doubted() == [(bark, ids["dog"])]
    assert f"audiary correct {bark} --is NAME" in command("review")
    command("correct", bark, "--is", "kettle")
    assert bark not in dict(doubted())


def test_sounds_are_sorted_and_filtered(command, ids):
    def listed(*words):
        return [it["id"] for it in json.loads(command("sounds", *words, "--json"))]

    command("name", ids["dog"], "Ångström")
    seconds = [it["seconds"] for it in json.loads(command("sounds", "--sort", "time", "--json"))]
    assert seconds == sorted(seconds, reverse=True)
    assert listed("--sort", "latest") == [ids[name] for name in reversed(NAMES)]
    assert listed("--find", "ÅNG") == listed("--show", "named") == [ids["dog"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("correct", 1), "--is or --not"),
        (("correct", 1, "--is", "a", "--not", "b"), "--is or --not"),
        (("correct", 1, 10**30, "--is", "dog"), "no occurrence"),
        (("correct", 1, "--is", 999), "no sound 999"),
        (("correct", 1, "--is", 0), "no sound 0"),
        (("correct", 1, "--is", " "), "empty"),
        (("correct", 1, "--not", "cat"), 'is named "cat"'),
        (("correct", *range(201), "--is", "dog"), "1 to 200"),
        (("split", 999), "no sound 999"),
        (("undo", 10**30), "no change"),
        (("similar",), "Give an occurrence"),
        (("similar", 999), "no occurrence 999"),
        (("similar", "--alert", 10**30), "no alert"),
        (("similar", "missing.wav"), "missing.wav"),
        (("play", "--occurrence", 1), "No audio is kept"),
    ],
)
def test_mistakes_change_nothing(command, state, words, message):
    before = Reader(state).head()
    with pytest.raises(AudiaryError, match=message):
        command(*words)
    assert Reader(state).head() == before


@pytest.mark.parametrize("name", NAMES)
def test_a_source_that_knows_only_a_lesson_gives_its_name_to_nothing_else(tmp_path, name):
    with Hall(tmp_path, taught=[name]):
        pass
    assert [found for _, found in heard_later(tmp_path)] == [name if it == name else None for _, it in ROUND]


@pytest.mark.parametrize("removal", [Erase(start=at(9), end=at(12)), requests.Undo()], ids=["erase", "undo"])
def test_what_was_learned_from_an_alerts_own_audio_can_be_removed(tmp_path, removal):
    with Hall(tmp_path, taught=["kettle"]) as hall:
        sounds = hall.station.engine._sounds
        taught = len(sounds.examples)
        hall.hear(12).station.emit([ev.Alert(time=12.0, start=10.0, end=11.0)])
        (raised,) = (it for it in hall.hear(5).events if isinstance(it, ev.Alert))
        hall.send(requests.NameAlert(alert=raised.id, name="kettle"))
        assert len(sounds.examples) > taught
        hall.send(removal)
        assert len(sounds.examples) == taught
