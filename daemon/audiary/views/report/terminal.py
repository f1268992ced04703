"""The report for a terminal."""

from rich.console import Console

from audiary.tables import table
from audiary.views.report import layout
from audiary.views.report.formats import blocks
from audiary.views.report.model import Report


def print_report(console: Console, report: Report) -> None:
    for place, block in enumerate(blocks(report)):
        if place:
            console.print()
        if isinstance(block, str):
            console.print(block, soft_wrap=False)
        elif isinstance(block, list):
            console.print("\n".join(block))
        elif isinstance(block, layout.Table):
            # The longest heading takes two lines, or Rich would fold the cells in its place.
            headings = [">" * (each in layout.NUMBERS) + each.replace(" quiet", "\nquiet") for each in block.headings]
            console.print(table(headings, block.rows))
        else:
            console.print(block[1], style="bold")
