"""The command line. Each command has a module, which is imported only when that command is asked for."""

import gc
import io
import logging
import os
import signal
import sys

from cyclopts import App, Parameter

from audiary.errors import AudiaryError

# Each line of help is here, and not in its module, so that `--help` imports none of them.
COMMANDS = [
    ("demo", "demo:demo", "Watch the daemon learn a synthesised household."),
    ("setup", "setup:setup", "Choose a microphone, the model, notifications and the service."),
    ("devices", "devices:devices", "List the microphones."),
    ("run", "run:run", "Listen to microphones, streams or files, and publish events."),
    ("analyze", "analyze:analyze", "Find the sounds and scenes in recordings."),
    ("listen", "listen:listen", "Print a daemon's events."),
    ("status", "status:status", "Show whether the daemon is running and what it hears."),
    ("mode", "mode:mode", "Show or set the mode: home or away."),
    ("alerts", "alerts:alerts", "List the latest alerts."),
    ("alert", "alerts:alert", "Hear an alert, name its sound, or say that it is normal."),
    ("sounds", "sounds:sounds", "List the sounds that were found."),
    ("review", "correcting:review", "Show what is most worth naming and checking."),
    ("occurrences", "correcting:occurrences", "List the latest occurrences."),
    ("similar", "correcting:similar", "Find moments like an occurrence, an alert or a recording."),
    ("play", "play:play", "Play an example of a sound, or an occurrence."),
    ("name", "naming:name", "Name a sound."),
    ("teach", "teach:teach", "Learn a sound from a few recordings of it."),
    ("merge", "naming:merge", "Make two sounds one."),
    ("split", "naming:split", "Take apart a sound that holds several things."),
    ("correct", "naming:correct", "Say what an occurrence is, or is not."),
    ("ignore", "naming:ignore", "Never count a sound as key or unusual."),
    ("forget", "naming:forget", "Drop a sound and its name."),
    ("undo", "naming:undo", "Take back a change."),
    ("categories", "sounds:categories", "List the categories of scenes and episodes."),
    ("name-category", "naming:name_category", "Name a category."),
    ("rules", "sounds:rules", "List the rules, and say if one cannot fire."),
    ("diary", "diary:diary", "Tell a day: its scenes, alerts and gaps."),
    ("report", "report:report", "Count each named sound's minutes and bouts, day by day."),
    ("export", "export:export", "Print occurrences or scenes as CSV, Audacity labels or TSV."),
    ("erase", "erase:erase", "Remove a time range for good."),
    ("relearn", "relearn:relearn", "Start a source's learning again, and keep the diary and the names."),
    ("model", "model:model", "Fetch the model, which tells sounds apart better."),
    ("web", "web:web", "Show the link to the web page, or serve it if the daemon is stopped."),
    ("keys", "keys:keys", "Make keys for publishing beyond this machine."),
    ("install-service", "install_service:install_service", "Install a systemd unit."),
]

app = App(
    name="audiary",
    help="Listens all day, learns the sounds of a place, and writes a diary.",
    default_parameter=Parameter(negative=()),
    result_action="return_int_as_exit_code_else_zero",
)
for place, (name, target, summary) in enumerate(COMMANDS):
    app.command(f"audiary.cli.{target}", name=name, help=summary, sort_key=place)


def main() -> None:
    # Set before NumPy loads. Our matrices are small, so more threads would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    gc.set_threshold(50_000)  # or the collector walks Numba's objects over and over while they load
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    logging.basicConfig(format="%(message)s")
    try:
        code = app()
        sys.stdout.flush()
    except BrokenPipeError:  # as in `audiary listen | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 128 + signal.SIGPIPE
    except (AudiaryError, OSError) as error:
        code = f"audiary: {error}"
    except RuntimeError as error:
        if "no locator available" not in str(error):  # Numba's words
            raise
        code = "audiary: There is no folder to keep compiled code in. Set NUMBA_CACHE_DIR to one that you can write to."
    gc.freeze()  # and once more at exit
    sys.exit(code)
