"""Runs commands and measures them, and prints the figures of several contenders side by side."""

import ctypes
import json
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "tests" / "programs"
PERF_RECORD = ("perf", "record", "-B", "-N", "--no-bpf-event", "-o", "perf.data")
PERF_SCRIPT = ("perf", "script", "--no-inline", "-F", "comm,ip,sym")
PR_SET_CHILD_SUBREAPER = 36

Word = Union[str, int, Path]
Figures = dict[str, float]


@dataclass
class Cost:
    """Of a process with the children that it reaped. Times are in seconds."""

    cpu: float
    begun: float
    ended: float
    peak_mib: float = 0
    errors: str = ""

    @property
    def wall(self) -> float:
        return self.ended - self.begun


class Bench:
    def __init__(self, build: Path, folder: Path, repeats: int) -> None:
        self.ringtail = build / "ringtail"
        self.programs = build / "bench"
        self.build = build
        self.folder = folder
        self.repeats = repeats
        # The stopwatch leaves its target for us to reap.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def run(self, *command: Word, output: str = "stdout", **options: Any) -> Cost:
        """`output` is a file in the folder. What it held is freed before the clock starts."""
        with open(self.folder / output, "wb") as out, open(self.folder / "stderr", "wb") as errors:
            begun = time.monotonic()
            process = subprocess.Popen([str(word) for word in command], cwd=self.folder,
                                       stdin=subprocess.DEVNULL, stdout=out, stderr=errors,
                                       **options)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            ended = time.monotonic()
        if process.returncode:
            raise SystemExit(f"{process.args!r} failed:\n{self.text('stderr')}")
        return Cost(usage.ru_utime + usage.ru_stime, begun, ended, usage.ru_maxrss / 1024,
                    self.text("stderr"))

    def profile(self, profiler: Sequence[Word], target: Sequence[Word]) -> tuple[Cost, Cost]:
        """The profiler's own cost, and the target's."""
        for old in "ringtail.rt", "ringtail.rt.old", "perf.data", "perf.data.old":
            (self.folder / old).unlink(missing_ok=True)
        own = self.run(*profiler, self.programs / "stopwatch", "target", *target)
        pid, cpu, begun, ended = self.text("target").split()
        os.waitpid(int(pid), 0)
        return own, Cost(float(cpu), float(begun), float(ended))

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")

    def size(self, name: str) -> int:
        return (self.folder / name).stat().st_size

    def info(self, name: str = "ringtail.rt") -> Any:
        self.run(self.ringtail, "info", "--json", name)
        return json.loads(self.text("stdout"))

    def compare(self, title: str, contenders: dict[str, Callable[[], Figures]],
                ratio: Optional[tuple[str, str]] = None) -> None:
        """Runs them in turn, again and again. `ratio` names the two whose medians are divided."""
        runs: dict[str, list[Figures]] = {name: [] for name in contenders}
        for _ in range(self.repeats):
            for name, measure in contenders.items():
                runs[name].append(measure())
        print_table(title, runs, ratio)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values: list[float]) -> str:
    if not values:
        return ""
    middle, low, high = (number(pick(values)) for pick in (statistics.median, min, max))
    return middle if low == high else f"{middle} ({low}-{high})"


def print_table(title: str, runs: dict[str, list[Figures]],
                ratio: Optional[tuple[str, str]] = None) -> None:
    """In Markdown: each median, with the least and the most."""
    heading = [title, *runs, *([" / ".join(ratio)] if ratio else [])]
    print(f"\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for figure in dict.fromkeys(name for each in runs.values() for name in each[0]):
        values = {name: [run[figure] for run in each if figure in run]
                  for name, each in runs.items()}
        cells = [figure, *map(spread, values.values())]
        if ratio:
            above, below = (statistics.median(values[name] or [0]) for name in ratio)
            cells.append(number(above / below) if above and below and "%" not in figure else "")
        print(f"| {' | '.join(cells)} |", flush=True)
