"""ringtail trace"""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from tracing import LSEEK, TracingCase, json_lines, of_type


def offsets(records):
    return [sample["fields"]["offset"] for sample in of_type(records, "sample")]


def totals(stderr):
    """The events shown and the records lost, as the summary has them."""
    found = re.search(r"^ringtail: ([\d,]+) events?, ([\d,]+) lost$", stderr, re.MULTILINE)
    return tuple(int(number.replace(",", "")) for number in found.groups())


class Tracepoints(TracingCase):
    def setUp(self):
        super().setUp()
        self.need_tracepoints()
        self.calls = self.compile("calls.c")

    def test_a_filter_gives_exactly_the_events_due_in_order(self):
        records = self.trace("-e", LSEEK, "--filter", "offset >= 49000", "--",
                             self.calls, "seeks", 50000)
        self.assertEqual(len(records), 1000)
        self.assertEqual(offsets(records), list(range(49000, 50000)))
        first = records[0]
        self.assertEqual((first["event"], first["comm"], first["tid"]),
                         (LSEEK, "calls", first["pid"]))

    def test_events_from_different_cpus_come_in_time_order(self):
        records = self.trace("-e", LSEEK, "--", self.calls, "hops", 2000)
        self.assertEqual(sorted(offsets(records)), list(range(2000)))
        punctual = [record for record in records if not record.get("late")]
        self.assertEqual(offsets(punctual), sorted(offsets(punctual)))
        self.assert_share(len(punctual), len(records), 0.9)
        self.assertGreaterEqual(len({record["cpu"] for record in records}),
                                min(len(os.sched_getaffinity(0)), 2))

    def test_a_bad_filter_is_refused_before_the_command_starts_or_the_file_is_touched(self):
        (self.folder / "out").write_text("earlier")
        for bad in "ofset > 1", "offset >":
            line = self.refusal("trace", "-o", "out", "-e", LSEEK, "--filter", bad)
            self.assertIn(f"refuses the filter '{bad}'", line)
        self.assertEqual((self.folder / "out").read_text(), "earlier")

    def test_arguments_have_their_own_sign_and_width(self):
        seek, access, result = self.trace(
            "-e", f"{LSEEK},syscalls:sys_enter_faccessat,syscalls:sys_exit_faccessat", "--",
            self.calls, "odd")[-3:]
        self.assertEqual((seek["fields"]["fd"], seek["fields"]["offset"]), (3, -5))
        self.assertEqual(access["fields"]["dfd"], -100)
        self.assertEqual(result["fields"]["ret"], -2)

    def test_strings_and_arrays_are_decoded(self):
        records = self.trace("-e", "sched:sched_process_exec", "-e", "raw_syscalls:sys_enter",
                             "--", self.calls, "seeks", 8)
        self.assertEqual(records[0]["fields"]["filename"], self.calls)
        arguments = records[-2]["fields"]["args"]
        self.assertEqual((len(arguments), arguments[:3]), (6, [3, 7, os.SEEK_SET]))

    def test_names_stay_text_whatever_they_hold(self):
        arguments = "-e", f"task:task_rename,{LSEEK}", "--", self.calls, "odd"
        rename, seek = self.trace(*arguments)[-2:]
        self.assertEqual(rename["fields"]["newcomm"], 'a"\n\033[2J\ufffd')
        self.assertEqual(seek["comm"], 'a"\n\033[2J\ufffd')
        text = self.ringtail("trace", *arguments).stdout
        self.assertRegex(text.splitlines()[-1],
                         r'^a"\\x0a\\x1b\[2J\\xff +\d+/\d+ +\[\d{3}\] \d+\.\d{6}: '
                         rf"{LSEEK} .*fd=3 offset=-5 whence=1$")
        self.assertNotIn("\033", text)

    def test_stacks_are_named_from_leaf_to_root(self):
        arguments = "-g", "-e", LSEEK, "--", self.calls, "seeks", 3
        records = self.trace(*arguments)
        self.assertEqual(len(records), 3)
        for record in records:
            self.assertRegex(";".join(frame["function"] for frame in record["stack"]),
                             "lseek[^;]*;seeks;main;.*_start$")
            self.assertEqual(record["stack_end"], "whole")
        self.assertIn(f"\n\tseeks ({self.folder}/calls)\n\tmain (",
                      self.ringtail("trace", *arguments).stdout)

    def test_a_group_shows_its_followers(self):
        result = self.ringtail("trace", "--json", "--no-inherit", "-c", 10, "-e",
                               f"{{{LSEEK},syscalls:sys_exit_lseek}}", "--",
                               "taskset", "-c", min(os.sched_getaffinity(0)),
                               self.calls, "seeks", 30)
        records = json_lines(result.stdout)
        self.assertEqual([record["period"] for record in records], [10] * 3)
        self.assertEqual([record["followers"]["syscalls:sys_exit_lseek"] for record in records],
                         [9, 10, 10])

    def test_events_are_shown_while_the_target_still_runs(self):
        target = self.spawn(self.calls, "on-cue", 1, stdin=subprocess.PIPE)
        self.assertEqual(target.stdout.readline(), "ready\n")
        trace = self.start("trace", "--json", "--side-band", "-e", LSEEK, "-p", target.pid)
        self.assertTrue(json.loads(trace.stdout.readline())["synthetic"])
        self.cue(target)
        sample = next(record for record in map(json.loads, trace.stdout)
                      if record["type"] == "sample")
        self.assertEqual((sample["pid"], sample["comm"]), (target.pid, "calls"))
        self.assertIsNone(target.poll())
        trace.send_signal(signal.SIGINT)
        self.assertEqual(totals(self.finish(trace).stderr), (1, 0))

    def test_what_the_rings_lose_is_in_the_stream_and_the_summary(self):
        trace = self.start("trace", "--json", "-o", "out", "-m", 4, "-e", LSEEK, "--",
                           self.calls, "on-cue", 20000, stdin=subprocess.PIPE)
        self.assertEqual(trace.stdout.readline(), "ready\n")
        trace.send_signal(signal.SIGSTOP)
        os.waitpid(trace.pid, os.WUNTRACED)
        self.cue(trace)
        self.assertEqual(trace.stdout.readline(), "done\n")
        trace.send_signal(signal.SIGCONT)
        stderr = self.finish(trace).stderr
        records = json_lines((self.folder / "out").read_text())
        gaps = of_type(records, "lost")
        shown, lost = totals(stderr)
        self.assertEqual((len(offsets(records)), sum(gap["count"] for gap in gaps)), (shown, lost))
        self.assertEqual({gap["cause"] for gap in gaps}, {"ring"})
        # The record of the exit may find its ring full too.
        self.assertIn(shown + lost, (20000, 20001))
        self.assertIn("did not fit the rings", stderr)

    def test_a_slow_reader_holds_up_nothing_and_is_told_what_it_missed(self):
        trace = self.start("trace", "--json", "-g", "-e", LSEEK, "--", "sh", "-c",
                           f"exec {self.calls} deep 7000 >&2")
        self.assertIn("done\n", trace.stderr)
        result = self.finish(trace)
        records = json_lines(result.stdout)
        shown, lost = totals(result.stderr)
        self.assertGreater(lost, 0)
        self.assertEqual(sum(gap["count"] for gap in of_type(records, "lost")), lost)
        self.assertEqual(len(offsets(records)), shown)
        self.assertIn(shown + lost, (7000, 7001))


