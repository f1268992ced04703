from collections import Counter

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.timeline import timeline
from support.happenings import alert, at, discovered, heard, make, revised


@pytest.fixture
def journal():
    with Journal(None) as journal:
        yield journal


def test_a_later_profile_replaces_the_first(journal):
    beep = ev.Profile(hertz=3000, tonality=0.9, steadiness=0.9, seconds=0.4, level=-30)
    journal.append([discovered(7, 5), make(ev.SoundDescribed, 15, sound=7, profile=beep)])
    assert timeline(journal.reader, "hall", at(0), 100.0).sounds[0].description == "short high beep"


def test_the_timeline_is_the_final_state(journal):
    journal.append(
        [
            make(ev.SceneStarted, 0, scene=1, start=0, end=None, category=1),
            *heard(None, 1, 2),
            *heard(None, 3, 4),
            discovered(7, 5),
            discovered(8, 5),
            revised(5, 0, 3, (8, 1, 2.5)),
            *heard(7, 12.5, 14),
            *heard(7, 20, 21, source="shed"),
            make(ev.SoundRanked, 15, sound=7, key=True, importance=0.5, group=None),
            make(ev.SoundMerged, 16, sound=8, into=7),
            make(ev.EpisodeEnded, 31, start=12.5, end=31, category=5, sounds=(8, 7)),
            make(ev.Gap, 50, start=40, end=50, reason="down"),
            make(ev.SceneStarted, 60, scene=2, start=55, end=None, category=2),
            make(ev.SceneWithdrawn, 70, scene=2),
            make(ev.CategoryMerged, 70, category=1, into=3),
            alert(80, sound=7),
        ]
    )
    result = msgspec.to_builtins(timeline(journal.reader, "hall", at(0), 100.0))
    assert [(s["id"], s["name"], s["key"]) for s in result["sounds"]] == [(7, None, True)]
    assert [(o["start"], o["end"], o["sound"]) for o in result["occurrences"]] == [(1, 2.5, 7), (12.5, 14, 7)]
    assert result["episodes"] == [{"start": 12.5, "end": 31, "category": 5}]
    assert result["gaps"] == [{"start": 40, "end": 50, "reason": "down", "source": "hall"}]
    assert result["scenes"] == [{"start": 0, "end": 100, "category": 3}]
    assert [(a["at"], a["start"], a["end"]) for a in result["alerts"]] == [(80, 79, 80)]
    assert journal.reader.episodes()[0].sounds == (7,)


def test_names_reach_later_events_and_follow_merges(tmp_path):
    name = "Tür 🔔 '); DROP TABLE sounds; --"
    with Journal(tmp_path) as journal:
        journal.append([discovered(1), discovered(2), discovered(3), make(ev.SoundNamed, sound=1, name=name)])
        journal.append([make(ev.CategoryNamed, category=1, name="dinner")])
    with Journal(tmp_path) as journal:
        merges = [make(ev.SoundMerged, sound=1, into=2), make(ev.SoundMerged, sound=2, into=3)]
        scene = make(ev.SceneStarted, scene=1, start=0, end=None, category=1)
        written = journal.append([*heard(1, 0, 1), *merges, alert(5, sound=3), scene])
        assert [event.name for event in written] == [name] * 5 + ["dinner"]
        assert (journal.reader.sound(1).id, journal.reader.sound(1).name) == (3, name)
        assert journal.reader.sound(10**30) is None
        assert journal.append([make(ev.SoundNamed, sound=3, name=None), *heard(3, 6, 7)])[-1].name is None


def test_a_forgotten_sound_leaves_unknown_occurrences(journal):
    episode = make(ev.EpisodeEnded, 2, start=1, end=2, category=1, sounds=(1,))
    journal.append([discovered(1, name="bell"), *heard(1, 1, 2), episode, alert(3, sound=1)])
    journal.append([make(ev.SoundForgotten, 4, sound=1)])
    reader = journal.reader
    assert (reader.sounds(), reader.sound(1), reader.episodes()[0].sounds) == ([], None, ())
    assert (reader.occurrences()[0].sound, reader.alerts()[0].sound) == (None, None)


def test_a_range_gives_what_overlaps_it(journal):
    journal.append([*heard(1, 0, 5), *heard(1, 10, 5000), *heard(2, 5001, 5002), *heard(2, 6000, 6001)])
    journal.append(
        [*heard(3, 4000, 4001, source="shed"), make(ev.SceneStarted, scene=1, start=0, end=None, category=1)]
    )
    reader = journal.reader
    assert [o.start for o in reader.occurrences(at(3000), at(6000))] == [at(10), at(4000), at(5001)]
    assert [o.start for o in reader.occurrences(at(5), at(10))] == []
    assert [o.start for o in reader.occurrences(sound=2, limit=1, newest_first=True)] == [at(6000)]
    assert [scene.end for scene in reader.scenes(at(9000), at(9001))] == [None]
    assert [(t.start, t.sound) for t in reader.tallies(at(3700), at(5400), source="hall")] == [(at(3600), 2)]


@given(st.lists(st.tuples(st.sampled_from("hhhrm"), st.integers(0, 4), st.integers(0, 4)), max_size=40))
def test_tables_and_totals_equal_a_plain_fold(steps):
    alive, expected = [1, 2, 3, 4, 5], {}
    with Journal(None) as journal:
        journal.append([discovered(sound) for sound in alive])
        for step, (action, a, b) in enumerate(steps):
            now, one, other = step * 700, alive[a % len(alive)], alive[b % len(alive)]
            if action == "h":
                journal.append(heard(one, now, now + 2))
                expected[now] = one
            elif action == "r":
                start = now - 700 * b
                journal.append([revised(now + 3, start, now + 3, (one, start, start + 2))])
                expected = {time: sound for time, sound in expected.items() if time < start} | {start: one}
            elif one != other:
                journal.append([make(ev.SoundMerged, now, sound=one, into=other)])
                alive.remove(one)
                expected = {time: other if sound == one else sound for time, sound in expected.items()}
        reader, counts = journal.reader, Counter(expected.values())
        assert [(o.start, o.sound) for o in reader.occurrences()] == [(at(t), s) for t, s in sorted(expected.items())]
        assert {s.id: (s.count, s.seconds) for s in reader.sounds()} == {s: (counts[s], 2 * counts[s]) for s in alive}
        assert {s: sum(t.count for t in reader.tallies(sound=s)) for s in alive} == {s: counts[s] for s in alive}
