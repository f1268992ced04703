import logging
import os
import resource
import shlex
import signal
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import msgspec
from cyclopts import Parameter
from msgspec.structs import replace

from audiary.cli.options import Config, State
from audiary.errors import AudiaryError
from audiary.settings import Settings, load_settings
from audiary.settings.errors import explain
from audiary.settings.sources import RawFormat, SourceSettings, named
from audiary.sources import open_source
from audiary.state import default_state

if TYPE_CHECKING:
    from audiary.running.daemon import RunningDaemon

log = logging.getLogger(__name__)


def run(
    *sources: Annotated[str, Parameter(name="SOURCE")],
    config: Config = None,
    state: State = None,
    publish: list[str] | None = None,
    format: RawFormat | None = None,
    rate: int | None = None,
    channels: int | None = None,
) -> int:
    """Listen until Ctrl-C or SIGTERM, or until every source has ended. SIGHUP reloads the settings.

    Parameters
    ----------
    sources
        Part of a microphone's name, a URL, a file, or - for standard input. With none, the sources in the
        settings, or else the default microphone.
    publish
        Publish events on this ZeroMQ endpoint too, such as tcp://127.0.0.1:5556.
    format
        The sources are raw PCM in this format, with no header.
    rate
        Samples a second of raw PCM: 16000 by default.
    channels
        Channels of raw PCM: 1 by default.
    """
    if (rate or channels or format) and not (format and sources):
        raise AudiaryError("Raw PCM needs a SOURCE and --format, as in: audiary run - --format s16le --rate 48000")
    raw = {"format": format, "rate": 16_000 if rate is None else rate, "channels": 1 if channels is None else channels}
    try:
        given = [msgspec.convert({"input": source, **raw}, SourceSettings) for source in sources]
    except msgspec.ValidationError as error:
        raise AudiaryError(f"--{explain(error, SourceSettings)}") from None

    def read_settings() -> Settings:
        settings = load_settings(config)
        # A source that the settings describe can be picked by its name or its input.
        described = {key: each for each in settings.sources for key in (each.name, each.input) if key and not format}
        chosen = [described.get(each.input, each) for each in given] or settings.sources or [SourceSettings()]
        endpoints = tuple(dict.fromkeys([*settings.publish.endpoints, *(publish or ())]))
        return replace(settings, sources=tuple(named(chosen)), publish=replace(settings.publish, endpoints=endpoints))

    settings = read_settings()
    _check(settings)
    logging.getLogger("audiary").setLevel(logging.INFO)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold audio

    from audiary.running.daemon import open_daemon

    with ExitStack() as stack:
        listen = f"audiary listen --state {shlex.quote(str(state))}" if state else "audiary listen"
        if state is None and settings.only_files:
            state = Path(stack.enter_context(TemporaryDirectory(prefix="audiary-")))
            listen = f"audiary listen --since 0 --state {state} (nothing is kept without --state)"
        daemon = stack.enter_context(open_daemon(settings, state or default_state()))
        _obey_signals(daemon)
        log.info("Starting. To see the events: %s", listen)
        return 0 if daemon.run(reread=read_settings) else 1


def _check(settings: Settings) -> None:
    """Refuse a wrong name before anything is made. Only a service, or one source of several, waits for a microphone."""
    for source in settings.sources:
        open_source(source)
    microphones = [source for source in settings.sources if source.kind == "microphone"]
    if len(microphones) == len(settings.sources) == 1 and "NOTIFY_SOCKET" not in os.environ:
        from audiary.sources.microphone import check_device

        check_device(microphones[0])


def _obey_signals(daemon: "RunningDaemon") -> None:
    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
        daemon.stop()

    in_terminal = os.isatty(2)
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    # A closed terminal sends SIGHUP too, and must not leave a microphone open unseen.
    signal.signal(signal.SIGHUP, lambda *_: stop() if in_terminal and not os.isatty(2) else daemon.reload())