class Output(TracingCase):
    """With events that need no privileges."""

    FAULTS = "-e", "page-faults:u"

    def test_each_page_fault_has_its_address_and_function(self):
        records = self.trace(*self.FAULTS, "--", "true")
        self.assertGreater(len(records), 10)
        for record in records:
            self.assertEqual((record["period"], record["fields"]), (1, {}))
            self.assertGreater(record["address"], 0)
            self.assertEqual([frame.get("inlined") for frame in record["stack"]].count(None), 1)

    def test_a_breakpoint_shows_each_write(self):
        calls = self.compile("calls.c", "-no-pie")
        address = re.search(r"(\w+) B watched", self.run_tool("nm", calls))[1]
        records = self.trace("-e", f"mem:0x{address}/8:w:u", "--", calls, "family", 4)
        self.assertEqual([record["stack"][0]["function"] for record in records], ["probed"] * 12)
        self.assertEqual({record["address"] for record in records}, {int(address, 16)})

    def test_side_band_records_appear_only_on_request(self):
        command = "--", self.compile("calls.c"), "family", 1
        self.assertEqual({record["type"] for record in self.trace(*self.FAULTS, *command)},
                         {"sample"})
        records = self.trace("--side-band", "--switch-events", *command)
        self.assertEqual([(name["comm"], name["exec"]) for name in of_type(records, "comm")],
                         [("calls", True)])
        self.assertIn(str(self.folder / "calls"),
                      [mapping["path"] for mapping in of_type(records, "mmap")])
        self.assertEqual((len(of_type(records, "fork")), len(of_type(records, "exit"))), (2, 3))
        self.assertEqual({switch["direction"] for switch in of_type(records, "switch")},
                         {"in", "out"})

    def test_the_command_keeps_its_output_and_its_status(self):
        command = "--", "sh", "-c", "echo chatter; exit 7"
        result = self.ringtail("trace", "--json", *self.FAULTS, *command, status=7)
        self.assertIn("chatter\n", result.stdout)
        self.assertTrue(json_lines(result.stdout.replace("chatter\n", "")))
        result = self.ringtail("trace", "--json", "-o", "out", *self.FAULTS, *command, status=7)
        self.assertEqual(result.stdout, "chatter\n")

    def test_a_closed_output_ends_the_trace_and_the_command(self):
        trace = self.start("trace", "--json", *self.FAULTS, "--", "sleep", 1000)
        pid = json.loads(trace.stdout.readline())["pid"]
        trace.stdout.close()
        self.assertIn("cannot write to standard output: Broken pipe", trace.stderr.read())
        self.assertEqual(trace.wait(), 125)
        self.assertFalse(Path(f"/proc/{pid}").exists())

    def test_a_full_disk_is_a_failure_that_counts_what_it_cost(self):
        stderr = self.ringtail("trace", "-o", "/dev/full", *self.FAULTS, "--", "true",
                               status=125).stderr
        self.assertIn("cannot write /dev/full: No space left on device", stderr)
        shown, lost = totals(stderr)
        self.assertEqual(shown, 0)
        self.assertGreater(lost, 0)

    def test_a_signal_ends_the_wait_for_a_reader_that_never_reads(self):
        trace = self.start("trace", "--json", *self.FAULTS, "--", "sh", "-c",
                           "for i in $(seq 40); do env true; done; echo done >&2; exec sleep 1000")
        self.assertIn("done\n", trace.stderr)
        trace.terminate()
        stderr = trace.stderr.read()
        self.assertEqual(trace.wait(), 125)
        self.assertIn("stopped while waiting for its reader", stderr)
        self.assertGreater(totals(stderr)[1], 0)

    def test_a_fallback_is_said(self):
        self.become_unprivileged()
        self.assertIn("ringtail: user-only: ",
                      self.ringtail("trace", "-e", "page-faults", "--", "true").stderr)

    def test_an_event_is_needed(self):
        self.assertIn("give an event with -e", self.ringtail("trace", "true", status=2).stderr)
