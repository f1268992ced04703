"""The recordings that one source has imported, known by their content."""

from collections.abc import Iterable

from audiary.analysis.plan import Recording
from audiary.journal.rows import ImportedFile
from audiary.sources.recordings import (
    PROBE_BYTES,
    PROBES,
    WHOLE,
    fingerprint,
    has_fingerprint,
    is_mostly_silent,
    whole_fingerprint,
)


class Ledger:
    def __init__(self, files: Iterable[ImportedFile]) -> None:
        self._files = {file.fingerprint: file for file in files}
        in_order = sorted(self._files.values(), key=lambda file: (file.start, file.seconds))
        self._by_path = {file.path: file for file in in_order}
        self._any_sampled = any(not mark.startswith(WHOLE) for mark in self._files)
        self._marks: dict[Recording, str] = {}

    def mark(self, recording: Recording) -> str:
        """What a recording is known by, which begins with a fingerprint.

        Behind a noise gate, two quiet hours give the same bytes. So such a file is known by its time too.
        """
        if recording not in self._marks:
            path = recording.path
            if is_mostly_silent(path):
                mark = (
                    f"{whole_fingerprint(path)} {recording.start.timestamp() if recording.start else ascii(path.name)}"
                )
            else:
                mark = whole_fingerprint(path) if path.stat().st_size < PROBES * PROBE_BYTES else fingerprint(path)
            self._marks[recording] = mark
        return self._marks[recording]

    def find(self, recording: Recording) -> ImportedFile | None:
        """The same recording, under any name."""
        if not self._files:
            return None
        mark = self.mark(recording)
        if mark in self._files or not (self._any_sampled and mark.startswith(WHOLE)):
            return self._files.get(mark)
        file = self._files.get(fingerprint(recording.path))  # as format 1 of the journal knew every file
        return file if file and (" " not in mark or file.start == recording.start) else None

    def at_other_time(self, recording: Recording) -> ImportedFile | None:
        """The same bytes from the same path, whatever start they were given."""
        file = self.at_path(recording)
        return file if file and has_fingerprint(recording.path, file.fingerprint) else None

    def at_path(self, recording: Recording) -> ImportedFile | None:
        """What an earlier import last read from the same path, whatever is there now."""
        return self._by_path.get(str(recording.path.resolve())) if self._by_path else None

    def add(self, file: ImportedFile) -> None:
        self._files[file.fingerprint] = file
