"""Taking imported recordings back out of a state folder, so that they can be imported again."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from audiary.analysis.importing import NOT_RECORDED
from audiary.analysis.ledger import Ledger
from audiary.analysis.plan import Recording
from audiary.errors import AudiaryError
from audiary.journal.fold import SEAMLESS
from audiary.journal.reader import Reader
from audiary.journal.rows import ImportedFile
from audiary.running.erasing import erase
from audiary.station.host import Host
from audiary.station.station import Station
from audiary.taps.recording.requests import Erase

EDGE = timedelta(seconds=SEAMLESS / 2)  # by which what was heard in a recording may reach past its ends


def imported_as(reader: Reader, recordings: list[Recording], source: str | None) -> dict[str, list[ImportedFile]]:
    """The entries of these recordings in order of start, for each source that has any."""
    found = {}
    for name in (each.name for each in reader.sources(source)):
        known = reader.imported(name)
        ledger = Ledger(known)
        same = (ledger.find(each) or ledger.at_other_time(each) for each in recordings)
        if paths := {(file.path, file.start) for file in same if file}:
            found[name] = [file for file in known if (file.path, file.start) in paths]  # a file that grew has several
    return found


def take_back(host: Host, source: str, files: list[ImportedFile]) -> None:
    """Erase what one source heard in these files. Every step may be done again."""
    stretches = list(_stretches(host.reader, source, files))
    for other in {*host.reader.imported(source)} - {*files}:
        middle = other.start + timedelta(seconds=other.seconds / 2)
        if other.source != source and any(start < middle < end for start, end in stretches):
            raise AudiaryError(
                f"{other.path} was heard along with these. Take back all the rooms of that time at once."
            )
    for start, end in stretches:
        erase(host, Erase(start=start, end=end, source=source))
    host.change(source, _rewind)
    host.journal.forget_imports(source, files, stretches)


def _stretches(reader: Reader, source: str, files: list[ImportedFile]) -> Iterator[tuple[datetime, datetime]]:
    """The time of files that are in order of start, in one piece wherever nothing else was heard between two."""

    def heard(start: datetime, end: datetime) -> bool:
        return start < end and bool(reader.levels(start, end, source=source))

    def widened(start: datetime, end: datetime) -> tuple[datetime, datetime]:
        if not heard(start - 2 * EDGE, start - EDGE):
            start -= EDGE
        return start, end if heard(end + EDGE, end + 2 * EDGE) else end + EDGE

    start = end = files[0].start
    for file in files:
        if heard(end + EDGE, file.start - EDGE):
            yield widened(start, end)
            start = file.start
        end = max(end, file.start + timedelta(seconds=file.seconds))
    yield widened(start, end)


def _rewind(station: Station) -> None:
    """Bring the stream's clock back to the end of what is left, or a start in the future would keep it there."""
    if (last := station.reader.last_level(station.name)) and last < station.clock.utc(station.seconds):
        station.fill_in(last, NOT_RECORDED)
