"""The page as a part of the daemon."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from audiary.errors import AudiaryError
from audiary.views.context import ServiceContext
from audiary.views.web import access
from audiary.views.web.server import serving

log = logging.getLogger(__name__)


@contextmanager
def serve(daemon: ServiceContext) -> Iterator[None]:
    """Whatever keeps the page from being served, the daemon listens."""
    note = daemon.state / access.ADDRESS
    note.unlink(missing_ok=True)  # left by a crash
    with ExitStack() as stack:
        if daemon.settings.web.enabled:
            try:
                address = stack.enter_context(serving(daemon.settings, daemon.state, daemon))
                stack.callback(note.unlink, missing_ok=True)
                addresses = [address, *daemon.settings.web.proxies]
                access.write(daemon.state, access.ADDRESS, "\n".join(addresses))
            except (AudiaryError, OSError) as error:
                log.error("There is no web page. %s", error)
            else:
                if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
                    print(f"The page: {access.links(daemon.state, addresses, secret=True)}", file=sys.stderr)
                else:
                    log.info("The page is at %s, and `audiary web` shows its link.", access.reachable(address))
        yield
