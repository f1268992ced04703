import shutil

import pytest

from audiary.cli import app
from audiary.journal.reader import Reader
from support.room import NAMES, ROUND, Hall


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    state = tmp_path_factory.mktemp("learned")
    with Hall(state, block=10) as hall:
        hall.hear(190, *ROUND)
    return state


@pytest.fixture
def state(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "state")


@pytest.fixture
def ids(state):
    return dict(zip(NAMES, (it.sound for it in Reader(state).occurrences()[-3:]), strict=True))


@pytest.fixture
def command(state, capsys):
    def command(*words, state=state):
        app([*map(str, words), "--state", str(state)], exit_on_error=False)
        return "".join(capsys.readouterr())

    return command
