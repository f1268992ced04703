import signal
import subprocess

from support.daemon import Running
from support.integrations import Receiver, toml
from support.peers import wait_until


def test_a_phone_hears_of_a_crash_a_restart_and_a_pipe_that_ends_but_not_of_a_reload(tmp_path):
    def start():
        return Running(tmp_path / "state", "-", "--format", "s16le", "--config", config, stdin=subprocess.PIPE)

    with Receiver() as phone:
        (config := tmp_path / "settings.toml").write_text(f"[[webhooks]]\n{toml(url=phone.url, format='ntfy')}")
        with start() as daemon:
            daemon.wait_for("heartbeat")
            config.write_text(config.read_text() + "urgent_only = true")
            daemon.process.send_signal(signal.SIGHUP)
            wait_until(lambda: "Reloaded" in daemon.log)
            daemon.stop(signal.SIGKILL)
        with start() as daemon:
            phone.taken(1)
            assert daemon.stop() == 0
        with start() as daemon:
            daemon.process.communicate(bytes(32_000))
    assert phone.titles() == [
        ("Audiary: back after a crash or power cut", "3"),
        ("Audiary: stopped listening", "2"),
        ("Audiary: listening again", "2"),
        ("Audiary: stopped listening", "3"),
    ]
