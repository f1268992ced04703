"""The web page in a real browser, when its scripts are slow and its daemon fails."""

import pytest
from playwright.sync_api import expect

from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from support.happenings import heard
from support.page import DAY, opened, tab, three_days


@pytest.fixture
def page(browser, tmp_path):
    with opened(browser, three_days(tmp_path)) as page:
        yield page


def bad_gateway(route):
    route.fulfill(status=502, body="<html>Bad Gateway</html>")


def test_nothing_can_be_typed_or_pressed_before_the_script_has_run(page, tmp_path):
    held = []
    page.route("**/page.js", lambda route: held.append(route))
    page.goto(page.url + "sounds", wait_until="commit")
    field = page.locator("#sound-1 .naming input")
    while not (held and field.count()):
        page.wait_for_timeout(20)
    assert not field.is_visible()
    assert not page.locator("button[type=button]:visible").count()
    held[0].continue_()
    field.fill("chime")
    page.keyboard.press("Enter")
    expect(page.locator("#sound-1 .naming")).to_have_attribute("data-state", "saved")
    assert Reader(tmp_path).sound(1).name == "chime"


@pytest.mark.parametrize(("view", "kind"), [("sounds", "sound"), ("day", "category")])
def test_a_name_that_was_not_saved_says_so_and_enter_tries_again(page, tmp_path, view, kind):
    page.goto(page.url + view)
    page.route("**/change", bad_gateway, times=2)
    field = page.get_by_label(f"Name of {kind} 1")
    problem = page.get_by_role("alert").filter(has_text="Not saved. Audiary does not answer.")
    field.click()
    field.fill("chime")
    page.keyboard.press("Enter")
    expect(problem).to_be_visible()

    page.once("dialog", lambda asked: asked.dismiss())
    with page.expect_event("dialog"):  # leaving would lose the name
        page.evaluate("setTimeout(() => location.reload())")
    with page.expect_response("**/change"):
        field.press("Enter")
    expect(field).to_have_attribute("aria-invalid", "true")

    with page.expect_response("**/change"):
        field.press("Enter")
    expect(problem).to_have_count(0)
    assert getattr(Reader(tmp_path), kind)(1).name == "chime"


@pytest.mark.parametrize("fault", ["proxy", "sign-in page", "stopped", "hung"])
def test_live_looks_stale_while_there_is_no_answer(page, fault):
    held = []
    answers = {
        "proxy": bad_gateway,
        "sign-in page": lambda route: route.fulfill(body="<html>Sign in</html>"),
        "stopped": lambda route: route.abort(),
        "hung": lambda route: held.append(route),
    }
    page.clock.install()
    page.reload()
    expect(page.locator(".health")).to_be_visible()
    page.route("**/live/now*", answers[fault])
    while not page.locator("#lost").is_visible():
        page.clock.run_for(2000)
    expect(page.locator(".health")).to_be_hidden()
    expect(page.get_by_text("No answer")).to_be_visible()

    page.unroute("**/live/now*")
    expect(page.locator(".health")).to_be_visible()
    expect(page.locator("#lost")).to_be_hidden()


def test_the_latest_sounds_go_on_while_a_link_has_the_focus(page, tmp_path):
    links = page.locator("#recent a")
    links.first.focus()
    text = links.first.text_content()
    with Journal(tmp_path) as journal:
        journal.append(heard(2, 3 * DAY + 60, 3 * DAY + 69))
    expect(links.first).to_contain_text("9.0 s")
    expect(links.nth(1)).to_be_focused()
    expect(links.nth(1)).to_have_text(text)


def test_the_plain_address_opens_for_a_browser_that_is_signed_in_and_for_no_other(page, browser):
    root = page.url
    plain = root.rsplit("/", 2)[0]
    for path in "/day/2026-03-02", f"/{'0' * 20}/day/2026-03-02":
        page.goto(plain + path)
        expect(page).to_have_url(root + "day/2026-03-02")
        expect(page.get_by_role("heading", level=1)).to_have_text("Monday 2 March 2026")
    page.context.clear_cookies()
    page.goto(plain)
    expect(page.get_by_text("This page is private")).to_be_visible()
    with tab(browser, plain + "/") as stranger:
        expect(stranger.get_by_text("This page is private")).to_be_visible()
