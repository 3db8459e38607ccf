"""Ringtail by itself: the library, the start, growth, its limits, and a long run."""

import os
import re
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Sequence

from harness import ROOT, Bench, Figures, Word, print_table
from peers import COMPILE

NOBODY = 65534
MINUTES = 15
ROTATING = ("record", "--rotate", "10", "--keep", "5", "-o", "day.rt")


def library(bench: Bench) -> None:
    names = {"decode": "decoding a sample", "walk": "a plain walk over a ring's bytes",
             "ring": "reading that ring", "merge-2": "merging 2 rings",
             "merge-16": "merging 16 rings", "merge-256": "merging 256 rings"}

    def measure() -> Figures:
        bench.run(bench.programs / "library")
        found = {name: float(value)
                 for name, value in map(str.split, bench.text("stdout").splitlines())}
        return {**{f"{names[name]}, ns": value for name, value in found.items()},
                "256 rings / 2 rings": found["merge-256"] / found["merge-2"]}
    bench.compare("For each record", {"libringtail": measure})


def start(bench: Bench) -> None:
    program = shutil.copy(bench.ringtail, bench.folder)
    bench.folder.chmod(0o777)
    who = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}

    def measure() -> Figures:
        # The kernel's first event after a quiet second costs more than later ones.
        time.sleep(1.5)
        cost = bench.run(program, "record", "-o", "true.rt", "--", "true", **who)
        return {"time, ms": cost.wall * 1e3}
    bench.compare("`record -- true`, without privileges", {"Ringtail": measure})


def growth(bench: Bench) -> None:
    def measure(times: int) -> Figures:
        figures = {}
        for name, work, count in [("samples", "spin", 400), ("threads", "threads", 200),
                                  ("processes", "processes", 200)]:
            own, _ = bench.profile((bench.ringtail, "record", "-F", 9999, "--"),
                                   (bench.programs / "work", work, count * times))
            naming = bench.run(bench.ringtail, "export", "--format", "folded")
            figures[f"more {name}: own CPU, ms"] = (own.cpu + naming.cpu) * 1e3
        return figures
    bench.compare("Growth", {"once": partial(measure, 1), "ten times": partial(measure, 10)},
                  ("ten times", "once"))


def capacity(bench: Bench) -> None:
    """The recorder has one core and the target another, so that neither waits for the other."""
    def measure(options: Sequence[Word], target: Sequence[Word]) -> Figures:
        own, ran = bench.profile(("taskset", "-c", 1, bench.ringtail, "record", *options, "--"),
                                 ("taskset", "-c", 0, *target))
        info = bench.info()
        return {"samples for each second of own CPU": info["samples"] / own.cpu,
                "samples a second in this run": info["samples"] / ran.wall,
                "records lost, %": 100 * info["lost"] / (info["samples"] + info["lost"]),
                "peak memory, MiB": own.peak_mib}
    work = bench.programs / "work"
    bench.compare("One recorder", {
        "`g++`": partial(measure, ("-F", 9999), COMPILE),
        "30 frames": partial(measure, ("-F", 20000), (work, "spin", 1000)),
        "pipe ping-pong, `--off-cpu`": partial(measure, ("--off-cpu",),
                                               (work, "switches", 500_000))})


def page(bench: Bench) -> None:
    subprocess.run([sys.executable, "-B", ROOT / "bench" / "viewer.py", bench.ringtail], check=True)


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def build_loop(bench: Bench, seconds: int) -> tuple[str, ...]:
    """Builds the project again and again, and runs the new program."""
    bench.run("cmake", "-S", ROOT, "-B", "loop")
    return ("sh", "-c", f"end=$(($(date +%s) + {seconds})); while [ $(date +%s) -lt $end ]; do "
            "cmake --build loop --clean-first --parallel 2 --target ringtail-program && "
            "loop/ringtail list || exit; done")


def low_rate(bench: Bench) -> None:
    own, ran = bench.profile((bench.ringtail, *ROTATING, "-F", 99, "--"), build_loop(bench, 120))
    print_table("A build loop at 99 Hz, `--rotate 10`",
                {"Ringtail": [{"own CPU, % of the target's": 100 * own.cpu / ran.cpu}]})


def all_day(bench: Bench) -> None:
    figures = {}
    with subprocess.Popen((bench.ringtail, *ROTATING, "--", *build_loop(bench, MINUTES * 60)),
                          cwd=bench.folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as recorder:
        for minute in range(1, MINUTES + 1):
            readings = []
            for _ in range(59):
                time.sleep(1)
                readings.append(resident_mib(recorder.pid))
            if minute in (3, MINUTES // 2, MINUTES):
                figures[f"the most resident in minute {minute}, MiB"] = max(readings)
    if recorder.returncode:
        raise SystemExit(f"the recorder or the build failed, with status {recorder.returncode}")
    print_table("A build loop at 999 Hz, `--rotate 10`", {"Ringtail": [figures]})
