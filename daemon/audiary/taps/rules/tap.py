"""Attaches the rules to a source. With none, nothing more is imported."""

import logging
from functools import lru_cache

from audiary.settings.rules import MOST_RULES, Rules
from audiary.station.station import Listener
from audiary.station.tap import Tap

log = logging.getLogger(__name__)


def make_tap(listener: Listener) -> Tap | None:
    if not (rules := listener.settings.rules):
        return None

    from audiary.taps.rules.checking import check
    from audiary.taps.rules.watching import RuleTap

    for checked in check(listener.settings, listener.reader, [listener.name]):
        if checked.problem:
            _warn(checked.warning, rules)
        elif listener.name in checked.unknown_to:
            advice = "Name or teach its sound there too, or give the rule a source."
            _warn(f'The rule "{checked.rule}" cannot fire on {listener.name}. {advice}', rules)
    return RuleTap([rule for rule in rules if rule.covers(listener.name)], listener)


@lru_cache(MOST_RULES)
def _warn(warning: str, rules: Rules) -> None:
    """Once for these rules, however many sources find the same."""
    log.warning("%s", warning)
