"""Diaries as files in a folder that also holds the user's own notes.

Audiary's part of a file lies between two comments, and the first holds a digest of it. Only a part that still has its
digest is ever replaced. The state folder lists every file that was written, so that erasing finds them all, whatever
the settings say by then.
"""

import fcntl
import hashlib
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from pathlib import Path

import msgspec

from audiary.errors import AudiaryError
from audiary.events import Redated
from audiary.journal.reader import Reader
from audiary.settings.diary import FileFormat
from audiary.state import admits_group, file_mode, open_file
from audiary.views.diary.build import build_diary
from audiary.views.diary.days import Zone, bounds, day_of, zone_named
from audiary.views.diary.formats import render
from audiary.views.diary.hearing import kept_from
from audiary.views.diary.model import Diary
from audiary.views.diary.usual import DAYS_BACK

LIST = "diaries.json"
MARK = "<!-- audiary "
END = "<!-- end of audiary -->"
FRONT_MATTER = "---\ndate: {day}\ntags: [audiary]\n---\n"


class Written(msgspec.Struct, frozen=True, omit_defaults=True):
    day: date
    format: FileFormat
    time: float  # when, in seconds since 1970
    timezone: str | None = None
    source: str | None = None


class Listing(msgspec.Struct):
    v: int = 1
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))  # tells our parts from another daemon's
    files: dict[str, Written] = msgspec.field(default_factory=dict)  # by path


class Edited(AudiaryError):
    """The user has changed Audiary's part of a file."""


def file_of(folder: Path, day: date, format: FileFormat, source: str | None = None) -> Path:
    return folder.resolve() / f"audiary-{day}{f'-{source}' if source else ''}.{format}"


def read_listing(state: Path) -> Listing:
    try:
        return msgspec.json.decode((state / LIST).read_bytes(), type=Listing)
    except FileNotFoundError:
        return Listing()
    except msgspec.DecodeError:
        raise AudiaryError(f"{state / LIST}, the list of diary files, is damaged. Move it away.") from None


def write_day(
    reader: Reader, folder: Path, day: date, zone: Zone, format: FileFormat, source: str | None = None
) -> Path | None:
    """Write or update a day's file. A day on which nothing was heard gets none."""
    state, path = reader.state, file_of(folder, day, format, source)
    with _locked(state):  # so that what an erase has just removed cannot come back
        now, diary = time.time(), build_diary(reader, day, zone, source)
        if not any(entry.heard for entry in diary.entries):
            return None
        try:
            folder.mkdir(mode=0o750 if admits_group(state) else 0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise AudiaryError(f"Cannot make the folder {folder}: {error.strerror}.") from None
        listing = read_listing(state)

        def note(time: float) -> None:
            listing.files[str(path)] = Written(day, format, time, diary.timezone, source)
            _replace(state / LIST, msgspec.json.encode(listing), file_mode(state))

        if str(path) not in listing.files:
            note(0)  # so that no crash leaves a file that erasing would miss
        if not (path.exists() and _expired(reader, diary)):
            _update(path, diary, format, listing.id, file_mode(state))
        note(now)
        return path


def rewrite(state: Path, reader: Reader, start: datetime, end: datetime) -> list[Path]:
    """Bring up to date every file that speaks of a time that was erased. Returns those that could not be."""
    left = []
    with _locked(state):
        listing = read_listing(state)
        for name, each in listing.files.items():
            path, zone = Path(name), zone_named(each.timezone)
            first, last = bounds(each.day, zone)
            erased = start < last and end > first
            # Later days may speak of it too, when they tell what is usual.
            if not (start < last and end > first - timedelta(days=DAYS_BACK + 1)):
                continue
            try:
                if path.exists():
                    diary = build_diary(reader, each.day, zone, each.source)
                    if erased or not _expired(reader, diary):
                        _update(path, diary, each.format, listing.id, file_mode(state))
                elif erased and not path.parent.exists():  # perhaps on a drive that is not there now
                    left.append(path)
            except (AudiaryError, OSError):
                left += [path] * erased
    return left


def redate(reader: Reader, event: Redated) -> None:
    """What was moved goes from its day's file to its true day's. A file that is left with nothing in it is removed."""
    state, left = reader.state, []
    for shift in timedelta(), event.shift:
        left += rewrite(state, reader, event.since + shift, event.until + shift)
    for name, each in read_listing(state).files.items():
        path, zone = Path(name), zone_named(each.timezone)
        first, last = bounds(each.day, zone)
        first, last = max(first, event.since), min(last, event.until)
        if first > last or not path.exists():
            continue
        for day in {day_of(moment + event.shift, zone) for moment in (first, last)}:
            with suppress(Edited):
                write_day(reader, path.parent, day, zone, each.format, each.source)
        with _locked(state):
            entries = build_diary(reader, each.day, zone, each.source).entries
            if path not in left and _only_ours(path, each.day) and not any(entry.heard for entry in entries):
                path.unlink()
                listing = read_listing(state)
                del listing.files[name]
                _replace(state / LIST, msgspec.json.encode(listing), file_mode(state))
    if left:
        raise AudiaryError(f"{', '.join(sorted(set(map(str, left))))} could not be given the corrected times.")


def _only_ours(path: Path, day: date) -> bool:
    text = path.read_bytes().decode(errors="surrogateescape").strip() if path.exists() else ""
    text = text.removeprefix(FRONT_MATTER.format(day=day))
    return text.startswith(MARK) and text.endswith(END) and text.count(MARK) == 1


def _expired(reader: Reader, diary: Diary) -> bool:
    """Whether the journal has let some of the day go, so that its file knows more."""
    return any(
        kept_from(reader, source) > max(first, diary.start).timestamp() + 120
        for source in reader.sources()
        if (first := source.first_heard) and source.last_heard and first < diary.end and source.last_heard > diary.start
    )


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    with open(open_file(state, "diaries.lock"), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _digest(text: str) -> str:
    """Of the words alone, since editors change line ends and align tables."""
    return hashlib.sha256(re.sub(r"[\s-]+", "", text).encode(errors="surrogateescape")).hexdigest()[:12]


def _update(path: Path, diary: Diary, format: FileFormat, id: str, mode: int) -> None:
    body = render([diary], format)
    part = f"{MARK}{id} {_digest(body)}: rewritten up to the end mark, so write your notes outside -->\n{body}\n{END}"
    # With surrogates, the user's bytes come back as they were, in whatever encoding.
    old = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
    found = re.search(rf"{MARK}{id} (\w+)[^\n]*?-->(.*?){END}", old, re.DOTALL)
    if found and found[1] == _digest(found[2]):
        new = old[: found.start()] + part + old[found.end() :]
    elif not old:
        new = FRONT_MATTER.format(day=diary.day) * (format == "md") + f"{part}\n"
    elif format == "md" and MARK in old and MARK + id not in old:  # another daemon writes here too
        new = f"{old}\n{part}\n"
    else:
        raise Edited(f"{path} holds text that Audiary did not write, so it is left alone. Move it to get a new one.")
    if new != old:
        _replace(path.resolve(), new.encode(errors="surrogateescape"), mode)


def _replace(path: Path, data: bytes, mode: int) -> None:
    """Wholly or not at all. A file that exists keeps its mode."""
    new = path.with_name(f".{path.name}.new")
    new.unlink(missing_ok=True)
    try:
        with open(os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file)
        new.chmod(path.stat().st_mode if path.exists() else mode)
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)
