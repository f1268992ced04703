"""Taps, services and handlers on a daemon in this process, and what happens when a part of it fails."""

import os
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import audiary
from audiary import events
from audiary.analysis import importing
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.running import daemon as daemon_module
from audiary.running import handlers, supervisor
from audiary.running.daemon import open_daemon
from audiary.running.host import send
from audiary.settings import Settings, load_settings
from audiary.settings.sources import SourceSettings
from audiary.station import tapping
from audiary.station.parts import Part
from audiary.station.station import Station
from audiary.station.tap import Tap
from audiary.wall import steady
from audiary.wire.messages import Request
from audiary_pipeline.engine import Engine
from support.daemon import household_samples, household_wav
from support.peers import wait_until
from support.stalling import StallingServer


@pytest.fixture(autouse=True)
def parts(monkeypatch):
    """The only ones that are attached."""
    these = SimpleNamespace(taps=[], services={}, handlers=[])
    for module in supervisor, importing:
        monkeypatch.setattr(module, "tap_parts", lambda: these.taps)
    for module in daemon_module, handlers:
        monkeypatch.setattr(module, "HANDLERS", these.handlers)
    monkeypatch.setattr(daemon_module, "SERVICES", these.services)
    return these


@pytest.fixture
def settings(tmp_path):
    with StallingServer(tmp_path, codec="pcm_f32le") as server:
        yield Settings(sources=tuple(SourceSettings(name=name, input=server.url) for name in ("hall", "shed")))


@contextmanager
def running(settings, state, **options):
    with open_daemon(settings, state) as daemon:
        thread = threading.Thread(target=daemon.run, kwargs=options)
        thread.start()
        try:
            wait_until(lambda: daemon.workers and all(s.samples for s in daemon.status().sources), timeout=240)
            yield daemon
        finally:
            daemon.stop()
            thread.join()


class Counting(Tap):
    needs_samples = True

    def __init__(self, context):
        self.samples = self.ticks = 0

    def on_samples(self, samples, start):
        assert start == pytest.approx(self.samples / 16_000)
        self.samples += samples.size

    def on_ticks(self, ticks, start):
        self.ticks += len(ticks)

    def close(self):
        return [events.Alert(time=self.ticks / 10, start=0.0, end=self.samples / 32_000, reason="level")]


class Broken(Tap):
    def __init__(self, context):
        pass

    def on_events(self, events):
        raise ValueError


def test_a_tap_sees_everything_and_adds_events_though_another_fails(parts, caplog):
    parts.taps += [Part(Broken, name="rules"), Part(Counting)]
    found = audiary.analyze(household_samples(2), 16_000)
    assert [(alert.at, alert.end) for alert in found.alerts] == [(120, 60)]
    assert found.occurrences
    assert caplog.messages == ["recordings: its rules failed: internal error (ValueError)"]


class Echoing(Tap):
    """Answers the first alert that it has not raised itself."""

    def __init__(self, rule):
        self.rule, self.seen, self.answered = rule, [], False

    def on_events(self, events):
        self.seen += [event.rule for event in events]

    def report(self):
        due, self.answered = self.seen and not self.answered, bool(self.seen)
        return [events.Alert(time=0.0, start=0.0, end=0.0, rule=self.rule)] if due else []


def test_each_tap_sees_what_the_others_report_whichever_comes_first():
    taps = [Echoing("first"), Echoing("second")]
    with Journal(None) as journal:
        parts = [Part(lambda _, tap=tap: tap) for tap in taps]
        station = Station(SourceSettings(name="hall"), Settings(), journal, None, parts)
        station.emit([events.Alert(time=0.0, start=0.0, end=0.0, rule="engine")])
    assert taps[0].seen == taps[1].seen == [alert.rule for alert in station.take()[0]] == ["engine", "first", "second"]


def test_a_command_runs_on_the_thread_of_its_source_and_its_failure_stops_nothing(tmp_path, settings):
    with running(settings, tmp_path / "state") as daemon:
        with pytest.raises(ZeroDivisionError):
            daemon.change("hall", lambda _: 1 / 0)
        assert daemon.change("hall", lambda _: threading.current_thread()) is daemon.workers["hall"]
        assert daemon.look("attic", lambda _: True) is None


class Christen(Request, frozen=True, tag="christen"):
    sound: int


def christen(host, request):
    if not (sound := host.reader.sound(request.sound)):
        raise AudiaryError("no such sound")
    name = "running" if host.running else "stopped"

    def give_name(station):
        station.engine.name("sound", sound.id, name)
        station.emit([events.SoundNamed(time=datetime.now(UTC), sound=sound.id, name=name)])

    host.change(sound.source, give_name)
    return host.reader.sound(sound.id).name


