import msgspec
import numpy as np
import pytest
from PIL import Image

import audiary
from audiary.analysis import papers
from audiary.analysis.plan import Recording
from audiary.analysis.ticks import read_ticks
from audiary.cli import app
from audiary.errors import AudiaryError
from support.broadcast import encode
from support.cards import RATE, noise, sine, wav


def beeps(rate=RATE):
    """A minute of noise, with a low and a high beep of two seconds in every ten."""
    second = np.arange(60 * rate) / rate % 10
    return noise(60, -40, rate) + sum(
        sine(60, hertz, rate=rate) * (abs(second - at) < 1) for hertz, at in ((500, 3), (3000, 6))
    )


def sounds_at(timeline, seconds):
    return {each["sound"] for each in timeline["occurrences"] for at in seconds if each["start"] <= at < each["end"]}


def test_a_film_at_48_khz_with_its_summary_and_plot(tmp_path, analyze, capsys):
    film = encode(tmp_path / "film.mp4", np.float32(beeps(48_000))[:, None], "aac", 48_000, video="mpeg4")
    [found] = analyze(film, "--method", "papers")
    low, high, rest = (sounds_at(found, range(first, 60, 10)) for first in (3, 6, 9))
    assert len(low | high | rest) == len(low) + len(high) + len(rest)
    assert found["episodes"]
    assert all(sound["description"] and sound["group"] for sound in found["sounds"])
    assert (found["scenes"][0]["start"], found["scenes"][-1]["end"]) == (0, found["seconds"])
    assert msgspec.json.decode(msgspec.json.encode(audiary.analyze(film, method="papers"))) == found

    assert app(["analyze", str(film), "--method", "papers", "--plot", str(tmp_path / "a.png")]) == 0
    assert f"1 min, {len(found['sounds'])} sounds" in capsys.readouterr().out
    assert Image.open(tmp_path / "a.png").height > 900


def test_nothing_reaches_over_a_gap(tmp_path, analyze):
    for name in ("20250301T060000Z", "20250301T061000Z"):
        wav(tmp_path / f"{name}.wav", beeps()[: 30 * RATE])
    [found] = analyze(tmp_path, "--method", "papers")
    assert [(gap["start"], gap["end"]) for gap in found["gaps"]] == [(30, 600)]
    assert not sounds_at(found, range(30, 601))
    assert sounds_at(found, [3]) == sounds_at(found, [603]) != sounds_at(found, [606])


@pytest.mark.parametrize(("table", "column"), [("time-share", None), ("acoustic", "brightness"), ("effects", "beep")])
def test_the_settings_choose_the_table(tmp_path, request, table, column):
    model = (
        f'[tagger]\nmodel = "{request.getfixturevalue("shared")}/models/yamnet.tflite"' if table == "effects" else ""
    )
    (tmp_path / "a.toml").write_text(f'[engine]\ntable = "{table}"\n{model}')
    whole = papers.Whole("a", audiary.load_settings(tmp_path / "a.toml"), None, print)
    recording = Recording(wav(tmp_path / "a.wav", beeps()), 60, None)
    whole.add(recording, read_ticks(recording, whole.needs))
    timeline, findings, columns = whole.finish()
    assert findings.table.shape == (len(timeline.episodes), len(columns or timeline.sounds))
    assert column in (columns or [None])


@pytest.mark.parametrize("samples", [np.zeros(0), noise(0.5), noise(1), noise(1.5), noise(3), np.zeros(400 * RATE)])
def test_little_audio_or_silence_gives_a_timeline(samples):
    found = audiary.analyze(samples, RATE, method="papers")
    assert (found.seconds, bool(found.occurrences)) == (len(samples) / RATE, len(samples) >= RATE)


def test_what_it_cannot_do_is_refused(tmp_path, analyze, monkeypatch):
    path = wav(tmp_path / "a.wav", noise(100))
    with pytest.raises(AudiaryError, match="stores nothing"):
        analyze(path, "--method", "papers", "--state", tmp_path / "state")
    with pytest.raises(AudiaryError, match="'online' or 'papers'"):
        audiary.analyze(path, method="paper")
    monkeypatch.setattr(papers, "MOST_HOURS", 0.01)
    with pytest.raises(AudiaryError, match="--method online"):
        analyze(path, "--method", "papers")
