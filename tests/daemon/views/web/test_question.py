from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiary.errors import AudiaryError
from audiary.views.web.matching import Subject
from audiary.views.web.periods import take_period
from audiary.views.web.question import understand

NOW = datetime(2026, 3, 18, 14, 30, tzinfo=UTC)  # a Wednesday
TITLES = (
    "doorbell", "phone ringing", "front door", "back door", "dog", "washing machine", "morning alarm", "pots and pans",
    "Café", "ドアベル", "🔔", "short high beep", "short high beep #13", "running water", "<b>", "C++",
)  # fmt: skip
SUBJECTS = [Subject("sound", id, "hall", title, "beep" not in title) for id, title in enumerate(TITLES, 1)]
SUBJECTS += [Subject("sound", 30, "garage", "side door"), Subject("category", 1, "hall", "cooking")]


def ask(text, subjects=SUBJECTS):
    return understand(text, subjects, ["garage", "hall"], NOW)


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("When did the doorbell ring last week?", ["doorbell"]),
        ("how many times did the dogs bark yesterday", ["dog"]),
        ("when's the last time I heard the dog", ["dog"]),
        ("did the dog bark at 3 o'clock", ["dog"]),
        ("dorbell", ["doorbell"]),
        ("door bell", ["doorbell"]),
        ("bell", ["doorbell"]),
        ("washingmachine", ["washing machine"]),
        ("did the phone ring", ["phone ringing"]),
        ("when did the washing machine run?", ["washing machine"]),
        ("door", ["front door", "back door", "side door"]),
        ("door in the garage", ["side door"]),
        ("front door or dog", ["front door", "dog"]),
        ("pots and pans", ["pots and pans"]),
        ("morning alarm", ["morning alarm"]),
        ("CAFE today", ["Café"]),
        ("ドアベル yesterday", ["ドアベル"]),
        ("🔔 yesterday", ["🔔"]),
        ("<b>", ["<b>"]),
        ("c++", ["C++"]),
        ("#5", ["dog"]),
        ("sound 5 on 3 March", ["dog"]),
        ("short high beep #13", ["short high beep #13"]),
        ("short high beep yesterday", ["short high beep", "short high beep #13"]),
        ("high beep", ["short high beep", "short high beep #13"]),
        ("when did we cook", ["cooking"]),
        ("category 1", ["cooking"]),
        ("what happened yesterday?", []),
    ],
)
def test_what_is_asked_about(text, titles):
    question = ask(text)
    assert [each.title for each in question.subjects] == titles
    assert not question.unknown + question.unread


def test_a_thing_with_no_such_name_is_not_answered_with_another():
    question = ask("when did the doorbell ring?", SUBJECTS[1:])
    assert (question.subjects, question.unknown) == ([], ["doorbell"])
    assert ask("#99").unknown == ["sound 99"]
    assert ask("dog or cat").unknown == ["cat"]
    assert ask("dog in the garage").unknown == ["dog"]


def sounds(*titles):
    """A title that ends in ? is an unnamed sound's."""
    return [Subject("sound", id, "hall", each.rstrip("?"), "?" not in each) for id, each in enumerate(titles, 1)]


@pytest.mark.parametrize(
    ("text", "titles", "found", "others"),
    [
        ("tap", "tap, tapping?, tap #3?", "tap", "tapping, tap"),
        ("tapping", "tap, tapping?", "tap", "tapping"),
        ("unnamed tapping today", "tap, tapping?", "tapping", ""),
        ("tap", "tap, tapping", "tap", ""),
        ("dog", "next door's dog, dog?", "next door's dog", "dog"),
        ("water tap", "kitchen water tap, water tap?", "kitchen water tap", "water tap"),
        ("water tap", "water tap, water tap #2?", "water tap", "water tap"),
        ("bell", "doorbell, bell?", "bell", "doorbell"),
        ("clock", "clacking?", "", "clacking"),
        ("clock", "clack", "", "clack"),
        ("rain", "train", "", "train"),
        ("back door", "front door", "", "front door"),
        ("back door", "front door, back door", "back door", ""),
        ("back door", "door?", "", "door"),
        ("dog at lunchtime", "dog 🐕, dog?", "dog 🐕", "dog"),
        ("🐕", "dog 🐕, cat 🐈", "dog 🐕", ""),
        ("did the 🔔 ring?", "🔔, 🐕", "🔔", ""),
        ("☎ or 👏🏽", "☎\ufe0f, 👏", "☎\ufe0f, 👏", ""),
        ("🐈 yesterday", "dog 🐕", "", ""),
        ("कुत्ता", "कुत्ता, कान", "कुत्ता", ""),
        ("any noise today?", "noise, dog", "noise", ""),
        ("dog noise", "noise, dog", "dog", ""),
        ("alert", "alert", "alert", ""),
    ],
)
def test_a_name_wins_and_nothing_else_is_counted_in_its_place(text, titles, found, others):
    question = ask(text, sounds(*titles.split(", ")))
    assert ", ".join(each.title for each in question.subjects) == found
    assert ", ".join(each.alike for each in question.others) == others
    assert bool(question.unknown) != bool(found)
    assert not question.guesses


