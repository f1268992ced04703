import csv
import io
import json
from collections import Counter

import numpy as np
import pytest
import soundfile

from audiary.cli import app
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import EngineSettings
from support import alarms
from support.flat import ROOMS, USUAL, flat, recorded, rounds
from support.happenings import ORIGIN

PLAYED = rounds(24)
DAY = 86_400
SMOKE = 0.2 * alarms.smoke(seconds=20)


@pytest.fixture
def run(capfd, tmp_path):
    def run(*words, state=True):
        words = [*map(str, words), *["--state", str(tmp_path / "state")] * state]
        command, bound, _ = app.parse_args(words, exit_on_error=False)
        command(*bound.args, **bound.kwargs)
        return capfd.readouterr().out

    return run


def together(run, folders, *more, state=True):
    return json.loads(run("analyze", *folders, "--together", "--json", "--jobs", 1, *more, state=state))


def at(timeline, start):
    return [it for it in timeline["occurrences"] if it["start"] < start + 2 and it["end"] > start + 0.5]


def name_all(run, timeline, played, names=USUAL):
    for name in names:
        heard = Counter(it["sound"] for start, what, _ in played if what == name for it in at(timeline, start))
        run("name", heard.most_common(1)[0][0], name)


def names_at(timeline, played):
    names = {sound["id"]: sound["name"] for sound in timeline["sounds"]}
    return [{names[it["sound"]] for it in at(timeline, start)} for start, *_ in played]


def exported(run, *more):
    return list(csv.DictReader(io.StringIO(run("export", *more).lstrip("\ufeff"))))


def test_one_timeline_has_each_sound_and_each_alarm_once_with_its_room(run, tmp_path):
    mixes = flat(270, [*PLAYED, (235, SMOKE, "living")], lags=(0.2, 4, 0))
    timeline = together(run, recorded(tmp_path, mixes), state=False)
    assert (timeline["source"], sorted(timeline["rooms"])) == ("place", sorted(ROOMS))
    assert [{it["source"] for it in at(timeline, start)} for start, *_ in PLAYED] == [{room} for *_, room in PLAYED]
    assert [(it["label"], it["source"]) for it in timeline["alerts"]] == [("smoke alarm", "living")]


def test_recordings_are_aligned_by_their_times_and_a_missing_room_is_its_own_gap(run, tmp_path):
    mixes = flat(230, PLAYED)
    folders = recorded(tmp_path, {"kitchen": mixes["kitchen"][60 * 16_000 :]}, at=60)
    folders += recorded(tmp_path, {room: mixes[room] for room in ROOMS[1:]})
    timeline = together(run, folders)
    assert [(it["source"], it["start"], round(it["end"])) for it in timeline["gaps"]] == [("kitchen", 0, 60)]
    assert all({it["source"] for it in at(timeline, start)} == {room} for start, _, room in PLAYED if start > 62)
    assert not Reader(tmp_path / "state").gaps()
    assert "not recorded" in run("diary", "2026-03-01", "--source", "kitchen", "--timezone", "UTC")


def test_a_name_holds_in_every_room_and_views_can_be_narrowed_to_one(run, tmp_path):
    name_all(run, together(run, recorded(tmp_path, flat(230, PLAYED))), PLAYED)
    moved = [(start, name, ROOMS[(ROOMS.index(room) + 1) % 3]) for start, name, room in rounds(8, seed=3)]
    folders = recorded(tmp_path / "later", flat(90, moved), at=DAY)
    assert names_at(together(run, folders), moved) == [{name} for _, name, _ in moved]
    assert together(run, folders)["occurrences"]
    assert len(Reader(tmp_path / "state").imported()) == 6

    def dogs(*more):
        [source] = json.loads(run("report", "2026-03-01..2026-03-02", "--format", "json", *more))["sources"]
        return next(sound["seconds"] for sound in source["sounds"] if sound["title"] == "dog")

    assert dogs("--source", "living") + dogs("--source", "hall") == pytest.approx(dogs(), abs=0.2)
    assert dogs("--source", "kitchen") == 0 < dogs("--source", "hall")
    assert {row["source"] for row in exported(run)} == set(ROOMS)
    assert {row["title"] for row in exported(run, "2026-03-01", "--source", "hall")} == {"doorbell"}
    assert len(json.loads(run("diary", "2026-03-01", "--format", "json"))["entries"]) == 1

    bark = next(it for it in Reader(tmp_path / "state").occurrences() if it.room == "living")
    run("play", "--occurrence", bark.id, "--save", heard := tmp_path / "heard.wav")
    original, part = soundfile.read(next((tmp_path / "living").iterdir()))[0], soundfile.read(heard)[0]
    first = round(((bark.start - ORIGIN).total_seconds() - 0.3) * 16_000)
    assert np.corrcoef(original[first:][: len(part)], part)[0, 1] > 0.999  # and not as it came through a wall


