import html
import json
import re
from datetime import UTC, datetime

import numpy as np
import pytest

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.settings.journal import JournalSettings
from audiary.shelf import Shelf
from audiary.status import SourceStatus, Status
from audiary.taps.spectrum import TICKS, Spectrum
from audiary.views.web import search
from audiary.views.web.site import Site
from audiary_pipeline.features import layout
from support import days
from support.happenings import alert, at, discovered, heard, make
from support.page import DAY, HOUR, settings, three_days, visiting


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with visiting(three_days(tmp_path_factory.mktemp("state"))) as client:
        yield client


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def answer(client, question, **more):
    return text_of(client.get("/search", params={"q": question, **more}))


def timeline_of(response):
    return json.loads(re.search(r"data-timeline='([^']*)'", response.text)[1])


def test_day_opens_on_the_latest_that_was_heard(client):
    assert "Tuesday 3 March 2026" in text_of(client.get("/day"))


def test_the_latest_day_is_not_the_one_that_begins_as_a_recording_ends(client):
    assert "The latest day in the diary is Tuesday 3 March" in text_of(client.get("/day/2026-03-09"))


def test_the_timeline_and_the_week(client):
    response = client.get("/day/2026-03-02")
    timeline = timeline_of(response)
    assert timeline["alerts"] == [
        {"start": 15 * HOUR - 1, "end": 15 * HOUR, "title": "glass", "id": 1, "urgent": False}
    ]
    assert timeline["gaps"] == [
        {"start": 2 * HOUR, "end": 3 * HOUR, "title": "not heard: unplugged", "scheduled": False}
    ]
    assert {scene["title"] for scene in timeline["scenes"]} == {"at home"}
    lanes = {lane["sound"]: lane["heard"] for lane in client.get("/day/2026-03-02/sounds").json()["lanes"]}
    assert lanes[1] == [9 * HOUR * 10, 20, 23.5 * HOUR * 10, 20]
    monday = re.findall(r'<i class="([^"]*)"', response.text.split('aria-current="date"')[1])[:24]
    assert (monday[0], monday[9], monday[10], monday[15]) == ("heat-0", "heat-1", "heat-5", "heat-0 alerted")
    assert response.text.count('class="deaf"') >= 5 * 24


@pytest.mark.parametrize(("day", "hours", "walls"), [(28, 23, [0, 1, 3, 4]), (238, 25, [0, 1, 2, 2])])
def test_days_on_which_the_clocks_change(tmp_path, day, hours, walls):
    with Journal(tmp_path) as journal:
        journal.append([discovered(1), *heard(1, day * DAY + 9 * HOUR, day * DAY + 10 * HOUR)])
    with visiting(tmp_path, settings("Europe/Paris")) as client:
        timeline = timeline_of(client.get("/day"))
    assert timeline["length"] == hours * HOUR
    assert timeline["walls"][:8:2] == [wall * HOUR for wall in walls]


