"""Changing a settings file, and keeping its comments and whatever else it says."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from audiary.settings import Settings, load_settings, read_text

HEADING = "# Audiary's settings. docs/settings.md has them all.\n"


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()  # so that a link stays one
        self.before = load_settings(path) if path.exists() else Settings()
        self._document: Any = tomlkit.parse(read_text(path) if path.exists() else HEADING)

    def put(self, table: str, key: str, value: object) -> None:
        self._document.setdefault(table, {})[key] = value

    def append(self, tables: str, **values: object) -> None:
        """Add one of `[[tables]]`."""
        if tables not in self._document:
            self._document.add(tomlkit.nl())
        self._document.setdefault(tables, tomlkit.aot()).append(values)

    def put_in(self, tables: str, place: int, key: str, value: object) -> None:
        self._document[tables][place][key] = value

    def save(self) -> None:
        """Wholly or not at all. A new file is private, since it may hold passwords."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        part = self.path.with_name(f"{self.path.name}.part")
        try:
            part.touch(0o600)
            if self.path.exists():
                status = self.path.stat()
                part.chmod(status.st_mode)
                os.chown(part, status.st_uid, status.st_gid)
            elif (folder := part.parent.stat()).st_mode & 0o777 == 0o750 and folder.st_gid != os.getegid():
                os.chown(part, -1, folder.st_gid)  # the folder is the system service's, which must read the file
                part.chmod(0o640)
            part.write_text(tomlkit.dumps(self._document), "utf-8")
            load_settings(part)
            part.replace(self.path)
        finally:
            part.unlink(missing_ok=True)
