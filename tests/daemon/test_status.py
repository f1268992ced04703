"""The mode claims only what is true."""

import pytest

from audiary.modes import ModeStatus
from audiary.status import PEOPLE_HIDDEN, SourceStatus, Status, limits, watched
from audiary_pipeline.dangers.kinds import DANGERS
from support.happenings import ORIGIN


def away(*sources, **mode):
    ready = {"name": "hall", "state": "up", "learning_seconds_left": 0.0}
    found = [SourceStatus(**ready | each) for each in sources]
    return Status(running=True, state="", mode=ModeStatus(**{"mode": "away"} | mode), sources=found)


@pytest.mark.parametrize(
    ("source", "unclaimed", "why"),
    [
        ({"learning_seconds_left": 700.0}, "unusual", "hall: still learning for about 12 min"),
        ({"unusual_off": True}, "unusual", "[engine.alerts]"),
        ({"programme": True}, "people", "television"),
        ({"programme": True, "state": "impaired", "reason": PEOPLE_HIDDEN}, "people", "television"),
        ({"dangers_off": [each.label for each in DANGERS]}, "dangers", "switched off"),
        ({"state": "muted"}, "dangers", "hall: muted"),
        ({"stuck": True}, "dangers", "hall: stuck"),
    ],
)
def test_away_leaves_out_what_is_not_watched_for_and_says_why(source, unclaimed, why):
    assert unclaimed in watched(away({}))
    assert unclaimed not in watched(away(source))
    (limit,) = limits(away(source))
    assert why in limit


def test_sources_with_the_same_limit_share_a_sentence():
    status = away({}, *({"name": name, "state": "down"} for name in ("attic", "shed")))
    assert watched(status) == "Watching for dangers, your rules, signs of people and unusual sounds."
    assert limits(status) == ["attic and shed: down, so nothing is watched for there."]


def test_home_and_the_time_to_leave_claim_no_more_than_dangers_and_rules():
    home = away({"programme": True, "learning_seconds_left": 60.0}, mode="home")
    assert (watched(home), limits(home)) == ("Watching for dangers and your rules.", [])
    assert watched(away({"unusual_off": True}, leave_until=ORIGIN)) == (
        "Watching for dangers and your rules. After the time to leave, also for signs of people."
    )
