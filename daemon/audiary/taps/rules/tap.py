"""Attaches the rules to a source. With none, nothing more is imported."""

import logging
from functools import lru_cache

from audiary.settings.rules import MOST_RULES, Rules
from audiary.station.tap import Tap, TapContext

log = logging.getLogger(__name__)


def make_tap(context: TapContext) -> Tap | None:
    if not (rules := context.settings.rules):
        return None

    from audiary.taps.rules.checking import check
    from audiary.taps.rules.watching import RuleTap

    for checked in check(context.settings, context.reader, [context.source]):
        if checked.problem:
            _warn(checked.warning, rules)
        elif context.source in checked.unknown_to:
            advice = "Name or teach its sound there too, or give the rule a source."
            _warn(f'The rule "{checked.rule}" cannot fire on {context.source}. {advice}', rules)
    return RuleTap(
        [rule for rule in rules if rule.covers(context.source, *(room.name for room in context.rooms))], context
    )


@lru_cache(MOST_RULES)
def _warn(warning: str, rules: Rules) -> None:
    """Once for these rules, however many sources find the same."""
    log.warning("%s", warning)
