import io
import subprocess

import soundfile

from audiary.client import Daemon
from audiary.journal.reader import Reader
from audiary.modes import SetMode
from audiary.naming import requests
from audiary.views.playback import Playable, clip_wav, example_wav
from support.daemon import SLOW, Running
from support.peers import free_endpoint, wait_until
from support.room import ROUND, room


def test_a_running_daemon_is_corrected_and_its_subscribers_can_follow(tmp_path):
    state, endpoint = tmp_path / "state", free_endpoint()
    with Running(state, "-", "--format", "f32le", "--publish", endpoint, stdin=subprocess.PIPE) as daemon:

        def play(seconds, *sounds):
            goal = daemon.status().sources[0].samples + 16_000 * (seconds - 1)
            daemon.process.stdin.write(room(seconds, *sounds).tobytes())
            daemon.process.stdin.flush()
            wait_until(lambda: daemon.status().sources[0].samples >= goal, "the audio", SLOW)

        wait_until(lambda: daemon.status().sources, "the source", SLOW)
        play(260, *ROUND)
        reader, ask = Reader(state), Daemon(state).request

        def counts():
            return [sound.count for sound in reader.sounds() if sound.count]

        wait_until(lambda: counts() == [6, 6, 6], "all the occurrences of three sounds", SLOW)
        kettle, dog, _ = reader.occurrences()[-3:]
        ask(requests.NameSound(sound=kettle.sound, name="kettle"))
        ask(requests.MergeSounds(sound=dog.sound, into=kettle.sound))
        ask(requests.Correct(occurrences=(dog.id,), sound="Rex"))
        ask(SetMode(mode="away"))

        now = Daemon(endpoint).snapshot()
        named = {sound.name: sound for sound in now.sounds if sound.name}
        assert ({name: sound.count for name, sound in named.items()}, now.mode) == ({"kettle": 6, "Rex": 6}, "away")
        playable = Playable(state, reader)
        assert playable.stretch(dog.source, dog.start, dog.end)
        assert playable.sound(named["Rex"])
        assert soundfile.info(io.BytesIO(clip_wav(state, dog.source, dog.start, dog.end))).duration > 1
        barks = [clip_wav(state, it.source, it.start, it.end) for it in reader.occurrences(sound=named["Rex"].id)]
        assert example_wav(state, named["Rex"].id) in barks

        play(35, *ROUND[:3])
        daemon.process.stdin.close()
        assert daemon.wait() == 0

    assert [event["name"] for event in daemon.of("sound.ended")[-3:]] == ["kettle", "Rex", None]
    assert not any("vector" in str(event) or "private" in event for event in daemon.events)
    followed = {}
    for event in daemon.events:
        if event["type"] == "sound.merged":
            followed = {id: event["into"] if sound == event["sound"] else sound for id, sound in followed.items()}
        told = event.get("occurrences", [event] * (event["type"] == "sound.ended"))
        followed |= {it["id"]: it["sound"] for it in told} | dict.fromkeys(event.get("ids", ()), event.get("sound"))
    assert {it.id: it.sound for it in reader.occurrences()}.items() <= followed.items()
