"""`audiary keys`."""

import os
import re
from pathlib import Path

import platformdirs
from msgspec.json import encode

from audiary.errors import AudiaryError
from audiary.wire import keys as key_files


def keys(*names: str, folder: Path | None = None) -> None:
    """Make CURVE keys, which publishing beyond this machine needs.

    Parameters
    ----------
    names
        A pair of keys is made for each. With none, for "daemon" and "client".
    folder
        Where to put them. By default, "keys" in your settings folder.
    """
    folder = Path(os.path.expanduser(folder or platformdirs.user_config_path("audiary") / "keys")).absolute()
    for name in names:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise AudiaryError(f"{name!r} cannot name a key. Use letters, digits and dashes, and --folder for a place.")
    made = {name: key_files.create(folder, name) for name in dict.fromkeys(names or ("daemon", "client"))}
    for name, (public, secret) in made.items():
        print(f"{name}: {public} is public, and {secret.name} beside it is secret.")

    def quoted(name: str) -> str:
        return encode(str(folder / name)).decode()

    clients = [name for name in made if name != "daemon"] or ["client"]
    allowed = ", ".join(quoted(f"{name}.key") for name in clients)
    print(
        f"""
In the daemon's settings:

    [publish]
    endpoints = ["tcp://0.0.0.0:5556"]  # requests use the next port, 5557
    secret_key = {quoted("daemon.key_secret")}
    allowed_clients = [{allowed}]

On a client, with copies of these two files:

    audiary listen --connect tcp://HOST:5556 --server-key daemon.key --secret-key {clients[0]}.key_secret"""
    )
