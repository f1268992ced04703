import csv
import io
import json
import re
from datetime import UTC, date, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.settings.report import ReportSettings
from audiary.views.diary.days import parse_days, today
from audiary.views.report.build import build_report
from audiary.views.report.formats import render
from audiary.views.report.terminal import print_report
from audiary.views.report.trend import trend
from support.daemon import audiary
from support.days import DAY, HOUR, NASTY, gap, hours_to, journal_of, occurs, scene, sound
from support.happenings import make
from support.page import visiting


def report_of(*lists, days=None, zone=UTC, sounds=(), **settings):
    with journal_of(*lists) as journal:
        chosen = days and parse_days(days, zone)
        return build_report(journal.reader, chosen, zone, ReportSettings(**settings), sounds=sounds)


def television(start, end, masked_until):
    start, end = start * HOUR, end * HOUR
    fields = {"start": start, "sound": 3, "level": -30.0}
    return [
        make(ev.BackdropStarted, start, end=None, **fields),
        make(ev.Masked, end, start=start, end=masked_until * HOUR),
        make(ev.BackdropEnded, end, end=end, **fields),
    ]


def three_days():
    """A dog, which has two ids. The second day is not heard, and a television is on in the third."""
    return (
        sound(1, "dog"), sound(2, "Dog"), sound(3, "television"), sound(4), scene(0, 24), gap(24, 48), scene(48, 72),
        occurs(1, 9, 30), occurs(2, 9 + 1 / 60, 60), occurs(4, 10, 99), occurs(1, 22 - 1 / 60, 180),
        occurs(1, 49, 6), television(67, 70, masked_until=68),
    )  # fmt: skip


def test_minutes_bouts_quiet_hours_and_what_was_not_heard():
    (source,) = report_of(*three_days()).sources
    backdrop, dog = source.sounds
    assert (backdrop.title, backdrop.seconds, backdrop.bouts) == ("television", 3 * HOUR, 1)
    assert (dog.title, dog.ids, dog.seconds, dog.bouts, dog.bout_seconds) == ("dog", [1, 2], 276, 3, 306)
    figures = [(day.seconds, day.bouts, day.longest_bout_seconds, day.quiet_hours_seconds) for day in dog.days]
    assert figures == [(270, 2, 180, 120), (0, 0, 0, 0), (6, 1, 6, 6)]
    assert f"{dog.longest_bout_start:%d %H:%M}" == "01 21:59"
    hearing = [(day.heard_seconds, day.not_heard_seconds, day.masked_seconds) for day in source.days]
    assert hearing == [(24 * HOUR, 0, 0), (0, 24 * HOUR, 0), (24 * HOUR, 0, HOUR)]


def test_a_day_that_was_not_heard_is_not_shown_as_quiet():
    text = render(report_of(*three_days(), days="2026-02-28..2026-03-03", sounds=["DOG"]), "md")
    assert "did not hear 48 h of these 96 h" in text
    assert "That includes 16 h of the quiet hours" in text
    assert "Mon  2 Mar  not heard\nTue  3 Mar  ██\n" in text
    assert "on 2 of the 2 days that were heard" in text
    assert "| Sun 1 Mar | 4.5 | 2 | 3 min at 21:59 | 2.0 |" in text
    assert "| Mon 2 Mar | ? | ? | ? | ? | 24 h |" in text


