import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest
import soundfile

from audiary.errors import AudiaryError
from audiary.settings.sources import SourceSettings
from audiary.sources.items import Down, Lost, Muted, Unmuted, Up
from audiary.sources.microphone import Device, MicrophoneCapture, check_device, choose, list_devices, with_cards
from support.broadcast import pitch, tone
from support.listening import Consumer
from support.microphone import NAME, VirtualMicrophone
from support.peers import wait_until


@pytest.fixture
def microphone(tmp_path, monkeypatch):
    with VirtualMicrophone(tmp_path) as microphone:
        for name, value in microphone.variables.items():
            monkeypatch.setenv(name, value)
        yield microphone


def capturing(parent=None):
    children = (parent or psutil.Process()).children()
    return [child for child in children if child.status() != "zombie" and "microphone_child" in child.cmdline()[-1]]


def test_listing_and_checking(microphone):
    with pytest.raises(AudiaryError, match=r"There is no microphone\. Plug"):
        check_device(SourceSettings())
    microphone.start()
    assert {(d.name, d.rate, d.channels, d.default) for d in list_devices()} == {
        ("default", 48_000, 2, True),
        (NAME, 48_000, 2, False),
        ("Monitor of Null Output", 48_000, 2, False),
    }
    with pytest.raises(AudiaryError, match=f"called 'attic'.*{NAME}"):
        check_device(SourceSettings(input="attic"))


def test_silence_is_muted_and_inverted_stereo_is_heard(microphone, tmp_path):
    soundfile.write(tmp_path / "tone.wav", tone(30, 440, 48_000, 2) * [1, -1], 48_000)
    microphone.start()
    with Consumer("kitchen", mute_seconds=1) as consumer:
        consumer.wait_for(Muted)
        microphone.play(tmp_path / "tone.wav")
        consumer.wait_for(Unmuted)
        heard = consumer.hear(1)[-8000:]
    assert pitch(heard) == pytest.approx(440, abs=4)
    assert np.std(heard) == pytest.approx(0.212, rel=0.1)
    wait_until(lambda: not capturing())


def test_a_sound_servers_device_is_heard_and_no_other_in_its_place(microphone, tmp_path):
    unplug = microphone.start().plug_in("second", "Porch")
    for sink, hertz in ("mic", 440), ("second", 1000):
        soundfile.write(tmp_path / f"{sink}.wav", tone(60, hertz, 48_000, 2), 48_000)
        microphone.play(tmp_path / f"{sink}.wav", sink)
    with Consumer("porch") as chosen, Consumer("mic.monitor") as other:
        assert [pitch(each.hear(1)[-8000:]) for each in (chosen, other)] == pytest.approx([1000, 440], abs=4)
        unplug()
        chosen.wait_for(Down)
        microphone.plug_in("second", "Porch")
        chosen.wait_for(Up)
    assert other.health() == []
    wait_until(lambda: not {"parec", "pactl"} & {child.name() for child in psutil.Process().children(recursive=True)})


def test_it_is_absent_then_vanishes_then_hangs_and_always_returns(microphone):
    with Consumer("default", stall_seconds=1.5) as consumer:
        consumer.wait_for(Down)
        microphone.start()
        consumer.hear()
        microphone.kill()
        consumer.wait_for(Down, 2)
        microphone.start()
        consumer.hear()
        (hung,) = capturing()
        hung.suspend()
        consumer.wait_for(Down, 3)
        consumer.hear()
        consumer.wait_in_step()
        assert not hung.is_running()
    assert consumer.health() == [Down, Up] * 3
    assert len(consumer.of(Lost)) >= 3


def test_the_child_ends_with_a_parent_that_is_killed(microphone):
    microphone.start()
    code = """
from audiary.sources import SourceSettings, open_source
for item in open_source(SourceSettings()):
    print(type(item).__name__, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert "Audio\n" in iter(parent.stdout.readline, "")
            (child,) = capturing(psutil.Process(parent.pid))
            assert not any("numpy" in region.path for region in child.memory_maps())
            microphone.freeze()
        finally:
            parent.kill()
    wait_until(lambda: not child.is_running() or child.status() == "zombie")


def test_the_sound_servers_programs_end_with_a_parent_that_is_killed(microphone):
    microphone.start()
    code = """
