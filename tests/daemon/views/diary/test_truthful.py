"""What a reader takes from a diary is what happened."""

import re
from datetime import UTC, timedelta

from audiary import events as ev
from audiary.views.diary.build import build_diary
from audiary.views.diary.formats import render
from audiary.views.diary.markdown import markdown
from support.days import (
    DAY,
    alert,
    backdrop,
    category,
    diary_of,
    gap,
    journal_of,
    occurs,
    often,
    programme,
    scene,
    sound,
)  # fmt: skip
from support.happenings import at


def titles(*events):
    (entry,) = diary_of(*events).entries
    return [passage.title for passage in entry.passages]


def test_a_length_beside_a_sound_is_that_sounds_time():
    text = markdown(
        diary_of(
            sound(1, "car"),
            sound(2, "tap"),
            scene(0, 11),
            scene(11, 12, 2, -35),
            often(1, 0, 11, 330, 8),
            often(2, 11, 12, 50, 10),
        )
    )
    assert set(re.findall(r"car \(?(\d[^,)|]*\w)", text)) == {"16 min"}
    assert set(re.findall(r"tap \(?(\d[^,)|]*\w)", text)) == {"12 min"}
    assert "It was quiet for 11 h" in text


def test_faint_typing_is_no_empty_room_and_sparse_creaks_are():
    day = scene(0, 6), scene(8, 10, 2), scene(10, 17), often(1, 8, 10, 5, 0.2), often(2, 10, 17, 60, 5)
    assert titles(sound(1, "typing"), sound(2), scene(6, 8, 3), category(3, "breakfast"), *day) == [
        "quiet night", "breakfast", "typing, on and off", "quiet, as if nobody were about"
    ]  # fmt: skip


def test_a_television_sets_the_scene_and_a_fridge_does_not():
    sounds = programme(1, "television"), sound(2, "fridge"), sound(3, "dog"), sound(4, "tap")
    heard = backdrop(2, 8, 12, -48), backdrop(1, 12, 15), often(3, 14, 15, 20, 4), often(4, 14.002, 15, 20, 4)
    events = *sounds, scene(8, 14), scene(14, 15, 2), *heard
    assert titles(*events) == ["quiet, as if nobody were about", "television", "busy, over television"]
    assert "In the background: television (3 h) and fridge (4 h)." in diary_of(*events).entries[0].summary


def test_a_loud_stretch_with_no_sounds_is_not_quiet():
    assert titles(scene(0, 6), scene(6, 8, 2, -30)) == ["quiet night", "steady noise"]


def test_a_few_sounds_do_not_interrupt_the_night():
    night = sound(1), scene(0, 3), scene(3, 3.02, 2), scene(3.02, 6)
    assert titles(*night, occurs(1, 3, 20)) == ["quiet night"]
    assert titles(*night, occurs(1, 3, 60)) == ["quiet night", "tones", "quiet night"]


def test_masked_time_is_never_quiet():
    ignored = [ev.SoundIgnored(time=at(0), source="hall", sound=1)]
    events = programme(1), ignored, scene(8, 12), backdrop(1, 8, 12, masked=True)
    assert titles(*events) == ["too loud to hear"]
    assert "quiet" not in markdown(diary_of(*events))
    assert titles(programme(1), *events[2:]) == ["something playing"]


def test_urgent_alerts_come_first_and_are_all_told():
    urgent = [alert(hour, urgent=True, score=1.1) for hour in range(1, 21)]
    smoke = [alert(22 + step / 60, reason="danger", label="smoke alarm", urgent=True, repeat=step) for step in range(9)]
    others = [alert(hour + 0.5, score=5.0) for hour in range(20)]
    diary = diary_of(scene(0, 24), *others, *urgent, *smoke)
    opening, rest = markdown(diary).split("| Time |")
    assert opening.splitlines()[2].startswith("41 alerts, 21 of them urgent.")
    assert opening.count("- **") == 21
    assert "- **22:00** smoke alarm; went on until 22:08" in opening
    assert (rest.count("- **"), "And 13 more" in rest, diary.entries[0].alert_count) == (7, True, 41)


