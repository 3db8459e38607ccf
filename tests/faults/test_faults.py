"""Each allocation and system call of a command fails in turn. See inject.c.

The command then either fails and names the cause, or gives a result. Nothing crashes, hangs or, in
a build with sanitizers, leaks; and no earlier file is lost.
"""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import PATIENCE, RINGTAIL, ROOT, Case

FAULTY = Path(RINGTAIL).with_name("ringtail-faulty")
FIXTURE = ROOT / "tests" / "fixtures" / "version-1.rt"
CAUSES = ("out of memory|Cannot allocate memory|Too many open files|descriptors|Input/output error"
          "|too little memory|No space left|temporarily unavailable")
EARLIER = b"an earlier file"


class Sweep(Case):
    def names_in(self, recording):
        """Which of the names that inlines.c and libc's debug file give are in a recording."""
        if not recording.exists() or recording.read_bytes() == EARLIER:
            return None
        return {"inner", "holder", "__libc_start_call_main"} & self.stacks(recording).names()

    def run_once(self, name, arguments, output, fault=None):
        """Runs in a folder of its own. Gives the result, and the sites that were written."""
        folder = self.folder / name
        folder.mkdir()
        if output:
            (folder / output).write_bytes(EARLIER)
        environment = {**os.environ, "RINGTAIL_SITES": str(self.folder / f"{name}.sites"),
                       **({"RINGTAIL_FAULT": fault} if fault else {})}
        result = subprocess.run([FAULTY, *arguments], cwd=folder, env=environment, text=True,
                                errors="replace", stdin=subprocess.DEVNULL, capture_output=True,
                                timeout=PATIENCE)
        result.names = self.names_in(folder / "ringtail.rt")
        result.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        shutil.rmtree(folder)
        sites = self.folder / f"{name}.sites"
        written = sites.read_text().splitlines() if sites.exists() else []
        sites.unlink(missing_ok=True)
        return result, written

    @staticmethod
    def fault_in(result, good, output, repeatable):
        """What is wrong with how a command met a failure, or None."""
        if re.search("Sanitizer|runtime error", result.stderr):
            return "a sanitizer objects"
        if result.returncode not in (0, 1, 125):
            return f"the exit status is {result.returncode}"
        if left := [name for name in result.files.keys() - good.files if name not in result.stderr]:
            return f"it leaves {left} behind"
        if result.returncode == 0:
            same = ((result.stdout, result.files) == (good.stdout, good.files) if repeatable
                    else result.names == good.names)
            told = re.search(CAUSES, result.stderr + result.stdout)
            return None if same or told else "the result differs, and nothing says why"
        if output and EARLIER not in result.files.values():
            return "the earlier file is lost"
        return None if re.search(CAUSES, result.stderr) else "the error does not name the cause"

    def describe(self, site):
        name, *addresses = site.split()
        lines = self.run_tool("addr2line", "-fpis", "-e", FAULTY, *addresses)
        return f"{name} in\n{lines}"

    def sweep(self, *arguments, output=None, repeatable=True):
        good, sites = self.run_once("good", arguments, output)
        self.assertEqual(good.returncode, 0, good.stderr)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            runs = list(pool.map(lambda i: self.run_once(str(i), arguments, output, sites[i]),
                                 range(len(sites))))
        reached = sum(bool(written) for _, written in runs)
        failed = sum(bool(result.returncode) for result, _ in runs)
        print(f"\n{arguments[0]}: {len(sites)} sites, {reached} reached again, {failed} fatal")
        self.assertGreater(failed, 0)
        self.assert_share(reached, len(sites), 1 if repeatable else 0.7)
        problems = [f"{problem}, after a failed {self.describe(site)}{result.stderr[:3000]}"
                    for site, (result, _) in zip(sites, runs)
                    if (problem := self.fault_in(result, good, output, repeatable))]
        self.assertFalse(bool(problems), "\n".join(["", *problems]))


class Brief(Sweep):
    def test_report(self):
        self.sweep("report", FIXTURE)

    def test_export(self):
        self.sweep("export", FIXTURE, "-o", "out.folded", output="out.folded")


class Full(Sweep):
    """For `make test-stress`."""

    def test_info(self):
        self.sweep("info", "--json", FIXTURE)

    def test_export(self):
        for ending in "html svg pb.gz json.gz speedscope.json pftrace perfview.xml perf rt".split():
            with self.subTest(ending):
                self.sweep("export", FIXTURE, "-o", f"out.{ending}", output=f"out.{ending}")

    def test_merging_and_selecting(self):
        self.sweep("report", FIXTURE, FIXTURE, "--focus", "main", "--hide", "deep")

    def test_diff_with_folded_text(self):
        self.sweep("diff", *[FIXTURE.with_suffix(".folded")] * 2)

    def test_perf_data(self):
        self.need_program("perf", "linux-perf")
        self.run_tool("perf", "record", "--no-buildid-cache", "--call-graph", "dwarf",
                      "-o", "perf.data", "--", self.compile("inlines.c", "-g"), 5)
        self.sweep("export", self.folder / "perf.data")

    def test_perf_data_with_kernel_frames(self):
        self.need_program("perf", "linux-perf")
        self.need_kernel_samples()
        self.run_tool("perf", "record", "--no-buildid-cache", "-g", "-o", "perf.data", "--",
                      "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000")
        self.sweep("export", self.folder / "perf.data")

    def test_record(self):
        program = self.compile("inlines.c", "-g", "-gz=zlib")
        self.sweep("record", "--", self.folder / program, "20", output="ringtail.rt",
                   repeatable=False)

    def test_record_of_waits(self):
        self.sweep("record", "--off-cpu", "-o", "waits.rt", "--", "sleep", "0.01", repeatable=False)

    def test_stat(self):
        self.sweep("stat", "-e", "task-clock,page-faults", "--", "true", repeatable=False)

    def test_trace(self):
        self.need_root()
        self.sweep("trace", "-e", "syscalls:sys_enter_write", "--", "echo", repeatable=False)
