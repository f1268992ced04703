from statistics import mode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary import events as ev
from audiary.describing import Titles, describe, listed, one_line
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.sounds.lessons import takes_of
from audiary_pipeline.sounds.portrait import profile
from support.days import category, episode, journal_of, occurs, scene, sound
from support.happenings import at
from support.recording import recording


@pytest.mark.parametrize(
    ("hertz", "tonality", "steadiness", "seconds", "words"),
    [
        (3000, 0.9, 0.8, 0.3, "short high beep"),
        (100, 0.8, 1.0, 60, "long deep hum"),
        (3000, 0.0, 0.9, 4, "hiss"),
        (700, 0.0, 0.1, 0.2, "knock"),
        (450, 0.1, 0.35, 5, "low clatter"),
        (450, 0.38, 0.35, 5, "chatter"),
        (600, 0.38, 0.1, 3.5, "yelping"),
        (4000, 1.0, 0.0, 5, "shrill beeping"),
        (1200, 0.3, 1.0, 5, "whirr"),
    ],
)
def test_descriptions(hertz, tonality, steadiness, seconds, words):
    assert (
        describe(ev.Profile(hertz=hertz, tonality=tonality, steadiness=steadiness, seconds=seconds, level=0)) == words
    )


@pytest.mark.parametrize(("label", "talk"), [("speech", True), ("footsteps", False), ("crackling-fire", False)])
def test_talk_is_told_from_noises(shared, label, talk):
    heard = (takes_of(FrontEnd().push(recording(shared, label, index))) for index in range(5))
    assert (sum("chatter" in describe(profile(each, 0)) for each in heard) >= 3) == talk


def test_a_household_is_not_told_in_the_same_few_words(shared):
    labels = "speech", "dog", "clock-alarm", "door-knock", "keyboard-typing", "footsteps", "vacuum-cleaner", "rain"
    labels += "brushing-teeth", "can-opening", "toilet-flush", "washing-machine", "crackling-fire", "glass-breaking"

    def usual(label):
        heard = (takes_of(FrontEnd().push(recording(shared, label, index))) for index in range(12))
        return mode(describe(profile(each, 0)) for each in heard)

    assert len(set(map(usual, labels))) >= len(labels) - 1


@given(st.floats(), st.floats(), st.floats(), st.floats())
def test_every_profile_has_words(hertz, tonality, steadiness, seconds):
    assert describe(ev.Profile(hertz=hertz, tonality=tonality, steadiness=steadiness, seconds=seconds, level=0))


def test_a_name_beats_a_suggestion_which_beats_a_description():
    suggested = [ev.SoundSuggested(time=at(0), source="hall", sound=id, label="Dog", confidence=0.9) for id in (1, 2)]
    with journal_of(sound(1, "Rex"), sound(2), sound(3), sound(4), suggested) as journal:
        titles = Titles(journal.reader)
    assert [titles.sound(id) for id in (1, 2, 3, 4, None)] == ["Rex", "dog", "tones", "tones #4", "unfamiliar sound"]
    assert titles.several([4, 3, 1, 99]) == ["tones", "Rex"]


def test_names_that_differ_in_case_are_told_as_one():
    with journal_of(sound(1, "Dog"), sound(2, "dog")) as journal:
        titles = Titles(journal.reader)
    assert (titles.main({1: 2, 2: 3}), titles.sound(2)) == ({"Dog": 5}, "dog")


def test_a_category_goes_by_its_name_its_main_sounds_or_is_quiet():
    sounds = sound(1, "tap"), sound(2, "dishes"), sound(3, "phone")
    heard = occurs(1, 1.1, 600), occurs(2, 1.5, 900), occurs(3, 1.9, 5), occurs(3, 2.5, 5), episode(2.5, 3)
    with journal_of(*sounds, scene(0, 1, 1), scene(1, 2, 2), scene(2, 3, 3), *heard, category(1, "night")) as journal:
        titles = Titles(journal.reader)
        assert [titles.category(id) for id in (1, 2, 3, 50)] == ["night", "dishes and tap", "quiet", "phone"]


def test_phrases():
    assert [listed(["a", "b", "c"][:count]) for count in range(4)] == ["", "a", "a and b", "a, b and c"]
    assert one_line("a\x1b[2J\r\nb\u202e") == "a [2J b"
