"""Files that FFmpeg alone would misread, and sound above 8 kHz."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from audiary.errors import AudiaryError
from audiary.settings.sources import SourceSettings
from audiary.sources.bands import OutOfBand
from audiary.sources.convert import Converter
from audiary.sources.files import read_all, read_file, read_header, read_stretch
from audiary.sources.items import Audio, Lost, Notice
from support.broadcast import encode, pitch, tone
from support.cards import comment, noise, pause, pcm, rf64, sine, wav
from support.listening import audio_of, seconds_of


def of_kind(items, kind):
    return [item for item in items if isinstance(item, kind)]


@pytest.mark.parametrize("rate", [16_000, 48_000, 250_000])
@pytest.mark.parametrize(
    ("name", "words"), [("20250301_061500T.WAV", ""), ("renamed.wav", "Amplitude threshold was 512.")]
)
def test_the_pauses_of_a_triggered_recording_are_gaps(tmp_path, rate, name, words):
    bursts = [pcm(sine(1, hertz, rate=rate) + noise(1, rate=rate)) for hertz in (2000, 3000)]
    data = bytes(2 * rate) + pause(1000) + bursts[0] + pause(37_500) + bursts[1] + pause(100)
    path = wav(tmp_path / name, data, rate, comment(f"Recorded at 06:15:00 01/03/2025 (UTC) by AudioMoth 1. {words}"))
    items, pauses = list(read_file(path)), [1 + 256_000 / rate, 37_500 * 256 / rate, 25_600 / rate]
    assert [gap.seconds for gap in of_kind(items, Lost)] == pytest.approx(pauses, abs=1e-3)
    assert seconds_of(items) == pytest.approx(2 + sum(pauses), abs=1e-3)
    assert read_header(path).seconds == pytest.approx(2 + sum(pauses))
    second = 1 + sum(pauses[:2])
    assert pitch(read_stretch(path, second, second + 1)) == pytest.approx(3000, abs=1)


def test_silence_in_an_ordinary_recording_is_no_gap(tmp_path):
    items = list(read_file(wav(tmp_path / "20250301_061500.WAV", pcm(noise(1)) + pause(1000) + bytes(32_000))))
    assert items == of_kind(items, Audio)


@pytest.mark.parametrize(("stated", "warnings"), [(0, 1), (2, 1), (7, 0), (14, 1)])
def test_an_unfinished_rf64_header(tmp_path, stated, warnings):
    path = rf64(tmp_path / "a.wav", noise(7), stated)
    items = list(read_file(path))
    assert (seconds_of(items), len(of_kind(items, Notice)), read_header(path).seconds) == (7, warnings, 7)


@pytest.mark.parametrize("rates", [(44_100, 22_050, 48_000), (16_000, 16_000, 16_000)])
def test_a_chained_ogg_is_read_to_its_end(tmp_path, rates):
    soundfile.write(tmp_path / "0.ogg", tone(2, 400, rates[0], 2), rates[0])
    soundfile.write(tmp_path / "1.ogg", tone(3, 500, rates[1]), rates[1])
    encode(tmp_path / "2.ogg", tone(2, 600, rates[2]), "libopus", rates[2])
    (path := tmp_path / "a,b.ogg").write_bytes(b"".join((tmp_path / f"{n}.ogg").read_bytes() for n in range(3)))
    items = list(read_file(path))
    assert items == of_kind(items, Audio)
    assert seconds_of(items) == read_header(path).seconds == pytest.approx(7, abs=0.05)
    assert [pitch(read_stretch(path, at, at + 1)) for at in (0.5, 3, 5.5)] == [400, 500, 600]


@pytest.mark.parametrize(
    ("rate", "high_db", "low_db", "advice"),
    [(250_000, -12, -99, "--shift 41000"), (96_000, -40, -12, None), (96_000, -99, -99, None)],
    ids=["bats", "birds", "hiss"],
)
def test_sound_that_is_too_high_is_named(tmp_path, rate, high_db, low_db, advice):
    samples = noise(2, rate=rate) + sine(2, 45_000, high_db, rate) + sine(2, 3000, low_db, rate)
    notes = of_kind(read_file(wav(tmp_path / "a.wav", samples, rate)), OutOfBand)
    assert [advice in note.text for note in notes] == [True] * bool(advice)


def test_a_shifted_band_keeps_its_level_and_nothing_else_comes_through(tmp_path):
    rate, settings = 250_000, SourceSettings(shift_hertz=41_000)
    others = sum(sine(2, hertz, -20, rate) for hertz in (1000, 39_000, 51_000))
    path = wav(tmp_path / "a.wav", sine(2, 43_500, -20, rate) + others, rate)
    items = list(read_file(path, settings))
    assert (seconds_of(items), of_kind(items, Notice)) == (2, [])
    np.testing.assert_allclose(audio_of(items)[1000:-1000], sine(2, 2500, -20)[1000:-1000], atol=1e-3)
    assert pitch(read_stretch(path, 1.25, 1.75, 41_000)) == 2500
    assert pitch(read_all(path)) == 1000
    with pytest.raises(AudiaryError, match="holds nothing above the shift"):
        list(read_file(wav(tmp_path / "b.wav", noise(1)), settings))


@given(st.lists(st.integers(0, 48_000), max_size=4))
def test_the_size_of_blocks_does_not_change_a_shifted_band(cuts):
    def converted(blocks):
        converter = Converter(20_001)
        return np.concatenate(
            [*(converter.convert(block[None], 96_000) for block in blocks), converter.flush()], axis=1
        )

    samples = noise(0.5, -20, 96_000)
    np.testing.assert_allclose(converted(np.split(samples, sorted(cuts))), converted([samples]), atol=1e-6)
