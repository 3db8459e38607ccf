"""ringtail stat"""

import json
import resource
import signal
import subprocess

from tracing import LSEEK, PMUS, TracingCase, json_lines

DEFAULTS = ["task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles",
            "instructions", "branches", "branch-misses"]


class ExactCounts(TracingCase):
    def setUp(self):
        super().setUp()
        self.need_tracepoints()
        self.calls = self.compile("calls.c")

    def test_system_calls_are_counted_exactly(self):
        event, = self.stat("-e", LSEEK, "--", self.calls, "seeks", 50000)["events"]
        self.assertEqual((event["name"], event["count"], event["scaled"]), (LSEEK, 50000, 50000))
        self.assertEqual(event["enabled_ns"], event["running_ns"])
        self.assertGreater(event["running_ns"], 0)

    def test_a_filter_goes_to_the_members_of_a_group_that_take_one(self):
        counts = self.counts("-e", f"{{page-faults:u,{LSEEK}}}", "--filter", "offset < 12", "--",
                             self.calls, "seeks", 100)
        self.assertEqual(counts[LSEEK], 12)
        self.assertGreater(counts["page-faults:u"], 0)

    def test_repeats_give_the_mean_and_the_spread(self):
        script = f"echo >>runs; exec {self.calls} seeks $(($(wc -l <runs) * 100))"
        arguments = "-r", 3, "-e", LSEEK, "--filter", "whence == 0", "--", "sh", "-c", script
        result = self.stat(*arguments)
        event, = result["events"]
        self.assertEqual((result["runs"], event["count"], event["stddev"]), (3, 200, 100))
        text = self.ringtail("stat", *arguments).stderr
        self.assertIn("(3 runs):", text)
        self.assertRegex(text, rf"\n +500 +{LSEEK} +\( \+- 11\.55% \)\n")

    def attach_under_churn(self, *options):
        target = self.spawn(self.calls, "churn", 5000, stdin=subprocess.PIPE)
        self.assertEqual(target.stdout.readline(), "ready\n")
        stat = self.start("stat", "--json", "-I", 20, "-e", LSEEK, "-p", target.pid, *options)
        first = stat.stdout.readline()
        self.cue(target)
        *intervals, total = json_lines(first + stat.stdout.read())
        self.finish(stat)
        count = total["events"][0]["count"]
        self.assertEqual(sum(interval["events"][0]["count"] for interval in intervals), count)
        return count, [note["name"] for note in total["notes"]]

    def test_a_count_under_thread_churn_is_exact_or_says_that_it_is_not(self):
        count, notes = self.attach_under_churn()
        self.assertTrue(count == 5000 or "inexact-attach" in notes, count)

    def test_stopping_to_attach_makes_it_exact(self):
        self.assertEqual(self.attach_under_churn("--stop-to-attach"), (5000, []))


