"""/metrics for Prometheus, and /health for anything that can fetch a URL."""

import re
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from socketserver import ThreadingTCPServer
from typing import Any, get_args

import msgspec
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.settings.integrations import MetricsSettings
from audiary.status import Health
from audiary.views.context import ServiceContext

# The name, its kind, the field of `SourceStatus`, and the help.
OF_SOURCES: list[tuple[str, type[CounterMetricFamily | GaugeMetricFamily], str, str]] = [
    ("lag_seconds", GaugeMetricFamily, "lag_seconds", "How long the latest block waited for the engine."),
    ("level_decibels", GaugeMetricFamily, "level", "The A-weighted level of the latest second."),
    ("samples", CounterMetricFamily, "samples", "Samples heard, at 16 kHz."),
    ("gaps", CounterMetricFamily, "gaps", "Stretches that were not heard."),
    ("gap_seconds", CounterMetricFamily, "gap_seconds", "Time that was not heard."),
]
LOCAL_HOST = re.compile(r"(localhost|[\d.]+|\[[0-9a-f:]+\])(:\d+)?", re.IGNORECASE)


class Metrics(Collector):
    """Reads the daemon's status when it is asked, so it costs next to nothing between scrapes."""

    def __init__(self, daemon: ServiceContext) -> None:
        self._daemon = daemon
        self._events: Counter[tuple[str, str]] = Counter()
        self._urgent: Counter[str] = Counter()  # by source

    def count(self, event: ev.Event) -> None:
        if event.durable or not isinstance(event, ev.Level | ev.Heartbeat):
            self._events[event.source, ev.type_of(event)] += 1
        if isinstance(event, ev.Alert) and event.urgent:
            self._urgent[event.source] += 1

    def collect(self) -> Iterator[Metric]:
        status = self._daemon.status()
        for name, kind, field, help in OF_SOURCES:
            family = kind(f"audiary_{name}", help, labels=["source"])
            for source in status.sources:
                if (value := getattr(source, field)) is not None:
                    family.add_metric([source.name], value)
            yield family
        states = GaugeMetricFamily("audiary_source_state", "1 for the source's state.", labels=["source", "state"])
        for source in status.sources:
            for state in get_args(Health):
                states.add_metric([source.name, state], source.state == state)
        yield states
        events = CounterMetricFamily("audiary_events", "Events, but for live levels.", labels=["source", "type"])
        # Prometheus sees no increase in a counter that first appears as 1.
        for labels, count in ({(source.name, "alert"): 0 for source in status.sources} | dict(self._events)).items():
            events.add_metric(labels, count)
        yield events
        urgent = CounterMetricFamily("audiary_urgent_alerts", "Alerts that are urgent.", labels=["source"])
        for source in status.sources:
            urgent.add_metric([source.name], self._urgent[source.name])
        yield urgent
        yield GaugeMetricFamily("audiary_away", "1 while the mode is away.", status.mode.mode == "away")
        yield SummaryMetricFamily("audiary_refit_seconds", "Time in refits.", status.refits, status.refit_seconds)
        yield GaugeMetricFamily("audiary_journal_bytes", "The journal's size on disk.", status.journal_bytes)
        yield GaugeMetricFamily("audiary_disk_full", "1 while the journal cannot be written.", status.disk_full)
        yield GaugeMetricFamily("audiary_healthy", "1 if /health finds no problem.", not self._daemon.problems())


@contextmanager
def serve(daemon: ServiceContext, settings: MetricsSettings) -> Iterator[None]:
    metrics, registry = Metrics(daemon), CollectorRegistry()
    registry.register(metrics)
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            # A web page can point a name of its own at loopback, and read from there when someone is at home.
            if local and not LOCAL_HOST.fullmatch(self.headers.get("Host", "localhost")):
                self._answer(403, "text/plain", b"Ask for localhost, or set host under [metrics].\n")
            elif path == "/metrics":
                encode, kind = choose_encoder(self.headers.get("Accept", ""))
                self._answer(200, kind, encode(registry))
            elif path == "/health":
                found = daemon.problems()
                body = msgspec.json.encode({"healthy": not found, "problems": found})
                self._answer(503 if found else 200, "application/json", body)
            else:
                self._answer(404, "text/plain", b"There are /metrics and /health.\n")

        do_HEAD = do_GET

        def _answer(self, status: int, kind: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def log_message(self, *_: Any) -> None:
            """A scrape is no news."""

    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    try:
        server = Server((settings.host, settings.port), Handler)
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded
        where = f"{settings.host}, port {settings.port}"
        raise AudiaryError(f"Cannot serve metrics on {where}: {error}. See [metrics].") from None
    local = ip_address(server.socket.getsockname()[0]).is_loopback
    with server, ExitStack() as stack:
        stack.callback(daemon.hub.listen(metrics.count))
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        stack.callback(server.shutdown)
        yield
