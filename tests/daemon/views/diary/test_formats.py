import io
from datetime import timedelta
from html.parser import HTMLParser

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from icalendar import Calendar
from markdown_it import MarkdownIt
from rich.console import Console

from audiary.views.diary.formats import render
from audiary.views.diary.html import fragment
from audiary.views.diary.model import Diary
from audiary.views.diary.terminal import print_diary
from support.days import DAY, NASTY, diary_of, named_everywhere
from support.happenings import at


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


def as_html(name, format):
    text = render([diary_of(*named_everywhere(name))], format)
    return Parsed(MarkdownIt("js-default", {"html": True}).render(text) if format == "md" else text)


@pytest.mark.parametrize("format", ["md", "html"])
@example(name=NASTY)
@example(name="1. first")
@example(name="- # x")
@example(name="# 1")
@given(name=st.text("\\`*_[]()<>|~#&;!-+.1a ", min_size=1, max_size=12).map(str.strip).filter(bool))
def test_a_name_stays_text(format, name):
    plain, odd = as_html("PLAIN", format), as_html(name, format)
    assert (odd.tags, odd.attributes) == (plain.tags, plain.attributes)
    assert odd.text == plain.text.replace("PLAIN", name)


def test_the_page_needs_nothing_and_the_fragment_suits_a_strict_policy():
    diary = diary_of(*named_everywhere("kettle"))
    page, part = Parsed(render([diary], "html")), Parsed(fragment(diary))
    assert {"svg", "rect", "circle", "style"} <= set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert not {"script", "style", "h1"} & {*part.tags, *part.attributes}


def test_a_terminal_shows_markup_and_no_control_characters():
    console = Console(file=io.StringIO(), width=400)
    print_diary(console, diary_of(*named_everywhere("[red]x[/] :smile:\x1b[2J\x07")))
    text = console.file.getvalue()
    assert text.count("[red]x[/] :smile: [2J") >= 6
    assert not {"\x1b", "\x07"} & set(text)


def test_json_is_a_line_for_each_day_and_loses_nothing():
    diaries = [diary_of(*named_everywhere(NASTY), day=day) for day in (0, 30)]
    assert msgspec.json.Decoder(Diary).decode_lines(render(diaries, "json")) == diaries


def test_a_calendar_reads_back():
    name = "a;b,c\\d \nEND:VEVENT " + "é" * 80
    diaries = [diary_of(*named_everywhere(name), day=day) for day in (0, 30)]
    day, first, _, alert = events = Calendar.from_ical(render(diaries, "ics")).events
    (empty,) = Calendar.from_ical(render(diaries[1:], "ics")).events
    assert (day.start, day.end) == (DAY, DAY + timedelta(days=1))
    assert (first.start, first.end, first["summary"]) == (at(8 * 3600), at(9 * 3600), name.replace("\n", " "))
    assert alert["summary"].startswith("Alert: a;b,c")
    assert "No source was listening" in empty["description"]
    assert len({event["uid"] for event in events}) == len(events)
