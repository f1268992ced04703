"""The recordings that one source has imported, known by their content."""

from collections.abc import Iterable

from audiary.analysis.plan import Recording
from audiary.journal.rows import ImportedFile
from audiary.sources.recordings import fingerprint, whole_fingerprint


class Ledger:
    def __init__(self, files: Iterable[ImportedFile]) -> None:
        self._files = {file.fingerprint: file for file in files}
        in_order = sorted(self._files.values(), key=lambda file: (file.start, file.seconds))
        self._by_path = {file.path: file for file in in_order}
        self._marks: dict[Recording, str] = {}

    def mark(self, recording: Recording) -> str:
        """What a recording is known by, which begins with its fingerprint.

        Behind a noise gate, two quiet hours give the same bytes. So such a file is known by its time too.
        """
        if recording not in self._marks:
            mark = fingerprint(recording.path)
            if whole := whole_fingerprint(recording.path):
                when = recording.start.timestamp() if recording.start else ascii(recording.path.name)
                mark = f"{mark} {whole} {when}"
            self._marks[recording] = mark
        return self._marks[recording]

    def find(self, recording: Recording) -> ImportedFile | None:
        """The same recording, under any name."""
        if not self._files:
            return None
        mark = self.mark(recording)
        bare = self._files.get(mark.split()[0])  # format 1 of the journal knew every file by its fingerprint alone
        return self._files.get(mark) or (bare if bare and bare.start == recording.start else None)

    def at_other_time(self, recording: Recording) -> ImportedFile | None:
        """The same bytes from the same path, whatever start they were given."""
        file = self.at_path(recording)
        return file if file and self.mark(recording).split()[:2] == file.fingerprint.split()[:2] else None

    def at_path(self, recording: Recording) -> ImportedFile | None:
        """What an earlier import last read from the same path, whatever is there now."""
        return self._by_path.get(str(recording.path.resolve()))

    def add(self, file: ImportedFile) -> None:
        self._files[file.fingerprint] = file
