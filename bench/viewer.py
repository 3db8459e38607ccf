"""Usage: viewer.py [RINGTAIL]

Times the HTML page, in the Chromium on PATH, on a profile of 100,000 distinct stacks.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests" / "cli"))
from made_up import Recording  # noqa: E402

STACKS = 100_000
FUNCTIONS = 20_000
THREADS = 16
PERIOD = 1_000_000


def distinct_stacks() -> list[tuple[str, ...]]:
    """Walks of 10 to 50 frames through a call graph in which some callees are far hotter."""
    chance = random.Random(1)
    names = [f"space{n % 97}::Class{n % 1009}<int>::method{n}" for n in range(FUNCTIONS)]
    callees = [chance.sample(range(FUNCTIONS), 6) for _ in names]
    stacks: dict[tuple[str, ...], None] = {}
    while len(stacks) < STACKS:
        path = [0]
        for choice in chance.choices(range(6), (70, 15, 8, 4, 2, 1), k=chance.randint(9, 49)):
            path.append(callees[path[-1]][choice])
        stacks[tuple(names[function] for function in path)] = None
    return list(stacks)


def write_recording(path: Path) -> int:
    """Gives the number of frames in the stacks' tree."""
    recording = Recording("100,000 distinct stacks")
    clock = recording.event("cpu-clock")
    threads = [recording.thread(100, 100 + n, f"worker {n}") for n in range(THREADS)]
    for n, frames in enumerate(distinct_stacks()):
        recording.sample(clock, threads[n % THREADS], n * PERIOD // THREADS, PERIOD, frames)
    recording.write(path, STACKS * PERIOD // THREADS)
    return len(recording.rows["NODE"])


def main() -> None:
    ringtail = sys.argv[1] if len(sys.argv) > 1 else ROOT / "build" / "ringtail"
    subprocess.run([ROOT / "scripts" / "node-modules.sh"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        recording, page = Path(folder, "large.rt"), Path(folder, "large.html")
        frames = write_recording(recording)
        start = time.monotonic()
        subprocess.run([ringtail, "export", recording, "-o", page], check=True)
        print(f"{STACKS:,} stacks with {frames:,} frames in their tree: a page of "
              f"{page.stat().st_size / 2**20:.1f} MiB, written in {time.monotonic() - start:.2f} s",
              flush=True)
        subprocess.run(["node", ROOT / "bench" / "viewer.mjs", page], check=True)


if __name__ == "__main__":
    main()
