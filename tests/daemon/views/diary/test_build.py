import random
from datetime import UTC, date
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary import events as ev
from audiary.views.diary.formats import render
from audiary.views.diary.markdown import markdown
from support.days import HOUR, alert, category, diary_of, episode, gap, hours_to, occurs, scene, sound
from support.happenings import at, make


def test_an_ordinary_day():
    diary = diary_of(
        sound(1, "dishes"), sound(2, "doorbell"), sound(3), category(2, "cooking"),
        scene(0, 7, 1, -60), scene(7, 8, 2, -40), gap(8, 9), scene(9, 12, 3, -50), scene(12, 24, 1, -60),
        occurs(1, 7, 900), occurs(3, 9.5, 3000), occurs(2, 11), episode(11, 2), gap(13, 13.01, "lost"),
        alert(22, score=2.0, level=-20.0, label="Glass"), alert(22.05, level=-20.0, repeat=1),
    )  # fmt: skip
    assert markdown(diary).replace("\N{EN DASH}", "-") == (
        """\
# Sunday 1 March 2026

Listened all day but for 1 h 1 min. It was quiet for 18 h 59 min, and there was activity for 4 h. \
Scenes: cooking (1 h). Main sounds: dishes (15 min) and tones (50 min). \
The loudest minute began at 07:00 (dishes), 20 dB above the background. 1 alert.

| Time | Scene | Heard, and for how long | Loudness |
| --- | --- | --- | --- |
| 00:00-07:00 | quiet night |  | ○○○○ -60 dB |
| 07:00-08:00 | cooking | dishes 15 min | ●●●○ -40 dB |
| 08:00-09:00 | *not listening: unplugged* |  |  |
| 09:00-12:00 | tones, on and off | doorbell 2 s, tones 50 min | ●●○○ -50 dB |
| 12:00-24:00 | quiet, as if nobody were about |  | ○○○○ -60 dB |

## Alerts

- **22:00** glass, -20 dB; went on until 22:03

## Notable episodes

- **11:00** doorbell, 9 s

## Gaps

- **13:00** lost, 36 s

## Sounds

- dishes (15 min), doorbell (once) and tones (50 min)
"""
    )


@pytest.mark.parametrize(
    ("day", "hours", "last"), [(date(2026, 3, 29), 23, "03:30"), (date(2026, 10, 25), 25, "02:30 CET")]
)
def test_the_days_on_which_clocks_change(day, hours, last):
    midnight = hours_to(day)  # in UTC, which Paris leads by one or two hours
    diary = diary_of(
        scene(midnight - 10, midnight + 40), alert(midnight + 1.5), day=midnight // 24, zone=ZoneInfo("Europe/Paris")
    )
    (entry,) = diary.entries
    assert diary.length == entry.seconds == entry.scenes[0].length == hours * HOUR
    assert f"Listened all day (the clocks changed, so the day had {hours} hours)" in entry.summary
    assert f"**{last}** unusual sound" in markdown(diary)


def test_a_scene_across_midnight_is_in_both_days():
    events = sound(1, "snoring"), scene(22, 26), occurs(1, 23.5, HOUR), alert(24 - 0.5 / HOUR)
    before, after = (diary_of(*events, day=day) for day in (0, 1))
    for diary, words, alerts in (before, "into the next day", 1), (after, "from the day before", 0):
        (entry,) = diary.entries
        assert (entry.scenes[0].length, entry.sounds[0].seconds, len(entry.alerts)) == (2 * HOUR, HOUR / 2, alerts)
        assert f"snoring, on and off, {words}" in markdown(diary)
    assert before.entries[0].scenes[0].end == after.entries[0].scenes[0].start == after.start


