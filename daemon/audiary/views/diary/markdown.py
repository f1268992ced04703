"""The diary as CommonMark with a table."""

import html
import re
from collections.abc import Iterable, Sequence

from audiary.views.diary import layout, overview
from audiary.views.diary.days import long_date
from audiary.views.diary.model import Diary, Entry

# Also what note-taking programs make into tags, formulas, highlights, comments, fields and links.
SPECIAL = re.compile(r"[\\`*_\[\]|~$=%^{}@]|#(?!\d+(?:[ ,.;)]|$))|:(?=[^\d\s])|(?<=www)\.", re.IGNORECASE)
LIST_MARK = re.compile(r"^(\d*)([-+.)])")


def escape(text: str) -> str:
    text = SPECIAL.sub(r"\\\g<0>", text)
    return html.escape(LIST_MARK.sub(r"\1\\\2", text), quote=False)


def markdown(diary: Diary) -> str:
    blocks = [f"# {long_date(diary.day)}"]
    for entry in diary.entries:
        several = len(diary.entries) > 1
        blocks += [f"## {escape(entry.source)}"] * several + _entry(entry, "###" if several else "##")
    return "\n\n".join(blocks + [layout.EMPTY] * (not diary.entries)) + "\n"


def markdown_overview(diaries: Sequence[Diary]) -> list[str]:
    """Nothing for a single day."""
    found, blocks = overview.overviews(diaries), []
    for each in found:
        blocks += [f"## {escape(each.source)}"] * (len(found) > 1)
        blocks += [escape(each.summary), _table(overview.HEADINGS, (map(escape, row) for row in each.rows))]
    return ["\n\n".join([f"# {overview.title(diaries)}", *blocks]) + "\n"] if blocks else []


def _entry(entry: Entry, hashes: str) -> list[str]:
    blocks = [escape(entry.summary), *_sections(layout.opening(entry), hashes)]
    if rows := layout.rows(entry):
        cells = [
            (
                row.when,
                f"*{escape(row.title)}*" if row.gap else escape(row.title),
                escape(row.also),
                f"{row.meter} {row.level}".strip(),
            )
            for row in rows
        ]
        blocks.append(_table(layout.HEADINGS, cells))
    return blocks + _sections(layout.sections(entry), hashes)


def _table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def _sections(sections: list[layout.Section], hashes: str) -> list[str]:
    blocks = []
    for section in sections:
        lines = (f"- {f'**{line.when}** ' * bool(line.when)}{escape(line.text)}" for line in section.lines)
        blocks += [f"{hashes} {section.heading}", "\n".join(lines)]
    return blocks
