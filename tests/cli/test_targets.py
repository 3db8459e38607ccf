"""record on running processes, and with other events."""

import fcntl
import os
import pty
import re
import resource
import shutil
import signal
import struct
import subprocess
import termios
from pathlib import Path

from support import Case


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Attaching(Case):
    def spawn_ready(self, *command):
        process = self.spawn(*command, stdin=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def test_300_threads_and_a_stream_of_new_ones_under_a_low_limit(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE,
                               (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

        needed = 2 * 320 * os.cpu_count()
        if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < needed:
            self.skip_because(f"the hard limit on descriptors is below {needed}")
        target = self.spawn_ready(self.compile("crowd.c"))
        recorder = self.start("record", "-p", target.pid, "-d", "4", preexec_fn=limit)
        self.wait_until((self.folder / "ringtail.rt").exists)
        before = cpu_seconds(target.pid)
        # The summary comes as soon as the recording ends; closing its descriptors takes longer.
        recorder.stderr.readline()
        used = cpu_seconds(target.pid) - before
        self.finish(recorder)
        info, stacks = self.info(), self.stacks()
        self.assertAlmostEqual(info["samples"] / 999 / used, 1, delta=0.1)
        self.assertIn("descriptor-limit", info["fallbacks"])
        self.assert_share(stacks.whole("newcomer") + stacks.whole("resident"), stacks.count(), 0.85)
        self.assertEqual(self.finish(target, input="").stdout, "")

    def test_redis_under_load_has_whole_stacks(self):
        # Debian's redis-server is a link to this program, in a package that also starts a service.
        self.need_program("redis-check-rdb", "redis-tools")
        (self.folder / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
        server = self.spawn("./redis-server", "--port", "0", "--unixsocket", "socket", "--save", "")
        self.wait_until((self.folder / "socket").exists)
        self.record("redis-benchmark", "-s", "socket", "-q", "-n", "60000", "-P", "4",
                    "-t", "set,get,lpush,lrange_100", options=["-p", server.pid])
        info = self.info()
        self.assertEqual(info["processes"], 1)
        self.assert_share(info["complete"], info["samples"], 0.98)
        self.assert_share(self.stacks().whole("main", "aeMain"), info["samples"], 0.9)

    def test_one_thread_alone(self):
        target = self.spawn_ready(self.compile("crowd.c"))
        resident = sorted(int(tid) for tid in os.listdir(f"/proc/{target.pid}/task"))[1]
        self.ringtail("record", "-t", resident, "-d", "1")
        self.assertEqual(self.info()["threads"], 1)

    def test_an_interrupt_ends_the_recording_and_leaves_the_target_running(self):
        target = self.spawn_ready(self.compile("lives.c"), "endless")
        recorder = self.start("record", "-p", target.pid)
        self.wait_until(lambda: (self.folder / "ringtail.rt").exists() and self.info()["samples"])
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)
        self.assertIsNone(target.poll())
        self.assertGreater(self.stacks().whole("main", "endless", "work", thread="lives"), 0)

    def test_the_recording_ends_when_the_target_does(self):
        target = self.spawn_ready(self.compile("lives.c"), "faults-on-cue")
        recorder = self.start("record", "-p", target.pid)
        self.wait_until((self.folder / "ringtail.rt").exists)
        self.finish(target, input="\n")
        self.finish(recorder)
        self.assertGreater(self.stacks().whole("faults", "work"), 100)

    def test_a_stalled_recorder_counts_exactly_what_it_lost_and_every_report_says_so(self):
        recorder = self.start("record", "-e", "page-faults", "-c", "1", "-m", "2", "--call-graph",
                              "none", "--", self.compile("lives.c"), "faults-on-cue",
                              stdin=subprocess.PIPE)
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        summary = self.finish(recorder, input="").stderr
        info = self.info()
        if "no-lost-count" in info["fallbacks"]:
            self.skip_because("this kernel keeps no count of lost records")
        event = info["events"][0]
        self.assertGreater(event["lost"], 19000)
        self.assertEqual(event["samples"] + event["lost"], event["count"])
        for text in (summary, self.ringtail("report").stdout, self.ringtail("export").stderr):
            self.assertIn(f"{info['lost']:,}", text)

    def test_a_status_line_shows_on_a_terminal_and_leaves_it_as_it_was(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        process = self.start("record", "--", self.compile("split.c"), stderr=theirs,
                             env={"TERM": "xterm"})
        os.close(theirs)
        output = b""
        while b"Next:" not in output:
            output += os.read(ours, 4096)
        self.finish(process)
        self.assertRegex(output, rb"ringtail: [\d.]+ s, [\d,]+ samples, \d+ truncated, 0 lost")
        self.assertGreater(output.rindex(b"\x1b[r"), output.rindex(b"\x1b[1;23r"))


class Events(Case):
    def test_several_events_are_kept_apart_and_the_report_names_the_others(self):
        self.record(self.compile("lives.c"), "faults",
                    options=["-e", "cpu-clock/freq=999/", "-e", "page-faults", "-c", "100"])
        clock, faults = self.info()["events"]
        self.assertAlmostEqual(faults["samples"] + faults["lost"], 200, delta=5)
        self.assert_share(self.stacks("-e", "page-faults").whole("faults", "touch_pages"),
                          faults["samples"], 0.95)
        self.assertEqual(self.stacks().count(), clock["samples"])
        self.assertRegex(self.ringtail("report").stdout, r"others \(-e\) .* of page-faults")
        self.assertIn("page-faults", self.ringtail("export").stderr)
        self.assertIn("page-faults", self.ringtail("report", "-e", "cycles", status=1).stderr)

    def test_a_followers_counts_are_shown_per_function(self):
        # On a CPU that it leaves, what it has counted since the last sample there gets no stack.
        self.record("taskset", "-c", min(os.sched_getaffinity(0)), self.compile("lives.c"),
                    "faults", options=["-e", "{cpu-clock,page-faults}"])
        if "no-group-values" in self.info()["fallbacks"]:
            self.skip_because("this kernel cannot sample the values of an inherited group")
        report = self.ringtail("report", "-n", "0").stdout
        self.assertRegex(report, r"Self time +page-faults +Function")
        counts = [int(count.replace(",", ""))
                  for count in re.findall(r"^ +\S+% +\S+% +[\d.]+ m?s +([\d,]+)  ", report, re.M)]
        self.assertAlmostEqual(sum(counts), 20000, delta=300)
        weights = self.stacks("-e", "page-faults", "--weight")
        self.assertEqual(weights.count(), sum(counts))
        self.assert_share(weights.count("faults"), weights.count(), 0.95)

    def test_a_filtered_tracepoint_has_a_stack_for_every_hit(self):
        self.need_root()
        self.record(self.compile("lives.c"), "faults",
                    options=["-e", "syscalls:sys_enter_madvise", "--filter", "behavior == 15"])
        self.assertEqual(self.stacks().whole("main", "faults", "touch_pages", "madvise"), 20)
        self.assertEqual(self.info()["samples"], 20)

    def test_cycles_work_or_fall_back_in_the_open(self):
        self.record(self.compile("frames.c"), "plain", options=["-e", "cycles"])
        info = self.info()
        fell_back = "cpu-clock" in info["fallbacks"]
        self.assertEqual(info["events"][0]["name"], "cpu-clock" if fell_back else "cycles")
        self.assertGreater(self.stacks().whole("plain", "leaf"), 50)
