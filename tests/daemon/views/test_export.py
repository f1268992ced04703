import csv
import io
from datetime import date
from pathlib import Path

import pytest

from audiary.cli.export import export
from audiary.errors import AudiaryError
from audiary.journal.rows import ImportedFile
from audiary.views.export import cell
from support.days import HOUR, category, hours_to, journal_of, occurs, scene, sound
from support.happenings import at


@pytest.fixture
def run(tmp_path, capsysbinary):
    """Two imported hours with a sound across them, and then a night that was heard live."""
    events = (
        sound(1, '=cmd|"x"\té'), sound(2, "dog"), category(1, "night"), scene(0, 2), scene(23, 25),
        occurs(1, 0.5), occurs(2, 1 - 1 / HOUR, 3), occurs(None, 1.5), occurs(2, 24 - 1 / HOUR, 3),
    )  # fmt: skip
    files = [
        ImportedFile(source="hall", fingerprint=name, path=f"/card/{name}", start=at(hour * HOUR), seconds=HOUR)
        for hour, name in enumerate(["a/1.wav", "b/1.wav"])
    ]
    with journal_of(*events, state=tmp_path) as journal:
        journal.append([], imported=files)

    def run(*day, **options):
        export(*day, state=tmp_path, **{"timezone": "UTC", **options})
        return capsysbinary.readouterr().out.decode()

    return run


def table(text, delimiter=","):
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


def test_csv_has_each_occurrence_once_in_local_time(run):
    text = run(timezone="Asia/Kathmandu")
    assert table(text) == [
        ["\ufeffsource", "start", "end", "utc_offset", "seconds", "sound", "title", "level"],
        ["hall", "2026-03-01 06:15:00.000", "2026-03-01 06:15:02.000", "5.75", "2.0", "1", '\'=cmd|"x" é', "-30.0"],
        ["hall", "2026-03-01 06:44:59.000", "2026-03-01 06:45:02.000", "5.75", "3.0", "2", "dog", "-30.0"],
        ["hall", "2026-03-01 07:15:00.000", "2026-03-01 07:15:02.000", "5.75", "2.0", "", "unfamiliar sound", "-30.0"],
        ["hall", "2026-03-02 05:44:59.000", "2026-03-02 05:45:02.000", "5.75", "3.0", "2", "dog", "-30.0"],
    ]


def test_csv_follows_the_clocks_when_they_change(tmp_path, capsysbinary):
    change = hours_to(date(2026, 3, 29)) + 1
    with journal_of(sound(1, "a, b"), occurs(1, change - 0.25 / HOUR, 1.5), occurs(1, change + 1), state=tmp_path):
        export(state=tmp_path, timezone="Europe/London")
    assert [row[1:7] for row in table(capsysbinary.readouterr().out.decode())[1:]] == [
        ["2026-03-29 00:59:59.750", "2026-03-29 02:00:01.250", "0.0", "1.5", "1", "a, b"],
        ["2026-03-29 03:00:00.000", "2026-03-29 03:00:02.000", "1.0", "2.0", "1", "a, b"],
    ]


def test_a_day_has_what_reaches_into_it(run):
    assert table(run("2026-03-02", what="scenes"))[1:] == [
        ["hall", "2026-03-01 23:00:00.000", "2026-03-02 01:00:00.000", "0.0", "7200.0", "1", "night"]
    ]
    assert len(table(run("2026-05"))) == 1


def test_dcase_counts_from_each_recording(run):
    assert table(run(format="dcase"), "\t") == [
        ["filename", "onset", "offset", "event_label"],
        ["a/1.wav", "1800.000", "1802.000", '\'=cmd|"x" é'],
        ["a/1.wav", "3599.000", "3600.000", "dog"],
        ["b/1.wav", "0.000", "2.000", "dog"],
        ["hall_20260301T020000Z", "79199.000", "79202.000", "dog"],
    ]


def test_audacity_takes_one_recording(run):
    assert run(format="audacity", recording=Path("b/1.wav")) == "0.000\t2.000\tdog\n"
    assert run("2026-03-02", format="audacity", what="scenes") == "0.000\t3600.000\tnight\n"
    for options, words in (
        ({}, "--recording"),
        ({"recording": Path("1.wav")}, "Several"),
        ({"source": "x"}, "it has hall"),
    ):
        with pytest.raises(AudiaryError, match=words):
            run(format="audacity", **options)


@pytest.mark.parametrize(
    ("text", "safe"),
    [("+1", "'+1"), ("-x", "'-x"), ("@x", "'@x"), (" =x", "' =x"), ("a;=x", "a;'=x"), ("a-b, c", "a-b, c")],
)
def test_no_cell_is_a_formula(text, safe):
    assert cell(text) == safe


def test_a_recording_that_grew_is_one_recording(run, tmp_path):
    whole = run(format="dcase"), run(format="audacity", recording=Path("a/1.wav"))
    part = ImportedFile(source="hall", fingerprint="part", path="/card/a/1.wav", start=at(0), seconds=2000)
    with journal_of(state=tmp_path) as journal:
        journal.append([], imported=[part])
    assert (run(format="dcase"), run(format="audacity", recording=Path("a/1.wav"))) == whole
