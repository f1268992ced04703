import os
import signal
import subprocess
import sys

import psutil
import pytest
from numba import njit

from audiary.running.kernels import saying_if_compiling
from audiary.running.memory import release_compiler
from support.daemon import SLOW, Running, audiary, household_wav
from support.peers import wait_until

LATE_KERNELS = """
import gc, sys
import audiary.running.daemon
from numba.core.dispatcher import Dispatcher
from audiary.demo.household import Household
from audiary.running.kernels import warm_up
from audiary.tagger.yamnet import Path, load
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import EngineSettings

def loaded():
    kernels = (each for each in gc.get_objects() if type(each).__mro__[1:2] == (Dispatcher,))
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

warm_up()
warm = loaded()
engine = Engine(EngineSettings(), tagger=load(Path(sys.argv[1])) if sys.argv[1:] else None)
for _, block in zip(range(90), Household().blocks(seconds=10)):
    engine.feed(block)
engine.close()
assert warm and loaded() == warm, loaded() - warm
heavy = {"av", "librosa", "matplotlib", "scipy.linalg", "sklearn"} & sys.modules.keys()
assert not heavy, f"the daemon cannot afford {heavy}"
"""


def test_the_warm_up_leaves_no_kernel_for_a_household_to_load():
    subprocess.run([sys.executable, "-c", LATE_KERNELS], check=True, timeout=SLOW)


def test_nor_does_it_with_the_model(shared):
    subprocess.run([sys.executable, "-c", LATE_KERNELS, shared / "models/yamnet.tflite"], check=True, timeout=SLOW)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_compiler_is_let_go_and_still_works():
    def resident():
        return sum(part.rss for part in psutil.Process().memory_maps() if "llvm" in part.path.lower())

    assert njit(lambda x: 2 * x)(1) == 2
    before = resident()
    release_compiler()
    assert resident() < before / 4
    assert njit(lambda x: 3 * x)(1) == 3


def test_compiling_is_explained_once_and_only_when_it_happens():
    said, double = [], njit(lambda x: 2 * x)
    double(1)
    with saying_if_compiling(said.append):
        double(2)
        assert not said
        double(0.5)
        double(1j)
    assert len(said) == 1


def test_with_nowhere_to_keep_the_kernels_one_line_says_what_to_set(tmp_path):
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "/dev/null/cache"}
    done = audiary("analyze", household_wav(tmp_path / "a.wav", 0.5), env=os.environ | nowhere, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "NUMBA_CACHE_DIR" in done.stderr


def test_ctrl_c_does_not_wait_for_the_first_compile(tmp_path):
    cache = tmp_path / "cache"
    env = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    with Running(tmp_path / "state", "-", env=env, stdin=subprocess.PIPE) as daemon:
        wait_until(lambda: "Compiling" in daemon.log, "the compiler", SLOW)
        assert daemon.stop(signal.SIGINT) == 0
        assert "Listening" not in daemon.log
    assert not list(cache.rglob("coclustering*.nbi"))  # which come last


def test_a_kernel_that_there_is_no_room_to_keep_still_runs(tmp_path):
    code = """import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
from audiary.running.kernels import start_numba; start_numba()"""
    subprocess.run([sys.executable, "-B", "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
    assert list(tmp_path.rglob("*.nbi"))
    assert not list(tmp_path.rglob("*.nbc"))
