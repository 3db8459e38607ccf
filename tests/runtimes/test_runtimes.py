"""The real runtimes, run as docs/languages.md says. `make test-runtimes` installs them."""

import os
import sys
from pathlib import Path

from debug_support import DebugCase

HERE = Path(__file__).resolve().parent
PYTHON = os.environ.get("RINGTAIL_PYTHON", "python3.13")
GO = os.environ.get("RINGTAIL_GO", "go")
JAVA_FLAGS = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
              "-XX:+DumpPerfMapAtExit"]
LEAST = 0.85


class Runtime(DebugCase):
    def profile(self, *command):
        """Records a command, and later removes what its runtime leaves in /tmp."""
        self.addCleanup(self._remove_maps)
        return self.record("sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *command)

    def _remove_maps(self):
        pid = int((self.folder / "pid").read_text())
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        Path(f"/tmp/jit-{pid}.dump").unlink(missing_ok=True)

    def assert_calls(self, calls, all_of_them=True):
        """Of all samples, most must be whole, and have these calls once each and in order."""
        def is_right(frames):
            found = [frame for frame in frames if frame in calls]
            wanted = [call for call in calls if all_of_them or call in found]
            return frames[0] != "[truncated]" and found and found == wanted

        lines = self.stacks().lines
        right = sum(count for _, frames, count in lines if is_right(frames))
        total = sum(count for _, _, count in lines)
        print(f"{100 * right / total:.1f}% of {total} samples ... ", end="", file=sys.stderr)
        self.assert_share(right, total, LEAST)

    def assert_named(self, result, calls):
        self.assertNotIn("have no names", result.stderr)
        self.assert_calls(calls)


class Python(Runtime):
    CALLS = ["<module> (shop.py)", "main", "checkout", "Cart.total"]

    def test_perf_map(self):
        self.assert_named(self.profile(PYTHON, "-X", "perf", HERE / "shop.py"), self.CALLS)

    def test_jitdump(self):
        self.assert_named(self.profile(PYTHON, "-X", "perf_jit", HERE / "shop.py"), self.CALLS)

    def test_without_a_map_the_summary_names_the_flag(self):
        self.assertIn("-X perf", self.profile(PYTHON, HERE / "shop.py").stderr)


class Node(Runtime):
    CALLS = ["shop", "checkout", "total"]
    # Neither format tells what was inlined, and without the second all interpreted frames are one.
    FLAGS = ["--no-turbo-inlining", "--interpreted-frames-native-stack"]

    def run_node(self, *flags):
        return self.profile("node", *flags, HERE / "shop.js")

    def test_perf_map(self):
        self.assert_named(self.run_node("--perf-basic-prof", *self.FLAGS), self.CALLS)

    def test_jitdump(self):
        self.assert_named(self.run_node("--perf-prof", *self.FLAGS), self.CALLS)

    def test_perf_map_with_no_other_flag(self):
        self.run_node("--perf-basic-prof")
        self.assert_calls(self.CALLS, all_of_them=False)

    def test_jitdump_with_no_other_flag(self):
        self.run_node("--perf-prof")
        self.assert_calls(self.CALLS, all_of_them=False)

    def test_without_a_map_the_summary_names_the_flag(self):
        self.assertIn("--perf-basic-prof", self.run_node().stderr)


class Java(Runtime):
    CALLS = ["Shop.main", "Shop.checkout", "Shop.total"]

    def run_java(self, *flags):
        self.run_tool("javac", "-d", ".", HERE / "Shop.java")
        return self.profile("java", *flags, "Shop")

    def test_map_written_at_exit(self):
        result = self.run_java(*JAVA_FLAGS, "-XX:CompileCommand=dontinline,Shop::*")
        self.assert_named(result, self.CALLS)

    def test_map_written_on_request_by_a_process_that_outlives_the_recording(self):
        self.run_tool("javac", "-d", ".", HERE / "Shop.java")
        java = self.spawn("java", "-XX:+PreserveFramePointer", "Shop", "endless")
        self.addCleanup(Path(f"/tmp/perf-{java.pid}.map").unlink, missing_ok=True)
        java.stdout.readline()
        recorder = self.start("record", "-p", java.pid)
        self.wait_until(lambda: (self.folder / "ringtail.rt").exists()
                        and self.info()["samples"] > 1000)
        self.run_tool("jcmd", java.pid, "Compiler.perfmap")
        recorder.terminate()
        recorder.communicate()
        self.assert_calls(self.CALLS, all_of_them=False)

    def test_with_methods_inlined(self):
        self.run_java(*JAVA_FLAGS)
        self.assert_calls(self.CALLS, all_of_them=False)

    def test_without_a_map_the_summary_names_the_flag(self):
        self.assertIn("-XX:+DumpPerfMapAtExit", self.run_java().stderr)


class Go(Runtime):
    def check(self, *flags):
        self.run_tool(GO, "build", *flags, "-o", "shop", HERE / "shop.go")
        self.profile("./shop")
        self.assert_calls(["runtime.main", "main.main", "main.checkout", "main.total", "main.tax"])
        callers = {tuple((Path(frame.file).name, frame.line) for frame in stack[1:4])
                   for stack in self.frames() if stack and stack[0].function == "main.tax"}
        self.assertEqual(callers, {(("shop.go", "15"), ("shop.go", "20"), ("shop.go", "25"))})

    def test_plain(self):
        self.check()

    def test_stripped(self):
        self.check("-ldflags=-s -w")

    def test_stripped_and_position_independent(self):
        self.check("-buildmode=pie", "-ldflags=-s -w")


class Rust(Runtime):
    def test_optimized(self):
        self.run_tool("rustc", "-O", "-g", "-D", "warnings", HERE / "shop.rs")
        self.profile("./shop")
        self.assert_calls(["shop::main", "shop::checkout", "shop::total"])
