"""The time zone of the commands that speak of local days."""

from typing import Annotated
from zoneinfo import ZoneInfo

from cyclopts import Parameter

from audiary.settings import Settings, load_settings

Timezone = Annotated[str | None, Parameter(help="Such as Europe/Paris. By default the settings', else this machine's.")]


def chosen_zone(timezone: str | None, config: str | None) -> ZoneInfo | None:
    return (load_settings(config) if timezone is None else Settings(timezone=timezone)).zone
