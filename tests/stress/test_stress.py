"""Crowds, clocks and budgets, at full size. Each test prints its figures."""

import os
import random
import resource
import subprocess
import time
from pathlib import Path

from crafting import BOMBS, start
from ordeals import OrdealCase, few_descriptors
from support import ROOT

MEBIBYTE = 1 << 20
READERS = [["report"], ["info"], ["export", "--format", "folded"], ["export", "--format", "html"]]


def say(text):
    print(f"\n    {text}", flush=True)


def descriptors_of(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def memory_of(pid):
    resident, shared = Path(f"/proc/{pid}/statm").read_text().split()[1:3]
    return (int(resident) - int(shared)) * resource.getpagesize()


class Interruptions(OrdealCase):
    def test_a_kill_after_three_seconds_loses_at_most_the_last(self):
        recorder = self.begin("ticks", 4000)
        began = time.monotonic()
        self.cue(recorder)
        time.sleep(3)
        recorder.kill()
        lost = time.monotonic() - began - self.info()["duration_ns"] / 1e9
        self.assertEqual(recorder.stdout.read(), "the end\n")
        say(f"{lost:.2f} s are missing")
        self.assertLess(lost, 1)
        self.assertIn("unfinished", self.ringtail("report").stdout)
        stacks = self.stacks()
        self.assert_share(stacks.whole("main", "ticks", "tick"), stacks.count(), 0.95)

    def test_a_recorder_that_is_stopped_for_seconds_counts_every_hit(self):
        event = self.check_exact_loss(3000000, while_stopped=lambda: time.sleep(3))
        say(f"{event['samples']:,} samples + {event['lost']:,} lost")

    def test_a_disk_that_fills_up_keeps_what_was_written(self):
        self.need_root()
        (self.folder / "disk").mkdir()
        script = ('mount -t tmpfs -o size=16k none disk && "$0" record -o disk/ringtail.rt -- "$@";'
                  ' status=$?; cp disk/ringtail.rt .; exit $status')
        recorder = self.spawn("unshare", "--mount", "sh", "-c", script, self.program,
                              self.compile("ordeals.c"), "ticks", 8000)
        result = self.finish(recorder, 125)
        self.assertIn("cannot write disk/ringtail.rt: No space left on device", result.stderr)
        self.assertEqual(result.stdout, "ready\nthe end\n")
        self.assertIn("cut short", self.ringtail("report").stdout)
        say(f"{self.info()['samples']:,} samples are readable")
        self.assertGreater(self.stacks().whole("main", "ticks", "tick"), 100)


class Crowds(OrdealCase):
    """Each under a hard limit of 256 descriptors."""

    def test_20000_short_processes(self):
        recorder = self.begin("processes", 20000, preexec_fn=few_descriptors)
        usage = []
        for _ in range(4):
            time.sleep(1)
            usage.append((descriptors_of(recorder.pid), memory_of(recorder.pid) / MEBIBYTE))
            self.step(recorder)
        self.finish(recorder)
        info, stacks = self.info(), self.stacks()
        say(f"{info['complete']:,} of {info['samples']:,} stacks are whole, {info['lost']:,} lost; "
            "descriptors and MiB after each quarter: "
            + ", ".join(f"{count} and {memory:.1f}" for count, memory in usage))
        self.assert_share(stacks.whole("main", "short_life", "brief"), stacks.count("brief"), 0.99)
        self.assertGreater(stacks.count("brief"), 2000)
        self.assertLessEqual(usage[-1][0], usage[0][0] + 1)
        # What stays is each sampled thread's row, and the stacks.
        self.assertLess(usage[-1][1] - usage[0][1], 15000 * 1024 / MEBIBYTE)

    def test_2000_threads_of_a_command(self):
        recorder = self.begin("threads", 2000, preexec_fn=few_descriptors)
        self.finish(recorder, input="\n")
        info, stacks = self.info(), self.stacks()
        say(f"{info['complete']:,} of {info['samples']:,} stacks are whole, {info['lost']:,} lost")
        # Each runs for half a period, and together they may keep the recorder from its rings.
        self.assertGreater(info["threads"], 200)
        self.assert_share(stacks.whole("brief"), stacks.count("brief"), 0.99)

    def test_2000_threads_of_a_running_process_name_the_limit(self):
        target = self.spawn(self.compile("ordeals.c"), "threads", 2000, stdin=subprocess.PIPE)
        target.stdout.readline()
        result = self.ringtail("record", "-p", target.pid, status=1, preexec_fn=few_descriptors)
        say(result.stderr.strip())
        self.assertRegex(result.stderr, r"descriptors.*\b256\b")
        self.finish(target, input="\n")

    def test_500_libraries(self):
        say(f"{self.check_libraries(500)} have whole, named stacks")


class Recordings(OrdealCase):
    def read(self, data, reader):
        """Gives the CPU seconds and the MiB that it took to give a result or an error."""
        (self.folder / "ringtail.rt").write_bytes(data)
        process = self.start(*reader, "ringtail.rt", stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL,
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (6, 6)))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = usage.ru_utime + usage.ru_stime
        self.assertIn(process.returncode, (0, 1))
        self.assertLess(seconds, 5)
        self.assertLess(usage.ru_maxrss * 1024, 2e9)
        return seconds, usage.ru_maxrss / 1024

    def say_worst(self, costs):
        seconds, memory = map(max, zip(*costs))
        say(f"{len(costs):,} runs; at most {seconds:.2f} s and {memory:.0f} MiB")

    def test_cut_or_altered_ones(self):
        data = (ROOT / "tests" / "fixtures" / "version-1.rt").read_bytes()
        chance = random.Random(1)
        costs = []
        for at in range(0, len(data), 16):
            altered = data[:at] + chance.randbytes(4) + data[at + 4:]
            costs += [self.read(each, chance.choice(READERS)) for each in (data[:at], altered)]
        self.say_worst(costs)

    def test_small_ones_that_ask_for_gigabytes_or_minutes(self):
        costs = []
        for name, make in BOMBS.items():
            data = start() + make()
            for reader in READERS:
                with self.subTest(name, reader=reader):
                    costs.append(self.read(data, reader))
        self.say_worst(costs)