class Counting(TracingCase):
    def test_the_table_goes_to_standard_error_in_the_familiar_layout(self):
        result = self.ringtail("stat", "--", "sh", "-c", "echo out; exit 3", status=3)
        self.assertEqual(result.stdout, "out\n")
        self.assertIn("Performance counter stats for 'sh -c 'echo out; exit 3'':", result.stderr)
        self.assertRegex(result.stderr, r"\n +[\d,]+\.\d\d msec task-clock +# +\d\.\d{3} CPUs util")
        self.assertRegex(result.stderr, r"\n +[\d,]+ +page-faults(:u)? +# +[\d.]+ [KM]?/sec\n")
        for figure in "time elapsed", "user", "sys":
            self.assertRegex(result.stderr, rf"\n +\d+\.\d{{9}} seconds {figure}\n")

    def test_json_follows_the_commands_own_output_unless_it_goes_to_a_file(self):
        result = self.ringtail("stat", "--json", "--", "echo", "chatter")
        chatter, text = result.stdout.split("\n", 1)
        self.assertEqual(chatter, "chatter")
        self.assertEqual([event["name"] for event in json.loads(text)["events"]], DEFAULTS)
        result = self.ringtail("stat", "--json", "-o", "out", "--", "echo", "chatter")
        self.assertEqual((result.stdout, result.stderr), ("chatter\n", ""))
        self.assertEqual(json.loads((self.folder / "out").read_text())["type"], "total")

    def test_the_clock_agrees_with_the_user_and_system_time(self):
        result = self.stat("-e", "task-clock", "--", "sh", "-c",
                           "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done")
        clock = result["events"][0]["count"]
        # The clock also runs while a hypervisor has taken the CPU away.
        self.assert_share(clock, result["user_ns"] + result["system_ns"], 0.8)
        self.assertGreaterEqual(result["elapsed_ns"], clock * 0.99)

    def test_missing_counters_are_rows_that_say_so(self):
        if self.has_cycles():
            self.skip_because("this machine has hardware counters")
        arguments = "-e", "{cycles,page-faults,minor-faults}", "--", "true"
        cycles, faults, _ = self.stat(*arguments)["events"]
        self.assertEqual((cycles["status"], cycles["count"]), ("not-supported", None))
        self.assertGreater(faults["count"], 0)
        self.assertRegex(self.ringtail("stat", *arguments).stderr,
                         r"(?s)<not supported> +cycles\n.*has no hardware counter")
        self.assertIn("cannot count cycles: this machine has no hardware counter",
                      self.refusal("stat", "-e", "cycles"))

    def test_an_ordinary_user_sees_what_is_withheld_and_why(self):
        self.become_unprivileged()
        result = self.stat("--", "true")
        statuses = {event["name"]: event["status"] for event in result["events"]}
        self.assertEqual((statuses["page-faults"], statuses["context-switches"]),
                         ("counted", "not-permitted"))
        self.assertIn("user-only", result["fallbacks"])
        text = self.ringtail("stat", "--", "true").stderr
        self.assertRegex(text, r"(?s)<not permitted> +context-switches\n.* page-faults:u ")
        self.assertIn("sysctl kernel.perf_event_paranoid=1", text)
        self.assertIn("perf_event_paranoid is 2", self.refusal("stat", "-e", "context-switches"))

    def test_a_pmu_that_cannot_leave_out_the_kernel_blames_the_paranoid_level(self):
        if not (PMUS / "msr" / "events" / "tsc").exists():
            self.skip_because("this machine has no msr PMU")
        self.become_unprivileged()
        self.assertIn("perf_event_paranoid=1", self.refusal("stat", "-e", "msr/tsc/"))

    def test_intervals_come_while_the_target_idles_and_add_up(self):
        stat = self.start("stat", "--json", "-I", 10, "-e", "page-faults", "--", "cat",
                          stdin=subprocess.PIPE)
        early = "".join(stat.stdout.readline() for _ in range(3))
        stat.stdin.close()
        *intervals, total = json_lines(early + stat.stdout.read())
        self.assertEqual(stat.wait(), 0)
        self.assertEqual({interval["type"] for interval in intervals}, {"interval"})
        self.assertEqual(sum(interval["events"][0]["count"] for interval in intervals),
                         total["events"][0]["count"])
        self.assertEqual(sum(interval["elapsed_ns"] for interval in intervals), total["elapsed_ns"])
        self.assertEqual(intervals[-1]["time_ns"], total["elapsed_ns"])

    def test_a_closed_output_ends_the_intervals_and_the_command(self):
        stat = self.start("stat", "-o", "-", "-I", 10, "--", "sleep", 1000)
        self.assertRegex(stat.stdout.readline(), "^# +time +counts unit events$")
        stat.stdout.close()
        self.assertIn("cannot write to standard output: Broken pipe", stat.stderr.read())
        self.assertEqual(stat.wait(), 125)

    def test_a_full_disk_is_a_failure(self):
        self.assertIn("No space left on device",
                      self.ringtail("stat", "-o", "/dev/full", "--", "true", status=125).stderr)

    def test_a_duration_ends_a_run_and_a_delay_is_not_part_of_it(self):
        result = self.stat("-D", 60000, "-e", "page-faults", "--", "true")
        self.assertEqual((result["events"][0]["count"], result["elapsed_ns"]), (0, 0))
        self.assertIn("never-started", [note["name"] for note in result["notes"]])
        self.assertGreaterEqual(self.stat("-d", 0.05, "--", "sleep", 1000)["elapsed_ns"], 50e6)

    def test_a_signal_ends_the_repeats_and_leaves_out_the_broken_run(self):
        stat = self.start("stat", "--json", "-r", 5, "--", "sh", "-c",
                          "[ -e first ] && echo second >&2 && exec sleep 1000; touch first")
        self.assertEqual(stat.stderr.readline(), "second\n")
        stat.terminate()
        self.assertEqual(json.loads(self.finish(stat, 128 + signal.SIGTERM).stdout)["runs"], 1)

    def test_repeats_keep_the_limits_and_tell_of_failures(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        result = self.ringtail(
            "stat", "-r", 2, "--", "sh", "-c", "ulimit -n; exit 4", status=4,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, hard)))
        self.assertEqual(result.stdout, "30\n30\n")
        self.assertIn("failed in 2 of the runs", result.stderr)

    def test_a_command_that_cannot_run_gives_no_table(self):
        self.assertEqual(self.ringtail("stat", "--", "no-such-command", status=127).stderr,
                         "ringtail: no-such-command: command not found\n")

    def test_options_that_contradict_each_other_are_wrong_usage(self):
        self.assertIn("not both", self.ringtail("stat", "-r2", "-I9", "true", status=2).stderr)
        self.assertIn("-r needs a command", self.ringtail("stat", "-r2", "-p1", status=2).stderr)