def test_a_slip_of_the_keys_or_a_wider_name_is_a_guess():
    assert list(ask("back door", sounds("door")).guesses) == ["back door"]
    assert {text: list(ask(text).guesses) for text in ("dorbell", "bell", "doorbells", "door bell")} == {
        "dorbell": ["dorbell"], "bell": ["bell"], "doorbells": [], "door bell": [],
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "found", "first"),
    [
        ("May", "May", None),
        ("when did May cry yesterday?", "May", "2026-03-17"),
        ("May 3 days ago", "May", "2026-03-15"),
        ("May on 3 May", "May", "2025-05-03"),
        ("May in May", "May", "2025-05-01"),
        ("dog or May", "dog May", None),
        ("dog May", "dog", "2025-05-01"),
        ("what happened May 3rd?", "", "2025-05-03"),
        ("dog between April and May", "dog", "2025-04-01"),
        ("what happened last night?", "", "2026-03-17"),
        ("what happened yesterday night?", "", "2026-03-17"),
        ("night last week", "night", "2026-03-09"),
    ],
)
def test_a_name_that_is_also_a_time(text, found, first):
    question = ask(text, sounds("dog", "May", "night"))
    assert sorted(each.title for each in question.subjects) == sorted(found.split())
    assert next((str(day) for day, _ in question.period.ranges), None) == first


def test_a_sound_is_not_counted_again_as_a_category():
    alike = [Subject("category", 2, "hall", "dog walk"), Subject("category", 3, "hall", "Dog")]
    assert [each[:2] for each in ask("dog", SUBJECTS + alike).subjects] == [("sound", 5)]


def test_an_alerts_label_hides_no_sound():
    subjects = [*SUBJECTS, Subject("alert", -1, "hall", "door", False)]
    assert [each.kind for each in ask("door", subjects).subjects] == ["sound"] * 3
    assert "alert" in [each.kind for each in ask("door alerts", subjects).subjects]


def test_a_title_is_no_time():
    assert ask("morning alarm yesterday").period.hours is None


def test_kinds():
    assert ask("anything unusual last night?").kinds == ["alerts"]
    assert ask("when was it not listening").kinds == ["gaps"]


