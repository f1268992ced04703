from datetime import UTC, datetime

from audiary.cli.mode import mode_in_words
from audiary.cli.options import Json, State
from audiary.cli.output import print_json
from audiary.state import default_state
from audiary.status import SourceStatus, Status, limits, read_status, watched
from audiary.tables import counted, duration, plain_console, table
from audiary.taps.rules.checking import read_rules

NOT_RUNNING = 3  # as `systemctl status` has it


def status(*, state: State = None, json: Json = False) -> int:
    """Show whether the daemon is running, and each source's health. The exit status is 3 if it is not running."""
    state = state or default_state()
    found = read_status(state)
    if json:
        print_json(found)
    else:
        _print(found)
        for rule in read_rules(state) if found.running else ():
            if rule.problem:
                plain_console().print(rule.warning, style="yellow")
    return 0 if found.running else NOT_RUNNING


def _print(status: Status) -> None:
    console, now = plain_console(), datetime.now(UTC)
    if status.started:
        console.print(f"Running for {duration((now - status.started).total_seconds())}, as process {status.pid}.")
    else:
        console.print("Not running. Start it with `audiary run`.")
    held = f"{counted(status.seq, 'event')}, {status.journal_bytes / 1e6:.1f} MB" if status.journal else "no journal"
    console.print(f"State: {status.state} ({held})")
    console.print(f"Mode: {mode_in_words(status.mode)}")
    if status.running:
        console.print(watched(status))
    for note in limits(status):
        console.print(note, style="yellow")
    if status.model:
        console.print(f"Model: {status.model}")
    if status.endpoints:
        console.print(f"Events: {', '.join(status.endpoints)}")
    if status.disk_full:
        console.print("The disk is full. Events are held back until there is room.", style="bold red")
    for fault in status.faults:
        console.print(f"{fault[0].upper()}{fault[1:]}.", style="bold red")
    if status.sources:
        console.print()
        console.print(table(("Source", "Input", "Health", ">Level", ""), (_row(each, now) for each in status.sources)))


def _row(source: SourceStatus, now: datetime) -> tuple[str, ...]:
    if source.stuck:
        return source.name, source.input, "stuck", "", "its audio is not being analysed; restart Audiary"
    level = "" if source.level is None else f"{source.level:.0f} dB"
    return "  " * bool(source.place) + source.name, source.input, source.state, level, _notes(source, now)


def _notes(source: SourceStatus, now: datetime) -> str:
    notes = []
    if source.state == "up":
        if source.sounding:
            notes.append("hears an unknown sound" if source.sound is None else f"hears sound {source.sound}")
            notes[-1] += f" in {source.room}" * bool(source.room)
        if source.offset_seconds >= 0.5:
            notes.append(f"lags by {source.offset_seconds:g} s")
        if source.learning_seconds_left:
            notes.append(f"alerts for unusual sounds begin in {duration(source.learning_seconds_left)}")
    elif source.state not in ("muted", "impaired") and source.last_heard and source.last_heard < now:
        notes.append(f"for {duration((now - source.last_heard).total_seconds())}")
    if source.reason:
        notes.append(source.reason)
    if source.clock_behind_seconds:
        notes.append(f"the computer's clock is {duration(source.clock_behind_seconds)} behind what was already heard")
    if source.gaps:
        notes.append(f"{counted(source.gaps, 'gap')} ({duration(source.gap_seconds)})")
    return "; ".join(notes)
