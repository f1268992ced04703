import re
import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.settings.integrations import MetricsSettings
from support.daemon import audiary
from support.integrations import idle_daemon, now
from support.peers import free_port, wait_until


@pytest.fixture
def served(tmp_path):
    settings = MetricsSettings(port=free_port())
    with (
        idle_daemon(tmp_path / "state", metrics=settings) as daemon,
        httpx.Client(base_url=f"http://127.0.0.1:{settings.port}", trust_env=False) as client,
    ):
        yield daemon, client


def test_metrics_follow_the_daemon(served):
    daemon, client = served

    def scrape():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {" ".join([each.name, *each.labels.values()]): each.value for f in families for each in f.samples}

    zeros = "audiary_events_total hall alert", "audiary_urgent_alerts_total hall", "audiary_away"
    assert scrape().items() >= dict.fromkeys(zeros, 0).items()
    status = daemon.workers["hall"].status
    status.samples, status.gaps, status.lag_seconds = 32_000, 3, 0.25
    daemon.write([now(ev.Alert, urgent=True), now(ev.Alert), *daemon.modes.set("away", time.time())])
    wait_until(lambda: "audiary_events_total _daemon source.mode" in scrape())  # the last of them
    expected = {
        "audiary_events_total hall alert": 2,
        "audiary_urgent_alerts_total hall": 1,
        "audiary_away": 1,
        "audiary_level_decibels hall": -41.26,
        "audiary_gap_seconds_total hall": 0,
        "audiary_disk_full": 0,
        "audiary_source_state hall impaired": 0,
        "audiary_samples_total hall": 32_000,
        "audiary_gaps_total hall": 3,
        "audiary_lag_seconds hall": 0.25,
        "audiary_source_state hall up": 1,
        "audiary_source_state hall down": 0,
        "audiary_refit_seconds_sum": 0,
        "audiary_journal_bytes": daemon.reader.size(),
        "audiary_healthy": 1,
    }
    assert scrape().items() >= expected.items()
    assert client.get("/metrics", headers={"Host": "another.example"}).status_code == 403


def test_health_names_what_is_wrong(served):
    daemon, client = served
    assert client.head("/health").status_code == 200
    daemon.workers["hall"].progressed -= 3600
    assert client.get("/health").json()["problems"] == ["hall is stuck"]
    assert re.search(r"hall +stuck", audiary("status", "--state", daemon.state).stdout)
    daemon.workers["hall"].status.state = "muted"
    answer = client.get("/health")
    assert (answer.status_code, answer.json()) == (503, {"healthy": False, "problems": ["hall is muted"]})


def test_a_busy_port_is_one_line(served, tmp_path):
    with (
        pytest.raises(AudiaryError, match=r"in use.*\[metrics\]"),
        idle_daemon(tmp_path / "b", metrics=served[0].settings.metrics),
    ):
        pass
