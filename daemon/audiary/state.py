"""The state folder: who may enter it, who writes to it, and how its daemon is found."""

import errno
import fcntl
import hashlib
import os
import socket
import stat
from pathlib import Path

import msgspec
import platformdirs

from audiary.errors import AudiaryError
from audiary.text import readable

JOURNAL = "journal.sqlite"
SYSTEM_STATE = Path("/var/lib/audiary")
LONGEST_SOCKET_PATH = 100


class StateInUse(AudiaryError):
    """Another process writes to this state folder."""


class Endpoints(msgspec.Struct, frozen=True, kw_only=True):
    """The private sockets of a folder's daemon. They are the same at every start."""

    events: str
    requests: str


def default_state() -> Path:
    """The user's own state folder, or the system service's if only that one has a journal that they may read."""
    own = platformdirs.user_state_path("audiary")
    return SYSTEM_STATE if not (own / JOURNAL).exists() and os.access(SYSTEM_STATE / JOURNAL, os.R_OK) else own


def create(state: Path) -> None:
    """Make the folder, private. One that already holds other things keeps its mode, and our files are private."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not admits_group(state) and state.stat().st_uid == os.geteuid() and not any(state.iterdir()):
        state.chmod(0o700)


def admits_group(state: Path) -> bool:
    """Mode 2750, which the system unit sets and nobody has by accident, opens a folder to its group."""
    mode = state.stat().st_mode
    return bool(mode & stat.S_ISGID and mode & stat.S_IXGRP and not mode & stat.S_IRWXO)


def file_mode(state: Path) -> int:
    return 0o640 if admits_group(state) else 0o600


def open_file(state: Path, name: str) -> int:
    """Open or create a file that only those who are admitted to the folder can read."""
    descriptor = os.open(state / name, os.O_RDWR | os.O_CREAT, 0o600)
    if os.fstat(descriptor).st_uid == os.geteuid():
        os.fchmod(descriptor, file_mode(state))
    return descriptor


def lock(state: Path) -> int:
    """Become the folder's one writer, until the returned descriptor is closed or the process dies."""
    descriptor = open_file(state, "lock")
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise StateInUse(f"Another Audiary is already using {state}. Stop it, or choose another --state.") from None
    return descriptor


def socket_folder(state: Path) -> Path:
    """Inside the state folder, unless that path is too long for a socket, or is not the UTF-8 that ZeroMQ takes."""
    folder = state.resolve() / "sockets"
    path = os.fsencode(folder / "requests")
    if len(path) <= LONGEST_SOCKET_PATH and path == readable(folder / "requests").encode():
        return folder
    # Not TMPDIR, which differs between a daemon and its clients.
    return Path("/tmp") / f"audiary-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]}"


def make_socket_folder(state: Path) -> bool:
    """False if a link to the state folder stands in for it: a folder needs room on the disk, and a link needs none."""
    folder = socket_folder(state)
    if folder.is_symlink() and folder.readlink() == Path("."):  # left by a crash
        folder.unlink()
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT) and folder.parent == state.resolve()
        is_private = admits_group(state) or not state.stat().st_mode & 0o077
        # ZeroMQ deletes whatever is in a socket's place.
        is_free = all(path.is_socket() or not path.exists() for path in (state / "events", state / "requests"))
        if not (is_full and is_private and is_free):
            raise
        folder.symlink_to(".")
        return False
    return True


def check_socket_folder(state: Path) -> None:
    """Anyone could have made a folder in /tmp first."""
    folder = socket_folder(state)
    if os.path.lexists(folder) and folder.lstat().st_uid not in (state.stat().st_uid, os.geteuid(), 0):
        raise AudiaryError(f"{folder} belongs to another user. Remove it, or choose a --state with a shorter path.")


def endpoints(state: Path) -> Endpoints:
    folder = readable(socket_folder(state))
    return Endpoints(events=f"ipc://{folder}/events", requests=f"ipc://{folder}/requests")


def is_running(state: Path) -> bool:
    """Whether a daemon answers for this folder."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(5)
        outcome = probe.connect_ex(str(socket_folder(state) / "requests"))
    if outcome == errno.EACCES:
        raise no_access(state)
    return outcome == 0


def no_access(state: Path) -> AudiaryError:
    return AudiaryError(f"You may not use {state}. If it is the system service's, join the group that owns it.")
