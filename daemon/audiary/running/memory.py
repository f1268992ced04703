"""Keeping the daemon small. What a system does not offer is left undone."""

import ctypes
import mmap
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_libc = ctypes.CDLL(None)
_BLAS = "scipy.linalg.cython_blas"
# An entry of /proc/self/smaps for a part of LLVM that cannot be written to, and never was.
_COMPILER_PAGES = re.compile(
    r"^([0-9a-f]+)-([0-9a-f]+) r-.p .*/lib(?:llvmlite|LLVM)[^/\n]*\n"
    r"(?:(?!Anonymous:).*\n)*Anonymous: +0 kB\n"
    r"(?:(?!Swap:).*\n)*Swap: +0 kB",
    re.MULTILINE,
)


def return_free_pages() -> None:
    """Large passing arrays leave holes among small, lasting ones, and glibc keeps those pages unless it is asked."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


@contextmanager
def without_scipy_blas() -> Iterator[None]:
    """At its first kernel, Numba imports SciPy's linear algebra if it can. No kernel uses its 16 MB."""
    hidden = _BLAS not in sys.modules
    if hidden:
        sys.modules[_BLAS] = None  # type: ignore[assignment]  # which makes importing it an ImportError
    try:
        yield
    finally:
        if hidden:
            del sys.modules[_BLAS]


def release_compiler() -> None:
    """Let go of LLVM's code, which loads the kernels and then never runs again. If it must, it is read in anew."""
    with suppress(OSError):  # not Linux
        for first, end in _COMPILER_PAGES.findall(Path("/proc/self/smaps").read_text(errors="replace")):
            start = int(first, 16)
            _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(int(end, 16) - start), mmap.MADV_DONTNEED)
