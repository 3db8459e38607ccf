"""Ringtail beside perf, samply and the floor."""

import re
import shutil
from typing import Sequence

from harness import PERF_RECORD, PERF_SCRIPT, PROGRAMS, Bench, Cost, Figures, Word

COMPILE = ("g++", "-O2", "-DDEPTH=3", "-c", PROGRAMS / "templates.cpp", "-o", "/dev/null")
QUERY = ("sqlite3", ":memory:", f".read {PROGRAMS / 'query.sql'}")
HITS = 5_000_000
TRACEPOINT = "syscalls:sys_enter_getppid"
# Where tracefs is not mounted, perf mounts it, and leaves it so.
OWN_MOUNTS = ("unshare", "--mount")
ROOTS = re.compile(r"\b(_start|_dl_start_user|clone3?|ret_from_fork\w*)\s*$")


def figures_of(samples: int, lost: int, size: int, target: Cost, *steps: Cost) -> Figures:
    return {"own CPU, µs a sample": sum(step.cpu for step in steps) / samples * 1e6,
            "wait after the exit, s": steps[0].ended - target.ended + steps[-1].wall,
            "file, bytes a sample": size / samples,
            "peak memory, MiB": max(step.peak_mib for step in steps),
            "samples kept, %": 100 * samples / (samples + lost),
            "target's run time, s": target.wall}


def lost_by_perf(bench: Bench) -> int:
    bench.run("perf", "script", "--show-lost-events", "-G", "-F", "comm")
    return sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", bench.text("stdout"))))


def stacks_by_ringtail(bench: Bench, target: Sequence[Word], hz: int) -> Figures:
    recording, ran = bench.profile((bench.ringtail, "record", "-F", hz, "--"), target)
    naming = bench.run(bench.ringtail, "export", "--format", "folded", output="stacks")
    info = bench.info()
    return {**figures_of(info["samples"], info["lost"], bench.size("ringtail.rt"), ran, recording,
                         naming), "whole stacks, %": 100 * info["complete"] / info["samples"]}


def stacks_by_perf(bench: Bench, target: Sequence[Word], hz: int) -> Figures:
    recording, ran = bench.profile(
        (*PERF_RECORD, "-e", "cpu-clock", "-F", hz, "--call-graph", "dwarf", "--"), target)
    naming = bench.run(*PERF_SCRIPT, output="stacks")
    samples = whole = 0
    last = ""
    with open(bench.folder / "stacks", errors="replace") as lines:
        for line in lines:
            if line == "\n":
                samples += 1
                whole += bool(ROOTS.search(last))
            last = line
    return {**figures_of(samples, lost_by_perf(bench), bench.size("perf.data"), ran, recording,
                         naming), "whole stacks, %": 100 * whole / samples}


def floor(bench: Bench, target: Sequence[Word], *how: Word) -> tuple[int, int, Cost, Cost]:
    own, ran = bench.profile((bench.programs / "floor", *how), target)
    samples, lost = map(int, bench.text("stdout").split()[-2:])
    return samples, lost, own, ran


def stacks_by_floor(bench: Bench, target: Sequence[Word], hz: int) -> Figures:
    samples, lost, own, ran = floor(bench, target, "discard", "dwarf", "cpu-clock", hz)
    figures = figures_of(samples, lost, 0, ran, own)
    del figures["wait after the exit, s"], figures["file, bytes a sample"]
    return figures


def compare_stacks(bench: Bench, title: str, target: Sequence[Word], hz: int) -> None:
    bench.compare(f"{title} at {hz:,} Hz",
                  {"Ringtail": lambda: stacks_by_ringtail(bench, target, hz),
                   "perf": lambda: stacks_by_perf(bench, target, hz),
                   "floor": lambda: stacks_by_floor(bench, target, hz)}, ("perf", "Ringtail"))


def compile_fast(bench: Bench) -> None:
    compare_stacks(bench, "`g++`", COMPILE, 9999)


