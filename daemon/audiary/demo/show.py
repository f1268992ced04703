"""Feeds the household through a real daemon, and shows what a real subscriber receives."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from audiary import events
from audiary.client import listen
from audiary.demo.ending import finish
from audiary.demo.household import ROOMS, Household
from audiary.running.daemon import RunningDaemon, open_daemon
from audiary.running.kernels import saying_if_compiling
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.sources.items import Audio, Item, Watch
from audiary.tables import duration, plain_console

SOURCE = "home"
WATCHABLE_SPEED = 120  # times real time
INTRODUCTION = """\
An hour of a household is synthesised and fed to a real daemon, which knows no
sound yet. It has a microphone in each of two rooms, and both hear everything.
These are some of the events that a subscriber receives. In [brackets] is what
was really played, which the daemon is never told.
"""


class HouseholdSource:
    finite, live = True, False

    def __init__(self, household: Household, room: str, speed: float) -> None:
        self._household, self.name, self._speed = household, room, speed
        self._stopped = threading.Event()
        self.watch: Watch = iter

    def __iter__(self) -> Iterator[Item]:
        began = time.monotonic()
        for index, block in enumerate(self._household.blocks(10, self.name)):
            if self._stopped.wait(began + 10 * index / self._speed - time.monotonic()):
                return
            yield from self.watch([Audio(block)])

    def stop(self) -> None:
        self._stopped.set()


class Narrator:
    """Puts events into words."""

    def __init__(self, console: Console, household: Household, start: datetime) -> None:
        self._console, self._household, self._start = console, household, start
        self.counts: Counter[str] = Counter()
        self._categories: set[int] = set()
        self._now = start  # an event can be about a time well before it is sent

    def seconds(self, time: datetime) -> float:
        return (time - self._start).total_seconds()

    def tell(self, event: events.Event) -> None:
        if event.source != SOURCE:  # news of the rooms themselves is dated by the real clock
            return
        kind, seconds, household = events.type_of(event), self.seconds, self._household
        self.counts[kind] += 1
        self._now, truth = max(self._now, event.time), None
        match event:
            case events.SoundDiscovered(example=example) if example:
                style, words = "green", f"sound {event.sound}, near {event.profile.hertz:.0f} Hz"
                truth = household.sound_during(seconds(example.start), seconds(example.end))
            case events.SoundMerged():
                style, words = "green", f"sound {event.sound} is sound {event.into} after all"
            case events.SoundEnded(sound=int()) if self.counts[kind] % 60 == 10:
                style, words = (
                    "blue",
                    f"{event.room}: sound {event.sound}, for {duration(seconds(event.end) - seconds(event.start))}",
                )
                truth = household.sound_during(seconds(event.start), seconds(event.end))
            case events.EpisodeEnded() if self.counts[kind] % 20 == 1:
                style, words = "cyan", f"a burst of key sounds: {', '.join(map(str, event.sounds))}"
            case events.SceneStarted():
                known = "as before" if event.category in self._categories else "a new one"
                self._categories.add(event.category)
                since = event.start.astimezone() + timedelta(seconds=30)  # to the nearest minute
                style, words = "magenta", f"since {since:%H:%M}, category {event.category}, {known}"
                truth = household.activity_during(seconds(event.start), seconds(event.start) + 60)
            case events.SourceLearned():
                style, words = "yellow", "from now on, unusual sounds raise alerts"
            case events.Alert():
                style, words = (
                    "bold red",
                    f"{event.room}: {event.label or 'an unusual sound'}{', urgent' * event.urgent}",
                )
                truth = household.sound_during(seconds(event.start), seconds(event.end))
            case _:
                return
        time = (f"{self._now.astimezone():%H:%M:%S}  ", "dim")
        self._console.print(Text.assemble(time, (f"{kind:18}", style), words, (f"  [{truth}]" * bool(truth), "dim")))


def show(*, fast: bool = False) -> None:
    console = plain_console()
    console.print(INTRODUCTION)
    household = Household()
    speed = WATCHABLE_SPEED if console.is_terminal and not fast else float("inf")
    start = (datetime.now() - timedelta(hours=9)).replace(hour=8, minute=0, second=0, microsecond=0).astimezone()
    settings = Settings(sources=tuple(SourceSettings(name=room, place=SOURCE) for room in ROOMS))
    narrator, over = Narrator(console, household, start), threading.Event()

    with (
        saying_if_compiling(console.print),
        TemporaryDirectory(prefix="audiary-") as folder,
        open_daemon(settings, Path(folder)) as daemon,
        ThreadPoolExecutor(1) as thread,
    ):
        running = thread.submit(
            daemon.run, open_source=lambda room: HouseholdSource(household, room.name, speed), start=start
        )
        running.add_done_callback(lambda _: over.set())
        try:
            _watch(console, narrator, _subscribe(daemon, over), household.seconds)
        finally:
            daemon.stop()
        if not running.result():
            raise SystemExit(1)
        finish(console, daemon, SOURCE, household, start)


def _subscribe(daemon: RunningDaemon, over: threading.Event) -> Iterator[events.Event]:
    seq = 0
    for event in listen(daemon.state, since=0, stop=over):
        if event.durable:
            seq = event.seq
            yield event
    daemon.hub.flush()
    yield from listen(daemon.state, since=seq, follow=False)


def _watch(console: Console, narrator: Narrator, received: Iterator[events.Event], seconds: float) -> None:
    columns = TextColumn("{task.fields[clock]}"), BarColumn(24), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=seconds, clock="")
        for event in received:
            narrator.tell(event)
            if isinstance(event, events.SoundStarted):
                heard = "something new" if event.sound is None else f"sound {event.sound}"
                bar.update(
                    task,
                    completed=narrator.seconds(event.time),
                    clock=f"{event.time.astimezone():%H:%M:%S}",
                    description=f"{event.seq} events; hearing {heard} in {event.room}",
                )
