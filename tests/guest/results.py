"""What the tests of a guest's results share."""

import json
import runpy
import unittest
from pathlib import Path

Stacks = runpy.run_path(Path(__file__).resolve().parents[1] / "cli" / "support.py")["Stacks"]


class Result:
    """What `run NAME` or `record NAME` left."""

    def __init__(self, folder, name):
        self._read = lambda ending: (folder / f"{name}.{ending}").read_text(errors="replace")
        self.status = int(self._read("status"))
        self.out = self._read("out")
        self.err = self._read("err")

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def info(self):
        return json.loads(self._read("json"))

    @property
    def notes(self):
        return {note["name"]: note["text"] for note in self.info["notes"]}

    @property
    def stacks(self):
        return Stacks(self._read("folded"))

    @property
    def threads(self):
        return {thread for thread, _, _ in self.stacks.lines}

    @property
    def numbers(self):
        """Output that is lines of a name and numbers."""
        lines = map(str.split, self.out.splitlines())
        return {name: [int(word) for word in words] for name, *words in lines}


class Case(unittest.TestCase):
    guest = None
    # Such a class is left out on other machines, so that it counts as neither passed nor failed.
    needs_aarch64 = False

    @property
    def on_aarch64(self):
        return self.guest.architecture.processor == "aarch64"

    def result(self, name, status=0):
        result = Result(self.guest.results, name)
        self.assertEqual(result.status, status, f"{name}: {result.err}")
        return result

    def assert_share(self, part, whole, least):
        self.assertGreater(whole, 0)
        self.assertGreaterEqual(part / whole, least, f"{part} of {whole}")

    def assert_burned(self, stacks, thread, *callers):
        """A thread of `work` has samples, and they are named and unwound to their root."""
        self.assertGreater(stacks.count("leaf", thread=thread), 0, thread)
        self.assertEqual(stacks.whole(*callers, "burn", "repeat", "call_leaf", "leaf",
                                      thread=thread), stacks.count("leaf", thread=thread), thread)