def compile_slow(bench: Bench) -> None:
    compare_stacks(bench, "`g++`", COMPILE, 999)


def sqlite(bench: Bench) -> None:
    def run_time(*profiler: Word) -> Figures:
        return {"target's run time, ms": bench.profile(profiler, QUERY)[1].wall * 1e3}
    bench.compare("`sqlite3` at 4,999 Hz", {
        "Ringtail": lambda: run_time(bench.ringtail, "record", "-F", 4999, "--"),
        "perf": lambda: run_time(*PERF_RECORD, "-e", "cpu-clock", "-F", 4999, "--call-graph",
                                 "dwarf", "--"),
        "floor": lambda: run_time(bench.programs / "floor", "discard", "dwarf", "cpu-clock", 4999),
        "alone": run_time}, ("Ringtail", "floor"))


def tracepoint(bench: Bench) -> None:
    target = (bench.programs / "work", "hits", HITS)

    def figures(own: Cost, samples: int) -> Figures:
        return {"own CPU, ns a hit": own.cpu / HITS * 1e9,
                "own CPU, ns a hit that was kept": own.cpu / samples * 1e9,
                "hits lost": HITS - samples}

    def by_ringtail() -> Figures:
        own, _ = bench.profile((bench.ringtail, "record", "--call-graph", "none", "-e", TRACEPOINT,
                                "--"), target)
        return figures(own, bench.info()["samples"])

    def by_perf() -> Figures:
        own, _ = bench.profile((*OWN_MOUNTS, *PERF_RECORD, "-e", TRACEPOINT, "--"), target)
        bench.run(*OWN_MOUNTS, "perf", "report", "--stats")
        return figures(own, int(re.findall(r"SAMPLE events: +(\d+)", bench.text("stdout"))[0]))

    def by_reader(mode: str) -> Figures:
        samples, _, own, _ = floor(bench, target, mode, "none", TRACEPOINT, 0)
        return figures(own, samples)
    bench.compare(f"{HITS:,} tracepoint hits", {
        "Ringtail": by_ringtail, "libringtail, in order": lambda: by_reader("order"),
        "perf": by_perf, "floor": lambda: by_reader("discard")}, ("perf", "Ringtail"))


def find_samply(bench: Bench) -> str:
    """From the PATH, or else from conda-forge. Empty if neither has it."""
    ours = bench.build / "samply" / "bin" / "samply"
    if not shutil.which("samply") and not ours.exists() and shutil.which("micromamba"):
        bench.run("micromamba", "create", "--yes", "--quiet", "--prefix", ours.parents[1],
                  "--override-channels", "--channel", "conda-forge", "samply")
    return shutil.which("samply") or (str(ours) if ours.exists() else "")


def perf_data(bench: Bench) -> None:
    hz = 4000
    for _ in "a trial", "the file":
        bench.profile((*PERF_RECORD, "-e", "cpu-clock", "-F", hz, "--call-graph", "dwarf", "--"),
                      COMPILE)
        hz = round(hz * 300e6 / bench.size("perf.data"))

    def figures(*command: Word) -> Figures:
        cost = bench.run(*command, output="stacks")
        return {"time, s": cost.wall, "CPU, s": cost.cpu, "peak memory, MiB": cost.peak_mib}
    contenders = {"Ringtail": lambda: figures(bench.ringtail, "export", "--format", "folded",
                                              "perf.data"),
                  "perf": lambda: figures(*PERF_SCRIPT)}
    if samply := find_samply(bench):
        contenders["samply"] = lambda: figures(samply, "import", "--save-only", "-o",
                                               "samply.json", "perf.data")
    else:
        print("\nsamply is left out: neither it nor micromamba is on the PATH.")
    bench.compare(f"A perf.data of {bench.size('perf.data') / 1e6:.0f} MB", contenders,
                  ("perf", "Ringtail"))
