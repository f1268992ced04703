"""What a user may change about the engine."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, le=100)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the settings file."""


class Room(NamedTuple):
    name: str | None  # None for a lone source
    calibration_db: float = 0.0


class KeySettings(Section, frozen=True):
    """What a key sound is expected to be like, against the average sound (eq. 5 and 7)."""

    alpha: Positive = 1.0  # how often it occurs
    beta: Positive = 1.0  # its total time
    gamma: Positive = 1.0  # the length of one occurrence
    delta: Positive = 1.0  # how much that length may vary
    eta: Annotated[float, Meta(gt=0, le=1)] = 0.25  # the most of the time that key sounds may cover


class AlertSettings(Section, frozen=True):
    enabled: bool = True
    false_per_hour: Annotated[float, Meta(ge=0.01, le=60)] = 0.5  # how often routine sounds may raise one
    learning_minutes: Annotated[float, Meta(ge=1, le=20)] = 20.0
    repeat_minutes: Annotated[float, Meta(ge=0.5, le=60)] = 3.0  # for a loud new sound that goes on


class DangerSettings(Section, frozen=True):
    """Which kinds of danger raise an alert. `AlertSettings` has no say in this."""

    smoke_alarm: bool = True
    carbon_monoxide_alarm: bool = True
    other_alarm: bool = True
    glass: bool = True
    scream: bool = True


class BackdropSettings(Section, frozen=True):
    enabled: bool = True
    minutes: Annotated[float, Meta(ge=2, le=20)] = 5.0  # for which a sound must go on to be a backdrop


class EngineSettings(Section, frozen=True):
    window_minutes: Annotated[float, Meta(ge=5, le=120)] = 30.0
    table: Literal["time-share", "acoustic", "effects"] = "time-share"  # what scenes are categorised by
    calibration_db: Annotated[float, Meta(ge=-200, le=200)] = 0.0  # added to every level, which is in dBFS
    key: KeySettings = KeySettings()
    backdrops: BackdropSettings = BackdropSettings()
    alerts: AlertSettings = AlertSettings()
    dangers: DangerSettings = DangerSettings()
