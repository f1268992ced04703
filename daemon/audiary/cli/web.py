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
    if not host and port is None and is_running(state) and (addresses := access.addresses(state)):
        _show(state, addresses, "The daemon serves the page")
        return
    Reader(state)  # says so if there is no journal
    chosen = replace(settings.web, host=host or settings.web.host, port=settings.web.port if port is None else port)
    endings = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    with serving(replace(settings, web=chosen), state, send=send) as address:
        _show(state, [address, *chosen.proxies], "Serving the page until Ctrl-C")
        signal.sigwait(endings)


def _show(state: Path, addresses: list[str], words: str) -> None:
    print(f"{words}: {access.links(state, addresses, secret=sys.stdout.isatty())}")
    if not sys.stdout.isatty():
        print(f"Its token is shown only in a terminal. Add ?token= and what is in {state / access.TOKEN}", flush=True)
