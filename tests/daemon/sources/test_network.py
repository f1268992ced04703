import logging
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
import soundfile

from audiary.sources.items import Down, Idle, Lost, Muted, Notice, Up
from support.broadcast import Broadcast, encode, pitch, tone
from support.icecast import Icecast
from support.listening import Consumer, audio_of
from support.mediamtx import PASSWORD, Mediamtx
from support.peers import free_port, wait_until
from support.stalling import StallingServer

STALL = 1.5


def assert_outages(consumer, count):
    """Each is one down, one up and a gap, and no time has gone missing."""
    assert consumer.health() == [Down, Up] * count
    story = consumer.story()
    assert all(isinstance(story[index + 1], Lost) for index, item in enumerate(story) if isinstance(item, Up))
    consumer.wait_in_step()


@pytest.mark.parametrize("peer", [Mediamtx, Icecast])
def test_a_server_that_is_absent_then_dies_then_returns_with_another_rate(peer, tmp_path):
    with peer(tmp_path) as server, Consumer(server.url) as consumer:
        assert "connection refused" in consumer.wait_for(Down).reason
        with server.start().broadcast(tone(1, 440, 48_000, 2), 48_000):
            consumer.wait_for(Up)
            assert pitch(consumer.hear()) == pytest.approx(440, abs=4)
            server.kill()
            consumer.wait_for(Down, 2)
        with server.start().broadcast(tone(1, 1000, 32_000, 1), 32_000):
            consumer.wait_for(Up, 2)
            assert pitch(consumer.hear()) == pytest.approx(1000, abs=4)
            assert_outages(consumer, 2)
    assert PASSWORD not in repr(consumer.story()) + consumer.source.name
    assert consumer.source.live


@pytest.mark.parametrize("peer", [Mediamtx, Icecast])
def test_a_server_that_freezes(peer, tmp_path):
    with (
        peer(tmp_path) as server,
        server.start().broadcast(tone(1, rate=48_000), 48_000),
        Consumer(server.url, stall_seconds=STALL) as consumer,
    ):
        consumer.hear()
        before = consumer.health()
        server.freeze()
        wait_until(lambda: consumer.health() == [*before, Down])
        server.thaw()
        consumer.hear()
        consumer.wait_in_step()
        assert consumer.health() == [*before, Down, Up]


def test_a_camera_whose_video_goes_on_without_audio(tmp_path):
    with (
        Mediamtx(tmp_path) as server,
        server.start().broadcast(tone(1, rate=8000), 8000, "pcm_alaw") as camera,
        Consumer(server.url, stall_seconds=STALL) as consumer,
    ):
        consumer.hear()
        before = len(consumer.of(Down))
        camera.with_audio = False
        assert "no audio" in consumer.wait_for(Down, before + 1).reason
        camera.with_audio = True
        assert pitch(consumer.hear()) == pytest.approx(440, abs=4)
        assert_outages(consumer, before + 1)


def test_http_video_that_goes_on_without_audio_is_reconnected(tmp_path):
    server = StallingServer(tmp_path, rate=48_000, codec="mp2", format="mpegts", video="mpeg2video")
    with server, Consumer(server.url, stall_seconds=STALL) as consumer:
        consumer.hear()
        server.set_audio(False)
        wait_until(lambda: len(server.requests) > 1)
        server.set_audio(True)
        consumer.hear()
        assert_outages(consumer, 1)


def test_a_stall_with_the_socket_open_gives_a_gap_of_its_length(tmp_path):
    with StallingServer(tmp_path) as server, Consumer(server.url, stall_seconds=STALL) as consumer:
        consumer.hear()
        server.stalled, began = True, time.monotonic()
        consumer.wait_for(Down)
        server.stalled = False
        wait_until(lambda: len(server.broadcasts) > 1)
        lost = time.monotonic() - began
        consumer.hear()
        assert_outages(consumer, 1)
    assert sum(gap.seconds for gap in consumer.of(Lost)) == pytest.approx(lost, abs=0.7)
    assert consumer.of(Idle)


def test_stopping_is_prompt_while_the_server_says_nothing(tmp_path):
    with StallingServer(tmp_path) as server:
        server.stalled = True
        with Consumer(server.url, stall_seconds=300) as consumer:
            consumer.wait_for(Idle)
    assert consumer.story() == []


def test_a_live_hls_playlist_is_not_finite(tmp_path):
    options = {"hls_time": "1"}
    with Broadcast(str(tmp_path / "now.m3u8"), tone(1), "aac", 16_000, options, format="hls"):
        wait_until((tmp_path / "now.m3u8").exists)
        with StallingServer(tmp_path) as server, Consumer(f"{server.address}/now.m3u8") as consumer:
            assert pitch(consumer.hear(2)) == pytest.approx(440, abs=4)
            assert consumer.source.live
    assert consumer.health() == []


def decoders():
    return [child for child in psutil.Process().children(recursive=True) if "network_child" in str(child.cmdline())]


def test_a_decoder_that_crashes_is_replaced_and_disturbs_no_other(tmp_path):
    with StallingServer(tmp_path, rate=96_000) as server, Consumer(f"{server.url}?token=SECRET") as consumer:
        consumer.hear()
        first = decoders()  # on Linux, with the template that it was forked from
        with Consumer(server.url) as other:
            other.hear()
            assert len(decoders()) == len(first) + 1
            for child in first:
                assert "SECRET" not in f"{child.cmdline()} {child.environ()}"
                child.kill()
            consumer.wait_for(Up)
            consumer.hear()
            assert_outages(consumer, 1)
            other.hear()
            assert other.health() == []
    wait_until(lambda: not decoders())


