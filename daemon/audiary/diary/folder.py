"""Diaries as files in a folder that also holds the user's own notes.

Audiary's part of a file lies between two comments, and the first holds a digest of it. Only a part that still has its
digest is ever replaced. The state folder lists every file that was written, so that erasing finds them all, whatever
the settings say by then.
"""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path

import msgspec

from audiary.diary.build import build_diary
from audiary.diary.days import Zone, bounds, zone_named
from audiary.diary.formats import render
from audiary.diary.model import Diary
from audiary.diary.settings import FileFormat
from audiary.diary.usual import DAYS_BACK
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.state import file_mode, open_file

LIST = "diaries.json"
BEGIN = "<!-- audiary {journal} {digest}: rewritten up to the end mark, so write your notes outside -->\n"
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
    files: dict[str, Written] = {}


class Edited(AudiaryError):
    """The user has changed Audiary's part of a file."""


def file_of(folder: Path, day: date, format: FileFormat, source: str | None = None) -> Path:
    return folder.resolve() / f"audiary-{day}{f'-{source}' if source else ''}.{format}"


def written(state: Path) -> dict[str, Written]:
    """By path."""
    try:
        return msgspec.json.decode((state / LIST).read_bytes(), type=Listing).files
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError:
        raise AudiaryError(f"{state / LIST}, the list of diary files, is damaged. Move it away.") from None


def write_day(
    state: Path,
    reader: Reader,
    folder: Path,
    day: date,
    zone: Zone,
    formats: Iterable[FileFormat],
    source: str | None = None,
) -> list[Path]:
    """Write or update a day's files, and return them. A day on which nothing was heard gets none."""
    with _locked(state):  # so that what an erase has just removed cannot come back
        diary = build_diary(reader, day, zone, source)
        if not any(entry.heard for entry in diary.entries):
            return []
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        files = {file_of(folder, day, format, source): format for format in formats}
        listed = {
            str(path): Written(day, format, time.time(), diary.timezone, source) for path, format in files.items()
        }
        # Listed first, so that no crash leaves a file that erasing would miss; but with no time until it is there.
        before = written(state)
        _list(state, before | {path: msgspec.structs.replace(each, time=0) for path, each in listed.items()})
        edited = []
        for path, format in files.items():
            try:
                _update(path, diary, format, file_mode(state))
            except Edited as error:
                edited.append(error)
        _list(state, before | listed)
        if edited:
            raise edited[0]
        return list(files)


def rewrite(state: Path, reader: Reader, start: datetime, end: datetime) -> list[Path]:
    """Bring up to date every file that speaks of a time that was erased. Returns those that could not be."""
    left = []
    with _locked(state):
        for name, each in written(state).items():
            path, zone = Path(name), zone_named(each.timezone)
            first, last = bounds(each.day, zone)
            # Later days speak of it too, when they tell what is usual.
            if not (start < last and end > first - timedelta(days=DAYS_BACK + 1)):
                continue
            try:
                if not path.exists():
                    continue
                diary = build_diary(reader, each.day, zone, each.source)
                if end > first or any(entry.heard for entry in diary.entries):
                    _update(path, diary, each.format, file_mode(state))
            except (AudiaryError, OSError):
                left += [path] * (end > first)
    return left


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    with open(open_file(state, "diaries.lock"), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _list(state: Path, files: dict[str, Written]) -> None:
    _replace(state / LIST, msgspec.json.encode(Listing(files=files)), file_mode(state))


def _digest(text: str) -> str:
    """Of the words alone, since editors change line ends and align tables."""
    return hashlib.sha256(re.sub(r"[\s-]+", "", text).encode(errors="surrogateescape")).hexdigest()[:12]


def _update(path: Path, diary: Diary, format: FileFormat, mode: int) -> None:
    body = render([diary], format)
    part = f"{BEGIN.format(journal=diary.journal, digest=_digest(body))}{body}\n{END}"
    # With surrogates, the user's bytes come back as they were, in whatever encoding.
    old = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
    mark = f"<!-- audiary {diary.journal} "
    found = re.search(rf"{mark}(\w+)[^\n]*-->(.*?){END}", old, re.DOTALL)
    if found and found[1] == _digest(found[2]):
        new = old[: found.start()] + part + old[found.end() :]
    elif old and (mark in old or (format == "html" or "<!-- audiary " not in old)):
        raise Edited(
            f"{path} holds text that Audiary did not write, so it is left as it is. Move it away to get a new one."
        )
    else:
        new = (f"{old}\n" if old else FRONT_MATTER.format(day=diary.day) * (format == "md")) + f"{part}\n"
    if new != old:
        _replace(path.resolve(), new.encode(errors="surrogateescape"), mode)


def _replace(path: Path, data: bytes, mode: int) -> None:
    """Wholly or not at all. A file that exists keeps its mode."""
    with tempfile.TemporaryDirectory(prefix=".audiary-", dir=path.parent) as folder:
        new = Path(folder) / path.name
        with new.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file)
        new.chmod(mode)
        if path.exists():
            shutil.copymode(path, new)
        new.replace(path)
