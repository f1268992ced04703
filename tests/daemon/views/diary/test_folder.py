from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.running.daemon import open_daemon
from audiary.settings import Settings
from audiary.settings.diary import DiarySettings
from audiary.settings.journal import JournalSettings
from audiary.views.diary.folder import Edited, rewrite, write_day
from support.days import DAY, HOUR, alert, journal_of, occurs, scene, sound
from support.happenings import at
from support.peers import wait_until

TWO_DAYS = sound(1, "kettle"), scene(0, 24), scene(24, 48), occurs(1, 7), alert(23.5, label="secret")


@pytest.fixture
def journal(tmp_path):
    with journal_of(*TWO_DAYS, state=tmp_path / "state") as journal:
        yield journal


@pytest.fixture
def write(journal, tmp_path):
    return lambda format="md", day=0, zone=UTC: write_day(
        journal.reader, tmp_path / "notes", DAY + timedelta(days=day), zone, format
    )


def erase(journal, start, end):
    journal.erase(at(start * HOUR), at(end * HOUR))
    return rewrite(journal.reader.state, journal.reader, at(start * HOUR), at(end * HOUR))


def rename(name):
    return [ev.SoundNamed(time=at(0), source="hall", sound=1, name=name)]


def test_files_are_private_and_an_empty_day_gets_none(write):
    path = write()
    assert write(day=-1) is None
    assert [each.name for each in path.parent.iterdir()] == ["audiary-2026-03-01.md"]
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert path.read_text().startswith("---\ndate: 2026-03-01\n")


def test_notes_around_the_diary_are_kept_byte_for_byte(journal, write):
    path = write()
    before, after = b"\xef\xbb\xbfMine\r\n", b"caf\xe9, in Latin-1\r\n"
    path.write_bytes(before + path.read_bytes().replace(b"\n", b"\r\n").replace(b"| --- ", b"|-------") + after)
    path.chmod(0o644)
    journal.append(rename("urn"))
    data = write().read_bytes()
    assert data.startswith(before)
    assert data.endswith(after)
    assert (b"urn (once)" in data, b"kettle" in data, path.stat().st_mode & 0o777) == (True, False, 0o644)


@pytest.mark.parametrize("format", ["md", "html"])
@pytest.mark.parametrize("edit", [lambda text: text.replace("Alerts", "Alerts (the cat)"), lambda _: "All mine"])
def test_an_edited_diary_is_left_alone_and_erasing_says_so(journal, write, format, edit):
    path = write(format)
    path.write_text(mine := edit(path.read_text()))
    with pytest.raises(Edited, match=path.name):
        write(format)
    assert erase(journal, 23, 24) == [path]
    assert path.read_text() == mine


def test_two_daemons_share_a_folder(write, tmp_path):
    with journal_of(scene(1, 2), alert(1.5, label="fox"), state=tmp_path / "other") as other:
        for _ in range(2):
            path = write()
            write_day(other.reader, path.parent, DAY, UTC, "md")
    assert (path.read_text().count("secret"), path.read_text().count("fox")) == (1, 1)


def test_erasing_rewrites_each_file_in_its_own_zone(journal, write):
    paths = [write("md"), write("html", day=1, zone=ZoneInfo("Asia/Tokyo"))]
    assert all("secret" in path.read_text() for path in paths)
    deleted = write("html")
    deleted.unlink()
    assert erase(journal, 23, 24) == []
    assert not any("secret" in path.read_text() for path in paths)
    assert not deleted.exists()
    assert erase(journal, 0, 24) == []
    assert "kettle" not in paths[0].read_text()
    assert "erased, 24 h" in paths[0].read_text()


def test_a_file_outlives_what_the_journal_lets_go(tmp_path):
    state = tmp_path / "state"
    with journal_of(*TWO_DAYS, state=state) as journal:
        text = write_day(journal.reader, tmp_path, DAY, UTC, "md").read_text()
    with Journal(state, JournalSettings(keep_days=1.5)) as journal:
        journal.expire(at(48 * HOUR))
        assert journal.reader.occurrences() == []
        assert write_day(journal.reader, tmp_path, DAY, UTC, "md").read_text() == text


def test_the_daemon_catches_up_follows_names_and_writes_as_it_stops(tmp_path):
    state, notes = tmp_path / "state", tmp_path / "notes"
    journal_of(*TWO_DAYS, state=state).close()
    settings = Settings(timezone="UTC", diary=DiarySettings(folder=notes, formats=("md", "html")))
    first = notes / "audiary-2026-03-01.html"
    with open_daemon(settings, state) as daemon:
        wait_until(first.exists)
        daemon.write(rename("urn"))
        wait_until(lambda: "urn (once)" in first.read_text())
        daemon.write(scene(48, 49) + alert(48.5, label="late"))
    assert "late" in (notes / "audiary-2026-03-03.md").read_text()

    first.unlink()
    with open_daemon(settings, state):
        pass
    assert len(list(notes.iterdir())) == 5


def test_a_folder_that_cannot_be_written_does_not_stop_the_daemon(tmp_path, caplog):
    journal_of(*TWO_DAYS, state=tmp_path / "state").close()
    (tmp_path / "file").touch()
    with open_daemon(Settings(diary=DiarySettings(folder=tmp_path / "file" / "notes")), tmp_path / "state"):
        wait_until(lambda: caplog.text)
    assert caplog.text.count("The diary was not written") == 1
