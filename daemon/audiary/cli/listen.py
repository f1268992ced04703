"""`audiary listen`."""

import contextlib
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter, validators

from audiary import events as ev
from audiary.cli.options import Json
from audiary.client import Daemon, listen_each
from audiary.errors import AudiaryError
from audiary.state import is_running

ENVELOPE = ("time", "v", "seq", "source", "journal", "durable")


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
        _print(msgspec.json.format(msgspec.json.encode(ev.json_schema())))
        return
    for topic in topics:
        _check(topic)
    daemons = _daemons(state or [], connect or [], server_key or [], secret_key)
    stopped = [daemon for daemon in daemons if daemon.state and not is_running(daemon.state)]
    follow = follow or since is None or len(stopped) < len(daemons)
    events = listen_each(*daemons, topics=topics, since=since, follow=follow)
    for daemon in stopped if follow else ():
        print(f"Waiting for a daemon on {daemon.where}. `--since 0` prints its journal.", file=sys.stderr)
    with contextlib.suppress(KeyboardInterrupt):
        for daemon, event in events:
            if json:
                _print(ev.encode(event))
            elif topics or not isinstance(event, ev.Level | ev.Heartbeat):
                print(f"{daemon.where}  " * (len(daemons) > 1) + describe(event), flush=True)


def describe(event: ev.Event) -> str:
    """One line for a terminal, in local time."""
    seq = str(event.seq) if event.durable else "-"
    time = f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}"
    line = f"{time} {seq:>6}  {event.source:<10} {ev.type_of(event):<17} {_details(event)}"
    # Names are users' text, which must not steer the terminal. Joiners are part of emoji and of some scripts.
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in line).rstrip()


def _details(event: Any) -> str:
    def called(kind: str, id: int | None) -> str:
        return "an unknown sound" if id is None else f'{kind} {id} "{event.name}"' if event.name else f"{kind} {id}"

    match event:
        case ev.SoundDiscovered():
            return (
                f"{called('sound', event.sound)}, about {event.profile.hertz:.0f} Hz and {event.profile.seconds:.1f} s"
            )
        case ev.SoundRanked():
            rank = "key" if event.key else "not key"
            return f"{called('sound', event.sound)} is {rank}, importance {event.importance:.2f}"
        case ev.SoundMerged():
            return f"sound {event.sound} is now {called('sound', event.into)}"
        case ev.SoundStarted() | ev.SoundNamed() | ev.SoundForgotten():
            return called("sound", event.sound)
        case ev.SoundIgnored():
            return f"{called('sound', event.sound)} is {'' if event.ignored else 'no longer '}ignored"
        case ev.SoundSuggested():
            return f"{called('sound', event.sound)} may be: {event.label}"
        case ev.SoundEnded():
            return f"{called('sound', event.sound)}, {_length(event)} at {event.level:.0f} dB"
        case ev.SoundRevised():
            return f"{len(event.occurrences)} occurrences since {_clock(event.start)}"
        case ev.EpisodeEnded():
            return f"{called('category', event.category)}, {_length(event)}, sounds {', '.join(map(str, event.sounds))}"
        case ev.SceneEvent():
            until = f" to {_clock(event.end)}" if event.end else ""
            return f"scene {event.scene}, {called('category', event.category)}, from {_clock(event.start)}{until}"
        case ev.CategoryMerged():
            return f"category {event.category} is now {called('category', event.into)}"
        case ev.CategoryNamed():
            return called("category", event.category)
        case ev.Alert():
            what = f"rule {event.rule or event.reason}" if event.reason != "unusual" else "an unusual sound"
            nearest = "nearest to " if event.reason == "unusual" else ""
            about = None if event.sound is None else nearest + called("sound", event.sound)
            return ", ".join(filter(None, (what, event.label, f"{_length(event)} from {_clock(event.start)}", about)))
        case ev.Gap():
            return f"{_length(event)} from {_clock(event.start)}: {event.reason}"
        case ev.Level():
            return f"{event.leq:.1f} dB over {event.seconds:g} s, peak {event.peak:.1f} dB"
        case ev.EventsRemoved():
            return f"events {event.first} to {event.seq} were erased or have expired"
    fields = event.fields if isinstance(event, ev.Unknown) else msgspec.to_builtins(event)
    return ", ".join(
        f"{key}: {value}" for key, value in fields.items() if key not in (*ENVELOPE, "type") and value is not None
    )


def _clock(time: datetime) -> str:
    return f"{time.astimezone():%H:%M:%S}"


def _length(event: Any) -> str:
    seconds = (event.end - event.start).total_seconds()
    return (
        f"{seconds:.1f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def _print(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def _check(topic: str) -> None:
    """A misspelt topic would print nothing for ever."""
    if not any(f"{kind}/".startswith(topic) or topic.startswith(f"{kind}/") for kind in ev.TYPES):
        raise AudiaryError(f"No event's topic starts with {topic!r}. The types are: {', '.join(sorted(ev.TYPES))}.")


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