from audiary.sources import SourceSettings, open_source
for item in open_source(SourceSettings(input="mic.monitor")):
    print(type(item).__name__, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert "Audio\n" in iter(parent.stdout.readline, "")
            children = psutil.Process(parent.pid).children(recursive=True)
            assert {"parec", "pactl"} <= {child.name() for child in children}
        finally:
            parent.kill()
    wait_until(lambda: all(not child.is_running() or child.status() == "zombie" for child in children))


def test_a_missing_portaudio_gets_one_line(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(AudiaryError, match=r"^PortAudio is missing.*libportaudio2\)\.$"):
        list_devices()


NAMES = ["USB Audio: - (hw:2,0)", "USB Audio Pro: - (hw:3,0)", "Twin (hw:4,0)", "Twin (hw:5,0)", "default"]
DEVICES = [Device(index, name, 48_000, 1, name == "default") for index, name in enumerate(NAMES)]


@pytest.mark.parametrize(
    ("wanted", "index"), [("default", 4), ("pro", 1), ("USB Audio: - (hw:1,0)", 0), ("Twin (hw:5,0)", 3), ("hw:4,0", 2)]
)
def test_a_name_chooses_whatever_the_card_number(wanted, index):
    assert choose(DEVICES, wanted).index == index


@pytest.mark.parametrize(
    ("wanted", "text"),
    [("usb", "fits several"), ("Twin", "fits several"), ("2", "no microphone"), ("hw:5,", "no microphone")],
)
def test_an_unclear_name_is_refused(wanted, text):
    with pytest.raises(AudiaryError, match=text):
        choose(DEVICES, wanted)


def test_a_part_of_a_name_chooses_the_sound_servers_device_and_the_whole_the_card():
    served = Device(7, "USB Audio Pro Mono", 48_000, 1, False, id="alsa_input.usb-pro.mono")
    assert [choose([served, *DEVICES], wanted).index for wanted in ("pro", served.id, NAMES[1])] == [7, 7, 1]


CARDS = """\
 0 [vc4hdmi        ]: vc4-hdmi - vc4-hdmi
                      vc4-hdmi
 1 [Device         ]: USB-Audio - USB PnP Sound Device
                      C-Media Electronics Inc. USB PnP Sound Device at usb-3f980000.usb-1.3, full speed
 2 [Device_1       ]: USB-Audio - USB PnP Sound Device
                      C-Media Electronics Inc. USB PnP Sound Device at usb-3f980000.usb-1.4, full speed
"""
FIRST, SECOND = (Device(card, f"USB PnP Sound Device: Audio (hw:{card},0)", 44_100, 1, False) for card in (1, 2))


def test_a_twin_is_never_taken_in_the_place_of_one_that_is_busy(tmp_path):
    (tmp_path / "cards").write_text(CARDS)
    devices = with_cards([SECOND], tmp_path / "cards")
    for wanted in (FIRST.name, "hw:1,0", "hw:1", "usb-3f980000.usb-1.3"):
        with pytest.raises(AudiaryError, match=r"hw:1,0\)' is busy"):
            choose(devices, wanted)
    with pytest.raises(AudiaryError, match=r"fits several.*usb-1\.4.*usb-1\.3"):
        choose(devices, "PnP")
    assert {choose(devices, wanted).index for wanted in (SECOND.name, "hw:2", "usb-3f980000.usb-1.4")} == {2}


def test_a_twin_is_never_taken_in_the_place_of_one_that_is_unplugged():
    def capture(device):
        return closing(MicrophoneCapture(SourceSettings(input=device.name)))

    with capture(FIRST) as alone:
        assert alone.choose([SECOND]) == SECOND  # as after a reboot
        assert alone.choose([FIRST, SECOND]) == FIRST
        with pytest.raises(AudiaryError, match="no microphone"):
            alone.choose([SECOND])
    with capture(FIRST) as kitchen, capture(SECOND), pytest.raises(AudiaryError, match="no microphone"):
        kitchen.choose([SECOND])
