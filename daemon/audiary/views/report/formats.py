"""A report as text. Each format's libraries are imported only when it is asked for."""

import csv
import io
from collections.abc import Iterator
from typing import Literal

import msgspec

from audiary.views.diary.markdown import escape
from audiary.views.export import cell
from audiary.views.report import layout
from audiary.views.report.chart import text_chart
from audiary.views.report.model import Report

Format = Literal["md", "html", "csv", "json"]
Heading = tuple[int, str]  # its level, and its text
Block = Heading | layout.Table | str | list[str]  # the last two are a paragraph, and the lines of a chart

FIGURES = ("seconds", "bouts", "bout_seconds", "longest_bout_seconds", "quiet_hours_seconds")
HEARING = ("heard_seconds", "not_heard_seconds", "quiet_hours_not_heard_seconds", "masked_seconds")


def render(report: Report, format: Format) -> str:
    match format:
        case "md":
            return "\n\n".join(map(_markdown, blocks(report))) + "\n"
        case "csv":
            return _csv(report)
        case "json":
            return msgspec.json.encode(report).decode() + "\n"
        case "html":
            from audiary.views.report.html import page

            return page(report)


def blocks(report: Report) -> Iterator[Block]:
    """The report without pictures."""
    several = len(report.sources) > 1
    yield 1, f"Sound report: {layout.period(report)}"
    for source in report.sources:
        if several:
            yield 2, source.source
        yield layout.hearing(source)
        if len(source.sounds) != 1:
            yield layout.overview(source) if source.sounds else layout.NO_NAMES
        for sound in layout.detailed(source):
            yield 2 + several, layout.title(sound)
            yield f"{layout.summary(sound, source)} {layout.trend(sound)}".strip()
            if sound.seconds and sound.days[1:]:
                yield text_chart(sound, source)
            yield layout.by_day(sound, source)
    yield layout.method(report) if report.sources else layout.NO_SOURCE


def _markdown(block: Block) -> str:
    if isinstance(block, str):
        return escape(block)
    if isinstance(block, list):
        return "\n".join(("```", *block, "```"))
    if not isinstance(block, layout.Table):
        return f"{'#' * block[0]} {escape(block[1])}"
    rule = ["---:" if heading in layout.NUMBERS else "---" for heading in block.headings]
    # Only the first column can hold a user's text.
    rows = (block.headings, rule, *((escape(first), *rest) for first, *rest in block.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _csv(report: Report) -> str:
    file = io.StringIO()
    file.write("\ufeff")  # Excel reads a CSV file as UTF-8 only if it starts with the mark
    writer = csv.writer(file)
    writer.writerow(("source", "day", "title", *FIGURES, "longest_bout_start", *HEARING))
    for source in report.sources:
        titles = [cell(layout.title(sound)) for sound in source.sounds]
        for place, day in enumerate(source.days):
            hearing = [getattr(day, name) for name in HEARING]
            for title, sound in zip(titles, source.sounds, strict=True):
                found = sound.days[place]
                start = found.longest_bout_start and f"{found.longest_bout_start:%Y-%m-%d %H:%M:%S}"
                writer.writerow(
                    (source.source, day.day, title, *(getattr(found, name) for name in FIGURES), start, *hearing)
                )
    return file.getvalue()