def test_one_handler_serves_a_stopped_daemon_and_a_running_one(parts, tmp_path, settings):
    parts.handlers.append(handlers.on(Christen, christen))
    state, path = tmp_path / "state", str(household_wav(tmp_path / "a.wav", 3))
    with open_daemon(
        Settings(sources=(SourceSettings(name="hall", input=path), SourceSettings(input=path))), state
    ) as d:
        assert d.run()
    heard, unheard = (Reader(state).sounds(source)[0].id for source in ("hall", "a"))
    before = Reader(state).saved("hall").engine
    assert send(state, Christen(heard)) == "stopped"
    assert Reader(state).saved("hall").engine != before
    with running(settings, state):
        assert send(state, Christen(heard)) == send(state, Christen(unheard)) == "running"
        with pytest.raises(AudiaryError, match="no such sound"):
            send(state, Christen(999))


STORY = []


@contextmanager
def service(daemon):
    zone = daemon.settings.timezone
    STORY.append(("start", zone))
    yield
    STORY.append(("stop", zone))


def test_the_status_names_a_reload_that_was_refused_until_one_works(tmp_path, settings):
    (path := tmp_path / "settings.toml").write_text("rule = 1")
    with running(settings, tmp_path / "state", reread=lambda: load_settings(path) and settings) as daemon:
        daemon.reload()
        wait_until(lambda: any("did you mean 'rules'" in fault for fault in daemon.status().faults))
        path.write_text("")
        daemon.reload()
        wait_until(lambda: not daemon.status().faults)


def test_a_reload_makes_anew_only_the_parts_whose_settings_changed(parts, tmp_path, settings):
    parts.services["story"] = Part(service, lambda settings: settings.timezone)
    parts.taps += [Part(Counting, lambda settings: settings.engine)]
    with running(settings, tmp_path / "state", reread=lambda: replace(settings, timezone="UTC")) as daemon:
        tap = daemon.workers["hall"].station.tap(Counting)
        daemon.reload()
        wait_until(lambda: len(STORY) == 3)
        assert daemon.workers["hall"].station.tap(Counting) is tap
    assert STORY == [("start", None), ("stop", None), ("start", "UTC"), ("stop", "UTC")]


