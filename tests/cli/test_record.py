"""The main job: record a command, and see where its time went."""

import re
import shutil

from support import PROGRAMS, Case

ROOT_FRAMES = ["_start", "__libc_start_main", "__libc_start_call_main", "main"]


class MainJob(Case):
    def check_split(self):
        info, stacks = self.info(), self.stacks()
        self.assertAlmostEqual(info["samples"], 999, delta=80)
        self.assert_share(info["complete"], info["samples"], 0.99)
        self.assertEqual(stacks.count(), info["samples"])
        for callers, share in ((["outer", "sixty"], 0.6), (["outer", "thirty"], 0.3),
                               (["ten"], 0.1)):
            self.assertAlmostEqual(stacks.whole(*ROOT_FRAMES, *callers) / info["samples"], share,
                                   delta=0.03)

    def test_time_is_split_as_it_was_spent(self):
        summary = self.record(self.compile("split.c")).stderr
        self.check_split()
        for row in (r"[\d,]+ samples of cpu-clock at 999 Hz", r"whole stacks +\d",
                    "lost records +0", "not sampled", "fallbacks",
                    r"file +ringtail\.rt, [\d.]+ KiB", r"Next: ringtail report\n$"):
            self.assertRegex(summary, row)

        report = self.ringtail("report").stdout
        rows = re.findall(r"^ +([\d.]+)% +([\d.]+)% +[\d.]+ m?s +(\w+) +split$", report, re.M)
        self.assertEqual([name for _, _, name in rows[:3]], ["sixty", "thirty", "ten"])
        totals = {name: float(total) for _, total, name in rows}
        self.assertAlmostEqual(totals["sixty"], 60, delta=3)
        self.assertAlmostEqual(totals["outer"], 90, delta=3)

    def test_an_unprivileged_user_is_served_and_told_what_is_hidden(self):
        program = self.compile("split.c")
        self.become_unprivileged()
        summary = self.record(program).stderr
        self.check_split()
        self.assertIn("user-only", self.info()["fallbacks"])
        for text in (summary, self.ringtail("report").stdout):
            self.assertIn("may not see the kernel", text)

    def test_time_in_a_hidden_kernel_is_reported_as_not_sampled(self):
        program = self.compile("lives.c")
        self.become_unprivileged()
        self.record(program, "kernel")
        info = self.info()
        self.assertGreater(info["cpu_ns"], 250e6)
        self.assert_share(info["unsampled_cpu_ns"], info["cpu_ns"], 0.8)

    def test_the_report_is_the_same_once_the_binary_is_deleted(self):
        self.record(self.compile("frames.c"), "plain")
        before = self.ringtail("report").stdout
        (self.folder / "frames").unlink()
        self.assertIn("leaf", before)
        self.assertEqual(self.ringtail("report").stdout, before)

    def test_a_run_without_samples_says_so(self):
        self.assertIn("No samples", self.record("true", options=["-F", "1"]).stderr)
        self.assertIn("no samples", self.ringtail("report").stdout)
        self.assertEqual(self.ringtail("export").stdout, "")
        self.assertTrue(self.info()["finished"])


class RealPrograms(Case):
    def test_sqlite_under_a_shell_has_whole_stacks(self):
        self.need_program("sqlite3", "sqlite3")
        self.record("sh", "-c", f"sqlite3 :memory: < '{PROGRAMS}/query.sql'; true")
        info, stacks = self.info(), self.stacks()
        self.assert_share(info["complete"], info["samples"], 0.98)
        self.assert_share(stacks.whole("sqlite3_step", "sqlite3VdbeExec"), info["samples"], 0.9)

    def test_a_stripped_compiler_has_whole_stacks_as_far_as_the_copy_reaches(self):
        shutil.copy(PROGRAMS / "templates.cpp", self.folder)
        self.record("g++", "-O2", "-c", "templates.cpp")
        info, stacks = self.info(), self.stacks()
        # Its garbage collector recurses past 64 KiB, for a share of the time that varies with the
        # machine's caches. Those stacks must say so, and the rest must be whole.
        too_deep = info["truncated"].get("copy-limit", 0)
        self.assert_share(info["complete"], info["samples"] - too_deep, 0.99)
        self.assert_share(info["complete"], info["samples"], 0.95)
        self.assert_share(stacks.whole("main", "toplev::main"), info["samples"], 0.9)
