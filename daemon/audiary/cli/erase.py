import re
import sys
from datetime import UTC, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from cyclopts import Parameter

from audiary.cli.options import Config, State
from audiary.cli.relearn import tell_lost
from audiary.errors import AudiaryError
from audiary.running.host import send
from audiary.settings import load_settings
from audiary.state import default_state
from audiary.taps.recording.requests import Erase, Erasure
from audiary.views.diary.days import parse_day, today

TIMEOUT = 1800  # the journal is rewritten whole, perhaps on an SD card
DAY = 86400


def erase(
    *,
    start: Annotated[str, Parameter(name="--from")],
    end: Annotated[str, Parameter(name="--to")],
    source: str | None = None,
    yes: Annotated[bool, Parameter(show_default=False)] = False,
    state: State = None,
    config: Config = None,
) -> int:
    """Remove a time range for good: from the journal, what was learned, clips, examples and diary files.

    Parameters
    ----------
    start
        Such as 2026-03-14T09:30, "yesterday 21:00", or 09:30 for today. Local time, unless it has an offset.
    end
        The same, or now.
    source
        Erase this source only.
    yes
        Do not ask first. It asks only in a terminal.
    """
    zone = load_settings(config).zone
    first = parse_moment(start, zone, "--from")
    last = parse_moment(end, zone, "--to", after=first)
    span = " to ".join(f"{each.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}" for each in (first, last))
    if last <= first:
        raise AudiaryError(f"--to must be after --from, but they say {span}.")
    if not yes and sys.stdin.isatty():
        print(f"Erase {source or 'every source'} from {span}, for good? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise AudiaryError("Nothing was erased.")
    request = Erase(start=first, end=last, source=source)
    done: Erasure = send(state or default_state(), request, Erasure, config=config, timeout=TIMEOUT)
    print(f"Erased {span}. Clips: {done.clips}. Saved examples: {done.examples}. Sounds forgotten: {done.sounds}.")
    for name in done.relearned:
        print(f"What '{name}' had learned could not be read, so all of it went, as with `audiary relearn`.")
    tell_lost(done.lost)
    if last > datetime.now(UTC):
        print("The range ends in the future, but what is heard from now on is kept. Stop the daemon to prevent that.")
    for path in done.left:
        print(f"audiary: {path} may still hold some of that time. Edit or delete it yourself.", file=sys.stderr)
    for name in done.misdated:
        advice = "may not lie in that range. Set the clock, and erase again."
        print(f"audiary: the computer's clock is wrong, so what '{name}' heard then {advice}", file=sys.stderr)
    return 1 if done.left or done.misdated else 0


def parse_moment(text: str, zone: ZoneInfo | None, option: str, after: datetime | None = None) -> datetime:
    """Erasing cannot be undone, so whatever has two readings is refused."""
    if (text := text.strip()).lower() == "now":
        return datetime.now(UTC)
    # A day, a time of day, or both.
    match = re.fullmatch(r"(.*?)[ T]*(\d\d?:\d\d.*)?", text, re.IGNORECASE | re.DOTALL)
    words, clock = match.groups() if match else ("", "")
    try:
        day = today(zone) if clock and not words else parse_day(words, zone)
        if clock == "24:00":
            day, clock = day + timedelta(days=1), "00:00"
        moment = datetime.combine(day, time.fromisoformat(re.sub(r"^(?=\d:)", "0", clock or "00:00").upper()))
    except (ValueError, AudiaryError):
        raise AudiaryError(f'{option} {text!r} is no time; write 2026-03-14T09:30, "yesterday 21:00" or now.') from None
    if not clock and option == "--to":
        raise AudiaryError(f'--to {text} could be either end of that day; write "{day} 24:00" or "{day} 00:00".')
    if after and not words and moment.replace(tzinfo=moment.tzinfo or zone).timestamp() - after.timestamp() > DAY:
        first = after.astimezone(zone).date()
        raise AudiaryError(f'--to {text} could be on more than one day; write "{first} {text}" or "today {text}".')
    if not moment.tzinfo:
        moment = moment.replace(tzinfo=zone)
        if moment.timestamp() != moment.replace(fold=1).timestamp():
            raise AudiaryError(f"{option} {text}: the clocks change then, so add an offset, as in 02:30+01:00.")
    return moment.astimezone(UTC)
