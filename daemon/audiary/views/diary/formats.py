"""Diaries as text. Each format's libraries are imported only when it is asked for."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from audiary.views.diary.markdown import markdown, markdown_overview
from audiary.views.diary.model import Diary, worth_telling

Format = Literal["md", "html", "json", "ics"]


def render(diaries: Sequence[Diary], format: Format) -> str:
    """Several days open with an overview, except as JSON or a calendar."""
    match format:
        case "md":
            return "\n".join([*markdown_overview(diaries), *map(markdown, worth_telling(diaries))])
        case "json":
            return msgspec.json.Encoder().encode_lines(diaries).decode()
        case "html":
            from audiary.views.diary.html import page

            return page(diaries)
        case "ics":
            from audiary.views.diary.ics import calendar

            return calendar(worth_telling(diaries))
