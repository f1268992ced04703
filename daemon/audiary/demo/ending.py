"""The end of the demo: what was found, the diary that it makes, and the page."""

import sys
from collections import Counter, defaultdict
from datetime import datetime

from rich.console import Console

from audiary.demo.household import Household
from audiary.naming.requests import NameCategory, NameSound
from audiary.running.daemon import RunningDaemon
from audiary.running.host import send
from audiary.tables import table
from audiary.timeline import timeline
from audiary.views.diary.build import build_diary
from audiary.views.diary.terminal import print_diary
from audiary.views.web import access

Truths = dict[int, Counter[str | None]]  # for each id, what was really played when it was reported


def finish(console: Console, daemon: RunningDaemon, source: str, household: Household, start: datetime) -> None:
    found = timeline(daemon.reader, source, start, household.seconds)
    sounds: Truths = defaultdict(Counter)
    for each in found.occurrences:
        sounds[each.sound][household.sound_during(each.start, each.end)] += 1
    categories: Truths = defaultdict(Counter)
    for scene in found.scenes:
        categories[scene.category][household.activity_during(scene.start, scene.end)] += 1

    console.print(f"\nAfter {daemon.journal.seq} events, it has found these by itself.\n", style="bold")
    for headings, truths in (((">Sound", ">Times"), sounds), ((">Category", ">Scenes"), categories)):
        rows = (
            (str(id), str(names.total()), ", ".join(name or "nothing" for name, _ in names.most_common(3)))
            for id, names in sorted(truths.items())
        )
        console.print(table((*headings, "Really"), rows))
        console.print()

    for name, id in _names(sounds).items():
        send(daemon.state, NameSound(sound=id, name=name))
    for name, id in _names(categories).items():
        send(daemon.state, NameCategory(category=id, name=name))
    console.print("You would listen to each sound and name it. Once that is done, the diary reads:\n", style="bold")
    print_diary(console, build_diary(daemon.reader, start.date(), None))
    console.print("\nTo hear your own room: `audiary run`, and in another terminal `audiary listen`.")

    if sys.stdout.isatty() and sys.stdin.isatty() and (addresses := access.addresses(daemon.state)):
        console.print(f"\nTo hear and rename the sounds, open {access.link(daemon.state, addresses[0])}", style="bold")
        console.print("Press Enter to end the demo. Nothing is kept.")
        sys.stdin.readline()


def _names(truths: Truths) -> dict[str, int]:
    """Each name goes to the commonest id that mostly stands for it."""
    rarest_first = sorted(truths, key=lambda id: truths[id].total())
    return {name: id for id in rarest_first if (name := truths[id].most_common(1)[0][0])}