def test_a_card_shows_the_hours_of_a_rare_and_of_a_frequent_sound(tmp_path):
    often = [event for step in range(400) for event in heard(2, 5 * HOUR + step, 5 * HOUR + step + 0.5)]
    with Journal(tmp_path) as journal:
        journal.append([discovered(1), discovered(2), *often, *heard(1, 20 * HOUR, 20 * HOUR + 1)])
    with visiting(tmp_path, settings("Asia/Tokyo")) as client:
        assert re.findall(r"most often from (\d+):00", client.get("/sounds").text) == ["14", "5"]


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("doorbell", "Heard doorbell 6 times"),
        ("when did the doorbell ring on 2 March 2026?", "Heard doorbell 2 times"),
        ("doorbell at night", "Heard doorbell 3 times"),
        ("doorbell 2026-03-01 before noon", "Heard doorbell once"),
        ("doorbell 2026-03-02 between 1am and 4am", "Nothing was listening for 1 h of these 3 h"),
        ("doorbell in the week of 2 March 2026", "Nothing was listening for 121 h of these 168 h"),
        ("dorbell", "Nothing is called “dorbell”. This answer guesses that you meant “doorbell”. Heard doorbell"),
        ("church bell", "Did you mean:doorbell"),
        ("doorbell in 2020", "Nothing is known of that time"),
        ("at home 2026-03-02 at 5pm", "Heard at home once"),
        ("anything unusual?", "1 alert,"),
        ("gaps", "02:00 not heard: unplugged 1 h"),
        ("what happened on 2 March 2026", "14:59 glass"),
        ("glass on 2 March 2026", "Heard what may be glass once"),
        ("alerts about glass", "1 alert for glass"),
        ("alerts about the doorbell", "No alerts for doorbell"),
        ("doorbell on 3 March 2026 at night", "Nothing is known after Wed 4 Mar"),
        ("doorbell from 2026-02-01 to 2026-03-02", "Nothing is known before Sun 1 Mar"),
        ("doorbell on 1 March 2026 at night at 2", "Looked at: Mon 2 Mar"),
        ("doorbell at lunchtime", "Left out “lunchtime”"),
        ("doorbell not on weekends", "cannot read “not”"),
        ("kettle", "Nothing is called “kettle”"),
        ("doorbell on 31 april", "no such date"),
        ("doorbell in the last 9999 years", "no such date"),
        ("x" * 301, "at most 300 characters"),
    ],
)
def test_search(client, question, words):
    assert words in answer(client, question)


def test_search_counts_as_the_diary_does(tmp_path):
    parts = [make(ev.Gap, end, start=end - HOUR, end=end, reason="unplugged") for end in (2 * HOUR, 3 * HOUR)]
    with Journal(tmp_path) as journal:
        journal.append([discovered(1), discovered(2), *heard(1, 10, 20), *heard(2, 30, 40), *parts])
    with visiting(tmp_path) as client:
        assert "Heard what may be tones 2 times" in answer(client, "tones")
        assert "Heard what may be tones #2 once" in answer(client, "tones #2")
        assert "1 gap," in answer(client, "gaps")
        assert "1 time · 10 s in all" in text_of(client.get("/sounds"))


def test_search_counts_a_name_apart_from_a_guess_and_finds_backdrops(tmp_path):
    on = {"start": HOUR, "sound": 3, "level": -30.0}
    with Journal(tmp_path) as journal:
        journal.append([discovered(1, name="tone"), discovered(2), *heard(1, 10, 20), *heard(2, 30, 40)])
        journal.append([discovered(3, name="radio"), make(ev.BackdropStarted, HOUR, end=None, **on)])
        journal.append([make(ev.Masked, 2 * HOUR, start=HOUR, end=2 * HOUR), *heard(2, 3 * HOUR - 1, 3 * HOUR)])
    with visiting(tmp_path) as client:
        assert re.search("Heard tone once.*Not counted:unnamed tones", answer(client, "tone"))
        assert "“tones” is Audiary\N{RIGHT SINGLE QUOTATION MARK}s own guess" in answer(client, "unnamed tones")
        assert re.search("Heard radio once.*lasted 2 h.*For 1 h, a backdrop masked", answer(client, "radio"))


def test_only_the_time_that_was_asked_about_is_added_up(tmp_path):
    days.journal_of(days.programme(1, "radio"), days.scene(0, 48), days.backdrop(1, 19, 25), state=tmp_path).close()
    with visiting(tmp_path) as client:
        assert "It lasted 2 h in all" in answer(client, "radio on 2026-03-01 after 10 pm")
        assert "It lasted 1 h in all" in answer(client, "radio on 2026-03-02")


