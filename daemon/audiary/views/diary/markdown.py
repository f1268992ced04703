"""The diary as CommonMark with a table."""

import html
import re

from audiary.views.diary import layout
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


def _entry(entry: Entry, hashes: str) -> list[str]:
    blocks = [escape(entry.summary)]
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
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (layout.HEADINGS, ["---"] * 4, *cells)))
    for section in layout.sections(entry):
        lines = (f"- {f'**{line.when}** ' * bool(line.when)}{escape(line.text)}" for line in section.lines)
        blocks += [f"{hashes} {section.heading}", "\n".join(lines)]
    return blocks
