"""The sd_notify protocol, which is one datagram. Outside systemd it does nothing."""

import os
import socket
from contextlib import suppress


def watchdog_seconds() -> float:
    """How long systemd waits for `WATCHDOG=1` before it restarts the daemon."""
    return float(os.environ.get("WATCHDOG_USEC", "inf")) / 1e6


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
