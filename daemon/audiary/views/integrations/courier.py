"""What MQTT and webhooks share: a thread that keeps trying, and says so once."""

import logging
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from audiary.errors import AudiaryError
from audiary.views.integrations.outbox import Outbox

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0  # seconds between tries
PARTING_SECONDS = 5.0  # for the last events; what is left is sent at the next start


class Undelivered(Exception):
    """Worth another try. Its text is a cause with no secret in it."""

    def __init__(self, cause: str, pause: float = 0.0) -> None:
        super().__init__(cause)
        self.pause = pause  # that the receiver asked for


class Courier(threading.Thread):
    def __init__(self, title: str, outbox: Outbox) -> None:
        super().__init__(name=title, daemon=True)
        self.outbox = outbox
        self.stopping = threading.Event()
        self._trouble: str | None = None
        self._pause = FIRST_PAUSE

    def deliver(self) -> None:
        """Deliver until `stopping` is set and nothing is owed, or raise `Undelivered`."""
        raise NotImplementedError

    def succeeded(self) -> None:
        if self._trouble:
            log.warning("%s works again.", self.name)
        self._trouble, self._pause = None, FIRST_PAUSE

    def run(self) -> None:
        with closing(self.outbox):
            while True:
                try:
                    return self.deliver()
                except Undelivered as error:
                    trouble, pause = str(error), max(error.pause, self._pause)
                except Exception as error:  # its text or traceback might hold a secret
                    trouble, pause = f"internal error ({type(error).__name__})", self._pause
                if trouble != self._trouble:
                    log.warning("%s: %s. Events wait in the journal, and it is tried again.", self.name, trouble)
                self._trouble, self._pause = trouble, min(2 * self._pause, LONGEST_PAUSE)
                if self.stopping.wait(pause):
                    return


@contextmanager
def running(couriers: Sequence[Courier]) -> Iterator[None]:
    for courier in couriers:
        courier.start()
    try:
        yield
    finally:
        for courier in couriers:
            courier.stopping.set()
            courier.outbox.news.set()
        deadline = time.monotonic() + PARTING_SECONDS
        for courier in couriers:
            courier.join(max(deadline - time.monotonic(), 0))


def cause(error: BaseException) -> str:
    """The system's words for why a connection failed. A library's own may quote a URL or a header."""
    root: BaseException | None = error
    while root and not isinstance(root, OSError):
        root = root.__cause__ or root.__context__
    match root:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({root.verify_message.rstrip('.')}); see ca_file"
        case ssl.SSLError():
            return f"TLS failed ({root.reason})"
        case TimeoutError():
            return "no answer came in time"
        case OSError(strerror=str(text)):
            return text.lower()
    return f"the connection failed ({type(error).__name__})"


def tls_context(ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
        # From 3.13 Python wants extensions that a home-made authority lacks, even one made as Mosquitto's manual says.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")  # or OpenSSL would ask the terminal
    except OSError as error:
        files = " or ".join(str(path) for path in (ca_file, cert_file, key_file) if path)
        problem = "it must be PEM, with no passphrase" if isinstance(error, ssl.SSLError) else error.strerror
        raise AudiaryError(f"Cannot use {files}: {problem}.") from None
    return context
