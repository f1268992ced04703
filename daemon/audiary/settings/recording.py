"""What audio may reach the disk. By default, none."""

from typing import Annotated

from msgspec import Meta

from audiary_pipeline.settings import Section

Roll = Annotated[float, Meta(ge=0, le=60)]


class ExampleSettings(Section, frozen=True):
    save: bool = False


class ClipSettings(Section, frozen=True):
    alerts: bool = False
    sounds: tuple[int | str, ...] = ()  # ids and names
    pre_roll_seconds: Roll = 3.0
    post_roll_seconds: Roll = 3.0
    longest_seconds: Annotated[float, Meta(ge=1, le=300)] = 30.0  # between the two
    max_megabytes: Annotated[float, Meta(gt=0)] = 500.0  # for all sources together
    keep_days: Annotated[float, Meta(gt=0)] = 30.0
    keep_speech: bool = False  # for saved examples too
