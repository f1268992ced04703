"""A computer whose clocks a test sets."""

from support.happenings import ORIGIN

DAY = 86400
YEAR = 365 * DAY


class FakeComputer:
    """`true` is the real time, in seconds since 1970, and the wall clock is `error` ahead of it."""

    def __init__(self, true=None, error=0.0):
        self.true = ORIGIN.timestamp() if true is None else true
        self.error = error
        self.steady, self.boots, self.has_server = 30.0, 1, False

    def wait(self, seconds):
        self.true += seconds
        self.steady += seconds

    def reboot(self, off=600.0, error=0.0):
        self.true += off
        self.steady, self.boots, self.error, self.has_server = 30.0, self.boots + 1, error, False

    def read(self):
        return self.steady, self.true + self.error - self.steady

    def boot(self):
        return str(self.boots)

    def synchronised(self):
        return self.has_server
