import time
from datetime import UTC, date, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.errors import AudiaryError
from audiary.views.diary.days import bounds, clock, day_of, local, parse_days, today

ZONES = ["Europe/Paris", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu"]


@pytest.mark.parametrize(
    ("text", "first", "count"),
    [
        ("2026-03-14", 14, 1),
        (" 2026/3/14 ", 14, 1),
        ("2026.03.14", 14, 1),
        ("20260314", 14, 1),
        ("2026-03", 1, 31),
        ("2026-03-02..2026-03-08", 2, 7),
        ("2026-03-02 to 2026-03-03", 2, 2),
        ("2026-03-02/2026-03-03", 2, 2),
    ],
)
def test_days_and_ranges(text, first, count):
    assert parse_days(text, UTC) == [date(2026, 3, first + step) for step in range(count)]


def test_words():
    now = today(UTC)
    assert parse_days("Yesterday..", UTC) == [now - timedelta(days=1), now] == parse_days("yesterday..today", UTC)
    (monday,) = parse_days("monday", UTC)
    assert monday.weekday() == 0
    assert 0 <= (now - monday).days < 7


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "03/04/2026",
        "2026-02-30",
        "2026-13",
        "0001-01-01",
        "2026-03-02..2026-03-01",
        "1990-01-01..2026-01-01",
    ],
)
def test_what_is_no_day_is_refused(text):
    with pytest.raises(AudiaryError):
        parse_days(text, UTC)


@given(st.sampled_from(ZONES), st.integers(2020, 2030))
def test_days_tile_time_even_where_clocks_change_at_midnight(name, year):
    zone = ZoneInfo(name)
    for day in parse_days(f"{year}-01-01..{year}-12-31", zone):
        start, end = bounds(day, zone)
        assert day_of(start, zone) == day == day_of(end - timedelta(seconds=1), zone)
        assert end == bounds(day + timedelta(days=1), zone)[0]


@pytest.mark.parametrize("machines", [False, True])
def test_only_the_hour_that_comes_twice_names_its_zone(machines, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Paris" if machines else "UTC")
        time.tzset()
        zone = None if machines else ZoneInfo("Europe/Paris")
        start, end = bounds(date(2026, 10, 25), zone)
        clocks = [clock(local(start.timestamp() + 3600 * hours, zone)) for hours in (1.5, 2.5, 3.5, 4.5)]
    time.tzset()
    assert end - start == timedelta(hours=25)
    assert clocks == ["01:30", "02:30 CEST", "02:30 CET", "03:30"]
