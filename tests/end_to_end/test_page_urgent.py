"""Urgent alerts stay at the top of the page until someone has seen them."""

import pytest
from playwright.sync_api import expect

from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.journal.unseen import unseen
from audiary.journal.writer import Journal
from audiary.naming.seeing import MarkSeen
from audiary.running.host import send
from audiary.wire.hub import Hub
from support.happenings import alert, at
from support.page import DAY, MARKUP, chromium, opened, tab, three_days, visiting

SMOKE = {"reason": "danger", "label": "smoke alarm", "urgent": True}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


def raised(state, *alerts):
    with Journal(state) as journal, Hub(journal) as hub:
        hub.submit(alerts)


def waiting(state):
    return [(each.latest.id, each.times) for each in unseen(Reader(state))]


def test_repeats_are_one_and_only_what_was_shown_is_marked_as_seen(tmp_path):
    unusual = [alert(time, urgent=True, label=word) for time, word in ((4, "Dog"), (5, None))]
    raised(tmp_path, *(alert(time, **SMOKE, repeat=time - 1) for time in (1, 2, 3)), *unusual)
    raised(tmp_path, alert(6, **SMOKE, source="attic"))
    assert waiting(tmp_path) == [(6, 1), (3, 3), (5, 2)]
    for id in 2, 5, 5:
        send(tmp_path, MarkSeen(alert=id))
    assert waiting(tmp_path) == [(6, 1), (3, 1)]
    with pytest.raises(AudiaryError, match="no alert 7"):
        send(tmp_path, MarkSeen(alert=7))


def test_what_is_imported_erased_or_not_urgent_does_not_wait(tmp_path):
    raised(tmp_path, alert(10, reason="danger", label="breaking glass"), alert(100, **SMOKE))
    with Journal(tmp_path) as journal:
        journal.append([alert(200, **SMOKE)])
        assert waiting(tmp_path) == [(2, 1)]
        journal.erase(at(90), at(110))
    assert not waiting(tmp_path)


def test_only_the_signed_in_page_learns_of_them_or_marks_them(tmp_path):
    raised(tmp_path, alert(1, **SMOKE))
    seen = {"command": "seen", "alert": 1}
    with visiting(tmp_path) as client:
        assert "Smoke alarm" in client.get("/sounds").text
        assert client.post("/change", json=seen).status_code == 403  # which names no origin
        client.cookies.clear()
        assert "Smoke alarm" not in client.get("/sounds").text
        origin = {"origin": f"http://{client.base_url.netloc.decode()}"}
        assert client.post("/change", json=seen, headers=origin).status_code == 401
    assert waiting(tmp_path) == [(1, 1)]


def test_it_tops_every_view_of_a_phone_until_another_browser_has_seen_it(tmp_path):
    three_days(tmp_path)
    with chromium() as browser, opened(browser, tmp_path, **PHONE) as phone:
        home, lines = phone.url, phone.locator("#unseen a")
        raised(tmp_path, *(alert(2 * DAY + time, **SMOKE) for time in (0, 60)))
        raised(tmp_path, alert(2 * DAY + 90, reason="level", rule=MARKUP, urgent=True))
        expect(lines).to_contain_text(["2 times", MARKUP])
        for view in "day/2026-03-02", "sounds", "review", "search?q=doorbell", "report", "alert/1", "":
            phone.goto(home + view)
            phone.evaluate("scrollTo(0, 1e5)")
            expect(phone.get_by_role("button", name="Seen: smoke alarm")).to_be_in_viewport(ratio=1)
        link = f"{home.rsplit('/', 2)[0]}/?token={(tmp_path / 'web-token').read_text().strip()}"
        with tab(browser, link) as desk:
            desk.get_by_role("button", name="Seen: smoke alarm").click()
            expect(lines).to_have_count(1)
        phone.get_by_role("button", name="Seen").tap()
        expect(phone.locator("#unseen")).to_be_hidden()
