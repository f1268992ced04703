import io

import numpy as np
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from audiary import events as ev
from audiary.settings.recording import ClipSettings, ExampleSettings
from audiary.settings.sources import SourceSettings
from audiary.taps.recording import examples
from audiary.taps.recording.examples import Examples
from audiary.taps.recording.recent import Recent
from audiary.taps.recording.tidying import tidy_examples
from audiary.views.playback import example_wav
from audiary_pipeline import settings
from support.happenings import at
from support.recording import RATE, Room, audio_files, pitch, recording, tone

SAVING = {"examples": ExampleSettings(save=True), "clips": ClipSettings(keep_speech=True)}


def held(room):
    by_sound = room.station.tap(Examples).by_sound
    return {sound: [pitch(each.audio()[1]) for each in few] for sound, few in by_sound.items()}


def played(state, sound, index=0):
    wav = example_wav(state, sound, index)
    return wav and pitch(soundfile.read(io.BytesIO(wav))[0])


def test_each_sound_keeps_three_and_nothing_reaches_the_disk(tmp_path):
    with Room(tmp_path) as room:
        for hertz in (400, 500, 600, 700):
            room.occur(1, tone(hertz, 1))
        room.occur(2, tone(900, 1))
        assert held(room) == {1: [400, 500, 600], 2: [900]}
    assert not audio_files(tmp_path)


def test_a_sound_that_is_discovered_minutes_later_has_its_example(tmp_path):
    with Room(tmp_path) as room:
        first, second = room.occur(None, tone(400, 1)), room.occur(3, tone(500, 1))
        room.wait(120)
        room.discover(7, example=second)
        room.revise(7, *first)
        room.revise(7, *second)
        assert held(room) == {7: [500, 400]}  # first the one that its spectrogram shows


def test_a_sound_that_never_ends_has_short_examples(tmp_path):
    with Room(tmp_path) as room:
        room.wait(1)
        room.say(ev.SoundStarted(time=room.now, sound=1))
        room.play(tone(400, 130))
        assert [len(each.audio()[1]) / RATE for each in room.station.tap(Examples).by_sound[1]] == [3.4] * 3


def test_merging_and_forgetting_take_the_examples_along(tmp_path):
    with Room(tmp_path, **SAVING) as room:
        for sound in (1, 2, 3):
            room.discover(sound)
            room.occur(sound, tone(300 * sound, 1))
        room.wait(300)
        assert len(audio_files(tmp_path)) == 3
        room.say(ev.SoundMerged(time=room.now, sound=2, into=1), ev.SoundForgotten(time=at(room.now), sound=3))
        tidy_examples(tmp_path, room.journal.reader)
        assert held(room) == {1: [300, 600]}
        assert [played(tmp_path, 1, index) for index in range(3)] == [300, 600, None]
        assert len(audio_files(tmp_path)) == 2
    assert [played(tmp_path, 2, index) for index in range(3)] == [300, 600, None]
    assert played(tmp_path, 3) is None


def test_a_saved_example_follows_its_revision_and_outlasts_a_restart(tmp_path):
    with Room(tmp_path, **SAVING) as room:
        room.discover(1)
        room.discover(2)
        span = room.occur(1, tone(400, 1))
        room.wait(300)
        assert played(tmp_path, 1) == 400
        room.revise(2, *span)
    assert (played(tmp_path, 1), played(tmp_path, 2)) == (None, 400)
    with Room(tmp_path, **SAVING) as room:
        room.wait(400)
        for hertz in (500, 600, 700):
            room.occur(2, tone(hertz, 1))
    assert [played(tmp_path, 2, index) for index in range(4)] == [400, 500, 600, None]
    assert {path.stat().st_mode & 0o777 for path in audio_files(tmp_path)} == {0o600}


def test_speech_is_held_in_memory_but_not_saved(tmp_path, shared):
    with Room(tmp_path, examples=ExampleSettings(save=True)) as room:
        room.occur(1, recording(shared, "speech")[: 3 * RATE])
        room.occur(2, recording(shared, "rain"))
        assert set(held(room)) == {1, 2}
    assert [path.name[-12:] for path in audio_files(tmp_path)] == ["sound-2.flac"]


def test_memory_is_bounded_and_every_sound_keeps_one_while_there_is_room(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MOST_EXAMPLES", 10)
    monkeypatch.setattr(examples, "MOST_CANDIDATES", 5)
    with Room(tmp_path) as room:
        for step in range(40):
            room.occur(1 + step % 8, tone(400, 0.2))
        assert set(held(room)) == set(range(1, 9))
        assert sum(map(len, held(room).values())) == 10
        assert len(room.station.tap(Examples).held()) <= 15


def test_very_many_sources_divide_the_memory_among_them(tmp_path):
    with Room(tmp_path, sources=(SourceSettings(),) * 128) as room:
        for step in range(40):
            room.occur(1 + step % 8, tone(400, 0.2))
        assert set(held(room)) == set(range(1, 9))
        assert len(room.station.tap(Examples).held()) <= 2 * 12


@given(st.lists(st.tuples(st.integers(1, 9 * RATE), st.booleans()), min_size=1, max_size=8), st.floats(0, 30))
def test_what_is_cut_was_heard_at_that_time_and_has_no_seam(blocks, back):
    recent, position = Recent(1, [settings.Room(None)]), 0
    for length, after_a_gap in blocks:
        position += 777 * after_a_gap
        recent.write(
            (np.arange(position, position + length) % 30_000 / 32768).astype(np.float32)[None], position / RATE
        )
        position += length
    start, pcm = recent.cut(position / RATE - back, position / RATE + 1, None)
    assert (pcm == np.arange(round(start * RATE), position) % 30_000).all()