@given(st.lists(st.tuples(st.integers(0, 20_000), st.integers(1, 9000)), min_size=1, max_size=25), st.integers(0, 600))
def test_the_figures_are_those_of_counting_every_second(steps, pause):
    events, heard, time = [], [], 0
    for wait, length in steps:
        wait = wait % 700 if wait % 2 else wait
        events += occurs(1, (time + wait) / HOUR, length)
        heard += range(time + wait, time := time + wait + length)
    report = report_of(
        sound(1, "dog"),
        events,
        days="2026-03-01..2026-03-12",
        quiet_hours="23:30-05:15, 13-15",
        pause_seconds=pause + 0.5,
    )
    days = report.sources[0].sounds[0].days
    starts = [now for before, now in zip([-9999, *heard], heard, strict=False) if now - before - 1 > pause]
    quiet = [now for now in heard if not (5.25 <= now / HOUR % 24 < 13 or 15 <= now / HOUR % 24 < 23.5)]
    for figure, seconds in ("seconds", heard), ("bouts", starts), ("quiet_hours_seconds", quiet):
        numbers = [now // (24 * HOUR) for now in seconds]
        assert [getattr(day, figure) for day in days] == [numbers.count(number) for number in range(12)]


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_days_on_which_the_clocks_change(day, hours):
    start = hours_to(date.fromisoformat(day)) - 9
    lists = sound(1, "fridge"), scene(start, start + 48), occurs(1, start, 48 * HOUR)
    (source,) = report_of(*lists, days=day, zone=ZoneInfo("Europe/Paris")).sources
    assert (source.heard_seconds, source.not_heard_seconds) == (hours * HOUR, 0)
    assert (source.sounds[0].seconds, source.sounds[0].quiet_hours_seconds) == (hours * HOUR, (hours - 16) * HOUR)


@pytest.mark.parametrize(
    ("seconds", "heard", "direction"),
    [
        ([10, 12, 11, 30, 33, 29], [24] * 6, "rising"),
        ([30, 33, 29, 20, 0, 0, 0], [24] * 7, "falling"),
        ([10, 90, 10, 20, 110, 30], [24] * 6, "unclear"),
        ([100, 100, 105, 105], [24] * 4, "unclear"),
        ([30, 31, 30, 31, 0, 0, 3], [24, 24, 24, 24, 0, 0, 6], "unclear"),
        ([10, 20, 30], [24] * 3, None),
        ([0] * 9, [0] * 9, None),
    ],
)
def test_a_trend_is_more_than_scatter_and_an_outage_is_no_fall(seconds, heard, direction):
    assert getattr(trend(seconds, heard), "direction", None) == direction


def test_which_sounds_are_counted():
    def titles(*wanted):
        report = report_of(*three_days(), [make(ev.SoundIgnored, sound=3, ignored=True)], sounds=wanted)
        return [(each.title, each.named) for each in report.sources[0].sounds]

    assert titles() == [("dog", True)]
    assert titles("Television", "dog", "#1") == [("television", True), ("dog", True)]
    assert titles("4") == titles("tones") == [("tones", False)]
    with pytest.raises(AudiaryError, match=r"No sound is called 'cat'\. The names are Dog, dog and television"):
        titles("cat")


def test_two_sources_are_not_added_up():
    garden = sound(9, "dog", source="garden"), scene(0, 24, source="garden"), occurs(9, 9, 30, source="garden")
    report = report_of(*three_days(), *garden, sounds=["dog"])
    assert [(each.source, each.sounds[0].seconds) for each in report.sources] == [("garden", 30), ("hall", 276)]


@pytest.mark.parametrize("format", ["md", "html"])
def test_a_name_stays_text(format):
    def shown(name):
        text = render(report_of(sound(1, name), sound(2, "cat"), scene(0, 48), occurs(1, 9)), format)
        return MarkdownIt("js-default", {"html": True}).render(text) if format == "md" else text

    assert re.findall(r"<\w+", shown(NASTY)) == re.findall(r"<\w+", shown("dog"))
    assert "| *b* [a](http://x.example) `c` #tag" in shown(NASTY)


def test_a_name_stays_text_in_a_terminal_and_a_spreadsheet():
    report = report_of(sound(1, "=1+1;@[red]x"), scene(0, 24), occurs(1, 9))
    print_report(console := Console(record=True, file=io.StringIO(), markup=False), report)
    assert "=1+1;@[red]x" in console.export_text()
    assert [row["title"] for row in csv.DictReader(io.StringIO(render(report, "csv")))] == ["'=1+1;'@[red]x"]


@pytest.mark.parametrize("format", ["md", "html"])
def test_nothing_to_report_is_explained(format):
    assert "Nothing has been heard yet" in render(report_of(), format)
    assert "No sound has a name yet" in render(report_of(sound(1), scene(0, 1)), format)
    assert "None of this time was heard" in render(report_of(*three_days(), days="2025-01"), format)


def test_ranges():
    now = today(UTC)
    assert parse_days("30", UTC) == parse_days("last 30 days", UTC) == parse_days(f"{now - timedelta(29)}..", UTC)
    assert parse_days("2026-W10", UTC) == parse_days("2026-03-02..2026-03-08", UTC)
    for unit, is_first in ("week", lambda day: day.weekday() == 0), ("month", lambda day: day.day == 1):
        last, this = parse_days(f"last-{unit}", UTC), parse_days(unit, UTC)
        assert [day for day in last + this if is_first(day)] == [last[0], this[0]]
        assert (last[-1] + timedelta(1), this[-1]) == (this[0], now)
    for text, words in ("0", "at least one day"), ("2026-W60", "no week 60"), ("2999-01", "yet to come"):
        with pytest.raises(AudiaryError, match=words):
            report_of(*three_days(), days=text)
    report = report_of(sound(1), scene(0, 240))
    assert (report.first, report.last) == (DAY + timedelta(3), DAY + timedelta(9))


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    journal_of(*three_days(), state=(state := tmp_path_factory.mktemp("state"))).close()
    return state


def test_the_command(state, monkeypatch):
    def report(*words, **options):
        return audiary("report", *words, "--state", state, "--timezone", "UTC", **options)

    table = report("2026-03-01..2026-03-03", "--sound", "dog", "--format", "csv").stdout
    rows = [
        " ".join(row[key] for key in ("day", "title", "seconds", "bouts")) for row in csv.DictReader(io.StringIO(table))
    ]
    assert rows == ["2026-03-01 dog 270.0 2", "2026-03-02 dog 0.0 0", "2026-03-03 dog 6.0 1"]
    assert "is not a range of the day" in report("--quiet-hours", "night", check=False).stderr
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = report("--format", "json", "--quiet-hours", "8am to 10am")
    assert json.loads(done.stdout)["sources"][0]["sounds"][1]["quiet_hours_seconds"] == 90
    assert not re.search(r"\| +(numpy|numba)$", done.stderr, re.MULTILINE)


def test_the_view_and_its_files(state):
    with visiting(state) as client:
        view = client.get("/report", params={"first": "2026-03-01", "last": "2026-03-02", "sound": "dog"}).text
        assert "Heard for 4 min, 2 min of it in quiet hours" in view
        assert re.search(r'<a href="[^"]*/day/2026-03-01\?source=hall#at=[^"]*">3 min at 21:59', view)
        saved = client.get(re.search(r'(/report\?[^"]*format=csv)', view)[1].replace("&amp;", "&"))
        assert saved.headers["content-disposition"].endswith('"report-2026-03-01-2026-03-02.csv"')
        assert len(saved.text.splitlines()) == 3
        wrong = client.get("/report?first=2026-03-02&last=2026-03-01")
        assert (wrong.status_code, "put the earlier day first" in wrong.text) == (400, True)
