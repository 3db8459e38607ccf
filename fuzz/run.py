"""Runs the fuzz targets, and says what each did. See docs/fuzzing.md."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FINDINGS = Path(__file__).resolve().parent / "findings"
# fuzz/main.c limits an input's CPU time. This timeout is for one that blocks.
LIMITS = ["-rss_limit_mb=2048", "-timeout=600", "-report_slow_units=600"]
BRIEF_RUNS = 1000


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait(process, seconds):
    """Stops it after that much CPU time, whatever else the machine does. Gives the time used."""
    used = 0
    while process.poll() is None:
        used = cpu_seconds(process.pid)
        if seconds and used >= seconds:
            process.send_signal(signal.SIGUSR1)
            process.wait()
        time.sleep(0.5 if seconds else 0.02)
    return used


def fuzz(folder, target, seconds):
    """Gives a line for the table, and the end of the log if something was found."""
    log = folder / "logs" / f"{target}.log"
    corpus = folder / "corpus" / target
    for made in (log.parent, folder / "found"):
        made.mkdir(exist_ok=True)
    inputs = [path for path in (folder / "seeds" / target, FINDINGS / target) if path.exists()]
    if not inputs:
        return f"{target:14} has no seeds", "Give it some: see docs/fuzzing.md."
    if seconds:
        corpus.mkdir(parents=True, exist_ok=True)
        options = [corpus, *inputs]
    else:
        files = sorted(str(file) for path in inputs for file in path.iterdir())
        listed = folder / "logs" / f"{target}.seeds"
        listed.write_text(",".join(files))
        options = ["-seed=1", f"-runs={len(files) + BRIEF_RUNS}", f"-seed_inputs=@{listed}"]
    with log.open("w") as output:
        process = subprocess.Popen(
            [folder / "ringtail-fuzz", f"--target={target}", *LIMITS, "-print_final_stats=1",
             "-print_funcs=0", f"-artifact_prefix={folder}/found/{target}-", *options],
            stdout=output, stderr=output)
        used = wait(process, seconds)
    text = log.read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", text) or ["0"]
    edges = re.findall(r" cov: (\d+)", text) or ["0"]
    verdict = f"FAILED: see {log}" if process.returncode else "nothing"
    line = f"{target:14}{used:8.1f}{int(runs[-1]):14,}{int(edges[-1]):8,}  {verdict}"
    return line, process.returncode and re.split(r"\n#\d+\t.*", text)[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the program ringtail-fuzz, and seeds/")
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=int, default=0,
                        help="of CPU time for each; default: a brief run with a fixed seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_intermixed_args()
    folder = options.folder.resolve()
    targets = options.targets or subprocess.run(
        [folder / "ringtail-fuzz"], capture_output=True, text=True).stdout.split()
    print(f"{'Target':14}{'CPU s':>8}{'Inputs':>14}{'Edges':>8}  Found", flush=True)
    failed = not targets
    with ThreadPoolExecutor(options.jobs) as pool:
        for line, report in pool.map(lambda name: fuzz(folder, name, options.seconds), targets):
            print(line + (f"\n{report}" if report else ""), flush=True)
            failed |= bool(report)
    return failed


if __name__ == "__main__":
    sys.exit(main())
