"""The web page in a real browser, served by the real commands."""

import os
import pty
import re
import select
import signal
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from audiary.journal.reader import Reader
from audiary.running.host import send
from audiary.views.web import access
from audiary.views.web.server import serving
from support.daemon import COMMAND, SLOW, Running, audiary, household_samples, household_wav
from support.page import MARKUP, settings, tab, three_days

PHONE = {"viewport": {"width": 320, "height": 740}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}
VIEWS = ("", "day/2026-03-02", "sounds", "search", "search?q=%232+or+doorbell", "report")
PAINTED = """canvas => new Set(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data).size > 8"""


@pytest.fixture
def made_up(tmp_path):
    with serving(settings(), three_days(tmp_path), send=send) as address:
        yield access.link(tmp_path, address)


@contextmanager
def in_terminal(*arguments):
    """The command, and the link that it prints."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        printed = b""
        while not (found := re.search(rb"(http://\S+token=[\w-]+)[^\w-]", printed)):
            assert select.select([ours], [], [], SLOW)[0], printed
            printed += os.read(ours, 65536)
        yield process, found[1].decode()
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def go(page, view):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()
    expect(page.get_by_role("navigation", name="Views").locator("[aria-current]")).to_contain_text(view)
    page.wait_for_load_state()  # so that the view's script has run


def test_playing_naming_merging_and_ignoring_with_the_daemon_stopped(browser, tmp_path):
    state = tmp_path / "state"
    audiary("analyze", household_wav(tmp_path / "home.wav", 6), "--state", state, "--start", "2026-03-01T08:00:00")
    first, second, third = (sound.id for sound in sorted(Reader(state).sounds(), key=lambda each: -each.seconds)[:3])
    with in_terminal("web", "--state", state, "--port", 0) as (process, link), tab(browser, link) as page:
        assert "token" not in page.url
        go(page, "Sounds")
        card = page.locator(f"#sound-{first}")
        assert card.locator("canvas").evaluate(PAINTED)
        with page.expect_response("**/audio/sound*") as audio:
            card.get_by_role("button", name="Play").click()
        assert audio.value.body().startswith(b"RIFF")

        card.get_by_role("textbox").click()
        page.keyboard.type("kettle <b>on</b>\n")
        expect(page.locator("#count-named")).to_have_text("1")

        page.locator(f"#sound-{third}").get_by_role("button", name="Ignore").click()
        expect(page.locator("#count-ignored")).to_have_text("1")
        page.locator(f"#sound-{second}").get_by_role("button", name="Merge").click()
        page.get_by_role("radio", name="kettle <b>on</b>").check()
        page.get_by_role("dialog").get_by_role("button", name="Merge").click()
        expect(page.locator(f"#sound-{second}")).to_have_count(0)
        assert Reader(state).sound(second).id == first

        go(page, "Day")
        expect(page.locator("#diary")).to_contain_text("kettle <b>on</b>")
        expect(page.locator("#labels")).to_contain_text("kettle <b>on</b>")
        page.locator("canvas").press("ArrowUp")
        with page.expect_response("**/audio/alert*") as audio:
            page.locator("#picked").get_by_role("button", name="Play").click()
        assert audio.value.body().startswith(b"RIFF")
        page.locator("#picked").get_by_placeholder("It is").fill("toaster")
        page.keyboard.press("Enter")
        expect(page.locator("#labels")).to_contain_text("toaster")
        expect(page.locator("#picked").get_by_role("button", name="Not toaster")).to_be_visible()
        page.locator("#toasts").get_by_role("button", name="Undo").click()
        expect(page.locator("#labels")).not_to_contain_text("toaster")
        page.get_by_label("Name of category").first.fill("breakfast")
        page.keyboard.press("Tab")
        expect(page.locator("#diary")).to_contain_text("breakfast")

        process.send_signal(signal.SIGINT)
        assert process.wait(SLOW) == 0
        expect(page.locator("#lost")).to_be_visible()


def test_a_live_alert_on_a_daemon_whose_port_is_busy(browser, tmp_path):
    state, config = tmp_path / "state", tmp_path / "settings.toml"
    with socket.create_server(("127.0.0.1", 0)) as busy:
        config.write_text(f"[web]\nport = {busy.getsockname()[1]}\n[[rules]]\nname = '<i>loud</i>'\nabove_db = -9\n")
        raw = "-", "--format", "f32le", "--config", config
        with Running(state, *raw, stdin=subprocess.PIPE) as daemon:

            def feed(samples):
                daemon.process.stdin.write(samples.astype("<f4").tobytes())
                daemon.process.stdin.flush()

            feed(0.2 * household_samples(1))
            with in_terminal("web", "--state", state) as (_, link), tab(browser, link) as page:
                expect(page.locator(".health")).to_have_text("Listening")
                expect(page.locator(".source")).to_contain_text("Learning what is usual")
                expect(page.locator("dd").last).not_to_have_text(re.compile("quiet|not known"))
                expect(page.locator(".reading")).to_contain_text("dB")
                page.wait_for_function(PAINTED, arg=page.locator("canvas").element_handle())
                expect(page.locator("#alerts")).to_contain_text("None so far")

                feed(np.concatenate([0.9 * np.sin(np.arange(48_000) / 2.5), 0.2 * household_samples(1)[:160_000]]))
                expect(page.locator("#alerts")).to_contain_text("rule: <i>loud</i>")
                expect(page.locator("#unseen")).to_contain_text("<i>loud</i>")

                go(page, "Sounds")
                page.get_by_role("textbox").first.fill("kettle")
                page.keyboard.press("Enter")
                assert daemon.wait_for("sound.named")["name"] == "kettle"

                piped = audiary("web", "--state", state).stdout
                assert link.split("?")[0] in piped
                assert daemon.stop() == 0
            assert "audiary web" in daemon.log
            assert access.token(state) not in daemon.log + piped
            assert not (state / access.ADDRESS).exists()


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_markup_in_a_name_stays_text_and_every_view_fits(browser, made_up, device):
    with tab(browser, made_up, **device) as page:
        address = page.url
        for view in VIEWS:
            page.goto(address + view)
            if view == "sounds":
                expect(page.get_by_label("Name of sound 2")).to_have_value(MARKUP)
                page.locator("#sound-1").get_by_role("button", name="Merge").click()
            expect(page.locator("#labels" if view.startswith("day") else "body")).to_contain_text(MARKUP)
            assert page.locator("img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
            dark = page.evaluate("getComputedStyle(document.body).backgroundColor").startswith("rgb(19,")
            assert dark == bool(device)


def test_from_a_question_to_the_timeline_with_the_keyboard_alone(browser, made_up):
    def tab_to(locator):
        expect(locator).to_be_visible()
        for _ in range(50):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {locator}")

    with tab(browser, made_up) as page:
        tab_to(page.get_by_role("navigation").get_by_role("link", name="Search"))
        page.keyboard.press("Enter")
        expect(page.get_by_role("searchbox")).to_be_focused()
        page.keyboard.type("When did the doorbell ring on 2 March 2026?\n")
        tab_to(page.get_by_role("link", name="09:00"))
        page.keyboard.press("Enter")
        shown = page.locator("#range")
        expect(shown).to_have_text("08:55\N{EN DASH}09:05")
        tab_to(page.locator("canvas"))
        page.keyboard.press("Escape")
        for key, hours in ("-", "08:50 09:10"), ("ArrowRight", "08:54 09:14"), ("0", "00:00 24:00"):
            page.keyboard.press(key)
            expect(shown).to_have_text(hours.replace(" ", "\N{EN DASH}"))
        assert page.locator("canvas").evaluate(PAINTED)
        tab_to(page.get_by_role("link", name="Tuesday 3 March"))
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Tuesday 3 March 2026")


def test_the_timeline_and_the_date_follow_the_mouse(browser, made_up):
    with tab(browser, made_up) as page:
        page.goto(page.url + "day/2026-03-02")
        expect(page.locator("#labels")).to_contain_text("doorbell")
        canvas, shown = page.locator("canvas"), page.locator("#range")
        box = canvas.bounding_box()
        x, y, width = box["x"], box["y"] + 30, box["width"]  # in the row of alerts
        page.mouse.move(x + width * 15 / 24, y)
        expect(page.locator("#tip")).to_contain_text("glass")
        page.mouse.dblclick(x + width / 2, y)
        expect(shown).to_have_text(re.compile("^0[78]:...1[56]:..$"))
        page.mouse.down()
        page.mouse.move(x + width * 2, y, steps=3)
        page.mouse.up()
        expect(shown).to_have_text("00:00\N{EN DASH}08:00")

        expect(page.get_by_text("Listen to")).to_be_hidden()  # no audio is kept
        page.get_by_label("Go to a day").fill("2026-03-01")
        expect(page.get_by_role("heading", level=1)).to_have_text("Sunday 1 March 2026")


def test_the_browser_gives_another_port_no_cookie(browser, made_up, tmp_path_factory):
    other = three_days(tmp_path_factory.mktemp("other"))
    with tab(browser, made_up) as page, serving(settings(), other) as address:
        assert page.context.cookies(page.url)
        assert "cookie" not in page.context.new_page().goto(address).request.all_headers()


def test_the_demo_ends_with_a_link_that_opens_its_diary(browser):
    with in_terminal("demo", "--fast") as (process, link), tab(browser, link) as page:
        go(page, "Day")
        expect(page.locator("#diary")).to_contain_text("kettle")
        process.send_signal(signal.SIGINT)
        process.wait(SLOW)


def test_with_no_journal_the_command_says_so(tmp_path):
    assert "There is no journal" in audiary("web", "--state", tmp_path, check=False).stderr
