"""A place that is heard live: three streams, of which one lags by four seconds and one dies."""

import json
import signal
from contextlib import ExitStack

import numpy as np
import pytest

from audiary.journal.reader import Reader
from support import alarms
from support.daemon import Running, audiary, posix
from support.flat import ROOMS, flat, recorded, rounds
from support.integrations import Receiver, toml
from support.peers import wait_until
from support.stalling import StallingServer

BARKS = [(at, "dog", "kitchen") for at in (3, 9.5, 17)]  # by which the lag is found
PLAYED = [(31, "kettle", "living"), (39, "dog", "kitchen"), (47, 0.2 * alarms.smoke(seconds=12), "living")]


def test_one_room_lags_and_one_dies(tmp_path):
    mixes = flat(120, [*BARKS, *PLAYED, (72, "dog", "kitchen")], lags=(0, 4, 0))
    with ExitStack() as stack:
        phone = stack.enter_context(Receiver())
        servers = {
            room: stack.enter_context(StallingServer(tmp_path, mix.clip(-1, 1)[:, None].astype(np.float32)))
            for room, mix in mixes.items()
        }
        sources = (f"[[sources]]\n{toml(name=room, input=it.url, place='Home')}" for room, it in servers.items())
        hook = toml(url=phone.url, topics=["alert/home/"])
        (settings := tmp_path / "settings.toml").write_text(f"[web]\nport = 0\n{''.join(sources)}[[webhooks]]\n{hook}")
        daemon = stack.enter_context(Running(tmp_path / "state", "--config", settings))
        alarm = daemon.wait_for("alert")
        status = {each.name: each for each in daemon.status().sources}
        shown = audiary("status", "--state", daemon.state).stdout
        servers["hall"].stalled = True
        down = daemon.wait_for("source.down")
        wait_until(
            lambda: any(posix(it["time"]) > posix(down["time"]) + 3 for it in daemon.of("sound.ended")), "a bark", 120
        )
        phone.taken(2)
        assert daemon.stop() == 0

    assert status["living"].offset_seconds - status["kitchen"].offset_seconds == pytest.approx(4, abs=1.5)
    assert "lags by" in shown
    assert [(it["topic"], it["label"], it["room"]) for it in daemon.of("alert")] == [
        ("alert/home/", "smoke alarm", "living")
    ]
    assert [json.loads(it.body)["text"].splitlines()[0] for it in phone.taken()[:2]] == [
        "living: smoke alarm",
        "hall: source down",
    ]
    began = posix(alarm["start"]) - 47
    assert posix(alarm["time"]) - posix(alarm["start"]) < 9
    ended = [
        (posix(it["start"]) - began, posix(it["end"]) - began, it["room"]) for it in daemon.of("sound.ended", "home")
    ]
    for at, _, room in [*PLAYED[:2], (72, "dog", "kitchen")]:
        assert {where for start, end, where in ended if start < at + 3 and end > at} == {room}
    assert [it["source"] for it in daemon.of("source.down")] == ["hall"]
    assert {it["source"] for it in daemon.of("gap") if posix(it["end"]) - posix(it["start"]) > 6} == {"hall"}


def test_files_are_rooms_too_and_a_reload_joins_and_parts_sources(tmp_path):
    state, settings = tmp_path / "state", tmp_path / "settings.toml"
    played = rounds(10)
    files = {folder.name: next(folder.iterdir()) for folder in recorded(tmp_path, flat(100, played))}
    settings.write_text(
        "".join(f"[[sources]]\n{toml(name=room, input=it, place='flat')}" for room, it in files.items())
    )
    audiary("run", "--config", settings, "--state", state)
    rooms = [it.room for it in Reader(state).occurrences() if (it.end - it.start).total_seconds() > 1]
    assert rooms == [room for *_, room in played]

    with StallingServer(tmp_path) as camera:

        def write(**place):
            sources = (f"[[sources]]\n{toml(name=room, input=camera.url, **place)}" for room in ROOMS[:2])
            settings.write_text(f"[web]\nport = 0\n{''.join(sources)}")

        write()
        with Running(state, "--config", settings) as daemon:
            daemon.wait_for("source.up", count=2)
            assert Reader(state).places() == {"hall": "flat"}
            write(place="flat")
            daemon.process.send_signal(signal.SIGHUP)
            daemon.wait_for("source.up", "flat")
            assert [(it.name, it.place) for it in daemon.status().sources] == [
                ("flat", None),
                *((it, "flat") for it in ROOMS[:2]),
            ]
            assert audiary("mode", "away", "--source", "kitchen", "--state", state).stdout.startswith("away in kitchen")
            assert (
                "no source or room 'attic'"
                in audiary("mode", "away", "--source", "attic", "--state", state, check=False).stderr
            )
            assert daemon.stop() == 0
    assert Reader(state).places() == dict.fromkeys(ROOMS, "flat")
