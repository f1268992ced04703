"""The `audiary` command. It imports next to nothing until it is ready for Ctrl-C."""

import os
import signal
import sys
import threading


def main() -> None:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def unraisable(details: "sys.UnraisableHookArgs") -> None:
        if details.exc_type is not KeyboardInterrupt:
            sys.__unraisablehook__(details)
        elif threading.main_thread().is_alive():  # it was lost in a finaliser or a callback of LLVM's, so repeat it
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()

    try:
        sys.unraisablehook = unraisable
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a script's background job ignores it
            signal.signal(signal.SIGINT, interrupt)
        _open_standard_streams()
        from audiary import cli

        cli.main()
    except (KeyboardInterrupt, Exception):
        if interrupted:  # a library that is loading may turn it into any other error
            sys.exit(128 + signal.SIGINT)
        raise


def _open_standard_streams() -> None:
    """One that was closed would give its number to a file of the journal, which would then be read or printed to."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


if __name__ == "__main__":
    main()
