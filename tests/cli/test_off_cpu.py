"""record --off-cpu. Each wait is compared with the program's own clock, never with a constant."""

import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

from support import Case

FRAME_POINTERS = ("-fno-omit-frame-pointer",)

GO_READER = """package main
import "syscall"
//go:noinline
func await() { syscall.Read(0, make([]byte, 1)) }
func main() { await() }
"""


class Waits(Case):
    def record_waits(self, scenario, *flags, options=()):
        """Gives the program's own figures, and the wall view."""
        result = self.record(self.compile("waits.c", *flags), scenario,
                             options=("--off-cpu", *options))
        self.summary = result.stderr
        figures = {name: int(value) for name, value in map(str.split, result.stdout.splitlines())}
        return figures, self.stacks("--weight")

    def assert_near(self, found, expected, tolerance=0.1):
        self.assertAlmostEqual(found, expected, delta=expected * tolerance, msg=self.summary)

    def assert_charged(self, stacks, expected, *frames):
        self.assert_near(stacks.whole(*frames), expected)

    def check_sleeps(self, *flags):
        figures, stacks = self.record_waits("sleeps", *flags)
        for name in "wait_long", "wait_short":
            self.assert_charged(stacks, figures[name], "main", "sleeps", name)
        self.assertGreater(stacks.whole("main", "sleeps", "work"), 0)
        self.assert_near(stacks.count("work") + stacks.count("[not sampled]")
                         + stacks.count("[unknown wait]", "[preempted]"), figures["work"], 0.25)

    def check_locks(self, *flags):
        figures, stacks = self.record_waits("locks", *flags)
        for name, nanoseconds in figures.items():
            self.assert_charged(stacks, nanoseconds, "main", "locks", name)
        self.assertEqual(stacks.count("litter", "wait_in_varying_frame"), 0)

    def check_lifetimes(self):
        figures, stacks = self.record_waits("lifetimes")
        total = sum(count for thread, _, count in stacks.lines if thread == "mixed")
        # Threads that share a CPU share a timer, so which of them a sample falls in is chance.
        self.assert_near(total, figures["mixed"], 0.05)
        self.assertGreater(stacks.count("[preempted]", thread="waits"), 0)
        return stacks

    def start_deadlock(self):
        target = self.spawn(self.compile("waits.c", *FRAME_POINTERS), "deadlock")
        self.wait_until(lambda: self.settled(target.pid))
        return target

    def settled(self, pid):
        def state():
            return [(task / "syscall").read_text() + (task / "schedstat").read_text()
                    for task in Path(f"/proc/{pid}/task").iterdir()]
        before = state()
        self.run_tool("sleep", "0.2")
        return len(before) == 2 and "running" not in "".join(before) and before == state()

    def need_whole_glimpses(self):
        if platform.machine() != "x86_64":
            self.skip_because("/proc lacks the link register, so such stacks are cut")

    def check_deadlock(self):
        self.need_whole_glimpses()
        target = self.start_deadlock()
        self.summary = self.ringtail("record", "--off-cpu", "-p", target.pid, "-d", "0.5").stderr
        stacks = self.stacks("--weight")
        for caller in "lock_forward", "lock_backward":
            # The duration also has the attach and the last drain, which a busy machine lengthens.
            self.assertGreater(stacks.whole(caller, "lock_both"), 450e6, self.summary)
            self.assertLessEqual(stacks.whole(caller, "lock_both"), self.info()["duration_ns"])
        self.assertEqual(stacks.whole("lock_both"), sum(count for _, _, count in stacks.lines))


class WithSamplesOfSwitches(Waits):
    def setUp(self):
        super().setUp()
        self.need_kernel_samples()

    def test_sleeps_and_views(self):
        self.check_sleeps()
        events = {event["name"]: event["weight"] for event in self.info()["events"]}
        self.assertEqual(list(events), ["cpu-clock", "blocked", "preempted", "unsampled"])
        for view, expected in [("cpu", events["cpu-clock"]),
                               ("off-cpu", events["blocked"] + events["preempted"]),
                               ("wall", sum(events.values()))]:
            stacks = self.stacks("--weight", "--view", view)
            self.assertEqual(sum(count for _, _, count in stacks.lines), expected, view)
        # Only the clock's samples may end in the scheduler.
        waits = self.stacks("--weight", "--view", "off-cpu")
        self.assertNotIn("__schedule_[k]", [frames[-1] for _, frames, _ in waits.lines])
        self.assertIn("wait_long", self.ringtail("report").stdout)

    def test_a_mutex_and_a_pipe(self):
        self.check_locks()

    def test_a_thread_s_times_add_up_to_its_life(self):
        stacks = self.check_lifetimes()
        self.assertGreater(sum(count for _, frames, count in stacks.lines
                               if "lifetimes" in frames and frames[-1] == "[preempted]"), 0)

    def test_threads_that_were_blocked_before(self):
        self.check_deadlock()

    def test_only_the_thread_that_was_asked_for(self):
        self.need_whole_glimpses()
        target = self.start_deadlock()
        self.ringtail("record", "--off-cpu", "-t", target.pid, "-d", "0.2")
        self.assertEqual(self.info()["threads"], 1)
        self.assertNotIn("lock_backward", self.stacks("--weight").names())

    def test_a_delay_is_not_charged(self):
        self.record("sleep", "1", options=("--off-cpu", "-D", "500"))
        stacks = self.stacks("--weight")
        charged = sum(count for _, _, count in stacks.lines)
        self.assertLessEqual(charged, self.info()["duration_ns"] - 490e6)

    def test_a_clock_is_added_to_other_events(self):
        self.record("sleep", "0.1", options=("--off-cpu", "-e", "page-faults"))
        self.assertEqual([event["name"] for event in self.info()["events"]][:3],
                         ["page-faults", "cpu-clock", "blocked"])
        self.assertGreater(sum(count for _, _, count in self.stacks("--weight").lines), 90e6)

    def test_lost_switches_are_told_and_no_time_goes_missing(self):
        recorder = self.start("record", "--off-cpu", "-m", "64", "--", "sh", "-c",
                              f"kill -STOP $PPID; {self.compile('waits.c')} ping; "
                              "kill -CONT $PPID; sleep 0.2", env={**os.environ, "ROUNDS": "20000"})
        self.assertIn("Records of context switches were lost", self.finish(recorder).stderr)
        info = self.info()
        self.assertGreater(info["lost"], 20000)
        self.assertGreater(sum(count for _, _, count in self.stacks("--weight").lines), 200e6)


