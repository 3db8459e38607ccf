"""Naming events and targets, for every command that takes them."""

import os
import re
from pathlib import Path

from tracing import PMUS, TracingCase

COMMANDS = "record", "trace", "stat"


class Unknown(TracingCase):
    def test_a_misspelt_event_gets_one_line_with_a_suggestion(self):
        for command in COMMANDS:
            self.assertEqual(self.refusal(command, "-e", "page-fualts"),
                             "ringtail: there is no event called 'page-fualts'. "
                             "Did you mean 'page-faults'?\n")
        for wrong, right in [("{cpu-clock,cyclse:u}", "cycles"), ("migration", "migrations"),
                             ("L1-dcache-laods", "L1-dcache-loads"),
                             ("uprob:/bin/sh:main", "uprobe:/bin/sh:main")]:
            self.assertIn(f"Did you mean '{right}'?", self.refusal("stat", "-e", wrong))

    def test_an_event_like_no_other_points_to_the_list(self):
        self.assertIn("'ringtail list' shows", self.refusal("stat", "-e", "quux-blorp-zing"))

    def test_a_misspelt_pmu_event_gets_a_suggestion(self):
        aliases = [path for path in sorted(PMUS.glob("*/events/*")) if "." not in path.name]
        if not aliases:
            self.skip_because("no PMU here names an event")
        pmu, alias = aliases[0].parent.parent.name, aliases[0].name
        for wrong in f"{pmu}/{alias}q/", f"{pmu}q/{alias}/":
            self.assertRegex(self.refusal("stat", "-e", wrong),
                             f"Did you mean '({pmu}/)?{alias}/?'")

    def test_a_misspelt_tracepoint_gets_a_suggestion(self):
        self.need_tracepoints()
        for wrong in "sched:sched_swich", "shced:sched_switch", "sched_switch", "irq:sched_switch":
            self.assertIn("Did you mean 'sched:sched_switch'?", self.refusal("trace", "-e", wrong))

    def test_a_misspelt_kernel_function_gets_a_suggestion(self):
        if " vfs_statfs\n" not in Path("/proc/kallsyms").read_text():
            self.skip_because("kallsyms is not available")
        self.assertIn("no function called 'vfs_sttafs'. Did you mean 'vfs_statfs'?",
                      self.refusal("stat", "-e", "kprobe:vfs_sttafs"))

    def test_an_unknown_process_gets_one_line(self):
        for command in COMMANDS:
            result = self.ringtail(command, "-e", "page-faults", "-p", 2**31 - 1, status=1)
            self.assertEqual(result.stderr, "ringtail: there is no process 2147483647\n")

    def test_an_unknown_cpu_gets_one_line(self):
        for command in COMMANDS:
            self.assertIn("CPU 60000 does not exist or is offline; online are ",
                          self.refusal(command, "-e", "page-faults", "-p", os.getpid(),
                                       "-C", 60000))


class FunctionNames(TracingCase):
    """A name is looked up before any privilege is needed."""

    def test_a_misspelt_function_gets_a_suggestion(self):
        calls = self.compile("calls.c")
        for command in COMMANDS:
            self.assertIn("has no function called 'porbed'. Did you mean 'probed'?",
                          self.refusal(command, "-e", f"uprobe:{calls}:porbed"))

    def test_what_cannot_be_probed_is_explained(self):
        calls = self.compile("calls.c")
        self.run_tool("strip", calls, "-o", "bare")
        (self.folder / "script").write_text("#!/bin/sh\n" * 20)
        for name, cause in [("uprobe:./bare:probed", "It is stripped"),
                            ("uprobe:./script:main", "not an ELF program"),
                            ("uprobe:./absent:main", "No such file"),
                            ("uprobe:absent:main", "neither on PATH nor in this folder"),
                            ("uprobe:./calls", "not of the form"),
                            ("uprobe:./calls:", "not of the form"),
                            ("uprobe:./calls:probed+9999", "bytes long"),
                            ("uretprobe:./calls:probed+1", "goes on a function's start")]:
            self.assertIn(cause, self.refusal("stat", "-e", name))

    def test_overloads_are_listed_to_choose_from(self):
        self.need_program("g++", "g++")
        line = self.refusal("stat", "-e", f"uprobe:{self.compile('overloads.cpp')}:pay")
        self.assertIn("has 2 functions called 'pay'", line)
        self.assertEqual(set(re.findall(r"_Z\w+", line)), {"_ZN4shop3payEi", "_ZN4shop3payEd"})