@pytest.mark.parametrize(
    ("text", "days", "hours"),
    [
        ("", "", None),
        ("today", "03-18", None),
        ("the day before yesterday", "03-16", None),
        ("last week", "03-09 03-15", None),
        ("in the last week", "03-12 03-18", None),
        ("this week", "03-16 03-22", None),
        ("last month", "02-01 02-28", None),
        ("past 3 days", "03-16 03-18", None),
        ("two weeks ago", "03-02 03-08", None),
        ("3 days ago", "03-15", None),
        ("on wednesday", "03-18", None),
        ("last wednesday", "03-11", None),
        ("last weekend", "03-14 03-15", None),
        ("since monday", "03-16 03-18", None),
        ("monday to friday", "03-09 03-13", None),
        ("between 3 and 5 march", "03-03 03-05", None),
        ("march 3-5", "03-03 03-05", None),
        ("after 6pm and before 8pm", "", (18, 20)),
        ("from feb 27th to march 2nd", "02-27 03-02", None),
        ("2026-03-01..2026-03-04", "03-01 03-04", None),
        ("saturday, 14 march 2026", "03-14", None),
        ("14/3", "03-14", None),
        ("on the 20th", "02-20", None),
        ("in february", "02-01 02-28", None),
        ("week of 4 march", "03-02 03-08", None),
        ("in the week of monday, 2 march", "03-02 03-08", None),
        ("week starting 4 march", "03-04 03-10", None),
        ("the week ending 4 march", "02-26 03-04", None),
        ("the week before 9 march", "03-02 03-08", None),
        ("the week before last", "03-02 03-08", None),
        ("the night before last", "03-16", (22, 30)),
        ("week 10", "03-02 03-08", None),
        ("the first week of february", "02-01 02-07", None),
        ("last week of february", "02-22 02-28", None),
        ("the weekend of 7 march", "03-07 03-08", None),
        ("the weekend after 1 march", "03-07 03-08", None),
        ("the month of february", "02-01 02-28", None),
        ("the day after 4 march", "03-05", None),
        ("the night of 4 march", "03-04", (22, 30)),
        ("the night before 4 march", "03-03", (22, 30)),
        ("last night", "03-17", (22, 30)),
        ("this morning", "03-18", (5, 12)),
        ("yesterday evening", "03-17", (18, 24)),
        ("at night", "", (22, 30)),
        ("after 10pm", "", (22, 24)),
        ("before 7:30 a.m.", "", (0, 7.5)),
        ("march 3 at 3 pm", "03-03", (14.5, 16)),
        ("between 2 and 4pm", "", (14, 16)),
        ("from 11pm to 2am", "", (23, 26)),
        ("9-5pm", "", (9, 17)),
        ("last night after 11", "03-17", (23, 30)),
        ("last night around 2", "03-17", (25.5, 27)),
        ("last night after midnight", "03-17", (24, 30)),
        ("last night before 11", "03-17", (22, 23)),
        ("this afternoon at 2", "03-18", (13.5, 15)),
        ("from 1 march to 31 march", "03-01 03-31", None),
        ("from the 1st to the 28th", "03-01 03-28", None),
        ("february to april", "02-01 04-30", None),
        ("2026-03-04 to 2026-03-01", "03-01 03-04", None),
        ("3 march this year", "03-03", None),
        ("saturday 2026-03-07", "03-07", None),
        ("2026-03-07T08:00", "03-07", (7.5, 8.5)),
    ],
)
def test_when_is_asked_about(text, days, hours):
    question = ask(f"dog {text}")
    ends = [date.fromisoformat(f"2026-{each}") for each in days.split()]
    assert question.period.ranges == ([(ends[0], ends[-1])] if ends else [])
    assert question.period.hours == hours
    assert ([each.title for each in question.subjects], question.unknown + question.unread) == (["dog"], [])


def spans(text, now=NOW):
    found = take_period(text, now)[0].spans(now.replace(day=1), now, now)
    return [tuple(f"{datetime.fromtimestamp(each, now.tzinfo):%d %H:%M}" for each in span) for span in found]


def test_spans():
    assert spans("last week") == [("09 00:00", "16 00:00")]
    assert spans("tuesday last week") == [("10 00:00", "11 00:00")]
    assert spans("on mondays at night") == [(f"{day:02} 22:00", f"{day + 1:02} 06:00") for day in (2, 9, 16)]
    assert spans("in the last 2 hours") == [("18 12:30", "18 14:30")]
    assert spans("since yesterday at 6 pm") == [("17 18:00", "18 14:30")]
    assert spans("since last night") == spans("since 10 pm") == [("17 22:00", "18 14:30")]
    assert spans("since 6 pm yesterday") == [("17 18:00", "18 14:30")]
    assert spans("since noon") == [("18 12:00", "18 14:30")]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("1 march to 31 march 2024", "2024-03-01", "2024-03-31"),
        ("28 december to 3 january 2025", "2024-12-28", "2025-01-03"),
        ("28 december to 20 march", "2025-12-28", "2026-03-20"),
        ("february last year", "2025-02-01", "2025-02-28"),
    ],
)
def test_the_year_of_a_date(text, first, last):
    assert take_period(text, NOW)[0].ranges == [(date.fromisoformat(first), date.fromisoformat(last))]


def test_hours_are_the_clocks_on_the_day_that_they_change():
    now = datetime(2026, 3, 30, 9, tzinfo=ZoneInfo("Europe/Paris"))
    assert spans("yesterday between 1am and 9am", now) == [("29 01:00", "29 09:00")]


@pytest.mark.parametrize(
    ("text", "words"), [("30 february", "no such date"), ("3/4", "two days"), ("at 27:00", "no such")]
)
def test_a_wrong_or_ambiguous_time_is_explained(text, words):
    with pytest.raises(AudiaryError, match=words):
        ask(text)


WORDS = (
    "last past 0 9999 31 12:30 pm ago years week of weekend unnamed 🔔 since before between and to may night <0> # "
    "2026-01 st the - ²"
)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=7))
def test_anything_is_understood_or_explained(words):
    try:
        found = ask(" ".join(words)).period.spans(NOW.replace(day=1), NOW, NOW)
    except AudiaryError:
        return
    assert found == sorted(found)
    assert all(start <= end for start, end in found)