def test_a_scene_is_told_by_what_was_in_it_and_masked_time_is_not_quiet(tmp_path, monkeypatch):
    sounds = days.programme(1, "radio"), days.sound(2, "dog"), days.sound(3, "fan")
    scenes = days.scene(0, 1), days.scene(1, 2), days.scene(2, 3)
    heard = days.often(2, 0, 1, 20, 5), days.backdrop(1, 1, 2), days.backdrop(3, 2, 3, masked=True)
    days.journal_of(*sounds, *scenes, *heard, state=tmp_path).close()
    source = SourceStatus(name="hall", state="up", category=1)
    monkeypatch.setattr(Site, "status", lambda _: Status(running=True, state="", sources=[source]))
    with visiting(tmp_path) as client:
        told = answer(client, "what happened").replace("\N{EN DASH}", "-")
        assert "00:00-01:00 dog 01:00-02:00 radio 02:00-03:00 fan" in told
        assert "Scene fan" in text_of(client.get("/"))


def test_a_danger_is_not_hidden_by_a_sound_of_its_name_and_counts_once_with_its_repeats(tmp_path):
    smoke = [days.alert(5 + step / 60, reason="danger", label="smoke alarm", repeat=step) for step in range(3)]
    days.journal_of(days.sound(1, "smoke alarm"), days.scene(0, 9), *smoke, state=tmp_path).close()
    with visiting(tmp_path) as client:
        assert "Not counted:alerts about smoke alarm" in answer(client, "did the smoke alarm go off?")
        assert "1 alert for smoke alarm" in answer(client, "alerts about smoke alarm")
        assert "1 alert," in answer(client, "alerts")


def test_days_that_expired_are_not_taken_for_quiet(tmp_path):
    with Journal(three_days(tmp_path), JournalSettings(keep_days=1)) as journal:
        journal.expire(datetime(2026, 3, 4, 1, tzinfo=UTC))
    with visiting(tmp_path) as client:
        assert "Nothing is known of that time" in answer(client, "doorbell on 2026-03-01")


def test_a_long_answer_goes_on_in_whole_days(client, monkeypatch):
    monkeypatch.setattr(search, "MOST_HITS", 3)
    first = client.get("/search?q=doorbell")
    assert "at least 3 times" in text_of(first)
    assert re.findall(r"<h3><a[^>]*>(\w+)", first.text) == ["Tuesday"]
    assert "until=2026-03-02" in first.text
    assert "Monday 2 March 20262" in answer(client, "doorbell", until="2026-03-02")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/day/soon", 400, "is no day"),
        ("/day/0001-01-01", 400, "not in the years"),
        ("/day/2999-12-31", 200, "yet to come"),
        ("/day/1970-01-01", 200, "Nothing is known of this day"),
        ("/day?source=attic", 400, "no source called attic"),
        ("/sounds?first=x", 400, "address is wrong"),
        ("/sounds?first=99&show=ignored", 200, "No sound is ignored"),
        ("/search?q=doorbell&until=0001-01-01", 200, "Heard doorbell 2 times"),
        ("/audio/sound?sound=1", 404, "No audio is kept"),
        ("/audio/alert?source=../x&start=2026-03-01T00:00:00Z&end=2026-03-01T00:00:01Z", 404, "No audio is kept"),
        ("/audio/alert?source=hall&start=0001-01-01T00:00:00Z&end=0001-01-01T00:00:00Z", 404, "No audio is kept"),
        ("/picked?source=hall&kind=occurrence&start=1&end=2", 404, "has since revised this"),
        ("/picked?source=hall&kind=alert&start=nan&end=1e99", 400, "address is wrong"),
        ("/nowhere", 404, "Not Found"),
    ],
)
def test_odd_addresses_are_explained(client, path, status, words):
    response = client.get(path, headers={"accept": "text/html"})
    assert response.status_code == status
    assert words in text_of(response)


