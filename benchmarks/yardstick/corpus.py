"""Build the corpus that compose.py mixes, from copies of four public data sets.

    python corpus.py OUT --esc50 DIR --librispeech DIR --music DIR --blanket DIR

Every clip is mixed to mono, resampled to 16 kHz, normalised and saved as Ogg Vorbis. index.csv credits each one.
"""

import argparse
import csv
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

RATE = 16_000
PEAK = 0.9
CLIPS_PER_SPEAKER = 10
CHAPTERS = ["1688-142285", "2033-164914", "2609-156975", "3080-5032", "367-130732"]
PIECES = [
    "Faith (love remix)", "Find You (march remix)", "Halls of Despair", "Home", "Leaving Millie (live piano)",
    "March of the Zargansk", "Now or Never", "Purgatory's Mansion", "Remember", "The Haunting",
    "Tiberian National Anthem", "Wild Waters",
]  # fmt: skip
BEDS = {
    "birds": "birds", "boat": "boat", "street": "city", "cafe": "coffee-shop", "rain": "rain",
    "night": "summer-night", "shore": "waves",
}  # fmt: skip


class Clip(NamedTuple):
    original: Path
    name: str
    label: str
    source: str
    credit: str


def find(folder: Path, *names: str) -> Path:
    """The first of the files called `names` that is anywhere below `folder`."""
    for name in names:
        for path in sorted(folder.rglob(name)):
            return path
    raise SystemExit(f"{folder} holds no {names[0]}")


def esc50(folder: Path) -> Iterator[Clip]:
    index = find(folder, "esc50.csv")
    root = index.parents[1]
    credits = dict(re.findall(r"\[(\S+)\.ogg\]: (.+)", find(root, "LICENSE").read_text(encoding="utf-8")))
    with open(index, encoding="utf-8") as rows:
        # The order of the index decides which recordings a seed draws.
        for row in sorted(csv.DictReader(rows), key=lambda row: (int(row["target"]), row["filename"])):
            if int(row["fold"]) <= 3:
                name = f"{row['fold']}-{row['src_file']}-{row['take']}"
                credit = f"ESC-50 (K. Piczak, CC BY-NC 3.0): {credits.get(name, 'see its LICENSE')}"
                label = row["category"].replace("_", "-")
                yield Clip(root / "audio" / row["filename"], name, label, row["src_file"], credit)


def librispeech(folder: Path) -> Iterator[Clip]:
    credit = "LibriSpeech (Panayotov et al., CC BY 4.0)"
    for chapter in CHAPTERS:
        for number in range(CLIPS_PER_SPEAKER):
            name = f"{chapter}-{number:04}"
            yield Clip(find(folder, f"{name}.flac"), name, "speech", chapter.split("-")[0], credit)


def music(folder: Path) -> Iterator[Clip]:
    for piece in PIECES:
        original = find(folder, *(f"{piece}.{kind}" for kind in ("mp3", "ogg")))
        yield Clip(original, re.sub(r"\W+", "_", piece), "music", piece, "Tanner Helland, CC BY 4.0")


def blanket(folder: Path) -> Iterator[Clip]:
    for place, name in BEDS.items():
        yield Clip(find(folder, f"{name}.ogg"), name, f"bed-{place}", place, "Blanket; see BEDS-LICENSING.md")


def convert(original: Path, target: Path) -> None:
    samples, rate = soundfile.read(original, dtype="float32", always_2d=True)
    samples = soxr.resample(samples.mean(axis=1), rate, RATE)
    samples *= PEAK / (np.abs(samples).max() or 1)
    target.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(target, "w", RATE, 1) as out:
        for start in range(0, len(samples), RATE):  # libsndfile's Vorbis encoder can crash on one long write
            out.write(samples[start : start + RATE])


def main() -> None:
    readers = [esc50, librispeech, music, blanket]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    for read in readers:
        parser.add_argument(f"--{read.__name__}", type=Path, required=True, metavar="DIR")
    args = parser.parse_args()
    clips = [clip for read in readers for clip in read(getattr(args, read.__name__))]
    args.out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(find(args.blanket, "SOUNDS_LICENSING.md"), args.out / "BEDS-LICENSING.md")
    with open(args.out / "index.csv", "w", encoding="utf-8", newline="") as file:
        index = csv.writer(file)
        index.writerow(["path", "class", "source", "credit"])
        for clip in clips:
            path = f"{clip.label}/{clip.name}.ogg"
            convert(clip.original, args.out / path)
            index.writerow([path, clip.label, clip.source, clip.credit])


if __name__ == "__main__":
    main()
