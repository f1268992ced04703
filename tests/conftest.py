import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public recordings, which is no part of the project."""
    path = Path(os.environ.get("AUDIARY_SHARED", Path(__file__).parents[2] / "shared"))
    if not (path / "corpus").is_dir():
        pytest.skip(f"no recordings in {path}; set AUDIARY_SHARED")
    return path
