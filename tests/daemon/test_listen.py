"""`audiary listen` and `audiary keys`, as whole commands."""

import json
import signal
import subprocess
import sys
import tomllib

import msgspec

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.settings.publish import PublishSettings
from audiary.wire.hub import Hub
from support.happenings import alert, discovered, heard, make
from support.peers import free_endpoint

AUDIARY = [sys.executable, "-m", "audiary"]


def run(*arguments):
    return subprocess.run([*AUDIARY, *arguments], capture_output=True, text=True, timeout=60, check=False)


def test_with_no_daemon_it_prints_the_journal_and_ends(tmp_path):
    with Journal(tmp_path) as journal:
        level = make(ev.Level, seconds=60, leq=-40, peak=-9)
        journal.append([discovered(1, name="[b]Tür\x1b[2J\n"), *heard(1, 1, 2), level, alert(3)])
    lines = run("listen", "sound.", "alert", "--state", tmp_path, "--since", "1", "--json").stdout.splitlines()
    assert [json.loads(line)["seq"] for line in lines] == [2, 3, 5]
    lines = run("listen", "--state", tmp_path, "--since", "0").stdout.splitlines()
    assert len(lines) == 4
    assert lines[2].endswith('sound 1 "[b]Tür [2J ", 1.0 s at -30 dB')


def test_mistakes_get_one_line(tmp_path):
    for arguments, message in [(["alerts"], "The types are"), (["--since", "0"], "no journal")]:
        result = run("listen", "--state", tmp_path, *arguments)
        assert (result.returncode, message in result.stderr, result.stderr.count("\n")) == (1, True, 1)


def test_the_printed_settings_let_a_client_with_keys_listen(tmp_path):
    printed = run("keys", "--folder", tmp_path).stdout
    assert (tmp_path / "daemon.key_secret").stat().st_mode & 0o777 == 0o600
    assert "already exists" in run("keys", "--folder", tmp_path).stderr
    table = tomllib.loads(printed[printed.index("[publish]") : printed.index("On a client")])["publish"]
    settings = msgspec.convert({**table, "endpoints": [free_endpoint()]}, PublishSettings)
    command = printed.splitlines()[-1].replace("tcp://HOST:5556", settings.endpoints[0]).split()[1:]
    with Journal(tmp_path / "state") as journal, Hub(journal, settings) as hub:
        hub.submit([alert(1)])
        with subprocess.Popen([*AUDIARY, *command, "--since", "0"], cwd=tmp_path, stdout=subprocess.PIPE) as client:
            try:
                assert b"unusual sound" in client.stdout.readline()
            finally:
                client.send_signal(signal.SIGINT)
        assert client.returncode == 0


def test_readers_load_no_numerics():
    script = "import sys, audiary.cli.listen, audiary.timeline, audiary.wire.hub; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