def test_a_named_category_is_never_dropped():
    busy = [
        scene(hour / 2, hour / 2 + 0.5, hour + 1) + occurs(hour % 4 + 1, hour / 2, 1500)
        for hour in range(48)
        if hour != 20
    ]
    brief = scene(10, 10.45, 21), scene(10.45, 10.5, 99), category(99, "feeding the cat")
    (entry,) = diary_of(*(sound(id, f"sound {id}") for id in range(1, 5)), *busy, *brief).entries
    assert "feeding the cat (3 min)" in entry.summary
    assert any("feeding the cat" in passage.title for passage in entry.passages)


def test_signs_of_people_are_not_told_as_nobody_about():
    assert titles(scene(9, 17), alert(12, reason="people", label="speech")) == ["quiet"]


def differences(*today, heard=24):
    """After five days with six minutes of tap in the evening, which has two sounds."""
    earlier = [
        scene(h, h + 24) + often(1, h + 18, h + 19, 600, 30) + often(2, h + 19, h + 20, 600, 30)
        for h in range(-120, 0, 24)
    ]
    known = sound(1, "tap", -120), sound(2, "Tap", -120), programme(3, "television", -120), backdrop(3, -4, -3)
    (entry,) = diary_of(*known, *earlier, scene(0, heard), *today).entries
    return [each.text for each in entry.differences]


def test_the_usual_day_leads_with_named_sounds():
    new = [sound(id, hour=id - 9) + occurs(id, id - 9) for id in range(10, 17)]
    assert differences(often(2, 19, 20, 600, 15), *new) == [
        "Less tap than usual: 2 min (usually 6 min).", "7 new sounds, such as tones."
    ]  # fmt: skip


def test_a_masked_sound_is_not_missed():
    assert differences(backdrop(3, 18, 20))[0].startswith("No tap all day.")
    assert differences(backdrop(3, 18, 20, masked=True)) == ["More television than usual: 2 h (most days have none)."]


def test_a_sound_is_not_heard_less_for_an_outage_or_because_the_day_is_not_over():
    assert differences(gap(18.3, 20), scene(20, 24), often(1, 18, 18.3, 600, 30), heard=18.3) == []
    assert differences(often(1, 18, 19, 600, 20), heard=19.25) == []


def test_several_days_open_with_an_overview():
    events = sound(1, "dog"), programme(2, "television"), scene(0, 30), scene(30, 32, 2), scene(32, 48)
    heard = often(1, 30, 32, 20, 5), backdrop(2, 20, 22, masked=True), alert(40, urgent=True), alert(41)
    with journal_of(*events, *heard) as journal:
        week = [build_diary(journal.reader, DAY + timedelta(days=step), UTC) for step in range(7)]
    assert (
        render(week, "md")
        .replace("\N{EN DASH}", "-")
        .startswith(
            """\
# Sunday 1 March 2026 to Saturday 7 March 2026

2 alerts, 1 of them urgent. Listened on 2 of 7 days, for 48 h. The busiest day was Monday 2 March 2026, with 2 h of \
activity. In the background: television (2 h). For 2 h it was too loud to be sure of other sounds. Main sounds: dog \
(30 min).

| Day | Heard | Activity | Background | Main sounds | Alerts |
| --- | --- | --- | --- | --- | --- |
| Sun 1 Mar | 24 h | - | television (2 h) | - | - |
| Mon 2 Mar | 24 h | 2 h | - | dog (30 min) | 2 (1 urgent) |

# Sunday 1 March 2026
"""
        )
    )
    assert "Listened on 2 of 7 days" in render(week, "html")
    assert "Listened on 1 of" not in render(week[:1], "md")


def test_the_first_minute_and_digital_silence():
    assert "only just begun" in markdown(diary_of([ev.SourceUp(time=at(60), source="hall")]))
    assert "20 dB above the background" in markdown(
        diary_of(scene(0, 5, level=-140), scene(5, 8), scene(8, 9, level=-30))
    )


def test_the_models_word_is_used_only_where_it_is_sure():
    said = (1, "dog", 0.6), (2, "vacuum cleaner", 0.2), (3, "machine gun", 0.1)
    words = [
        ev.SoundSuggested(time=at(0), source="hall", sound=id, label=word, confidence=sure) for id, word, sure in said
    ]
    (entry,) = diary_of(
        *map(sound, (1, 2, 3)), words, scene(0, 9), occurs(1, 1, 9), occurs(2, 2, 200), occurs(3, 3)
    ).entries
    assert [each.title for each in entry.sounds] == ["vacuum cleaner", "dog", "tones"]
