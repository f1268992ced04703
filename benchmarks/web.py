"""How quickly every view of the web page answers with a year of events in the journal.

python benchmarks/web.py [--state DIR] [--days 365]   # a DIR that has a journal is used again
"""

import argparse
import statistics
import sys
import tempfile
import time
from datetime import UTC, timedelta
from pathlib import Path

import httpx
from year import build_year

from audiary.journal.reader import Reader
from audiary.settings import Settings
from audiary.settings.web import WebSettings
from audiary.state import JOURNAL
from audiary.views.coverage import last_day
from audiary.views.web import access
from audiary.views.web.server import serving

TARGET_MS = 300
RUNS = 5
QUESTIONS = (
    "",
    "when did the doorbell ring last week?",
    "doorbell",
    "talk",
    "kettle or dishes or television last month",
    "dishes at night",
    "dorbell in the week of 21 December",
    "cooking",
    "what happened yesterday?",
    "what happened in the last year?",
    "anything unusual?",
    "gaps",
)


def measure(state: Path) -> bool:
    reader = Reader(state)
    busy = last_day(reader.sources()[0], UTC)
    (latest,) = reader.occurrences(limit=1, newest_first=True)
    moment, rarest = latest.start.timestamp(), min(reader.sounds(), key=lambda sound: (not sound.name, sound.count))
    usual = busy - timedelta(days=1)
    # A view is all that the browser must fetch to draw it, but for the static files.
    views = {
        "Live": ["/"],
        "Live, each update": ["/live/now", "/live/alerts?after=0"],
        "Day, an ordinary one": [f"/day/{usual}", f"/day/{usual}/sounds"],
        "Day, the busy one": [f"/day/{busy}", f"/day/{busy}/sounds"],
        "Day, a pick": [f"/picked?source={latest.source}&kind=occurrence&start={moment}&end={moment}"],
        "Sounds": ["/sounds"],
        "Sounds, the merge dialog": [f"/sounds/merging?sound={rarest.id}"],
        "Sounds, the review": ["/review"],
        "Sounds, each time of one": [f"/moments?sound={rarest.id}"],
        "Report, a week": ["/report"],
        "Report, a month": [f"/report?days={busy - timedelta(days=30)}..{busy}"],
        "Report, a year of one sound": [f"/report?days={busy - timedelta(days=364)}..{busy}&sound={rarest.id}"],
        "Report, a year of every sound": [f"/report?days={busy - timedelta(days=364)}..{busy}"],
    } | {f"Search: {text}": [str(httpx.URL("/search", params={"q": text}))] for text in QUESTIONS}
    print(f"{sum(sound.count for sound in reader.sounds()):,} occurrences. Medians of {RUNS}, over HTTP.\n")
    print("| View | Wall ms | CPU ms | kB |\n|---|---|---|---|")
    settings, slowest = Settings(timezone="UTC", web=WebSettings(port=0)), 0.0
    with serving(settings, state) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        began = time.perf_counter()
        client.base_url = client.get(access.link(state, address)).next_request.url
        first_visit = time.perf_counter() - began

        def once(paths: list[str]) -> tuple[float, float, float]:
            began, cpu = time.perf_counter(), time.process_time()
            size = sum(len(client.get(path).raise_for_status().content) for path in paths)
            return 1000 * (time.perf_counter() - began), 1000 * (time.process_time() - cpu), size / 1000

        for name, paths in views.items():
            wall, cpu, size = map(statistics.median, zip(*(once(paths) for _ in range(RUNS)), strict=True))
            slowest = max(slowest, wall)
            print(f"| {name} | {wall:.0f} | {cpu:.0f} | {size:.0f} |", flush=True)
    print(f"\nThe slowest took {slowest:.0f} ms, against a target of {TARGET_MS}.")
    print(f"The first visit also loads the web libraries, which took {1000 * first_visit:.0f} ms.")
    return slowest <= TARGET_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--state", type=Path)
    parser.add_argument("--days", type=int, default=365)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        state = options.state or Path(folder)
        if not (state / JOURNAL).exists():
            build_year(state, options.days)
        sys.exit(not measure(state))


if __name__ == "__main__":
    main()
