"""Keeping within a server's limit of messages a day, so that there is always room for a danger.

A leaky bucket holds a fifth of the limit and drains three fifths a day, so no day takes more than four fifths. Dangers
are not counted. On ntfy.sh the bucket holds 50, which is also under the 60 requests that it takes at once.
"""

import time
from collections.abc import Sequence

from audiary.redacting import address
from audiary.settings.integrations import Webhook
from audiary.views.integrations.outbox import Place

NTFY_LIMIT = 250  # of the public server, for each address that posts
LESSER, IMPORTANT, URGENT = 0.5, 0.7, 1.0  # the share of the bucket that messages of each kind may fill


def daily_limit(hook: Webhook, hooks: Sequence[Webhook]) -> float:
    """This webhook's part of what its server takes, or 0 for no limit."""
    limit = NTFY_LIMIT * (hook.format == "ntfy") if hook.daily_limit is None else hook.daily_limit
    return limit / sum(address(each.url) == address(hook.url) for each in hooks)


class Quota:
    def __init__(self, limit: float, place: Place) -> None:
        self._limit, self._place = limit, place

    def has_room(self, share: float) -> bool:
        return not self._limit or self._level() < share * self._limit / 5

    def spend(self) -> None:
        self._place.spent = self._level() + 1, time.time()

    def _level(self) -> float:
        (level, then), now = self._place.spent, time.time()
        if now < then:  # the clock was set back, which must not stop the draining
            self._place.spent = level, (then := now)
        return max(level - (now - then) / 86_400 * self._limit * 3 / 5, 0) if self._limit else 0
