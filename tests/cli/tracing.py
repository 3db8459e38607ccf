"""What the tests of trace, stat, list and doctor share."""

import json
from pathlib import Path

from support import Case

LSEEK = "syscalls:sys_enter_lseek"
PMUS = Path("/sys/bus/event_source/devices")


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def of_type(records, name):
    return [record for record in records if record["type"] == name]


class TracingCase(Case):
    def need_tracepoints(self):
        self.need_root()
        if not (PMUS / "tracepoint").exists():
            self.skip_because("this kernel has no tracepoints")

    def need_uprobes(self):
        self.need_root()
        if not (PMUS / "uprobe").exists():
            self.skip_because("this kernel has no uprobes")

    def has_cycles(self):
        listing = self.start("list", "hardware")
        return "cycles" in listing.communicate()[0].split()

    def trace(self, *arguments, status=0):
        """Gives the records."""
        return json_lines(self.ringtail("trace", "--json", *arguments, status=status).stdout)

    def stat(self, *arguments, status=0, **options):
        return json.loads(self.ringtail("stat", "--json", *arguments, status=status,
                                        **options).stdout)

    def counts(self, *arguments, **options):
        return {event["name"]: event["count"]
                for event in self.stat(*arguments, **options)["events"]}

    def refusal(self, *arguments, status=125):
        """Gives the one line with which the program refuses to start a command."""
        result = self.ringtail(*arguments, "--", "touch", "ran", status=status)
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"\Aringtail: [^\n]+\n\Z")
        return result.stderr

    @staticmethod
    def cue(process):
        process.stdin.write("\n")
        process.stdin.flush()
