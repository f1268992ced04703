import getpass
import grp
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from platformdirs import user_config_path

from audiary.bundled import bundled
from audiary.errors import AudiaryError

# The system unit's ProtectHome and PrivateTmp hide these.
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
SYSTEM_SETTINGS = Path("/etc/audiary/settings.toml")


def install_service(
    *, user: bool = False, linger: bool = False, show: Annotated[bool, Parameter(name="--print")] = False
) -> None:
    """Install a systemd unit that runs this installation of Audiary, and start it.

    Parameters
    ----------
    user
        Install it for this user, and not for the system.
    linger
        With --user, also keep it running while you are logged out, from each boot.
    show
        Print the unit, and change nothing.
    """
    unit = unit_text(user)
    if show:
        print(unit, end="")
        return
    if not shutil.which("systemctl"):
        raise AudiaryError("This machine has no systemd; start `audiary run` from its own service manager.")
    if user:
        _write(user_config_path("systemd") / "user/audiary.service", unit)
    else:
        _check_system_can_run_us()
        _write(Path("/etc/sysusers.d/audiary.conf"), (bundled("systemd") / "audiary.sysusers").read_text())
        _call("systemd-sysusers", "audiary.conf")
        _call("install", "-d", "-m", "750", "-g", "audiary", str(SYSTEM_SETTINGS.parent))  # they may hold passwords
        if SYSTEM_SETTINGS.exists():  # `audiary setup` made it private
            _call("chgrp", "audiary", str(SYSTEM_SETTINGS))
            _call("chmod", "g+r", str(SYSTEM_SETTINGS))
        _write(Path("/etc/systemd/system/audiary.service"), unit)
    systemctl = ["systemctl", "--user"] if user else ["systemctl"]
    for command in (["daemon-reload"], ["enable", "audiary"], ["restart", "audiary"]):
        _call(*systemctl, *command)
    if user and linger:
        _linger()
    elif user:
        print("Audiary is running. To keep it running while you are logged out: loginctl enable-linger")
    else:
        print("Audiary is running. To use its commands: sudo usermod -aG audiary $USER, then log in again.")


def unit_text(user: bool) -> str:
    text = (bundled("systemd") / ("audiary-user.service" if user else "audiary.service")).read_text()
    python = sys.executable.replace("%", "%%")
    return text.replace("/usr/bin/env audiary", f'"{python}" -P -m audiary')


def _linger() -> None:
    command = ["loginctl", "--no-ask-password", "enable-linger", getpass.getuser()]
    name = shlex.quote(command[-1])
    if shutil.which("loginctl") and subprocess.run(command, capture_output=True).returncode == 0:
        print("Audiary is running. Lingering is on, so it starts at boot and goes on when you log out.")
    else:
        print(f"Audiary is running, but STOPS WHEN YOU LOG OUT until you run: sudo loginctl enable-linger {name}")
    # Only the group keeps its right to the sound cards while nobody is logged in.
    with suppress(KeyError):
        if os.geteuid() and grp.getgrnam("audio").gr_gid not in os.getgroups():
            print(f"To hear a microphone while you are logged out: sudo usermod -aG audio {name}, and reboot.")


def _check_system_can_run_us() -> None:
    if os.geteuid() != 0:
        raise AudiaryError("The system unit needs root: use sudo, or --user for a unit of your own.")
    for path in (Path(sys.executable), Path(sys.executable).resolve(), Path(__file__)):
        if any(path.is_relative_to(folder) for folder in HIDDEN):
            raise AudiaryError(
                f"The system unit cannot see {path}; install Audiary with the system's Python "
                "in a place such as /opt/audiary, or use --user."
            )


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    print(f"Wrote {path}")


def _call(*command: str) -> None:
    if subprocess.run(command).returncode:
        raise AudiaryError(f"`{' '.join(command)}` failed; put that right and run this again.")
