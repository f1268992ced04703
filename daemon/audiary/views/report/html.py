"""The report as HTML: a fragment for the web page, and a whole file that needs nothing else."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from markupsafe import Markup

from audiary.views.report import layout
from audiary.views.report.chart import Chart
from audiary.views.report.model import Report
from audiary.views.templating import templates_of

STYLE = Path(__file__).parent / "templates" / "report.css"

_templates = templates_of("audiary.views.report")
_templates.globals.update(layout=layout, Chart=Chart)


def fragment(report: Report, link: Callable[[str, datetime], str]) -> Markup:
    """It has no title, styles or scripts: serve `STYLE` with it. `link` gives the address of a source's moment."""
    return Markup(_templates.get_template("report.html").render(report=report, link=link))


def page(report: Report) -> str:
    return _templates.get_template("page.html").render(report=report, link=None) + "\n"
