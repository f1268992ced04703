"""`audiary listen`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import msgspec
from cyclopts import Parameter, validators

from audiary import events as ev
from audiary.cli.event_lines import describe
from audiary.cli.options import Json
from audiary.cli.output import print_json
from audiary.client import Daemon, listen_each
from audiary.errors import AudiaryError
from audiary.state import is_running


def listen(
    *topics: str,
    state: list[Path] | None = None,
    since: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lt=2**63))] = None,
    json: Json = False,
    follow: bool = False,
    connect: list[str] | None = None,
    server_key: list[str] | None = None,
    secret_key: Path | None = None,
    schema: bool = False,
) -> None:
    """Print a daemon's events, each once and in order.

    Parameters
    ----------
    topics
        Beginnings of TYPE/SOURCE/, such as alert, sound. or scene.started/kitchen/. With none, all events, though
        only --json then shows levels and heartbeats.
    state
        The daemon's state folder. Repeat it to follow several.
    since
        Start after this sequence number; 0 is the beginning. With no daemon running, print the journal and end.
    follow
        With --since, wait for the daemon even if it is not running.
    connect
        A daemon's endpoint, such as tcp://pi.local:5556. Repeat it to follow several.
    server_key
        The daemon's public key, or its file: one for all of --connect, or one for each, in order.
    secret_key
        This client's .key_secret file.
    schema
        Print the events' JSON Schema instead.
    """
    if schema:
        print_json(msgspec.Raw(msgspec.json.format(msgspec.json.encode(ev.json_schema()))))
        return
    daemons = _daemons(state or [], connect or [], server_key or [], secret_key)
    stopped = [daemon for daemon in daemons if daemon.state and not is_running(daemon.state)]
    follow = follow or since is None or len(stopped) < len(daemons)
    events = listen_each(*daemons, topics=topics, since=since, follow=follow)
    for daemon in stopped if follow else ():
        print(f"Waiting for a daemon on {daemon.where}. `--since 0` prints its journal.", file=sys.stderr)
    with contextlib.suppress(KeyboardInterrupt):
        for daemon, event in events:
            if json:
                print_json(msgspec.Raw(ev.encode(event)))
            elif topics or not isinstance(event, ev.Level | ev.Heartbeat):
                print(f"{daemon.where}  " * (len(daemons) > 1) + describe(event), flush=True)


def _daemons(states: list[Path], endpoints: list[str], server_keys: list[str], secret_key: Path | None) -> list[Daemon]:
    if (server_keys or secret_key) and not endpoints:
        raise AudiaryError("Keys are for a daemon's tcp endpoint. Give that with --connect.")
    if len(server_keys) not in (0, 1, len(endpoints)):
        raise AudiaryError("Give one --server-key for all daemons, or one for each --connect.")
    daemons = [Daemon(state) for state in dict.fromkeys(states)]
    for place, endpoint in enumerate(endpoints):
        key = server_keys[place % len(server_keys)] if server_keys else None
        daemons.append(
            Daemon(endpoint if "://" in endpoint else f"tcp://{endpoint}", server_key=key, secret_key=secret_key)
        )
    return daemons or [Daemon()]