def test_a_scene_that_goes_on_ends_where_hearing_does():
    started = [make(ev.SceneStarted, HOUR, scene=9999, start=HOUR, end=None, category=1)]
    events = started, [make(ev.Level, 2 * HOUR - 60, seconds=60.0, leq=-50.0, peak=-40.0)]
    (only,) = diary_of(*events).entries[0].scenes
    assert (only.length, only.goes_on) == (HOUR, True)
    assert diary_of(*events, day=1).entries[0].scenes == []


def test_deaf_is_not_quiet():
    events = scene(0, 20), gap(20, 50), scene(50, 60)
    texts = [markdown(diary_of(*events, day=day)) for day in (-1, 1, 3, 30)]
    assert "No source was listening" in texts[0]
    assert "unplugged, 24 h" in texts[1]
    assert "Not listening since 12:00 on Tuesday 3 March 2026" in texts[2]
    assert "No source was listening" in texts[3]
    assert not any("quiet" in text or "No alerts" in text for text in texts)


def test_no_alerts_is_said_only_once_they_can_be_raised():
    assert "alert" not in diary_of(scene(0, 1)).entries[0].summary
    assert "No alerts" in diary_of(scene(0, 1), [make(ev.SourceLearned, 1200)]).entries[0].summary


def test_ignored_sounds_are_left_out():
    ignored = [ev.SoundIgnored(time=at(0), source="hall", sound=1)]
    text = markdown(
        diary_of(sound(1, "fridge"), ignored, scene(0, 1, level=-30), scene(1, 9), occurs(1, 0, HOUR), episode(0, 1))
    )
    assert "fridge" not in text
    assert "quiet" in text


def test_each_source_has_its_own_entry():
    text = markdown(diary_of(scene(0, 1), scene(5, 6, 2, source="garden")))
    assert text.index("## garden") < text.index("from 05:00 to 06:00") < text.index("## hall")


def test_many_alerts_leave_room_for_the_strongest():
    rings = [alert(hour / 2, reason="sound", sound=1, rule="door") for hour in range(30)]
    unusual = [alert(hour, score=2.0 + (hour == 20)) for hour in range(1, 21)]
    lines = markdown(diary_of(sound(1, "bell"), scene(0, 24), *rings, *unusual)).splitlines()
    assert lines[-8] == "- **00:00** bell (rule: door); 30 times until 14:30"
    assert lines[-2:] == ["- **20:00** unusual sound", "- And 14 more from 06:00 to 19:00"]


def test_what_alerts_are_called():
    later = sound(2, "smoke alarm", 5), occurs(2, 4), sound(3, hour=7), occurs(3, 6), occurs(1, 8)
    ruled = alert(1, reason="absence", sound=1), alert(2, reason="level")
    (entry,) = diary_of(sound(1, "pump"), scene(0, 9), *ruled, *later, alert(4), alert(6), alert(8, sound=1)).entries
    assert [each.title for each in entry.alerts] == [
        "no pump", "loud sound", "smoke alarm", "unusual sound (tones)", "unusual sound"
    ]  # fmt: skip


def test_a_recorder_that_naps_does_not_fill_the_page():
    naps = [scene(hour, hour + 1 / 6) + gap(hour + 1 / 6, hour + 1, "not recorded") for hour in range(24)]
    text = markdown(diary_of(*naps))
    assert "Listened for 10 min in every 1 h all day, 4 h in all" in text
    assert "not recorded" not in text
    assert len(text.splitlines()) < 10
    assert "*not recorded*" in markdown(diary_of(*naps[:10], gap(10, 14, "not recorded"), *naps[14:]))


def routine(days, *today):
    """A kettle at 07:00 and at 17:00, and an hour of television, on so many days before the one in question."""
    earlier = [
        scene(hour, hour + 24) + occurs(1, hour + 7) + occurs(1, hour + 17) + occurs(2, hour + 20, HOUR)
        for hour in range(-24 * days, 0, 24)
    ]
    (entry,) = diary_of(sound(1, "kettle", -24 * days), sound(2, "television", -24 * days), *earlier, *today).entries
    return [each.text for each in entry.differences]


