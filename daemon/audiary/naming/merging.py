"""What a merge would do besides joining two sounds, so that the user can be told first."""

from collections.abc import Iterable

from audiary.journal import rows
from audiary.names import same
from audiary.settings.rules import Rule


def lost_name(sound: rows.Sound, into: rows.Sound) -> str | None:
    return sound.name if sound.name and into.name and not same(into.name, sound.name) else None


def would_hide(sound: rows.Sound, into: rows.Sound) -> bool:
    """Whether a named sound would vanish into an ignored one. The merge then ends the ignoring."""
    return bool(sound.name) and into.ignored and not sound.ignored


def consequences(sound: rows.Sound, into: rows.Sound, others: Iterable[rows.Sound], rules: Iterable[Rule]) -> list[str]:
    """A sentence for each. `others` are all the sounds of their source."""
    told = []
    if name := lost_name(sound, into):
        told.append(f'The name "{name}" goes.')
        if not any(same(other.name, name) for other in others if other.id != sound.id):
            stopped = (rule for rule in rules if same(rule.sound, name) and rule.covers(sound.source))
            told += [f'The rule "{rule.title}" can then no longer fire on {sound.source}.' for rule in stopped]
    if would_hide(sound, into):
        told.append(f"Sound {into.id} is ignored, and will no longer be.")
    elif into.ignored != sound.ignored:
        hidden, shown = (into, sound) if into.ignored else (sound, into)
        then = f"sound {shown.id} will be too" if into.ignored else "will no longer be"
        told.append(f"Sound {hidden.id} is ignored, and {then}.")
    return told
