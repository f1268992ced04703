"""Output for programs. It loads no Rich."""

import sys

import msgspec


def print_json(value: object) -> None:
    """One line of UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()