def test_each_source_has_its_own_day_sounds_and_answers(tmp_path):
    with Journal(three_days(tmp_path)) as journal:
        journal.append([discovered(3, 5 * DAY, name="doorbell", source="garage")])
        journal.append(heard(3, 5 * DAY, 5 * DAY + 9, source="garage"))
    with visiting(tmp_path) as client:
        assert "Friday 6 March" in text_of(client.get("/day"))
        assert "Tuesday 3 March" in text_of(client.get("/day?source=hall"))
        assert "/day/2026-03-02/sounds?source=hall" in client.get("/day/2026-03-02").text
        assert re.findall(r'id="sound-(\d)"', client.get("/sounds?source=garage").text) == ["3"]
        assert "doorbell 7 times" in answer(client, "doorbell")
        assert "doorbell once" in answer(client, "doorbell in the garage")


def test_an_empty_journal_explains_itself(tmp_path):
    Journal(tmp_path).close()
    with visiting(tmp_path) as client:
        for path, words in {
            "/": "Nothing is listening",
            "/live/now": "Nothing is listening",
            "/day": "The diary is still blank",
            "/sounds": "No sounds yet",
            "/search?q=today": "No sounds have been found yet",
        }.items():
            assert words in client.get(path).raise_for_status().text


def test_only_new_alerts_are_announced_and_an_absence_by_when_it_was_raised(tmp_path):
    with Journal(three_days(tmp_path)) as journal, visiting(tmp_path) as client:
        news = client.get("/live/alerts").json()
        assert news["alerts"] == []
        journal.append([make(ev.Alert, 3 * DAY, start=0, end=3 * DAY, reason="absence", sound=1)])
        (told,) = client.get("/live/alerts", params={"after": news["seq"]}).json()["alerts"]
        assert told["text"] == "00:00, hall: no doorbell"
        alert = client.get(client.base_url.join(told["link"])).text
        assert f"{datetime(2026, 3, 4, tzinfo=UTC).timestamp()}" in alert
        assert "nothing to play" in alert
        assert client.get(f"/alert/{10**30}").status_code == 404


def test_live_offers_play_only_with_audio_marks_what_is_urgent_and_tells_of_a_backdrop(tmp_path, monkeypatch):
    on = make(ev.BackdropStarted, 600, start=0, end=None, sound=1, level=-30.0)
    with Journal(tmp_path) as journal:
        journal.append([discovered(1, name="radio"), on, make(ev.Masked, 600, start=0, end=600)])
        journal.append([alert(10, label="Door"), alert(60, reason="danger", label="glass", urgent=True)])
    Shelf(tmp_path, "clips").put("hall", at(58), np.zeros(64_000, np.int16), None)
    source = SourceStatus(name="hall", state="up", level=-30.0)
    monkeypatch.setattr(Site, "status", lambda _: Status(running=True, state="", sources=[source]))
    with visiting(tmp_path) as client:
        live = client.get("/")
        assert re.findall(r'aria-label="Play (\w+)"', live.text) == ["glass"]
        assert re.findall(r"Urgent (\w+)", text_of(live)) == ["glass"]
        assert re.search("Listening.*Backdrop radio, since .* masked other sounds for 10 min", text_of(live))
        source.stuck = True
        now = client.get("/live/now").json()
        assert ("Stuck" in now["html"]["source-hall"], now["levels"]) == (True, {"hall": None})


def test_the_spectrogram_scrolls_and_is_blank_in_a_gap_and_after_erasing():
    def lit(spectrum):
        shades = np.frombuffer(spectrum.picture()[1], np.uint8).reshape(TICKS, layout.MEL_BANDS)
        return list(np.flatnonzero(shades[:, 7]) - TICKS)

    def ticks(count):
        made = np.full((count, layout.WIDTH), 1e-8, np.float32)
        made[:, layout.POWER.start + 7] = 1e-2
        return made[:, None]

    spectrum = Spectrum()
    assert lit(spectrum) == []
    spectrum.on_ticks(ticks(1000), 0.0)
    assert len(lit(spectrum)) == TICKS
    spectrum.on_ticks(ticks(2), 100.3)
    assert lit(spectrum)[-3:] == [-6, -2, -1]
    spectrum.erase(0, 10)
    assert lit(spectrum)
    spectrum.erase(90, 95)
    assert lit(spectrum) == []