def test_sources_with_history_become_a_place_and_leave_it_and_nothing_is_lost(run, tmp_path):
    state, folders = tmp_path / "state", recorded(tmp_path, flat(230, PLAYED))
    alone = [json.loads(line) for line in run("analyze", *folders, "--each", "--json", "--jobs", 1).splitlines()]
    name_all(run, alone[0], PLAYED, ["kettle", "dog"])
    name_all(run, alone[1], PLAYED, ["dog", "typing"])
    name_all(run, alone[2], PLAYED, ["doorbell"])
    before = {what: exported(run, "--what", what) for what in ("occurrences", "scenes")}

    later = rounds(8, seed=3)
    timeline = together(run, recorded(tmp_path / "2", flat(90, later), at=DAY), "--source", "home")
    assert names_at(timeline, later) == [{name} for _, name, _ in later]
    assert sorted(filter(None, (sound.name for sound in Reader(state).sounds()))) == sorted(USUAL)
    assert [source.name for source in Reader(state).sources()] == ["home"]
    for what, rows in before.items():
        after = exported(run, "2026-03-01", "--what", what)
        assert sorted((it["start"], it["end"]) for it in after) == sorted((it["start"], it["end"]) for it in rows)
    [entry] = json.loads(run("diary", "2026-03-01", "--format", "json"))["entries"]
    assert entry["scenes"]

    [kitchen] = recorded(tmp_path / "3", {"kitchen": flat(91, later)["kitchen"]}, at=2 * DAY)
    timeline = json.loads(run("analyze", kitchen, "--each", "--json"))
    kettles = [each for each in later if each[1] == "kettle"]
    assert names_at(timeline, kettles) == [{"kettle"}] * 2
    assert Counter(sound.source for sound in Reader(state).sounds() if sound.name) == {"home": 4, "kitchen": 4}
    assert len({row["start"][:10] for row in exported(run, "--source", "kitchen", "--timezone", "UTC")}) == 3

    run("erase", "--from", "2026-02-28T00:00Z", "--to", "2026-03-02T12:00Z", "--source", "home", "--yes")
    assert {row["start"][:10] for row in exported(run, "--timezone", "UTC")} == {"2026-03-03"}
    assert {row["start"][:10] for row in exported(run, "--what", "scenes", "--timezone", "UTC")} <= {
        "2026-03-02",
        "2026-03-03",
    }
    takes = {
        name: Engine(EngineSettings(), saved=Reader(state).saved(name).engine)._sounds.takes
        for name in ("home", "kitchen")
    }
    assert not len(takes["home"])
    assert np.ptp(takes["kitchen"]["start"]) < 90


def test_an_import_is_taken_back_whole(run, tmp_path):
    folders = recorded(tmp_path, flat(60, rounds(5)))
    together(run, folders)
    with pytest.raises(AudiaryError, match="all the rooms"):
        run("analyze", folders[0], "--undo")
    run("analyze", *folders, "--together", "--undo")
    assert not Reader(tmp_path / "state").sources()
    assert together(run, folders, "--start", "2026-05-01T00:00Z")["start"] == "2026-05-01T00:00:00Z"


def test_rules_hold_for_the_place_or_a_room_and_an_absence_says_which_room_was_deaf(run, tmp_path):
    name_all(run, together(run, recorded(tmp_path, flat(230, PLAYED))), PLAYED)
    (settings := tmp_path / "rules.toml").write_text(
        """
        rules = [
            { name = "anywhere", sound = "dog", cooldown_minutes = 0 },
            { name = "at the door", sound = "dog", source = "hall", cooldown_minutes = 0 },
            { name = "no tea", sound = "kettle", absent_minutes = 3, source = "place" },
            { name = "no tea there", sound = "kettle", absent_minutes = 3, source = "kitchen" },
        ]"""
    )
    mixes = flat(460, [(10, "kettle", "kitchen"), (30, "dog", "living"), (60, "dog", "hall")])
    mixes["kitchen"] = mixes["kitchen"][: 100 * 16_000]
    alerts = together(run, recorded(tmp_path / "2", mixes, at=DAY), "--config", settings)["alerts"]
    assert sorted((it["rule"], it["source"], it["label"]) for it in alerts if it["rule"]) == [
        ("anywhere", "hall", None),
        ("anywhere", "living", None),
        ("at the door", "hall", None),
        ("no tea", "place", "kitchen for 2 min"),
        ("no tea there", "kitchen", "the source is down"),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--each"], "leave out --each"),
        (["--method", "papers"], "leave out --method"),
        (["--source", "hall"], "both called 'hall'"),
    ],
)
def test_what_makes_no_place_is_refused(run, tmp_path, words, message):
    with pytest.raises(AudiaryError, match=message):
        together(run, recorded(tmp_path, flat(2, [])), *words, state=False)


def test_rooms_with_no_times_begin_together_but_not_beside_one_that_has_them(run, tmp_path):
    mixes = flat(40, rounds(4))
    for room, mix in mixes.items():
        soundfile.write(tmp_path / f"{room}.wav", mix, 16_000)
    timeline = together(run, [tmp_path / f"{room}.wav" for room in ROOMS], state=False)
    assert (timeline["seconds"], timeline["start"], timeline["gaps"]) == (40, None, [])
    with pytest.raises(AudiaryError, match="does not say when it began"):
        together(run, [tmp_path / "hall.wav", *recorded(tmp_path, mixes)[:1]], state=False)
