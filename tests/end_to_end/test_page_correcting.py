"""Correcting Audiary in a real browser."""

import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from audiary import events as ev
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.naming import requests
from audiary.running.host import send
from audiary.settings.rules import Rule
from audiary.views.web import access
from audiary.views.web.server import serving
from support.daemon import audiary
from support.happenings import discovered, heard, make
from support.page import MARKUP, settings, tab
from support.room import NAMES, ROUND, examples, room, wav


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    audiary("analyze", wav(folder / "2026-03-01T08-00-00.wav", room(190, *ROUND)), "--state", folder / "state")
    return folder / "state"


@pytest.fixture
def state(imported, tmp_path):
    return shutil.copytree(imported, tmp_path / "state")


@pytest.fixture
def ids(state):
    return dict(zip(NAMES, (it.sound for it in Reader(state).occurrences()[-3:]), strict=True))


@pytest.fixture
def page(browser, state):
    with (
        serving(replace(settings(), rules=(Rule(sound="dog"),)), state, send=send) as address,
        tab(browser, access.link(state, address)) as page,
    ):
        page.root = page.url.rstrip("/")
        yield page


def button(within, name):
    return within.get_by_role("button", name=name)


def test_a_merge_is_heard_first_says_what_it_costs_and_can_be_undone(page, state, ids):
    for name in "dog", "kettle":
        send(state, requests.NameSound(sound=ids[name], name=name))
    page.goto(f"{page.root}/sounds")
    button(page.locator(f"#sound-{ids['dog']}"), "Merge").click()
    dialog = page.get_by_role("dialog")
    with page.expect_response("**/audio/sound*") as audio:
        button(dialog, "Play kettle").click()
    assert audio.value.body().startswith(b"RIFF")
    dialog.get_by_role("radio", name="kettle").check()
    expect(dialog).to_contain_text('The name "dog" goes. The rule "dog" can then no longer fire')
    button(dialog, "Merge as “kettle”").click()
    expect(page.locator(f"#sound-{ids['dog']}")).to_have_count(0)
    expect(page.locator("#news")).to_contain_text('The rule "dog" cannot fire')
    button(page.locator("#toasts"), "Undo").click()
    expect(page.locator(f"#sound-{ids['dog']}")).to_contain_text("6 times")
    expect(page.locator("#news")).not_to_contain_text("cannot fire")


def test_from_one_wrong_occurrence_to_all_that_are_like_it(page, state, ids):
    send(state, requests.MergeSounds(sound=ids["dog"], into=ids["kettle"]))
    barks = [it.id for it in Reader(state).occurrences()[1::3]]
    page.goto(f"{page.root}/sounds")
    page.locator(f"#sound-{ids['kettle']}").get_by_role("link", name="Each time").click()
    page.locator(f"#occurrence-{barks[0]}").get_by_role("link", name="More like this").click()
    expect(page.get_by_role("heading", name="More like this")).to_be_visible()
    expect(page.locator(".rows li").nth(4)).to_be_visible()  # `all` does not wait
    for row in page.locator(".rows li").all()[:5]:
        row.get_by_role("checkbox").check()
    page.get_by_label("What the chosen ones are").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#toasts")).to_contain_text(f'6 occurrences are "{MARKUP}"')
    expect(page.locator(".row b", has_text=MARKUP)).to_have_count(6)
    (sound,) = (it for it in Reader(state).sounds() if it.name == MARKUP)
    assert [it.id for it in Reader(state).occurrences(sound=sound.id)] == barks


def test_a_recording_finds_its_moments(page, state, tmp_path):
    page.goto(f"{page.root}/moments")
    (tmp_path / "notes.wav").write_text("no audio")
    page.locator("[type=file]").set_input_files(tmp_path / "notes.wav")
    expect(page.locator("#toasts")).to_contain_text("cannot read notes.wav")
    page.locator("[type=file]").set_input_files(wav(tmp_path / "bell.wav", examples("doorbell")[0]))
    expect(page.locator(".rows li")).to_have_count(18)
    found = {row.get_attribute("id") for row in page.locator(".rows li").all()[:6]}
    assert found == {f"occurrence-{it.id}" for it in Reader(state).occurrences()[2::3]}


def test_the_review_takes_a_suggestion_and_a_correction(page, state, ids):
    with Journal(state) as journal:
        whistle = journal.reader.occurrences()[0].id
        journal.append(
            [
                make(ev.SoundSuggested, source="recordings", sound=ids["dog"], label="Dog", confidence=0.9),
                make(ev.SoundNamed, source="recordings", sound=ids["kettle"], name="kettle"),
                make(ev.SoundRelabelled, source="recordings", sound=ids["dog"], ids=(whistle,), sure=(1.0,)),
            ]
        )
    page.goto(f"{page.root}/review")
    button(page, "Call it “dog”").click()
    expect(page.locator(f"#sound-{ids['dog']}")).to_have_count(0)
    button(page.locator(f"#occurrence-{whistle}"), "It is kettle").click()
    expect(page.locator(f"#occurrence-{whistle}")).to_have_count(0)
    assert Reader(state).sound(ids["kettle"]).count == 6
    button(page, "Undo: Named sound").click()
    expect(page.locator(f"#sound-{ids['dog']}")).to_be_visible()


def test_paging_skips_nothing_after_naming_and_play_needs_audio(page, state):
    with Journal(state) as journal:
        many = [journal.new_id("sound") for _ in range(60)]
        journal.append(event for id in many for event in [discovered(id), *heard(id, 100 * id, 100 * id + 99 - id)])
    page.goto(f"{page.root}/sounds?show=unnamed&source=hall")
    expect(button(page, "Play")).to_have_count(0)
    for id in many[:2]:
        page.get_by_label(f"Name of sound {id}", exact=True).fill(f"name {id}")
        page.keyboard.press("Enter")
    expect(page.locator("#count-named")).to_have_text("2")
    page.get_by_role("navigation", name="Pages").get_by_role("link", name="2").click()
    expect(page.locator(".card")).to_have_count(12)
    expect(page.locator(".card").first).to_have_id(f"sound-{many[48]}")