@pytest.mark.parametrize("forks", [False, sys.platform == "linux"])
def test_streams_past_the_first_share_a_decoder_until_it_hangs(tmp_path, monkeypatch, forks):
    monkeypatch.setattr("audiary.sources.decoders.ALONE", 0)
    monkeypatch.setattr("audiary.sources.decoders.FORKS", forks)
    with StallingServer(tmp_path, rate=96_000) as server, ExitStack() as stack:
        first, *others = (stack.enter_context(Consumer(server.url, stall_seconds=STALL)) for _ in range(3))
        for consumer in (first, *others):
            consumer.hear()
        (shared,) = [each for each in decoders() if not each.children()]
        first.source.stop()
        wait_until(lambda: sum(each.status == "ESTABLISHED" for each in shared.net_connections()) == 2, "a hang-up")
        monkeypatch.setattr("audiary.sources.network.START_SECONDS", 1 - 4 * STALL)
        others[0].hear()
        shared.suspend()
        wait_until(lambda: not shared.is_running() or shared.status() == "zombie", "the kill")
        monkeypatch.setattr("audiary.sources.network.START_SECONDS", 30)
        for consumer in others:
            consumer.wait_for(Up)
        assert len(decoders()) == 2 + forks
    wait_until(lambda: not decoders())


@pytest.mark.parametrize("is_early", [False, True])
def test_a_live_stream_that_claims_a_length_is_reconnected_when_it_drops(tmp_path, is_early):
    server = StallingServer(tmp_path, rate=96_000, length=1_500_000_000)
    with server, Consumer(server.url) as consumer:
        if is_early:  # before it has shown its pace
            wait_until(lambda: server.broadcasts)
            time.sleep(2)
        else:
            consumer.hear()
        server.broadcasts[0].stop()
        consumer.wait_for(Up)
        assert pitch(consumer.hear(2)) == pytest.approx(440, abs=4)
        assert consumer.health() == [Down, Up]
        assert not consumer.source.finite
        assert "broke off" in consumer.of(Down)[0].reason


def test_a_muted_stream(tmp_path):
    with (
        StallingServer(tmp_path, tone(1) * 0, codec="pcm_alaw") as server,
        Consumer(server.url, mute_seconds=1) as consumer,
    ):
        assert consumer.wait_for(Muted).seconds >= 1


def test_a_plain_file_is_finite_and_whole(tmp_path):
    soundfile.write(tmp_path / "long.wav", tone(200), 16_000, "FLOAT")
    with StallingServer(tmp_path) as server, Consumer(f"{server.address}/long.wav") as consumer:
        consumer.thread.join(60)
        assert consumer.source.finite
        assert not consumer.source.live
    assert consumer.story() == []
    np.testing.assert_array_equal(audio_of(consumer.items), tone(200)[:, 0])


def test_a_finished_hls_playlist_is_finite(tmp_path):
    encode(tmp_path / "show.m3u8", tone(6), "aac", format="hls")
    with StallingServer(tmp_path) as server, Consumer(f"{server.address}/show.m3u8") as consumer:
        consumer.thread.join(60)
        assert consumer.source.finite
    assert len(audio_of(consumer.items)) / 16_000 == pytest.approx(6, abs=0.2)


def test_secrets_stay_out_of_everything(tmp_path, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "SECRET.wav").write_text("not audio " * 500)
    whole = encode(tmp_path / "whole.flac", tone(5), "flac").read_bytes()
    (tmp_path / "SECRET.flac").write_bytes(whole[: len(whole) // 2])
    with StallingServer(tmp_path) as server:
        host = server.address.removeprefix("http://")
        for url, kind, text in [
            (f"http://SECRET:SECRET@{host}/SECRET?token=SECRET", Down, "404"),
            (f"http://{host}/SECRET.wav?token=SECRET", Down, "not audio"),
            (f"http://{host}/SECRET.flac?token=SECRET", Notice, "cut off"),
            (f"RTSP://me:SEC@RET@127.0.0.1:{free_port()}/user=me&password=SECRET", Down, "refused"),
        ]:
            with Consumer(url) as consumer:
                assert text in repr(consumer.wait_for(kind))
            assert "ret" not in f"{consumer.story()} {consumer.source.name} {consumer.error}".lower().replace(
                "return", ""
            )
    assert capfd.readouterr() == ("", "")
    assert "SECRET" not in caplog.text


def test_a_wrong_password_is_named_as_the_cause(tmp_path):
    with Mediamtx(tmp_path) as server, Consumer(server.start().url.replace(PASSWORD, "wrong")) as consumer:
        assert "refused the user name, password or token" in consumer.wait_for(Down).reason


def test_a_live_stream_can_be_shifted(tmp_path):
    with (
        Icecast(tmp_path) as server,
        server.start().broadcast(tone(1, 12_000, 48_000), 48_000),
        Consumer(server.url, shift_hertz=10_000) as consumer,
    ):
        assert pitch(consumer.hear()) == pytest.approx(2000, abs=4)