def test_a_source_whose_engine_fails_comes_back_and_disturbs_no_other(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(supervisor, "RETRY_SECONDS", 0)
    monkeypatch.setattr(daemon_module, "HEARTBEAT_SECONDS", 0.1)
    with running(settings, tmp_path / "state") as daemon:
        broken, feed = daemon.workers["hall"], Engine.feed_ticks
        monkeypatch.setattr(
            Engine, "feed_ticks", lambda e, ticks: 1 / 0 if e is broken.station.engine else feed(e, ticks)
        )
        wait_until(lambda: daemon.workers["hall"] is not broken and daemon.workers["hall"].status.samples)
    health = [(e.source, type(e)) for e in Reader(tmp_path / "state").replay(0) if "Source" in type(e).__name__]
    assert [kind for source, kind in health if source == "hall"] == [
        events.SourceUp,
        events.SourceImpaired,
        events.SourceUp,
        events.SourceRepaired,
    ]
    assert [kind for source, kind in health if source == "shed"] == [events.SourceUp]


def test_the_watchdog_is_not_fed_while_a_worker_is_stuck(tmp_path, settings, monkeypatch):
    told = []
    monkeypatch.setattr(daemon_module, "notify", told.append)
    monkeypatch.setattr(daemon_module, "HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(supervisor, "STUCK_SECONDS", 1)
    with running(settings, tmp_path / "state") as daemon:
        daemon.look("hall", lambda _: wait_until(lambda: len(told) > 10 and "WATCHDOG=1" not in told[-10:]))
        told.clear()
        wait_until(lambda: "WATCHDOG=1" in told)


def fussy(context):
    if context.settings.timezone:
        raise AudiaryError("No zones here.")


def test_a_tap_that_refuses_new_settings_leaves_no_source_deaf(parts, tmp_path, settings, caplog):
    parts.taps.append(Part(fussy, lambda settings: settings.timezone))
    changed = replace(settings, timezone="UTC", sources=(settings.sources[0], replace(settings.sources[1], name="new")))
    with running(settings, tmp_path / "state", reread=lambda: changed) as daemon:
        daemon.reload()
        wait_until(
            lambda: [(s.name, s.state) for s in daemon.status().sources] == [("hall", "impaired"), ("new", "impaired")]
        )
    assert [line for line in caplog.messages if "zones" in line] == [
        f"{name}: its tap failed: No zones here" for name in ("hall", "new")
    ]


@pytest.mark.parametrize(("late", "gaps"), [(3, []), (20, [20]), (8 * 3600, [8 * 3600])])
def test_a_recorders_pipe_that_stops_for_long_leaves_a_gap(late, gaps):
    with Journal(None) as journal:
        station = Station(SourceSettings(input="-", name="pipe"), Settings(), journal, None)
        station.keep_time()
        station.begin(datetime.now(UTC), "stopped")
        station.follow(steady() + late)
        found = [(it.end - it.start).total_seconds() for it in station.take()[0] if isinstance(it, events.Gap)]
    assert found == pytest.approx(gaps, abs=5)


def test_a_tap_that_fails_is_told_of_and_made_anew(parts, tmp_path, settings, monkeypatch):
    monkeypatch.setattr(tapping, "PROVEN_SECONDS", 0.5)
    kinds = [Broken]
    parts.taps.append(Part(lambda context: kinds[0](context), name="rules"))
    with running(replace(settings, sources=settings.sources[:1]), tmp_path / "state") as daemon:
        wait_until(lambda: daemon.problems() == ["hall is impaired"])
        assert daemon.status().sources[0].reason == "its rules failed: internal error (ValueError)"
        kinds[0] = lambda _: Tap()
        wait_until(lambda: daemon.status().sources[0].state == "up")
    told = [events.type_of(event) for event in Reader(tmp_path / "state").replay(0)]
    assert [kind for kind in told if "paired" in kind] == ["source.impaired", "source.repaired"]


@pytest.mark.parametrize("always", [False, True], ids=["with the new settings", "with any"])
def test_a_reload_that_cannot_make_the_only_station_ends_nothing(tmp_path, settings, monkeypatch, always):
    def station(source, used, *arguments, **options):
        if always or used.engine.window_minutes == 10:
            raise AudiaryError("No room.")
        return Station(source, used, *arguments, **options)

    monkeypatch.setattr(daemon_module, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(daemon_module, "HEARTBEAT_SECONDS", 0.1)
    settings = replace(settings, sources=settings.sources[:1])
    changed = replace(settings, engine=replace(settings.engine, window_minutes=10))
    with running(settings, tmp_path / "state", reread=lambda: changed) as daemon:
        first = daemon.workers["hall"]
        monkeypatch.setattr(supervisor, "Station", station)
        daemon.reload()
        wait_until(lambda: daemon.status().faults == ["the new settings of hall failed: No room"])
        if always:
            wait_until(lambda: [(it.state, it.reason) for it in daemon.status().sources] == [("failed", "No room")])
            monkeypatch.setattr(supervisor, "Station", Station)
        wait_until(lambda: (worker := daemon.workers.get("hall", first)) is not first and worker.status.state == "up")


def test_a_reload_gives_a_pipe_its_new_engine_and_loses_none_of_it(tmp_path, caplog):
    os.mkfifo(path := tmp_path / "pipe")
    source = SourceSettings(name="hall", input=str(path), format="f32le")
    wanted = [Settings(sources=(source,))]
    samples = household_samples(1).astype("<f4")
    with open(os.open(path, os.O_RDWR), "wb", buffering=0) as pipe:
        pipe.write(samples[:16_000].tobytes())
        with running(wanted[0], tmp_path / "state", reread=lambda: wanted[0]) as daemon:
            wanted[0] = replace(wanted[0], sources=(replace(source, rate=8000),))
            daemon.reload()
            wait_until(lambda: "needs a restart" in caplog.text)
            engine = replace(wanted[0].engine, window_minutes=10)
            wanted[0] = replace(wanted[0], engine=engine, sources=(replace(source, calibration_db=90),))
            daemon.reload()
            wait_until(lambda: daemon.workers["hall"].station.engine_settings == replace(engine, calibration_db=90))
            pipe.write(samples[16_000:].tobytes())
            pipe.close()
            wait_until(lambda: daemon.status().sources[0].state == "done")
    levels = Reader(tmp_path / "state").levels()
    assert (levels[-1].end - levels[0].start).total_seconds() == pytest.approx(60, abs=0.11)
    assert levels[0].leq < 0 < levels[-1].leq
    assert not Reader(tmp_path / "state").gaps()
