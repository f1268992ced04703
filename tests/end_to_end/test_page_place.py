from playwright.sync_api import expect

from support.daemon import audiary
from support.flat import flat, recorded, rounds
from support.page import opened


def test_the_timeline_has_a_lane_for_each_room_and_is_narrowed_to_one(browser, tmp_path):
    mixes, state = flat(230, rounds(24)), tmp_path / "state"
    mixes["hall"] = mixes["hall"][: 170 * 16_000]
    audiary("analyze", *recorded(tmp_path, mixes), "--together", "--source", "home", "--state", state)
    audiary("correct", 1, "--is", "kettle", "--state", state)
    with opened(browser, state, "day") as page:
        for room in mixes:
            expect(page.locator("#labels")).to_contain_text(room)
        expect(page.locator("#labels")).to_contain_text("kettle")
        page.get_by_role("link", name="hall", exact=True).click()
        expect(page.locator("#diary")).to_contain_text("not recorded")
        expect(page.locator("#labels")).not_to_contain_text("kettle")
        root = page.url.partition("/day")[0]
        for room, found in ("kitchen", True), ("living", False):
            page.goto(f"{root}/search?q=kettle+in+the+{room}")
            assert (page.locator("main a[href*='#at=']").count() > 0) == found
