"""--help, the manual page, the completion and the parsers say the same."""

import re
import shlex

from support import ROOT, Case

MANUAL = ROOT / "docs" / "ringtail.1"
COMPLETION = ROOT / "scripts" / "ringtail.bash"


def manual_sections():
    text = MANUAL.read_text().replace("\\-", "-")
    parts = re.split(r"(?m)^\.S[HS] (.*)\n", text)
    return dict(zip(parts[1::2], parts[2::2]))


def manual_options(command):
    """From each option to whether it takes a value."""
    sections = manual_sections()
    text = sections[command]
    text += "".join(sections[shared] for shared in re.findall(r"\w+ OPTIONS", text))
    return {name: "\\fI" in heading for heading in re.findall(r"(?m)^\.TP\n(.*)", text)
            for name in re.findall(r"\\fB(-[-\w]+)", heading)}


class InStep(Case):
    def commands(self):
        listed = self.ringtail("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        return [line.split()[0] for line in listed.splitlines()]

    def help_options(self, command):
        text = self.ringtail(command, "--help").stdout
        return {name: bool(value) for short, long, value
                in re.findall(r"(?m)^  (?:(-\w)|  )(?:, |  (?=--))?(--[-\w]+)?( [A-Z])?", text)
                for name in (short, long) if name}

    def bash(self, script):
        return self.run_tool("bash", "-c", f"source {shlex.quote(str(COMPLETION))}; {script}")

    def complete(self, words):
        line = shlex.quote(f"{self.program} {words}")
        return self.bash(f"COMP_LINE={line}; COMP_POINT=${{#COMP_LINE}}; COMP_WORDBREAKS=' :='; "
                         "_ringtail; printf '%s\\n' \"${COMPREPLY[@]}\"").split()

    def test_all_three_have_the_same_commands(self):
        commands = self.commands()
        self.assertIn("doctor", commands)
        self.assertEqual([name for name in manual_sections() if name.islower()], commands)
        self.assertEqual(re.findall(r"\\fBringtail (\w+)", manual_sections()["SYNOPSIS"]), commands)
        self.assertEqual(self.complete("help "), commands)

    def test_all_three_have_the_same_options(self):
        for command in self.commands():
            with self.subTest(command):
                options = self.help_options(command)
                self.assertTrue(options)
                self.assertEqual(manual_options(command), options)
                self.assertEqual({word.rstrip("="): word.endswith("=") for word
                                  in self.bash(f"_ringtail_options {command}").split()}, options)

    def test_the_parser_knows_each_option_and_whether_it_takes_a_value(self):
        for command in self.commands():
            for name, takes_value in self.help_options(command).items():
                with self.subTest(command=command, option=name):
                    if takes_value:
                        self.assertIn(f"{name} needs a value",
                                      self.ringtail(command, name, status=2).stderr)
                    else:
                        self.assertIn("Usage:", self.ringtail(command, name, "--help").stdout)

    def test_no_long_option_is_left_out_of_the_help(self):
        declared = {f"--{name}" for source in (ROOT / "cli").glob("*.[ch]")
                    for name in re.findall(r'\{"([-\w]+)", \w+_argument', source.read_text())}
        self.assertEqual(declared, {name for command in self.commands()
                                    for name in self.help_options(command) if name[1] == "-"})

    def test_each_help_has_examples_of_its_command(self):
        for command in self.commands():
            self.assertRegex(self.ringtail(command, "--help").stdout,
                             f"\nExamples:\n  (sudo )?ringtail {command}")

    def test_the_manual_page_formats_without_warnings(self):
        self.need_program("groff", "groff-base")
        self.assertEqual(self.finish(self.spawn("groff", "-man", "-ww", "-z", MANUAL)).stderr, "")

    def test_completion_follows_the_line(self):
        (self.folder / "first.rt").touch()
        for words, offered in [("tr", ["trace"]),
                               ("stat --re", ["--repeat"]),
                               ("stat -e task-", ["task-clock"]),
                               ("stat --event=task-", ["task-clock"]),
                               ("stat -e '{cpu-clock,task-", ["{cpu-clock,task-clock"]),
                               ("trace -e uprobe:./fir", ["./first.rt:"]),
                               ("trace --filter 'fd == 2' --js", ["--json"]),
                               ("record --call-graph d", ["dwarf"]),
                               ("record -F ", []),
                               ("record -o fir", ["first.rt"]),
                               ("record -- cat fir", ["first.rt"]),
                               ("record cat --", []),
                               ("report fir", ["first.rt"]),
                               ("list soft", ["software"])]:
            self.assertEqual(self.complete(words), offered, words)
        self.assertIn("printenv", self.complete("stat -- printen"))

    def test_completion_keeps_what_is_before_a_colon(self):
        self.need_root()
        self.assertEqual(self.complete("trace -e sched:sched_swit"), ["sched_switch"])
