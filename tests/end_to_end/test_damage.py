import pytest

from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from support.daemon import audiary, household_wav
from support.damage import spoil


def test_after_a_damaged_page_the_diary_owns_up_and_importing_again_restores_it(tmp_path):
    state = tmp_path / "state"
    importing = "analyze", household_wav(tmp_path / "a.wav", 15), "--state", state, "--start", "2026-03-01T12:00Z"
    audiary(*importing)
    reader = Reader(state)
    before, rest = reader.occurrences(), (reader.scenes(), reader.levels(), reader.alerts())
    spoil(state, "occurrences", lambda root, leaves: leaves[1:2])
    Journal(state).close()
    (gap,) = reader.gaps()
    assert 0 < len(reader.occurrences()) < len(before)
    assert "lost to damage" in audiary("diary", "2026-03-01", "--state", state, "--format", "json").stdout

    assert "Restored" in audiary(*importing).stderr
    after = reader.occurrences()
    assert (reader.gaps(), (reader.scenes(), reader.levels(), reader.alerts())) == ([], rest)
    assert [row for row in after if not gap.start <= row.start < gap.end] == [
        row for row in before if not gap.start <= row.start < gap.end
    ]

    def seconds(rows):
        return sum((row.end - row.start).total_seconds() for row in rows if gap.start <= row.start < gap.end)

    assert seconds(after) == pytest.approx(seconds(before), rel=0.15)
    assert "Restored" not in audiary(*importing).stderr
