"""Each example runs with no arguments, and what it prints is true."""

import os
import re
import resource
import shutil
from pathlib import Path

from support import PATIENCE, ROOT, Case

EXAMPLES = Path(os.environ.get("RINGTAIL_EXAMPLES", ROOT / "build" / "examples"))


class ExampleCase(Case):
    def output_of(self, name):
        result = self.finish(self.spawn(EXAMPLES / name))
        self.assertEqual(result.stderr, "")
        return result.stdout

    def privileged_output_of(self, name):
        """Gives the pid and the output. Only root is sure to be allowed."""
        process = self.spawn(EXAMPLES / name)
        stdout, stderr = process.communicate(timeout=PATIENCE)
        if process.returncode == 1 and os.geteuid() != 0 and "\nremedy: " in stderr:
            self.skip_because(f"{name} needs privileges: {stderr.splitlines()[0]}")
        self.assertEqual((process.returncode, stderr), (0, ""))
        return process.pid, stdout

    def rows(self, pattern, text):
        """The numbers in each line that matches. At least one does."""
        found = [tuple(map(int, match.groups()))
                 for match in re.finditer(f"^{pattern}$", text, re.MULTILINE)]
        self.assertTrue(found, f"no line is like {pattern!r} in:\n{text}")
        return found

    def row(self, pattern, text):
        (only,) = self.rows(pattern, text)
        return only

    def assert_explains(self, process, cause):
        result = self.finish(process, status=1)
        self.assertRegex(result.stderr, f"(?i)^error: .*({cause}).*\nremedy: .+\n$")

    def assert_explains_lack_of_descriptors(self, name):
        # One descriptor is left, for the dynamic loader. LeakSanitizer would need more.
        process = self.spawn(
            EXAMPLES / name, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (4, 4)))
        self.assert_explains(process, "open files|descriptors")


class Core(ExampleCase):
    def need_bpf_example(self):
        if not (EXAMPLES / "bpf_output").exists():
            self.assertFalse(os.environ.get("CI"), "the package libbpf-dev is not installed")
            self.skip_because("the package libbpf-dev is not installed")

    def spawn_unprivileged(self, name):
        """The build folder may be out of another user's reach, so this runs a copy."""
        self.need_root()
        self.folder.chmod(0o755)
        shutil.copy(EXAMPLES.parent / "libringtail.so.1", self.folder)
        return self.spawn(shutil.copy(EXAMPLES / name, self.folder), user=65534, group=65534,
                          extra_groups=[], env={**os.environ, "LD_LIBRARY_PATH": str(self.folder)})

    def test_a_region_has_one_fault_for_each_page(self):
        time, faults = self.row(r"touching 1000 pages took (\d+) ns and (\d+) page faults",
                                self.output_of("count_region"))
        self.assertGreater(time, 0)
        # A sanitizer's shadow memory adds some.
        self.assertIn(faults, range(1000, 1400))

    def test_every_sample_of_oneself_falls_into_a_phase(self):
        text = self.output_of("sample_self")
        set_up, short, long = (self.row(rf"{phase}: (\d+) samples", text)[0]
                               for phase in ("set-up", "short job", "long job"))
        self.assertGreater(short, 0)
        self.assertGreater(long, 0)
        self.assertEqual(self.row(r"cpu-clock: (\d+) samples, 0 lost", text),
                         (set_up + short + long,))

    def test_the_epoll_loop_prints_the_filtered_writes_in_order(self):
        pid, text = self.privileged_output_of("tracepoint_epoll")
        calls = self.rows(r"(\d+) ns, CPU \d+, thread (\d+): write of (\d+) bytes to descriptor 3",
                          text)
        self.assertEqual([call[1:] for call in calls], [(pid, size) for size in range(1, 6)])
        self.assertEqual(calls, sorted(calls))
        self.assertEqual(self.row(r"(\d+) calls, (\d+) lost", text), (5, 0))

    def test_each_sample_has_the_growth_of_its_group(self):
        text = self.output_of("group_values")
        samples = self.rows(r"CPU \d+: (\d+) page faults in (\d+) ns", text)
        (faults,) = self.row(r"page-faults in all: (\d+)", text)
        (time,) = self.row(r"task-clock in all: (\d+)", text)
        self.assertEqual({sample[0] for sample in samples}, {256})
        self.assertGreaterEqual(faults, 4096)
        # Each CPU may be left with a part of a period.
        self.assertIn(faults - 256 * len(samples), range(256 * os.cpu_count()))
        self.assertIn(sum(sample[1] for sample in samples), range(1, time + 1))

    def test_bpf_output_has_each_page_and_no_other_process(self):
        self.need_bpf_example()
        pid, text = self.privileged_output_of("bpf_output")
        self.assertEqual(self.rows(r"process (\d+) touched page (\d+)", text),
                         [(pid, page) for page in range(5)])
        senders = self.rows(r"process (\d+) touched .*", text)
        self.assertEqual(set(senders), {(pid,)})
        self.assertEqual(self.row(r"(\d+) messages, (\d+) lost", text), (len(senders), 0))

    def test_bpf_output_tells_an_ordinary_user_what_to_do(self):
        self.need_bpf_example()
        self.assert_explains(self.spawn_unprivileged("bpf_output"), "bpf")

    def test_a_failure_has_a_cause_and_a_remedy(self):
        for name in ("count_region", "sample_self", "group_values", "drain_cpus"):
            with self.subTest(name):
                self.assert_explains_lack_of_descriptors(name)


class Threads(ExampleCase):
    def test_the_readers_of_all_cpus_account_for_every_fault(self):
        text = self.output_of("drain_cpus")
        by_cpu = dict(self.rows(r"CPU (\d+): (\d+) samples", text))
        faults, delivered, lost = self.row(r"(\d+) page faults: (\d+) delivered, (\d+) lost", text)
        allowed = os.sched_getaffinity(0)
        self.assertGreaterEqual(faults, 2000 * len(allowed))
        self.assertEqual(delivered, sum(by_cpu.values()))
        self.assertEqual(faults, delivered + lost)
        for cpu in allowed:
            self.assertGreater(by_cpu[cpu], 0)


class Profile(ExampleCase):
    def test_recorded_stacks_are_named_from_the_root_to_the_leaf(self):
        text = self.output_of("record_stacks")
        (heavy,) = self.row(r"record_stacks;_start;.*;main;(?:record;)?heavy_work (\d+)", text)
        samples, whole = self.row(r"(\d+) samples, (\d+) with whole stacks, \d+ lost", text)
        self.assertTrue(0 < heavy <= whole <= samples, text)

    def test_a_failure_has_a_cause_and_a_remedy(self):
        self.assert_explains_lack_of_descriptors("record_stacks")
