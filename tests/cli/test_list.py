"""ringtail list"""

import json

from tracing import LSEEK, TracingCase


class List(TracingCase):
    def events(self, *pattern):
        return json.loads(self.ringtail("list", "--json", *pattern).stdout)["events"]

    def names(self, *pattern):
        return [line.split()[0] for line in self.ringtail("list", *pattern).stdout.splitlines()]

    def test_text_and_json_have_the_same_events(self):
        events = self.events()
        self.assertEqual([event["name"] for event in events], self.names())
        self.assertIn({"name": "page-faults", "kind": "software", "alias": "faults"}, events)

    def test_every_software_event_listed_can_be_counted(self):
        names = [line.split()[0] for line in self.ringtail("list", "software").stdout.splitlines()
                 if "whole CPUs only" not in line]
        counted = self.stat("-e", ",".join(names), "--", "true")["events"]
        self.assertEqual({event["name"]: event["status"] for event in counted},
                         dict.fromkeys(names, "counted"))

    def test_a_pattern_is_a_part_a_shell_pattern_or_a_kind(self):
        self.assertEqual(self.names("MINOR-F"), ["minor-faults"])
        self.assertEqual(self.names("m*or-faults"), ["minor-faults", "major-faults"])
        self.assertEqual({event["kind"] for event in self.events("software")}, {"software"})

    def test_no_match_is_a_failure_with_a_suggestion(self):
        result = self.ringtail("list", "task-clokc", status=1)
        self.assertEqual(result.stdout, "")
        self.assertIn("no event matches 'task-clokc'. Did you mean 'task-clock'?", result.stderr)

    def test_tracepoints_are_listed_for_root(self):
        self.need_tracepoints()
        self.assertEqual(self.names("syscalls:*_lseek"), [LSEEK, "syscalls:sys_exit_lseek"])

    def test_counters_that_the_machine_lacks_are_left_out_with_the_reason(self):
        if self.has_cycles():
            self.skip_because("this machine has hardware counters")
        self.assertRegex(self.ringtail("list", "hardware", status=1).stderr,
                         "hardware events are left out: this machine has no hardware counter")

    def test_what_an_ordinary_user_may_not_open_is_left_out_with_the_remedy(self):
        self.become_unprivileged()
        result = self.ringtail("list")
        self.assertRegex(result.stdout, "page-faults .*user space only")
        self.assertNotRegex(result.stdout, "context-switches|sched:sched_switch")
        self.assertRegex(result.stderr, "software events are left out: .*perf_event_paranoid=1")
        self.assertRegex(result.stderr, "tracepoint.* left out: .*Run as root")
