import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from audiary.bundled import bundled
from audiary.cli import COMMANDS, app
from audiary.cli.install_service import unit_text
from support.daemon import audiary, household_wav
from support.peers import need

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("command", [name for name, *_ in COMMANDS])
def test_each_command_has_help_and_is_in_the_manual(command, capsys):
    assert app([command, "--help"]) == 0
    assert f"audiary {command}" in capsys.readouterr().out
    assert f"audiary {command}" in (DOCS / "commands.md").read_text()


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["listen", "--schema"]])
def test_light_commands_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "audiary", *arguments]
    loaded = set(re.findall(r"\| +(\w+)$", subprocess.run(command, capture_output=True, text=True).stderr, re.M))
    assert "cyclopts" in loaded
    assert not loaded & {"numba", "numpy", "av", "scipy", "matplotlib"}


@pytest.mark.parametrize("user", [False, True])
def test_systemd_accepts_the_units_as_installed(tmp_path, user):
    unit = tmp_path / "audiary.service"
    unit.write_text(unit_text(user))
    done = subprocess.run([need("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0
    assert "audiary" not in done.stderr
    assert f'ExecStart="{sys.executable}"' in unit.read_text()


def test_the_system_unit_is_hardened_with_sound_cards_in_reach(tmp_path):
    unit = tmp_path / "audiary.service"
    unit.write_text(unit_text(user=False))
    report = subprocess.check_output([need("systemd-analyze"), "security", "--offline=true", unit], text=True)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5
    assert "char-alsa:rw" in report
    for order in ("Wants", "After"):  # or systemd drops that line when the module is not loaded yet
        assert re.search(rf"^{order}=.*modprobe@snd\.service", unit.read_text(), re.MULTILINE)


def test_one_command_installs_and_starts_the_user_unit(tmp_path, own_home):
    systemctl = tmp_path / "systemctl"
    systemctl.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n')
    systemctl.chmod(0o755)
    audiary("install-service", "--user", env=os.environ | {"PATH": str(tmp_path)})
    assert (own_home / "config/systemd/user/audiary.service").read_text() == unit_text(user=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == ["--user daemon-reload", "--user enable audiary", "--user restart audiary"]


def test_the_system_unit_gets_its_user_and_group(tmp_path):
    command = [need("systemd-sysusers"), "--dry-run", "--root", tmp_path, bundled("systemd") / "audiary.sysusers"]
    (tmp_path / "etc").mkdir()
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "Creating group 'audiary'" in said
    assert "Creating user 'audiary'" in said


def test_the_python_pages_examples_run(tmp_path, own_home, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    household_wav("kitchen.flac", 2)
    app(["analyze", "kitchen.flac", "--state", str(own_home / "state/audiary"), "--start", "2024-01-01T12:00Z"])
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        capsys.readouterr()
        exec(example, {})
        assert len(capsys.readouterr().out.splitlines()) > 5


@pytest.mark.parametrize(
    "loading",
    [
        "raise_signal(SIGINT)",
        "try: raise_signal(SIGINT)\nexcept KeyboardInterrupt: raise ImportError from None",
        "class Finalised:\n    def __del__(self): raise_signal(SIGINT)\nFinalised()\nwhile True: pass",
    ],
)
def test_ctrl_c_while_a_library_loads_ends_the_command_quietly(tmp_path, loading):
    (tmp_path / "cyclopts.py").write_text(f"from signal import *\n{loading}")
    done = audiary("status", env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=False)
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_closed_standard_stream_changes_nothing(closed):
    assert audiary("status", "--json", preexec_fn=lambda: os.close(closed), check=False).returncode == 3
