import sys
from datetime import UTC, datetime
from typing import Literal

from audiary.cli.options import Config, Json, State
from audiary.cli.output import print_json
from audiary.describing import listed
from audiary.errors import AudiaryError
from audiary.journal.writer import Journal
from audiary.modes import ModeStatus, SetMode
from audiary.running.host import send
from audiary.settings import load_settings
from audiary.state import JOURNAL, SYSTEM_STATE, default_state, no_access
from audiary.status import limits, read_status, watched
from audiary.tables import duration
from audiary.taps.rules.checking import read_rules


def mode(
    mode: Literal["home", "away"] | None = None,
    /,
    *,
    source: list[str] | None = None,
    state: State = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show or set the mode. Away, after time to leave, unusual sounds and signs of people are urgent too.

    Parameters
    ----------
    source
        Be away only for this source, place or room, as downstairs at night. Repeat it for more.
    """
    if source and not mode:
        raise AudiaryError("--source goes with a mode, as in: audiary mode away --source hall")
    given, state = state, state or default_state()
    if not (given or (state / JOURNAL).exists()) and SYSTEM_STATE.exists():
        raise no_access(SYSTEM_STATE)  # a journal made here would hide the service's from every later command
    if mode:
        if not (state / JOURNAL).exists():
            Journal(state).close()
        send(state, SetMode(mode=mode, only=tuple(source or ())), config=config)
    status = read_status(state, load_settings(config))
    if json:
        print_json(status.mode)
    else:
        print(mode_in_words(status.mode), flush=True)
    idle = [rule.warning for rule in read_rules(state) if rule.problem] if status.running else []
    print(watched(status), *limits(status), *idle, sep="\n", file=sys.stderr)  # so that a script reads the mode alone


def mode_in_words(status: ModeStatus) -> str:
    words = (
        status.mode + f" in {listed(status.only)}" * bool(status.only) + ", by the schedule" * (status.by == "schedule")
    )
    if status.leave_until:
        words += f" ({duration(max((status.leave_until - datetime.now(UTC)).total_seconds(), 0))} left to leave)"
    return words
