import signal
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators
from msgspec.structs import replace

from audiary.cli.options import Config, State
from audiary.journal.reader import Reader
from audiary.running.host import send
from audiary.settings import load_settings
from audiary.state import default_state, is_running
from audiary.views.web import access
from audiary.views.web.server import serving

Port = Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))]


def web(*, state: State = None, config: Config = None, host: str | None = None, port: Port = None) -> None:
    """Show the link to the daemon's page or, if the daemon is stopped, serve the page until Ctrl-C.

    Parameters
    ----------
    host
        Serve it on this address. 0.0.0.0 lets in your network, for a phone.
    port
        Serve it on this port.
    """
    state, settings = state or default_state(), load_settings(config)
    if not host and port is None and is_running(state) and (address := access.read(state, access.ADDRESS)):
        _show(state, address, "The daemon serves the page")
        return
    Reader(state)  # says so if there is no journal
    chosen = replace(settings.web, host=host or settings.web.host, port=settings.web.port if port is None else port)
    endings = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    with serving(replace(settings, web=chosen), state, send=send) as address:
        _show(state, address, "Serving the page until Ctrl-C")
        signal.sigwait(endings)


def _show(state: Path, address: str, words: str) -> None:
    if sys.stdout.isatty():
        print(f"{words}: {access.link(state, address)}")
    else:
        print(f"{words}: {address}")
        print(f"Its token is shown only in a terminal. Add ?token= and what is in {state / access.TOKEN}", flush=True)
