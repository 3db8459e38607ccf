"""ringtail doctor"""

import json
import os
import resource

from support import paranoid
from tracing import LSEEK, PMUS, TracingCase


def by_name(text):
    return {check["name"]: check for check in json.loads(text)["checks"]}


class Doctor(TracingCase):
    def checks(self, **options):
        return by_name(self.ringtail("doctor", "--json", **options).stdout)

    def assert_start_fails_alike(self, check, line):
        self.assertEqual(check["status"], "unavailable")
        self.assertTrue(line.endswith(f": {check['detail']}. {check['remedy']}\n"), line)

    def test_the_text_has_every_check_with_its_status(self):
        checks = self.checks()
        self.assertLessEqual({"sampling", "paranoid", "capabilities", "seccomp", "pmu", "tracefs",
                              "descriptors", "locked-memory", "kallsyms", "uprobes", "kprobes"},
                             set(checks))
        self.assertIn(f"perf_event_paranoid is {paranoid()}:", checks["paranoid"]["detail"])
        text = self.ringtail("doctor").stdout
        for name, check in checks.items():
            self.assertRegex(text, f"(?m)^{name} +{check['status']} ")

    def test_it_finds_what_the_machine_has(self):
        self.need_tracepoints()
        checks = self.checks()
        expected = {"kernel": True, "tracepoints": True, "uprobes": (PMUS / "uprobe").exists(),
                    "kprobes": (PMUS / "kprobe").exists(), "pmu": self.has_cycles()}
        self.assertEqual({name: checks[name]["status"] != "unavailable" for name in expected},
                         expected)

    def test_an_ordinary_user_gets_the_remedies_that_a_failed_start_gives(self):
        self.become_unprivileged()
        checks = self.checks()
        self.assertEqual((checks["sampling"]["status"], checks["capabilities"]["status"]),
                         ("ok", "limited"))
        self.assertIn("sysctl kernel.perf_event_paranoid=1", checks["kernel"]["remedy"])
        self.assertIn("sysctl kernel.perf_event_paranoid=0", checks["whole-cpus"]["remedy"])
        self.assertIn("kernel.perf_event_paranoid=1", checks["kallsyms"]["remedy"])
        self.assert_start_fails_alike(checks["kernel"], self.refusal("record", "-e", "cpu-clock:k"))
        self.assertIn("needs root", checks["uprobes"]["remedy"])
        if checks["tracefs"]["status"] != "ok":
            self.assert_start_fails_alike(checks["tracefs"], self.refusal("trace", "-e", LSEEK))

    def test_a_seccomp_filter_is_named_by_the_doctor_and_by_every_start(self):
        sealed = self.compile("sealed.c"), self.program
        checks = by_name(self.finish(self.spawn(*sealed, "doctor", "--json"), 1).stdout)
        self.assertEqual(checks["seccomp"]["detail"], "a seccomp filter blocks perf_event_open")
        for command in ["record"], ["stat"], ["trace", "-e", "page-faults"]:
            line = self.finish(self.spawn(*sealed, *command, "--", "true"), 125).stderr
            self.assert_start_fails_alike(checks["seccomp"], line)
        text = self.finish(self.spawn(*sealed, "doctor"), 1).stdout
        self.assertEqual(text.count("a seccomp filter blocks"), 1)

    def test_a_low_limit_on_descriptors_is_found(self):
        limit = 64 + 8 * os.cpu_count()
        check = self.checks(preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (limit, limit)))["descriptors"]
        self.assertEqual(check["status"], "limited")
        self.assertIn(f"hard limit of {limit:,} ", check["detail"])
        self.assertIn("prlimit --nofile=", check["remedy"])

    def test_a_low_limit_on_locked_memory_is_found(self):
        self.become_unprivileged()
        check = self.checks(preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_MEMLOCK, (0, 0)))["locked-memory"]
        self.assertNotEqual(check["status"], "ok")
        self.assertIn("kernel.perf_event_mlock_kb", check["remedy"])

    def test_root_that_may_not_lock_memory_asks_for_no_more_than_others(self):
        self.need_root()
        self.need_program("setpriv", "util-linux")
        doctor = self.spawn("setpriv", "--bounding-set", "-ipc_lock", self.program, "doctor",
                            "--json")
        detail = by_name(self.finish(doctor).stdout)["locked-memory"]["detail"]
        # Root's other processes share its allowance, so it may get less than the usual 4 MiB.
        self.assertRegex(detail, r"\d [KM]iB")
        self.assertNotRegex(detail, r"only 4\.00 MiB|8\.00 MiB")
