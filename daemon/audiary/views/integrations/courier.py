"""What MQTT, webhooks and the ping share: a thread that keeps trying, and says so once."""

import logging
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from audiary.errors import AudiaryError
from audiary.views.context import ServiceContext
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
    """It opens nothing until it starts."""

    again = "Events wait in the journal, and it is tried again"

    def __init__(self, daemon: ServiceContext, title: str) -> None:
        super().__init__(name=title, daemon=True)
        self._daemon = daemon
        self.stopping = threading.Event()
        self._pause = FIRST_PAUSE

    def stop(self) -> None:
        self.stopping.set()

    def deliver(self) -> None:
        """Deliver until `stopping` is set and nothing is owed, or raise `Undelivered`."""
        raise NotImplementedError

    def succeeded(self) -> None:
        if self._daemon.troubles.pop(self.name, None):
            log.warning("%s works again.", self.name)
        self._pause = FIRST_PAUSE

    def failed(self, trouble: str) -> None:
        """A phone that gets nothing must not pass for a quiet house, so the status says so too."""
        if (sentence := f"{self.name}: {trouble}") != self._daemon.troubles.get(self.name):
            log.warning("%s.", sentence)
        self._daemon.troubles[self.name] = sentence

    def run(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._daemon.troubles.pop, self.name, None)
            while True:
                try:
                    return self.deliver()
                except Undelivered as error:
                    trouble, pause = str(error), max(error.pause, self._pause)
                except Exception as error:  # its text or traceback might hold a secret
                    trouble, pause = f"internal error ({type(error).__name__})", self._pause
                self.failed(f"{trouble}. {self.again}")
                self._pause = min(2 * self._pause, LONGEST_PAUSE)
                if self.stopping.wait(pause):
                    return


class EventCourier(Courier):
    def __init__(self, daemon: ServiceContext, title: str, outbox_name: str) -> None:
        super().__init__(daemon, title)
        self._outbox_name = outbox_name

    def start(self) -> None:
        self.outbox = Outbox(self._daemon, self._outbox_name)
        super().start()

    def stop(self) -> None:
        super().stop()
        self.outbox.news.set()

    def run(self) -> None:
        with closing(self.outbox):
            super().run()


@contextmanager
def running(couriers: Sequence[Courier]) -> Iterator[None]:
    try:
        for courier in couriers:
            courier.start()
        yield
    finally:
        couriers = [courier for courier in couriers if courier.is_alive()]
        for courier in couriers:
            courier.stop()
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
