"""CURVE keys, in ZeroMQ's own certificate files."""

import os
from pathlib import Path

import zmq

from audiary.errors import AudiaryError
from audiary.settings.publish import KEY, is_key


def create(folder: Path, name: str) -> tuple[Path, Path]:
    """Write NAME.key, to hand out, and NAME.key_secret, which only this user can read. Overwrites nothing."""
    paths = folder / f"{name}.key", folder / f"{name}.key_secret"
    if taken := [path for path in paths if path.exists()]:
        raise AudiaryError(f"{taken[0]} already exists. Choose another name, or remove it first.")
    public, secret = (key.decode() for key in zmq.curve_keypair())
    text = f'curve\n    public-key = "{public}"\n'
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(paths[1], "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(f'{text}    secret-key = "{secret}"\n')
        paths[0].write_text(text)
    except OSError as error:
        raise AudiaryError(f"Cannot write keys to {folder}: {error.strerror}.") from error
    return paths


def public(key_or_path: str | Path) -> bytes:
    """A public key, given as its 40 characters or as the file that holds it."""
    text = str(key_or_path)
    return text.encode() if is_key(text) else _load(Path(text))[0]


def pair(path: str | Path) -> tuple[bytes, bytes]:
    """The public and the secret key in a .key_secret file."""
    if is_key(str(path)):
        raise AudiaryError("Give the secret key as the path of its .key_secret file, and not the key itself.")
    public_key, secret_key = _load(Path(path))
    if secret_key is None:
        raise AudiaryError(f"{path} holds no secret key. Give the .key_secret file that `audiary keys` made.")
    return public_key, secret_key


def _load(path: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate

    try:
        keys = load_certificate(os.path.expanduser(path))
    except OSError as error:
        raise AudiaryError(f"Cannot read the key file {path}: {error.strerror or 'there is no such file'}.") from None
    except (ValueError, IndexError):
        keys = b"", None
    if not all(KEY.fullmatch(key.decode("latin-1")) for key in keys if key is not None):
        raise AudiaryError(f"{path} is not a key file. Make one with `audiary keys`.")
    return keys
