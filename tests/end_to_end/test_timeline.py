"""The Day view's timeline in a real browser."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from audiary import events as ev
from audiary.journal.writer import Journal
from support.days import alert, gap, hours_to, journal_of, occurs, scene, sound
from support.happenings import at, make
from support.page import HOUR, opened

DASH = "\N{EN DASH}"


def a_day(state):
    """Twenty sounds fill the morning. A rare one raises an urgent alert at 15:00, and a television is on at night."""
    on = {"start": 20 * HOUR, "sound": 31, "level": -35.0}
    television = [
        make(ev.BackdropStarted, 20 * HOUR, end=None, **on),
        make(ev.Masked, 21 * HOUR, start=20 * HOUR, end=21 * HOUR),
        make(ev.BackdropEnded, 22 * HOUR, end=22 * HOUR, **on),
    ]
    morning = [sound(id, f"chore {id}") + occurs(id, id / 4, 60) for id in range(1, 21)]
    rare = sound(30), occurs(30, 15), occurs(30, 15.05, 3), alert(15, reason="danger", label="glass", urgent=True)
    lists = scene(0, 6, 2), gap(6, 7), scene(7, 24), sound(31, "television"), television
    journal_of(*morning, *rare, *lists, state=state).close()
    return state


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return a_day(tmp_path_factory.mktemp("state"))


@pytest.fixture
def page(browser, state):
    with opened(browser, state, "day") as page:
        expect(page.locator("#labels")).to_contain_text("chore")
        yield page


def test_the_keyboard_picks_in_every_row(page):
    picked = page.locator("#picked")
    page.locator("canvas").focus()
    for key, words in (
        ("Enter", f"urgent: glass15:00:00{DASH}15:00:01"),
        ("ArrowDown", f"07:00{DASH}20:00"),
        ("ArrowLeft", f"00:00{DASH}06:00"),
        ("ArrowDown", f"television20:00{DASH}22:00 · 2 h · -35 dB"),
        ("ArrowDown", "masked"),
        ("ArrowDown", "-50 dB"),
        ("ArrowDown", f"chore 100:15:00{DASH}00:16:00 · 1 min · -30 dB"),
    ):
        page.keyboard.press(key)
        expect(picked).to_contain_text(words)
    expect(picked).to_contain_text("No audio is kept")
    expect(picked.get_by_role("button", name="Play")).to_have_count(0)
    expect(picked.get_by_role("button", name="Not chore 1")).to_be_visible()
    page.keyboard.press("Escape")
    expect(picked).to_be_hidden()


def test_a_tap_that_slips_picks_and_a_drag_does_not(page):
    box = page.locator("canvas").bounding_box()
    x, y = box["x"] + box["width"] * 15 / 24, box["y"] + 30
    for slip, picks in (40, False), (3, True):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + slip, y + 1, steps=3)
        page.mouse.up()
        assert page.locator("#picked").is_visible() == picks
    expect(page.locator("#picked")).to_contain_text("glass")


def test_the_lanes_are_those_of_what_is_in_view_and_the_diary_leads_there(page):
    lanes = page.locator("#labels a")
    expect(lanes).to_have_count(14)
    expect(page.locator("#labels")).not_to_contain_text("tones")
    page.locator("#diary .diary-alerts").get_by_role("link", name="15:00").click()
    expect(lanes).to_have_text(["tones"])
    expect(page.locator("#picked")).to_contain_text("It counts as tones")
    page.locator("#diary").get_by_role("link", name=f"00:00{DASH}06:00").click()
    expect(page.locator("#range")).to_have_text(f"00:00{DASH}06:36")

    page.goto(page.url.split("day")[0] + "search?q=tones")
    page.get_by_role("link", name="15:03").click()
    expect(lanes).to_have_text(["tones"])
    expect(page.locator("#picked")).to_contain_text(f"tones15:03:00{DASH}15:03:03")


def test_the_day_keeps_up_with_the_journal_and_with_names(browser, tmp_path):
    journal_of(sound(1, "kettle"), scene(0, 2), occurs(1, 1), state=tmp_path).close()
    with opened(browser, tmp_path, "day") as page:
        page.clock.install()
        page.reload()
        field, swatch = page.get_by_label("Name of category 1"), page.locator(".swatch").first
        expect(swatch).to_have_class("swatch colour-8")
        field.fill("ni")
        with Journal(tmp_path) as journal:
            journal.append([*sound(2, "dog"), *occurs(2, 2.5, 900), *scene(2, 3, 2)])
        while "dog" not in page.locator("#labels").text_content():
            page.clock.run_for(5000)
        expect(page.locator("#range")).to_contain_text(f"{DASH}03:0")
        expect(page.locator("#diary")).to_contain_text("dog")
        expect(page.locator(".legend li")).to_have_count(2)
        page.keyboard.type("ght\n")
        expect(page.locator("#diary")).to_contain_text("night")
        expect(swatch).to_have_class("swatch colour-0")


def test_the_hour_that_comes_twice_is_marked(browser, tmp_path):
    change = hours_to(date(2026, 10, 25)) + 1
    journal_of(scene(change - 3, change + 3), alert(change + 0.5, label="Door"), state=tmp_path).close()
    with opened(browser, tmp_path, f"day#at={at(change * HOUR).timestamp()}", "Europe/Paris") as page:
        expect(page.locator("#range")).to_have_text(f"02:55 CEST{DASH}02:05 CET")
        page.locator("#diary .diary-alerts").get_by_role("link", name="02:30 CET").click()
        expect(page.locator("#picked")).to_contain_text(re.compile("door02:30:00 CET"))
