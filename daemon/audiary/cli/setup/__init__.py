"""Each step takes its flag or else asks. An answer that fails is asked again, and a flag that fails is an error."""

import os
import shlex
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

from cyclopts import Parameter

from audiary.cli.install_service import install_service
from audiary.cli.setup.asking import agrees
from audiary.cli.setup.microphone import ask_source, take_source
from audiary.cli.setup.model import ask_model, take_model
from audiary.cli.setup.phone import ask_ping, ask_webhook, take_ping, take_webhook
from audiary.errors import AudiaryError
from audiary.settings import Profile, default_file
from audiary.settings.editing import SettingsFile
from audiary.settings.integrations import WebhookFormat
from audiary.state import SYSTEM_STATE, default_state, is_running
from audiary.status import read_status

Flag = Annotated[bool, Parameter(show_default=False)]


def setup(
    *,
    config: Path | None = None,
    source: str | None = None,
    room: str | None = None,
    place: str | None = None,
    model: str | None = None,
    notify: str | None = None,
    format: WebhookFormat | None = None,
    ping: str | None = None,
    service: Flag = False,
    yes: Flag = False,
) -> None:
    """Choose a microphone, the model, notifications, a ping and the service, and write the settings.

    Parameters
    ----------
    config
        The settings file to write. What it already says is kept.
    source
        Part of a microphone's name, or a camera's URL.
    room
        Add the source under this name, beside those that the settings have.
    place
        Make it and them the rooms of a place with this name; or none. By default it joins the place that they have.
    model
        fetch to download the model (4 MB), the path of a copy, or none.
    notify
        A webhook's URL, which gets a test notification; ntfy for a new topic on ntfy.sh; or none.
    format
        The webhook's format. By default, it goes by the URL's host.
    ping
        A monitor's URL, to be called while all is well; or none.
    service
        Install and start the service for this user, and keep it running after logout.
    yes
        Ask nothing, and leave out each step that has no flag.
    """
    if str(config) in get_args(Profile):
        raise AudiaryError(f'{config} is a profile. Give a file, and put profile = "{config}" at its top.')
    path = Path(os.path.expanduser(config or default_file()))
    usual = path.resolve() == default_file().resolve()
    if service and not usual:
        raise AudiaryError(f"The service reads {default_file()}, so leave out --config or --service.")
    if (room or place) and not source:
        raise AudiaryError("--room and --place go with the --source that is to be added.")
    file = SettingsFile(path)
    steps: list[tuple[str | None, Callable[[SettingsFile], str], Callable[[SettingsFile, str], None]]] = [
        (source, ask_source, partial(take_source, room=room, place=place, asking=not yes)),
        (model, ask_model, take_model),
        (notify, ask_webhook, partial(take_webhook, format=format, asking=not yes)),
        (ping, ask_ping, take_ping),
    ]
    for flag, ask, take in steps:
        if flag is not None:
            take(file, flag)
        while flag is None and not yes:
            try:
                take(file, ask(file))
                break
            except AudiaryError as error:
                print(error)
    file.save()
    print(f"\nWrote {file.path}.")
    offered = usual and not yes and shutil.which("systemctl")
    if service or (
        offered and agrees("Start Audiary as a service, now and at each boot, and keep it running after logout?")
    ):
        install_service(user=True, linger=True)
    elif is_running(state := default_state()):
        sudo = "sudo " * (state == SYSTEM_STATE)
        print(f"Audiary is still running with its old settings. To reload: {sudo}kill -HUP {read_status(state).pid}")
    else:
        print("To start listening: audiary run" + f" --config {shlex.quote(str(path))}" * (not usual))
    print("When you go out: audiary mode away. Audiary replaces no certified alarm.")
