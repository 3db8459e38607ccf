"""Recordings with known contents for the tests of report, selection and diff."""

import json

import made_up
from support import Case

MS = made_up.MS
LIBC = "/lib/libc.so.6"
WRITE = (("write", LIBC), ("do_syscall_64", made_up.KERNEL), ("vfs_write", made_up.KERNEL))
TRUNCATED = 2
HOSTILE = (b"semi;colon", b"\"quoted' \\", b"new\nline\r", b"</script><b>", b"\x1b[2J\x1b]0;x\x07",
           b"cut\xe2\x82", b"\xff\xfe", "\u009b31m\u202e".encode(), b"%s%n%999999d")


class Inlined(tuple):
    """The frames at one address, outermost first, each as its function, file and line."""


class Recording(made_up.Recording):
    """It takes inlined frames too, and ends with its last sample."""

    def __init__(self, target="./program", **times):
        super().__init__(target, **times)

    def waits(self):
        return [self.event(name, role=role) for role, name
                in enumerate(("blocked", "preempted", "unsampled"), made_up.BLOCKED)]

    def _location(self, frame):
        if not isinstance(frame, Inlined):
            return super()._location(frame)
        if frame not in self.known:
            module = self._once("MODS", self._string("/bin/program"), 0, 0)
            for depth, (name, file, line) in enumerate(frame):
                function = self._once("FUNC", module, 0, self._string(name), self._string(name))
                self.known[frame] = self._add("LOCS", function, 0, int(depth > 0),
                                              self._string(file), line)
        return self.known[frame]

    def save(self, path):
        self.write(path, max(self.ends.values(), default=0) + 1)


class Known(Case):
    def report(self, *arguments):
        return json.loads(self.ringtail("report", "--json", *arguments).stdout)

    def text(self, *arguments, **options):
        """The output with single spaces, line by line."""
        output = self.ringtail(*arguments, **options).stdout
        return [" ".join(line.split()) for line in output.splitlines()]

    def assert_is_text(self, output):
        self.assertNotRegex(output, "[\0-\t\v-\x1f\x7f-\x9f\u202e]")
