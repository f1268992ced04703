import pytest

from audiary.views.integrations import courier, health, ping, webhooks


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_PAUSE", 0.02)
    monkeypatch.setattr(courier, "LONGEST_PAUSE", 0.1)
    for module, name in (webhooks, "LOOK_SECONDS"), (ping, "LOOK_SECONDS"), (webhooks, "FIRST_HOLD"):
        monkeypatch.setattr(module, name, 0.01)
    for module, name in (health, "SETTLE_SECONDS"), (health, "REFUSED_SECONDS"), (webhooks, "LONGEST_HOLD"):
        monkeypatch.setattr(module, name, 0.05)
