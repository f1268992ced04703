import json
import subprocess

from support.daemon import Running, audiary
from support.room import examples, room, wav


def test_a_running_daemon_is_taught_and_its_rule_fires_while_the_sound_goes_on(tmp_path):
    state, config = tmp_path / "state", tmp_path / "settings.toml"
    config.write_text('[[rules]]\nname = "tea time"\nsound = "kettle"\nmin_seconds = 2')
    files = [wav(tmp_path / f"{n}.wav", wave) for n, wave in enumerate(examples("kettle"))]
    with Running(state, "-", "--format", "f32le", "--config", config, stdin=subprocess.PIPE) as daemon:

        def play(*arguments):
            daemon.process.stdin.write(room(*arguments).tobytes())
            daemon.process.stdin.flush()

        play(10)
        daemon.wait_for("source.up")
        assert 'no sound is named "kettle"' in daemon.log
        assert audiary("rules", "--state", state, check=False).returncode == 1
        audiary("teach", "kettle", *files, "--state", state)
        assert "ready" in audiary("rules", "--state", state).stdout

        play(10, (5, "kettle", 5))
        alert = daemon.wait_for("alert")
        assert (alert["rule"], alert["name"], alert["source"]) == ("tea time", "kettle", "stdin")
        assert not [event for event in daemon.of("sound.ended") if event["name"]]

        assert "cannot fire" in audiary("name", alert["sound"], "Wasserkocher 🫖", "--state", state).stderr
        play(5)
        daemon.process.stdin.close()
        assert daemon.wait() == 0
        assert daemon.of("sound.ended")[-1]["name"] == "Wasserkocher 🫖"
    first, *_ = json.loads(audiary("sounds", "--state", state, "--json").stdout)
    assert first["name"] == "Wasserkocher 🫖"
    assert 4 < first["seconds"] < 6
