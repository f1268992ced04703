"""Today's names, filled into events on their way to the journal."""

import sqlite3
from typing import Any

from msgspec.structs import replace

from audiary import events as ev
from audiary.names import follow


class Names:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._sounds: dict[int, str] = dict(db.execute("SELECT id, name FROM sounds WHERE name NOT NULL"))
        self._categories: dict[int, str] = dict(db.execute("SELECT id, name FROM categories WHERE name NOT NULL"))

    def fill(self, event: Any) -> Any:
        """Learn from an event that changes a name, and give any other the name of its sound or category."""
        if not hasattr(event, "name"):
            return event
        about_sound = hasattr(event, "sound")
        names, id = (self._sounds, event.sound) if about_sound else (self._categories, event.category)
        before = names.get(id)
        follow(names, event)
        name = before if type(event) is ev.SoundForgotten else names.get(getattr(event, "into", id))
        return event if name == event.name else replace(event, name=name)
