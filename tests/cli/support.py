"""What the tests of the command line share."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
RINGTAIL = os.environ.get("RINGTAIL", str(ROOT / "build" / "ringtail"))
NOBODY = 65534
# Only a hang takes this long.
PATIENCE = 120


def paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


class Stacks:
    """A folded export: `lines` has (thread, frames from the root, count)."""

    def __init__(self, text):
        self.lines = []
        for line in text.splitlines():
            stack, count = line.rsplit(" ", 1)
            thread, *frames = stack.split(";")
            self.lines.append((thread, frames, int(count)))

    def count(self, *run, thread=None):
        """The samples whose stack has these frames, one directly after another."""
        return sum(count for name, frames, count in self.lines
                   if thread in (None, name) and self._has(frames, list(run)))

    def whole(self, *run, thread=None):
        """Likewise, of those that reached their root."""
        return sum(count for name, frames, count in self.lines
                   if thread in (None, name) and frames[0] != "[truncated]"
                   and self._has(frames, list(run)))

    def loading(self):
        """The whole stacks that are in the kernel outside main: any number, with a cold cache."""
        return sum(count for _, frames, count in self.lines
                   if frames[0] != "[truncated]" and frames[-1].endswith("_[k]")
                   and "main" not in frames)

    def names(self):
        return {frame for _, frames, _ in self.lines for frame in frames}

    @staticmethod
    def _has(frames, run):
        return any(frames[i:i + len(run)] == run for i in range(len(frames) - len(run) + 1))


class Case(unittest.TestCase):
    """Each test runs in an empty folder of its own."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ringtail-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        self.program = RINGTAIL
        self.identity = {}

    def skip_because(self, reason):
        print(f"\nSKIPPED: {reason}", flush=True)
        self.skipTest(reason)

    def need_program(self, name, package):
        if not shutil.which(name):
            if os.environ.get("CI"):
                self.fail(f"the package {package} is not installed")
            self.skip_because(f"the package {package} is not installed")

    def need_root(self):
        if os.geteuid() != 0:
            self.skip_because("it needs root")

    def need_kernel_samples(self):
        if os.geteuid() != 0 and paranoid() > 1:
            self.skip_because("this user may not sample the kernel")

    def become_unprivileged(self):
        """Runs everything from here on without privileges, at perf_event_paranoid 2."""
        if paranoid() != 2:
            self.skip_because(f"kernel.perf_event_paranoid is {paranoid()}, not 2")
        if os.geteuid() == 0:
            self.folder.chmod(0o777)
            self.program = shutil.copy(RINGTAIL, self.folder / "ringtail")
            self.identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def compile(self, source, *flags, output=None, compiler=None):
        """Builds a file of tests/programs, optimized and without frame pointers."""
        output = output or Path(source).stem
        compiler = compiler or ("g++" if source.endswith(".cpp") else "gcc")
        self.run_tool(compiler, "-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread",
                      PROGRAMS / source, "-o", output, *flags)
        return f"./{output}"

    def run_tool(self, *command):
        result = subprocess.run([str(word) for word in command], cwd=self.folder, text=True,
                                capture_output=True, timeout=PATIENCE)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def spawn(self, *command, **options):
        """Starts a process in a group of its own, which ends with the test."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "encoding": "utf-8", **self.identity, **options}
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder,
                                   start_new_session=True, **options)
        self.addCleanup(self._end, process)
        return process

    @staticmethod
    def _end(process):
        with process:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)

    def start(self, *arguments, **options):
        return self.spawn(self.program, *arguments, **options)

    def finish(self, process, status=0, input=None):
        """Waits for a process, checks its exit status, and gives its output."""
        stdout, stderr = process.communicate(input, timeout=PATIENCE)
        self.assertNotRegex(stderr or "", "Sanitizer|runtime error")
        self.assertEqual(process.returncode, status, stderr)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def ringtail(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def record(self, *command, options=(), status=0):
        return self.ringtail("record", *options, "--", *command, status=status)

    def info(self, *arguments):
        return json.loads(self.ringtail("info", "--json", *arguments).stdout)

    def stacks(self, *arguments):
        return Stacks(self.ringtail("export", "--format", "folded", *arguments).stdout)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the condition never held")
            time.sleep(0.01)

    def assert_share(self, part, whole, least):
        self.assertGreater(whole, 0)
        self.assertGreaterEqual(part / whole, least, f"{part} of {whole}")
