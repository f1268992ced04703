"""What new settings mean for the sources. Only those that they change are touched, so the others have no gap."""

from functools import partial

from msgspec.structs import replace

from audiary.errors import AudiaryError
from audiary.running.faults import Faults
from audiary.running.supervisor import Supervisor
from audiary.running.worker import Worker
from audiary.settings import Settings
from audiary.settings.sources import gathered


class Reload:
    """Making one changes nothing, and raises an error if the settings are to be refused."""

    def __init__(self, supervisor: Supervisor, settings: Settings) -> None:
        self._supervisor, self._settings = supervisor, settings
        self._wanted = wanted = {each.name: each for each in gathered(settings.sources)}
        self._kept = {name: worker for name, worker in supervisor.workers.items() if self._can_keep(worker)}
        self._new = [(each, supervisor.open(each)) for name, each in wanted.items() if name not in self._kept]

    def apply(self, faults: Faults) -> None:
        supervisor = self._supervisor
        supervisor.stop([worker for name, worker in supervisor.workers.items() if name not in self._kept])
        supervisor.workers, supervisor.unstarted = dict(self._kept), {}
        for name, worker in self._kept.items():
            if self._has_its_engine(worker):
                worker.reload(self._settings)
                continue
            worker.settings = self._wanted[name]
            with supervisor.changing, faults.noting(name):
                worker.replace_station(partial(supervisor.station, worker.settings, live=False))
        for each, source in self._new:
            supervisor.start(each, source)

    def _has_its_engine(self, worker: Worker) -> bool:
        old, new = self._supervisor.made_with[worker.name], self._settings
        same = (old.engine, old.tagger, worker.settings) == (new.engine, new.tagger, self._wanted.get(worker.name))
        return same and bool(worker.station.model) == bool(new.tagger.file)

    def _can_keep(self, worker: Worker) -> bool:
        """A file or a pipe cannot be opened again where it was left, so it keeps its worker and changes its engine."""
        if not worker.source.finite:
            return self._has_its_engine(worker)
        wanted = self._wanted
        if not (source := next((each for each in wanted.values() if each.input == worker.settings.input), None)):
            return False
        if replace(wanted.get(worker.name, source), calibration_db=worker.settings.calibration_db) == worker.settings:
            return True
        if worker.ended:
            return False
        raise AudiaryError(f"{worker.name} is a file or a pipe, so a change to its [[sources]] needs a restart.")
