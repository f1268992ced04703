from datetime import UTC, datetime
from typing import Literal

from audiary.cli.options import Config, Json, State
from audiary.cli.output import print_json
from audiary.journal.writer import Journal
from audiary.modes import ModeStatus, SetMode
from audiary.running.host import send
from audiary.settings import load_settings
from audiary.state import JOURNAL, SYSTEM_STATE, default_state, is_running, no_access
from audiary.status import read_status
from audiary.tables import duration


def mode(
    mode: Literal["home", "away"] | None = None, /, *, state: State = None, config: Config = None, json: Json = False
) -> None:
    """Show or set the mode. Away, after time to leave, unusual sounds and signs of people are urgent too."""
    given, state = state, state or default_state()
    if not (given or (state / JOURNAL).exists()) and SYSTEM_STATE.exists():
        raise no_access(SYSTEM_STATE)  # a journal made here would hide the service's from every later command
    if mode is None:
        found = read_status(state, load_settings(config)).mode
    else:
        if not (state / JOURNAL).exists():
            Journal(state).close()
        found = send(state, SetMode(mode=mode), ModeStatus, config=config)
    if json:
        print_json(found)
        return
    print(mode_in_words(found))
    if found.mode == "away" and not is_running(state):
        print("Nothing is listening. Start `audiary run`.")


def mode_in_words(status: ModeStatus) -> str:
    words = status.mode + ", by the schedule" * (status.by == "schedule")
    if status.leave_until:
        words += f" ({duration(max((status.leave_until - datetime.now(UTC)).total_seconds(), 0))} left to leave)"
    return words
