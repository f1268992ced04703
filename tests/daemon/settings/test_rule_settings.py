import re
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.errors import AudiaryError
from audiary.settings import load_settings
from audiary.settings.hours import Hours

PARIS = ZoneInfo("Europe/Paris")


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def hours_within(text, start, zone=PARIS):
    return sum(b - a for a, b in Hours(text, zone).within(moment(start), moment(start) + 86_400)) / 3600


@pytest.mark.parametrize(
    "text", ["22:00-06:00", "22-6", " 22:00 \u2013 6:00 ", "10pm to 6AM", "22.00-06.00", "22:00-24:00, 00:00-06:00"]
)
def test_spellings_of_one_night(text):
    inside = [hour for hour in range(24) if moment(f"2026-01-01T{hour:02}:00") in Hours(text, UTC)]
    assert inside == [0, 1, 2, 3, 4, 5, 22, 23]


def test_hours_follow_the_clocks_through_summer_time():
    assert hours_within("22:00-06:00", "2026-03-27T12:00") == 8
    assert hours_within("22:00-06:00", "2026-03-28T12:00") == 7
    assert hours_within("22:00-06:00", "2026-10-24T12:00") == 9
    assert hours_within("02:00-03:00", "2026-03-28T12:00") == 0
    assert hours_within("02:00-03:00", "2026-10-24T12:00") == 2
    night = Hours("22:00-06:00", PARIS)
    assert moment("2026-03-28T20:30") not in night
    assert moment("2026-03-29T20:30") in night


@given(st.lists(st.integers(0, 1439), min_size=2, max_size=2, unique=True))
def test_a_range_and_its_reverse_make_a_day(minutes):
    first, last = (f"{minute // 60:02}.{minute % 60:02}" for minute in minutes)
    if not all(600 <= minute < 780 for minute in minutes):  # those could be meant on a 12-hour clock
        both = (hours_within(text, "2026-01-01T00:00") for text in (f"{first}-{last}", f"{last}-{first}"))
        assert sum(both) == pytest.approx(24)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = "x"', "rules[2]: give either sound"),
        ('sound = "dog"\nabove_db = -20', "give either sound"),
        ("above_db = -20\nabsent_minutes = 5", "absent_minutes goes with a sound"),
        ('sound = " "', "cannot be empty"),
        ('sound = "dog"\nhours = "night"', "rules[2]: hours 'night' is not a range"),
        ('sound = "dog"\nhours = "22:00-25:00"', "is not a range"),
        ('sound = "dog"\nhours = "9-5"', "two ways"),
        ('sound = "dog"\nhours = "9-5pm"', "is not a range"),
        ('sound = "dog"\nhours = "8-8"', "ends as it begins"),
        ('sound = "dog"\ncooldown = 5', "did you mean 'cooldown_minutes'"),
        ('sound = "dog"\nmin_seconds = nan', "min_seconds must be a number"),
    ],
)
def test_mistakes_are_explained(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(f'[[rules]]\nsound = "cat"\n[[rules]]\n{text}')
    with pytest.raises(AudiaryError, match=re.escape(message)):
        load_settings(tmp_path / "settings.toml")


def test_the_manuals_rules_load(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/naming.md").read_text()
    (tmp_path / "settings.toml").write_text("".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)))
    assert len(load_settings(tmp_path / "settings.toml").rules) == manual.count("\n[[rules]]") > 0
