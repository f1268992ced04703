import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# As the command line has it. Beside a second worker, more threads spin on small matrices for seconds.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Fixtures that outlive a test must not find a model that was fetched on this machine either.
os.environ["XDG_DATA_HOME"] = os.environ["XDG_DATA_DIRS"] = os.devnull
# A run in the background of a script ignores Ctrl-C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public recordings, which is no part of the project."""
    path = Path(os.environ.get("AUDIARY_SHARED", Path(__file__).parents[2] / "shared"))
    if not (path / "corpus").is_dir():
        pytest.skip(f"no recordings in {path}; set AUDIARY_SHARED")
    return path


@pytest.fixture(scope="session")
def short_takes(shared, tmp_path_factory):
    """A recording in which no take is heard twice, and its truth."""
    from support import yardstick

    path = tmp_path_factory.mktemp("takes") / "takes.wav"
    return path, yardstick.short_takes(shared, path)


@pytest.fixture
def fetch_model(shared, own_home):
    """Call it to put the model where `audiary model fetch` does. It returns that place."""

    def fetch_model():
        (path := own_home / "data/audiary/yamnet.tflite").parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to((shared / "models/yamnet.tflite").absolute())
        return path

    return fetch_model


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test sees the settings, the journal or the model of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    monkeypatch.setenv("XDG_DATA_DIRS", str(home / "shared"))
    for variable in ("NOTIFY_SOCKET", "WATCHDOG_USEC"):
        monkeypatch.delenv(variable, raising=False)
    return home


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("AUDIARY_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nAUDIARY_NO_SKIPS is set, so the skipped tests fail this run.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
