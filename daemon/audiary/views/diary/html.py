"""The diary as HTML: a fragment for the web page, and a whole file that needs nothing else."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from audiary.views.diary import layout, overview
from audiary.views.diary.days import long_date
from audiary.views.diary.model import Diary, worth_telling
from audiary.views.diary.picture import Picture
from audiary.views.templating import templates_of

STYLE = Path(__file__).parent / "templates" / "diary.css"

_templates = templates_of("audiary.views.diary")
_templates.globals.update(
    layout=layout, overview=overview, worth_telling=worth_telling, Picture=Picture, long_date=long_date
)


def fragment(diary: Diary) -> Markup:
    """It has no title or picture, and neither styles nor scripts: serve `STYLE` with it."""
    return Markup(_templates.get_template("diary.html").render(diary=diary, with_picture=False))


def page(diaries: Sequence[Diary]) -> str:
    return _templates.get_template("page.html").render(diaries=diaries, with_picture=True) + "\n"
