"""report, info and export on a known recording, and the program's usage."""

import os
import pty
import re
import shutil

from support import ROOT, Case, Stacks

FIXTURES = ROOT / "tests" / "fixtures"


class Reports(Case):
    def setUp(self):
        super().setUp()
        shutil.copy(FIXTURES / "version-1.rt", self.folder / "ringtail.rt")
        self.expected = Stacks((FIXTURES / "version-1.folded").read_text())

    def functions(self, *arguments):
        report = self.ringtail("report", "--no-tree", *arguments).stdout
        pattern = r"^ +<?([\d.]+)% +<?([\d.]+)% +[\d.]+ m?s +[\d,]+  (\S+) +\S+$"
        return {name: (float(own), float(total))
                for own, total, name in re.findall(pattern, report, re.M)}

    def test_self_and_total_agree_with_the_stacks_and_recursion_counts_once(self):
        functions, samples = self.functions("-n", "0"), self.expected.count()
        for name in ("leaf", "recurse", "__libc_start_main", "touch_pages"):
            own = sum(count for _, frames, count in self.expected.lines if frames[-1] == name)
            self.assertAlmostEqual(functions[name][0], 100 * own / samples, delta=0.11)
            self.assertAlmostEqual(functions[name][1], 100 * self.expected.count(name) / samples,
                                   delta=0.11)

    def test_a_limit_says_what_it_leaves_out(self):
        self.assertEqual(len(self.functions("-n", "2")), 2)
        self.assertRegex(self.ringtail("report", "-n", "2").stdout, r"% in \d+ more functions")

    def test_the_tree_forks_where_the_stacks_do(self):
        report = self.ringtail("report", "--min-percent", "10", env={"LC_ALL": "C"}).stdout
        tree = [line[18:] for line in report.split("Call tree")[1].splitlines()[1:]]
        self.assertEqual(tree[0], "|- _start in frames")
        self.assertIn("|  main", tree)
        self.assertIn("|     recurse (48 deep)", tree)
        self.assertIn("`- [truncated]", tree)
        self.assertIn("   leaf", tree)
        self.assertIn("under 10% are hidden", report)

    def test_weights_are_nanoseconds(self):
        event = self.info()["events"][0]
        self.assertEqual(self.stacks("--weight").count(), event["weight"])
        self.assertAlmostEqual(event["weight"] / event["samples"], 1e9 / 999, delta=1)

    def test_options_and_the_file_come_in_any_order(self):
        os.rename(self.folder / "ringtail.rt", self.folder / "other.rt")
        first = self.ringtail("export", "other.rt", "--format", "folded").stdout
        self.ringtail("export", "-o", "out.folded", "-i", "other.rt")
        self.assertEqual((self.folder / "out.folded").read_text(), first)

    def test_info_has_the_fields_that_scripts_rely_on(self):
        info = self.info()
        self.assertEqual(info["samples"], self.expected.count())
        self.assertEqual(info["complete"], self.expected.whole())
        self.assertEqual(sum(info["truncated"].values()), self.expected.count("[truncated]"))
        self.assertEqual((info["lost"], info["fallbacks"], info["finished"]), (0, [], True))
        self.assertGreater(info["duration_ns"], info["unsampled_cpu_ns"])
        events = [(event["name"], event["samples"], event["lost"]) for event in info["events"]]
        self.assertEqual(events, [("cpu-clock", info["samples"], 0), ("page-faults", 0, 0)])

    def on_terminal(self, **environment):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.ringtail("report", "-n", "3", "--no-tree", stdout=theirs,
                      env={"TERM": "xterm", **environment})
        os.close(theirs)
        return os.read(ours, 4096)

    def test_colour_appears_only_on_a_terminal_that_wants_it(self):
        self.assertIn(b"\x1b[1m", self.on_terminal())
        self.assertNotIn(b"\x1b", self.on_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b", self.ringtail("report").stdout)


class Usage(Case):
    def test_version(self):
        self.assertRegex(self.ringtail("--version").stdout, r"^ringtail \d+\.\d+\.\d+\n$")

    def test_every_command_has_help_with_examples(self):
        commands = re.findall(r"^  (\w+)  ", self.ringtail("--help").stdout, re.M)
        self.assertLessEqual({"record", "report", "info", "export"}, set(commands))
        for command in commands:
            self.assertRegex(self.ringtail(command, "--help").stdout,
                             f"(?s)^Usage: ringtail {command}.*Examples:.*ringtail {command}")

    def test_wrong_usage_gives_2_and_says_what_is_wrong(self):
        for arguments, words in (
                ([], "Usage"), (["recrod"], "Did you mean 'record'"),
                (["record"], "give a command"),
                (["record", "--ouptut", "x", "true"], "Did you mean --output"),
                (["record", "--out", "x", "true"], "--output in full"),
                (["record", "-Z", "true"], "no option -Z"), (["record", "-o"], "-o needs a value"),
                (["record", "-F", "fast", "true"], "not 'fast'"),
                (["record", "-F", "9", "-c", "9", "true"], "not both"),
                (["record", "--call-graph", "dwarf,70000", "true"], "65528"),
                (["record", "--filter", "fd == 1", "true"], "-e before it"),
                (["info", "a.rt", "b.rt"], "one too many"),
                (["info", "--json=1"], "takes no value"),
                (["export", "--format", "gif"], "folded"), (["export", "-o", "x.gif"], "--format")):
            with self.subTest(arguments):
                self.assertIn(words, self.ringtail(*arguments, status=2).stderr)