class Uprobes(TracingCase):
    def setUp(self):
        super().setUp()
        self.need_uprobes()

    def assert_counts_each_call(self, program, name=None, **options):
        name = name or f"uprobe:{program}:probed"
        self.assertEqual(self.counts("-e", name, "--", program, "family", 5, **options), {name: 15})

    def test_a_traced_program_can_still_fork_and_create_threads(self):
        calls = self.compile("calls.c")
        name = f"uprobe:{calls}:probed"
        records = self.trace("-g", "-e", name, "--", calls, "family", 10)
        self.assertEqual([record["event"] for record in records], [name] * 30)
        self.assertEqual((len({record["pid"] for record in records}),
                          len({record["tid"] for record in records})), (2, 3))
        self.assertEqual({tuple(frame["function"] for frame in record["stack"][:2])
                          for record in records}, {("probed", "caller")})

    def test_a_recording_has_the_name_that_was_given(self):
        calls = self.compile("calls.c")
        name = f"uretprobe:{calls}:probed"
        self.record(calls, "family", 2, options=("-e", name))
        self.assertEqual([(event["name"], event["samples"]) for event in self.info()["events"]],
                         [(name, 6)])

    def test_an_error_has_the_name_that_was_given(self):
        name = f"uprobe:{self.compile('calls.c')}:probed"
        self.assertIn(f" on {name} ", self.refusal("trace", "-e", name, "--filter", "wrong"))

    def test_the_offset_is_right_however_the_program_was_linked(self):
        self.assert_counts_each_call(self.compile("calls.c", "-no-pie"))
        self.need_program("ld.lld", "lld")
        self.assert_counts_each_call(self.compile("calls.c", "-fuse-ld=lld"))

    def test_a_stripped_program_is_probed_by_its_exports_or_its_debug_file(self):
        self.assert_counts_each_call(self.compile("calls.c", "-s", "-rdynamic", output="exports"))
        calls = self.compile("calls.c")
        self.run_tool("objcopy", "--only-keep-debug", calls, "calls.debug")
        self.run_tool("objcopy", "--strip-all", "--add-gnu-debuglink=calls.debug", calls)
        self.assert_counts_each_call(calls)

    def test_a_program_is_found_on_the_path(self):
        (self.folder / "odd: folder").mkdir()
        (self.folder / "bin").mkdir()
        calls = self.compile("calls.c", output="odd: folder/calls")
        (self.folder / "bin" / "linked").symlink_to(self.folder / calls)
        self.assert_counts_each_call(calls, f"uprobe:{calls}:probed+0:u")
        path = f"{self.folder}/bin:{os.environ['PATH']}"
        self.assert_counts_each_call(calls, "uprobe:linked:probed",
                                     env={**os.environ, "PATH": path})

    def test_a_library_function_is_probed_in_its_current_version(self):
        calls = self.compile("calls.c")
        libc = re.search(r"=> (\S+/libc\.so\S*)", self.run_tool("ldd", calls))[1]
        name = f"uprobe:{libc}:sched_setaffinity"
        self.assertEqual(self.counts("-e", name, "--", calls, "hops", 200), {name: 4})
        if re.search(r" i strlen\b", self.run_tool("nm", "-D", libc)):
            self.assertIn("only picks an implementation",
                          self.refusal("stat", "-e", f"uprobe:{libc}:strlen"))

    def test_cpp_functions_answer_to_short_names(self):
        self.need_program("g++", "g++")
        program = self.compile("overloads.cpp")
        due = {f"uprobe:{program}:{name}": calls for name, calls in [
            ("add", 7), ("Basket::add", 7), ("shop::Basket<int>::add", 7), ("_ZN4shop3payEi", 3)]}
        self.assertEqual(self.counts("-e", ",".join(due), "--", program), due)
