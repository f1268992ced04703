import csv
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import soundfile

from audiary.errors import AudiaryError
from audiary.sources import SourceSettings, open_source
from audiary.sources.files import read_all, read_file, read_header, read_stretch
from audiary.sources.items import Audio, Idle, Lost, Notice
from support.broadcast import encode, pitch, tone
from support.listening import Consumer, audio_of, seconds_of
from support.peers import wait_until
from support.stalling import StallingServer

NOISE = np.random.default_rng(0).normal(0, 0.1, (20 * 16_000, 1)).astype(np.float32)
CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "mp3", "ogg": "libopus", "aiff": "pcm_s16be", "mka": "flac"}


def notices(items):
    return [item.text for item in items if isinstance(item, Notice)]


def test_every_public_format_has_the_right_length(shared, capfd):
    rows = list(csv.DictReader((shared / "formats/seconds.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        path = shared / "formats" / row["path"]
        items = list(read_file(path))
        padding = 0.08 if path.suffix in (".m4a", ".mp3") else 0  # the encoder's, which FFmpeg 9 leaves out
        assert -padding - 2e-4 <= seconds_of(items) - float(row["seconds"]) <= 2e-4, path
        assert all(isinstance(item, Audio) for item in items), path
        assert read_header(path).seconds == pytest.approx(float(row["seconds"]), abs=0.08), path
    assert capfd.readouterr().err == ""


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = tmp_path / "a.wav"
    with soundfile.SoundFile(path, "w", 16_000, 1) as file:
        file.comment = "cafe!"
        file.write(tone(1))
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert seconds_of(list(read_file(path))) == 1


@pytest.mark.parametrize("options", [{"endian": "BIG"}, {"subtype": "PCM_24"}, {"format": "RF64"}, {"format": "W64"}])
def test_kinds_of_wav_hold_the_same_audio(tmp_path, options):
    soundfile.write(tmp_path / "a.wav", NOISE, 16_000, **options)
    np.testing.assert_allclose(read_all(tmp_path / "a.wav"), NOISE[:, 0], atol=1e-4)


@pytest.mark.parametrize(
    "name", ["a b.wav", "12:30:00.wav", "é ü.wav", "pipe:0", "concat:a|b.wav", "-i.wav", "100%d?#.wav", "\udce9.wav"]
)
def test_any_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    soundfile.write("plain.wav", tone(1), 16_000)
    os.rename("plain.wav", name)
    assert seconds_of(list(open_source(SourceSettings(input=name)))) == 1


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "aac"), ("mkv", "libopus"), ("ts", "mp2"), ("avi", "mp3")])
def test_video(tmp_path, suffix, codec):
    items = list(read_file(encode(tmp_path / f"a.{suffix}", tone(3, 440, 48_000, 2), codec, 48_000, video="mpeg4")))
    assert seconds_of(items) == pytest.approx(3, abs=0.07)
    assert pitch(audio_of(items)) == pytest.approx(440, abs=1)
    assert all(isinstance(item, Audio) for item in items)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_cut_off_file_is_read_as_far_as_it_goes(tmp_path, suffix):
    path = encode(tmp_path / f"a.{suffix}", NOISE, CODECS[suffix])
    whole = list(read_file(path))
    assert not notices(whole)
    os.truncate(path, path.stat().st_size // 2 + 1)
    items = list(read_file(path))
    assert 8.5 < seconds_of(items) < 10.5
    np.testing.assert_array_equal(audio_of(items)[:100_000], audio_of(whole)[:100_000])
    assert ["cut off" in text for text in notices(items)] == [True]


@pytest.mark.parametrize("stated", [0, 32_000, 0x7FFFFFFF])
@pytest.mark.parametrize("samples", [NOISE, 0 * NOISE], ids=["noise", "silence"])
def test_a_wav_header_that_was_never_brought_up_to_date(tmp_path, stated, samples):
    path = tmp_path / "a.wav"
    soundfile.write(path, samples, 16_000)
    data = bytearray(path.read_bytes())
    data[4:8], data[40:44] = (stated + 36).to_bytes(4, "little"), stated.to_bytes(4, "little")
    path.write_bytes(data)
    items = list(read_file(path))
    assert (seconds_of(items), len(notices(items)), read_header(path).seconds) == (20, 1, 20)


def test_damage_in_the_middle_is_a_gap_and_keeps_the_time(tmp_path):
    path = encode(tmp_path / "a.flac", NOISE, "flac")
    data = path.read_bytes()
    path.write_bytes(data[:200_000] + bytes(60_000) + data[260_000:])
    items = list(read_file(path))
    assert seconds_of(items) == pytest.approx(20)
    assert [0.5 < item.seconds < 3 for item in items if isinstance(item, Lost)] == [True]
    np.testing.assert_allclose(audio_of(items)[-1000:], NOISE[-1000:, 0], atol=1e-4)


def test_joined_mp3_files_of_different_rates(tmp_path):
    parts = [
        encode(tmp_path / f"{n}.mp3", tone(2, 440, rate, n), "mp3", rate) for rate, n in ((44_100, 2), (32_000, 1))
    ]
    (tmp_path / "both.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    samples = read_all(tmp_path / "both.mp3")
    assert len(samples) / 16_000 == pytest.approx(4, abs=0.2)
    assert pitch(samples[:16_000]) == pitch(samples[-20_000:-4000]) == 440


def test_what_cannot_be_read_gets_one_line(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "folder.wav").mkdir()
    for suffix in ("wav", "mp3", "flac"):
        (tmp_path / f"text.{suffix}").write_text("Dear diary\n" * 1000)
    soundfile.write(tmp_path / "header.wav", tone(0), 16_000)
    soundfile.write(tmp_path / "slow.wav", tone(1), 1)
    encode(tmp_path / "silent.mp4", tone(1), None, video="mpeg4")
    os.truncate(encode(tmp_path / "cut.m4a", NOISE, "aac"), 30_000)
    causes = {"empty.wav": "is empty", "folder.wav": "a folder", "missing.wav": "no such file", "slow.wav": "1 Hz"}
    causes |= {"silent.mp4": "no audio track", "header.wav": "holds no audio", "cut.m4a": "header is damaged"}
    causes |= {"text.wav": "not audio", "text.mp3": "not audio", "text.flac": "no audio"}
    for name, cause in causes.items():
        with pytest.raises(AudiaryError, match=rf"\ACannot read .*{name}: .*{cause}.*\.\Z"):
            read_all(tmp_path / name)


@pytest.mark.parametrize("name", ["list.m3u8", "list.wav"])
def test_a_playlist_fetches_nothing(tmp_path, name):
    encode(tmp_path / "a.ts", tone(1), "mp2")
    with StallingServer(tmp_path) as server:
        for text in (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{server.address}/a.ts\n#EXT-X-ENDLIST\n",
            f"ffconcat version 1.0\nfile {server.address}/a.ts\n",
            "ffconcat version 1.0\nfile a.ts\n",
        ):
            (tmp_path / name).write_text(text)
            with pytest.raises(AudiaryError):
                read_all(tmp_path / name)
    assert not server.requests


@pytest.mark.parametrize(("suffix", "codec"), [*CODECS.items(), ("m4a", "aac"), ("aac", "aac")])
def test_a_stretch_is_that_part_of_the_whole(tmp_path, suffix, codec):
    seconds = np.arange(20 * 16_000) / 16_000
    sweep = (0.3 * np.sin(2 * np.pi * seconds**2)).astype(np.float32) * np.sin(2 * np.pi * 50 * seconds)
    path = encode(tmp_path / f"a.{suffix}", sweep[:, None].astype(np.float32), codec)
    whole = read_all(path)
    for start, end in ((0, 1), (12.5, 14), (19.5, 30), (40, 41)):
        expected = whole[round(start * 16_000) : end * 16_000]
        np.testing.assert_allclose(read_stretch(path, start, end), expected, atol=0.03)


def test_a_file_source_stops(tmp_path):
    source = open_source(SourceSettings(input=str(encode(tmp_path / "a.wav", NOISE, "pcm_s16le"))))
    assert (source.name, source.finite, source.live) == ("a", True, False)
    items = iter(source)
    next(items)
    source.stop()
    assert list(items) == []


def from_stdin(settings="", **stdin):
    code = f"""
import sys
from audiary.errors import AudiaryError
from audiary.sources import SourceSettings, open_source
try:
    for item in open_source(SourceSettings(input="-", {settings})):
        sys.stdout.buffer.write(getattr(item, "samples", b""))
        print(getattr(item, "text", ""), end="", file=sys.stderr)
except AudiaryError as error:
    sys.exit(str(error))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60, **stdin)
    return np.frombuffer(done.stdout, np.float32), done.stderr.decode()


def test_standard_input_equals_the_file(tmp_path):
    path = encode(tmp_path / "a.flac", np.hstack([NOISE, NOISE[::-1]]), "flac", 48_000)
    samples, message = from_stdin(input=path.read_bytes())
    np.testing.assert_array_equal(samples, read_all(path))
    assert message == ""


def test_a_piped_wav_is_not_read_past_its_audio(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, NOISE, 16_000)
    np.testing.assert_array_equal(from_stdin(input=path.read_bytes() + b"LIST\4\0\0\0INFO")[0], read_all(path))


def test_a_piped_wav_from_a_recorder_is_read_past_its_made_up_length(tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE, 16_000)
    data = bytearray((tmp_path / "a.wav").read_bytes())
    data[4:8], data[40:44] = (2**31).to_bytes(4, "little"), (1000).to_bytes(4, "little")
    assert len(from_stdin(input=data)[0]) == len(NOISE)


def test_a_redirected_file_may_have_its_index_at_the_end(tmp_path):
    path = encode(tmp_path / "a.m4a", NOISE, "aac")
    with path.open("rb") as file:
        np.testing.assert_array_equal(from_stdin(stdin=file)[0], read_all(path))


def test_raw_pcm_needs_its_format():
    raw = (tone(2, 440, 44_100, 2) * 32_767).astype("<i2").tobytes()
    samples, message = from_stdin("format='s16le', rate=44_100, channels=2", input=raw)
    assert (len(samples), pitch(samples), message) == (32_000, 440, "")
    assert "For raw PCM, give its format" in from_stdin(input=(NOISE * 999).astype("<i2").tobytes())[1]
    assert "empty" in from_stdin(input=b"")[1]


def test_a_slow_pipe_is_passed_on_at_once_and_can_be_stopped(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDWR)
    try:
        with Consumer(tmp_path / "pipe", format="f32le") as consumer:
            consumer.wait_for(Idle)
            threading.Thread(target=os.write, args=(pipe, tone(1).tobytes())).start()
            wait_until(lambda: len(audio_of(consumer.items)) >= 0.7 * 16_000, "the audio")
            assert pitch(audio_of(consumer.items)) == pytest.approx(440, abs=2)
    finally:
        os.close(pipe)


def test_a_process_ends_quietly_while_its_input_is_stalled():
    code = """
from audiary.sources import SourceSettings, open_source
source = open_source(SourceSettings(input="-", format="f32le", rate=8000))
for item in source:
    if hasattr(item, "samples"):
        source.stop()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(tone(1, rate=8000).tobytes())
        process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (0, b"")
