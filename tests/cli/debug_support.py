"""What the tests of debug information share."""

import re
from collections import namedtuple
from pathlib import Path

from support import RINGTAIL, Case

# Of inlines.c. Only main and holder have frames of their own.
CHAIN = ("main", "relay", "holder", "middle", "inner", "spin")
SYMBOLS_ONLY = ("main", "holder")

Frame = namedtuple("Frame", "function symbol module address file line inlined")


class DebugCase(Case):
    def frames(self, recording="ringtail.rt"):
        """Each sample's user frames, leaf first, as the library gives them."""
        tool = Path(RINGTAIL).parent / "tests" / "cli" / "print-frames"
        return [[Frame(*frame.split("|")) for frame in line.split("\t")[:-1]]
                for line in self.run_tool(tool, recording).splitlines()]

    def build_id(self, file):
        return re.search(r"Build ID: (\w+)", self.run_tool("readelf", "-n", file)).group(1)

    def stripped(self, *flags, debug_file="inlines.debug"):
        """Builds inlines.c, and moves all its names to a file that it has no link to."""
        program = self.compile("inlines.c", "-g", "-Wl,--build-id", *flags)
        (self.folder / debug_file).parent.mkdir(parents=True, exist_ok=True)
        self.run_tool("objcopy", "--only-keep-debug", program, debug_file)
        self.run_tool("strip", program)
        return program

    def assert_chain(self, chain, *arguments):
        """A run of 30 ms, of which starting up may take a few."""
        stacks = self.stacks(*arguments)
        self.assertGreater(stacks.count(*chain), 15, stacks.lines)

    def assert_unnamed(self, *arguments):
        stacks = self.stacks(*arguments)
        self.assertGreater(stacks.count(), 15)
        self.assertEqual(stacks.names() & set(CHAIN), set())

    def warnings(self):
        return " ".join(note["text"] for note in self.info()["notes"])
