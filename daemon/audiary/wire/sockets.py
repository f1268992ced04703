"""Binding the daemon's sockets, and deciding who may reach each."""

import contextlib
import ipaddress
import os
import re
import socket
import stat
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import zmq
from zmq.utils import z85

from audiary import state as folder
from audiary.errors import AudiaryError
from audiary.settings.publish import PublishSettings
from audiary.wire import keys
from audiary.wire.messages import MAX_REQUEST_BYTES

Socket: TypeAlias = "zmq.Socket[bytes]"

MAX_PRIVATE_REQUEST_BYTES = 64_000_000  # room for recordings to teach from
QUEUED_EVENTS = 10_000  # for each subscriber


def split_tcp(endpoint: str) -> tuple[str, int]:
    found = re.fullmatch(r"tcp://([\w.*-]+|\[[\w:.%]+\]):(\d{1,5})/?", endpoint)
    if not found or not 0 < int(found[2]) < 65535:
        raise AudiaryError(f"{endpoint!r} is not an endpoint. Write one like tcp://127.0.0.1:5556 or ipc:///a/path.")
    return found[1], int(found[2])


def tcp_endpoints(endpoint: str) -> folder.Endpoints:
    host, port = split_tcp(endpoint)
    return folder.Endpoints(events=f"tcp://{host}:{port}", requests=f"tcp://{host}:{port + 1}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host in ("localhost", "lo", "lo0")


class Sockets:
    """The sockets that publish, and those that take requests, each with whether its callers may change things."""

    def __init__(self, state: Path | None, settings: PublishSettings) -> None:
        self.publishers: list[Socket] = []
        self.routers: dict[Socket, bool] = {}
        self.endpoints: list[str] = []
        self.gate: Socket | None = None  # where ZeroMQ asks whether a key is allowed
        self._state = state
        self._paths: list[Path] = []
        self._remove_folder: Callable[[], None] = lambda: None
        self._keys = keys.pair(settings.secret_key) if settings.secret_key else None
        self._allowed = {keys.public(client) for client in settings.allowed_clients}
        if bool(self._keys) != bool(self._allowed):
            raise AudiaryError("CURVE needs both secret_key and allowed_clients under [publish]. See `audiary keys`.")
        self._context: zmq.Context[Socket] = zmq.Context()
        try:
            if self._keys:
                # Bound first, since CURVE admits any key while nobody listens here.
                self.gate = self._context.socket(zmq.REP)
                self.gate.bind("inproc://zeromq.zap.01")
            if state:
                self._bind_private(state)
            for endpoint in dict.fromkeys(settings.endpoints):
                self._bind_public(endpoint)
        except BaseException:
            self.close()
            raise

    def admit(self) -> None:
        """Answer one question at the gate (ZeroMQ RFC 27)."""
        assert self.gate
        version, request, _domain, _address, _identity, mechanism, *credentials = self.gate.recv_multipart()
        allowed = mechanism == b"CURVE" and z85.encode(credentials[0]) in self._allowed
        self.gate.send_multipart([version, request, b"200" if allowed else b"400", b"", b"", b""])

    def close(self) -> None:
        self._context.destroy(linger=2000)
        with contextlib.suppress(OSError):
            for path in self._paths:
                path.unlink(missing_ok=True)
            self._remove_folder()

    def _bind_private(self, state: Path) -> None:
        path = folder.socket_folder(state)
        try:
            is_own = folder.make_socket_folder(state)
            folder.check_socket_folder(state)
            if is_own:
                self._restrict(path, 0o750)
        except OSError as error:
            raise AudiaryError(f"Cannot make the folder for sockets, {path}: {error.strerror}.") from error
        self._remove_folder = path.rmdir if is_own else path.unlink
        private = folder.endpoints(state)
        self._publish(private.events, curve=False)
        self._serve(private.requests, curve=False, trusted=True, max_bytes=MAX_PRIVATE_REQUEST_BYTES)

    def _bind_public(self, endpoint: str) -> None:
        if endpoint.startswith("ipc://"):
            if endpoint not in self.endpoints:
                _check_ipc(endpoint)
                self._publish(endpoint, curve=False)
            return
        curve = self._keys is not None
        if not curve and not is_loopback(split_tcp(endpoint)[0]):
            raise AudiaryError(
                f"{endpoint} reaches beyond this machine, which needs CURVE: make keys with `audiary keys`, "
                "and set secret_key and allowed_clients under [publish]."
            )
        both = tcp_endpoints(endpoint.replace("//localhost:", "//127.0.0.1:"))
        self._publish(both.events, curve=curve)
        self._serve(both.requests, curve=curve, trusted=curve, max_bytes=MAX_REQUEST_BYTES)

    def _publish(self, endpoint: str, *, curve: bool) -> None:
        self.publishers.append(self._bind(zmq.PUB, endpoint, curve, max_bytes=4096, queue=QUEUED_EVENTS))
        self.endpoints.append(endpoint)

    def _serve(self, endpoint: str, *, curve: bool, trusted: bool, max_bytes: int) -> None:
        self.routers[self._bind(zmq.ROUTER, endpoint, curve, max_bytes=max_bytes, queue=8)] = trusted

    def _bind(self, kind: int, endpoint: str, curve: bool, *, max_bytes: int, queue: int) -> Socket:
        bound = self._context.socket(kind)
        bound.maxmsgsize = max_bytes
        bound.sndhwm = bound.rcvhwm = queue
        bound.ipv6 = "[" in endpoint
        if curve and self._keys:
            bound.curve_publickey, bound.curve_secretkey = self._keys
            bound.curve_server = True
        try:
            bound.bind(endpoint)
        except zmq.ZMQError as error:
            role = "publish" if kind == zmq.PUB else "take requests (the port after the publisher's)"
            raise AudiaryError(f"Cannot {role} on {endpoint}: {zmq.strerror(error.errno or 0)}.") from None
        if endpoint.startswith("ipc://"):
            path = Path(os.fsdecode(endpoint.removeprefix("ipc://").encode()))
            self._paths.append(path)
            self._restrict(path, 0o660)
        return bound

    def _restrict(self, path: Path, mode: int) -> None:
        """The group's part of `mode` counts only if the state folder admits its group."""
        group = self._state.stat().st_gid if self._state and folder.admits_group(self._state) else None
        if group not in (None, path.stat().st_gid):
            with contextlib.suppress(PermissionError):
                os.chown(path, -1, group or 0)
        path.chmod(mode if path.stat().st_gid == group else mode & 0o700)


def _check_ipc(endpoint: str) -> None:
    """ZeroMQ deletes whatever is at the path, be it a user's file or a live socket."""
    path = endpoint.removeprefix("ipc://")
    if not path or path[0] in "@*":
        raise AudiaryError(f"{endpoint} has no path, so it cannot be kept private. Write one like ipc:///a/path.")
    if len(os.fsencode(path)) > folder.LONGEST_SOCKET_PATH:
        raise AudiaryError(f"The path in {endpoint} is over {folder.LONGEST_SOCKET_PATH} bytes, too long for a socket.")
    if os.path.lexists(path):
        with socket.socket(socket.AF_UNIX) as probe:
            if not stat.S_ISSOCK(os.lstat(path).st_mode) or probe.connect_ex(path) == 0:
                raise AudiaryError(f"Cannot publish on {endpoint}: that path is already in use.")