def test_differences_from_the_usual_day():
    assert routine(5, scene(0, 24), sound(3, hour=3.2), occurs(3, 3), occurs(3, 4), occurs(2, 18, 4 * HOUR)) == [
        "No kettle all day. It came on 5 of 5 earlier days, usually from about 07:00.",
        "More television than usual: 4 h (usually 1 h).",
        "A new sound at 03:00: tones, 2 times in all.",
    ]
    assert routine(5, scene(0, 24), occurs(1, 17), occurs(2, 20, 60)) == [
        "No kettle in the morning. It came on 5 of 5 earlier days, usually from about 07:00.",
        "Less television than usual: 1 min (usually 1 h).",
    ]


@pytest.mark.parametrize(
    ("days", "today"),
    [
        pytest.param(5, (scene(0, 24), occurs(1, 7.4), occurs(1, 18.2), occurs(2, 20, HOUR)), id="a little late"),
        pytest.param(2, (scene(0, 24),), id="too few days"),
        pytest.param(5, (scene(0, 6.5),), id="not over yet"),
        pytest.param(5, (scene(0, 7), gap(7, 8), scene(8, 24), occurs(1, 17), occurs(2, 20, HOUR)), id="deaf then"),
    ],
)
def test_no_false_differences(days, today):
    assert routine(days, *today) == []


def test_a_weekend_is_compared_with_weekends():
    days = [scene(24 * day, 24 * day + 24) + occurs(1, 24 * day + 7) * (0 < day % 7 < 6) for day in range(-14, 0)]
    (sunday,) = diary_of(sound(1, "alarm", -400), *days, scene(0, 24)).entries
    assert (sunday.differences, sunday.days_compared) == ([], 4)


def test_a_busy_day_fits_in_two_screens():
    rng = random.Random(0)
    hours = [place * 0.08 for place in range(301)]
    diary = diary_of(
        *(sound(id, f"sound number {id}") for id in range(1, 51)),
        *(scene(a, b, rng.randint(1, 12), rng.uniform(-60, -30)) for a, b in pairwise(hours)),
        *(occurs(id := rng.randint(1, 50), hour, 100) + episode(hour, id) for hour in hours[:-1]),
        *(alert(rng.uniform(0, 23), score=rng.uniform(1, 3), label=f"thing {rng.randint(1, 20)}") for _ in range(200)),
        *(gap(hour + 0.5, hour + 0.51) for hour in range(24)),
    )
    (entry,) = diary.entries
    assert (len(entry.scenes), len(entry.alerts), len(entry.sounds)) == (300, 200, 50)
    assert sum(passage.scenes for passage in entry.passages) == 300
    assert len(markdown(diary).splitlines()) <= 55


@given(st.lists(st.tuples(st.floats(0.001, 3), st.integers(0, 5)), max_size=60))
def test_passages_keep_order_and_all_the_time(stretches):
    hour, events, heard = -1.0, [], 0.0
    for hours, kind in stretches:
        events.append(
            scene(hour, hour + hours, kind) + category(kind, f"kind {kind}") if kind else gap(hour, hour + hours)
        )
        heard += bool(kind) * max(min(hour + hours, 24) - max(hour, 0), 0) * HOUR
        hour += hours
    diary = diary_of(*events, zone=UTC)
    for entry in diary.entries:
        assert len(entry.passages) <= 16
        assert all(a.end <= b.start for a, b in pairwise(entry.passages))
        assert entry.seconds == pytest.approx(heard, abs=2) == sum(each.length for each in entry.scenes)
    assert all(render([diary], format) for format in ("md", "html", "json", "ics"))


def test_an_episode_whose_sound_was_relabelled_is_not_notable():
    diary = diary_of(sound(1, "doorbell"), sound(2, "dog"), scene(0, 9), episode(1, 1), episode(2, 2), occurs(2, 2))
    assert [each.title for each in diary.entries[0].episodes] == ["dog"]