class WithoutPrivileges(Waits):
    def setUp(self):
        super().setUp()
        self.become_unprivileged()
        self.need_whole_glimpses()

    def assert_charged(self, stacks, expected, *frames):
        """On a busy machine, a wait can be over before the recorder gets to look at it."""
        found = stacks.whole(*frames)
        self.assertGreater(found, 0, self.summary)
        self.assertLess(found, expected * 1.1)
        self.assertGreater(found + stacks.count("[unknown wait]"), expected * 0.9)

    def test_sleeps_with_frame_pointers(self):
        figures, stacks = self.record_waits("sleeps", *FRAME_POINTERS)
        for name in "wait_long", "wait_short":
            self.assert_charged(stacks, figures[name], "main", "sleeps", name)
        self.assertIn("no-switch-samples", self.info()["fallbacks"])

    def test_a_mutex_and_a_pipe(self):
        self.check_locks()

    def test_a_mutex_and_a_pipe_with_frame_pointers(self):
        self.check_locks(*FRAME_POINTERS)

    def test_a_mutex_and_a_pipe_unoptimized(self):
        self.check_locks("-O0", *FRAME_POINTERS)

    def test_a_thread_s_times_add_up_to_its_life(self):
        stacks = self.check_lifetimes()
        self.assertGreater(stacks.count("[not sampled]", thread="mixed"), 0)
        self.assertEqual(stacks.count("[unknown wait]"), self.info()["unknown_wait_ns"])

    def test_threads_that_were_blocked_before(self):
        self.check_deadlock()

    def test_a_stack_that_may_not_be_read_says_so(self):
        _, stacks = self.record_waits("secretive")
        self.assertGreater(stacks.count("[unknown wait]"), 290e6)
        self.assertIn("wait-stack-unread", [note["name"] for note in self.info()["notes"]])

    def test_a_stack_at_a_low_address(self):
        target = self.spawn(self.compile("waits.c"), "low-stack")
        call = Path(f"/proc/{target.pid}/syscall")
        self.wait_until(lambda: re.search(r" 0x1000\w{4} \w+$", call.read_text()))
        self.ringtail("record", "--off-cpu", "-p", target.pid, "-d", "0.2")
        self.assertGreater(self.stacks("--weight").count("wait_in_coroutine"), 0)

    def test_go_s_callers_are_found_without_the_frame_pointer(self):
        self.need_program("go", "golang-go")
        (self.folder / "reader.go").write_text(GO_READER)
        self.run_tool("env", f"GOCACHE={self.folder}/cache", "go", "build", "reader.go")
        recorder = self.start("record", "--off-cpu", "--", "./reader", stdin=subprocess.PIPE)
        self.wait_until((self.folder / "ringtail.rt").exists)
        self.wait_until(lambda: any(event["name"] == "blocked" and event["weight"]
                                    for event in self.info()["events"]))
        self.wait_until(lambda: self.stacks("--weight").count("main.main", "main.await"))
        self.finish(recorder, input="\n")


class Plain(Case):
    def test_children_that_are_not_followed_are_not_charged(self):
        result = self.record("sh", "-c", "sleep 0; sleep 0.1; :",
                             options=("--off-cpu", "--no-inherit"))
        self.assertEqual(self.info()["threads"], 1)
        self.assertNotIn("processes running", result.stderr)

    def test_a_thread_that_calls_exec_does_not_live_on(self):
        result = self.record("sh", "-c", f"{self.compile('waits.c')} exec && :",
                             options=("--off-cpu",))
        self.assertNotIn("process running", result.stderr)

    def test_an_idle_target_gets_the_advice(self):
        self.assertIn("record with --off-cpu", self.record("sleep", "0.3").stderr)
        self.assertIn("--off-cpu", self.ringtail("report", "--view", "wall", status=1).stderr)

    def test_a_killed_recorder_has_written_the_wait_so_far(self):
        recorder = self.start("record", "--off-cpu", "--", shutil.which("sleep"), "100")

        def blocked():
            if not (self.folder / "ringtail.rt").exists():
                return False
            return any(event["weight"] > 500e6 for event in self.info()["events"])
        self.wait_until(blocked)
        os.killpg(recorder.pid, signal.SIGKILL)
        recorder.wait()
        self.assertFalse(self.info()["finished"])
        self.assertTrue(blocked())
