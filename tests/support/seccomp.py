"""A systemd unit's filter of system calls, without systemd: `Popen(command, preexec_fn=unit_filter(user))`."""

import ctypes
import errno
import re
import socket
import subprocess
from ctypes.util import find_library
from functools import cache

import pytest

from audiary.cli.install_service import unit_text
from support.peers import need

ALLOW, REFUSE, EQUALS = 0x7FFF0000, 0x00050000, 4  # from seccomp.h; an errno is added to REFUSE


class Comparison(ctypes.Structure):
    _fields_ = (("argument", ctypes.c_uint), ("how", ctypes.c_int), ("to", ctypes.c_uint64), ("_", ctypes.c_uint64))


@cache
def calls_in(name):
    if not name.startswith("@"):
        return {name}
    listed = subprocess.run([need("systemd-analyze"), "syscall-filter", name], capture_output=True, text=True).stdout
    return set().union(*map(calls_in, re.findall(r"^ +([@\w-]+)$", listed, re.MULTILINE)))


def unit_filter(user):
    """A function that loads the filter. As in systemd, the first line allows, and each later one adds or removes."""
    unit = unit_text(user)
    allowed = set(calls_in("@default"))
    for removes, names in re.findall(r"^SystemCallFilter=(~?)(.*)", unit, re.MULTILINE):
        calls = set().union(*map(calls_in, names.split()))
        allowed = allowed - calls if removes else allowed | calls

    library = ctypes.CDLL(find_library("seccomp") or pytest.skip("libseccomp is not installed"))
    library.seccomp_init.restype = ctypes.c_void_p
    refusal = getattr(errno, re.search(r"^SystemCallErrorNumber=(.*)", unit, re.MULTILINE)[1])
    context = ctypes.c_void_p(library.seccomp_init(REFUSE | refusal))

    def rule(action, call, *comparisons):
        number, array = library.seccomp_syscall_resolve_name(call.encode()), Comparison * len(comparisons)
        library.seccomp_rule_add_array(context, action, number, len(comparisons), array(*comparisons))

    for call in allowed - {"socket", "clone3"}:
        rule(ALLOW, call)  # which fails for the calls of other processors
    for family in re.search(r"^RestrictAddressFamilies=(.*)", unit, re.MULTILINE)[1].split():
        rule(ALLOW, "socket", Comparison(0, EQUALS, getattr(socket, family)))
    rule(REFUSE | errno.ENOSYS, "clone3")  # as RestrictNamespaces does, since it cannot see that call's flags

    def load():
        assert library.seccomp_load(context) == 0

    return load
