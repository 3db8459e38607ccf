"""Usage: run.py BUILD-FOLDER [ROW]...   docs/performance.md has the method and the results."""

import os
import sys
import tempfile
from pathlib import Path

import alone
import peers
from harness import Bench

ROWS = {"g++": peers.compile_fast, "g++-999": peers.compile_slow, "sqlite": peers.sqlite,
        "tracepoint": peers.tracepoint, "perf.data": peers.perf_data, "start": alone.start,
        "library": alone.library, "growth": alone.growth, "capacity": alone.capacity}
ON_REQUEST = {"page": alone.page, "low-rate": alone.low_rate, "all-day": alone.all_day}


def main(build: str, *names: str) -> None:
    known = {**ROWS, **ON_REQUEST}
    if unknown := set(names) - set(known):
        sys.exit(f"there is no row {', '.join(unknown)}; the rows are {' '.join(known)}")
    for name in names or ROWS:
        with tempfile.TemporaryDirectory(prefix="ringtail-bench-") as folder:
            repeats = int(os.environ.get("REPEATS", 5))
            known[name](Bench(Path(build).resolve(), Path(folder), repeats))


if __name__ == "__main__":
    main(*sys.argv[1:])
