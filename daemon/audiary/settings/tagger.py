"""The model's settings, and where a fetched model lies."""

import os
from pathlib import Path

from platformdirs import site_data_path, user_data_path

from audiary_pipeline.settings import Section

FILE = "yamnet.tflite"


class TaggerSettings(Section, frozen=True):
    enabled: bool = True
    model: Path | None = None  # YAMNet's file. None: the fetched one, if there is one

    @property
    def file(self) -> Path | None:
        """The model to use, as things stand now. A file that the settings name is given even if it is missing."""
        return (self.model or fetched()) if self.enabled else None


def own_place() -> Path:
    return user_data_path("audiary") / FILE


def shared_place() -> Path:
    """For all users, and for the system service, which sees no home folder."""
    return site_data_path("audiary") / FILE


def fetched() -> Path | None:
    return next(filter(os.path.lexists, (own_place(), shared_place())), None)


def place_to_fetch() -> Path:
    """Root fetches for the whole machine, unless it was given a data folder outside its home."""
    own = own_place()
    shares = os.geteuid() == 0 and ("SUDO_USER" in os.environ or own.is_relative_to(os.path.expanduser("~root")))
    return shared_place() if shares and "XDG_DATA_HOME" not in os.environ else own
