"""The diary on a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from audiary.tables import table
from audiary.views.diary import layout, overview
from audiary.views.diary.days import long_date
from audiary.views.diary.model import Diary, Entry


def print_overview(console: Console, diaries: Sequence[Diary]) -> None:
    if found := overview.overviews(diaries):
        console.print(Text(overview.title(diaries), "bold underline"), end="\n\n")
    for each in found:
        if len(found) > 1:
            console.print(Text(each.source, "bold cyan"))
        console.print(Text(f"{each.summary}\n"), soft_wrap=False, width=min(console.width, 100))
        console.print(table(overview.HEADINGS, each.rows))
        console.print()


def print_diary(console: Console, diary: Diary) -> None:
    console.print(Text(long_date(diary.day), "bold underline"))
    for entry in diary.entries:
        console.print()
        if len(diary.entries) > 1:
            console.print(Text(entry.source, "bold cyan"))
        _print_entry(console, entry)
    if not diary.entries:
        console.print(Text(f"\n{layout.EMPTY}"))


def _print_entry(console: Console, entry: Entry) -> None:
    console.print(Text(entry.summary), soft_wrap=False, width=min(console.width, 100))
    _print_sections(console, layout.opening(entry))
    if rows := layout.rows(entry):
        scenes = table(layout.HEADINGS, ((row.when, row.title, row.also, f"{row.meter} {row.level}") for row in rows))
        scenes.columns[0].no_wrap = scenes.columns[-1].no_wrap = True
        for made, row in zip(scenes.rows, rows, strict=True):
            made.style = "dim italic" if row.gap else None
        console.print()
        console.print(scenes)
    _print_sections(console, layout.sections(entry))


def _print_sections(console: Console, sections: list[layout.Section]) -> None:
    for section in sections:
        console.print(Text(f"\n{section.heading}", "bold red" if section.kind == "alerts" else "bold"))
        lines = Table.grid(padding=(0, 1))
        lines.add_column(no_wrap=True, style="dim")
        lines.add_column(overflow="fold", max_width=92)
        for line in section.lines:
            lines.add_row(Text(line.when or "-"), Text(line.text))
        console.print(Padding.indent(lines, 2))
