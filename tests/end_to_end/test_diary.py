import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest
import soundfile

from support.daemon import COMMAND, audiary, household_samples
from support.days import NASTY, journal_of, named_everywhere


@pytest.fixture
def state(tmp_path):
    journal_of(*named_everywhere(NASTY), state=tmp_path / "state").close()
    return tmp_path / "state"


def test_a_recorders_card_becomes_a_diary(tmp_path):
    card, state = tmp_path / "card", tmp_path / "state"
    card.mkdir()
    samples = household_samples(6)
    soundfile.write(card / "20260314_233000.wav", samples[: 16_000 * 120], 16_000)
    soundfile.write(card / "20260314_235800.wav", samples[16_000 * 120 :], 16_000)
    paris = {"env": os.environ | {"TZ": "Europe/Paris"}}
    audiary("analyze", card, "--state", state, **paris)

    lines = audiary("diary", "2026-03-14..2026-03-15", "--state", state, "--format", "json", **paris).stdout
    (first,), (second,) = (json.loads(line)["entries"] for line in lines.splitlines())
    assert (first["seconds"], second["seconds"]) == pytest.approx((240, 120), abs=1)
    assert [(gap["start"], gap["end"]) for gap in first["gaps"]] == [
        ("2026-03-14T23:32:00+01:00", "2026-03-14T23:58:00+01:00")
    ]
    assert first["sounds"]
    assert first["passages"][0]["title"] != "quiet"

    latest = audiary("diary", "--state", state, **paris)
    assert latest.stdout.startswith("# Sunday 15 March 2026\n\nListened from 00:00 to 00:02.")
    assert "latest day" in latest.stderr
    labels = audiary("export", "--state", state, "--format", "audacity", "--recording", "20260314_235800.wav").stdout
    assert 0 < float(labels.splitlines()[-1].split("\t")[1]) <= 240


@pytest.mark.parametrize("command", ["diary --format html", "diary --format ics", "export"])
def test_reading_loads_no_numerics_and_writes_utf8(state, command):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONIOENCODING": "ascii"}
    done = audiary(*command.split(), "--state", state, env=environment)
    assert "🔔" in done.stdout
    assert not {"numpy", "numba"} & set(done.stderr.split())


def test_a_terminal_gets_no_markdown(state):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([*COMMAND, "diary", "--state", state], stdout=theirs), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 4096):  # Linux ends it with an error
            shown += more
    os.close(ours)
    assert b"March 2026" in shown
    assert b"Sounds" in shown
    assert b"## " not in shown


def test_a_folder_of_files(state, tmp_path):
    done = audiary("diary", "2026-03", "--state", state, "--timezone", "UTC", "--folder", tmp_path / "notes")
    assert done.stdout == f"{tmp_path / 'notes' / 'audiary-2026-03-01.md'}\n"
    audiary("diary", "2026-03", "--state", state, "--folder", "~notes", cwd=tmp_path)
    assert list((tmp_path / "~notes").iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("14/03", "is no day"),
        ("--timezone Mars", "is unknown"),
        ("--source attic", "it has hall"),
        ("2026-03 --folder /dev/null", "Cannot make the folder"),
    ],
)
def test_mistakes_get_one_line(state, arguments, words):
    done = audiary("diary", *arguments.split(), "--state", state, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert words in done.stderr
