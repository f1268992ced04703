"""Numbers as a diary gives them."""

from audiary.cli.tables import duration


def roughly(seconds: float) -> str:
    return duration(round(seconds / 60) * 60) if seconds >= 59.5 else f"{max(round(seconds), 1)} s"


def decibels(level: float) -> str:
    return f"{round(level)} dB"
