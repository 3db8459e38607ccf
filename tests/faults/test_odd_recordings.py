"""The fuzzer does not reach the commands' own code, so they get recordings full of nonsense."""

import random
import re

from crafting import odd_recording
from support import PATIENCE, Case

COUNT = 1500
FORMATS = "html svg pprof firefox speedscope perfetto perfview script rt folded".split()
REPORTS = [[], ["--json"], ["--calls", "main"], ["--source", "main"],
           *(["--by", what] for what in ("module", "line", "thread", "process"))]
SELECTIONS = [[], [], [], ["--view", "cpu"], ["--view", "off-cpu"], ["--view", "wall"],
              ["-e", "main"], ["--time", "0-1"], ["--focus", "main"], ["--hide", "main"],
              ["--user"], ["--process", "main"], ["other.rt"]]


def any_command(chance):
    selection = chance.choice(SELECTIONS)
    return chance.choice([
        ["info"], ["info", "--json"], ["symbolize", "-o", "out.rt"], ["diff", "other.rt"],
        *(["report", *options, *selection] for options in REPORTS),
        *(["export", "--format", name, *selection] for name in FORMATS)]) + ["ringtail.rt"]


class OddRecordings(Case):
    def test_every_command_gives_a_result_or_an_error(self):
        results = 0
        problems = {}
        for seed in range(COUNT):
            chance = random.Random(seed)
            for name in ("ringtail.rt", "other.rt"):
                (self.folder / name).write_bytes(odd_recording(chance))
            command = any_command(chance)
            process = self.start(*command, errors="replace")
            errors = process.communicate(timeout=PATIENCE)[1]
            results += process.returncode == 0
            found = re.search(".*(SUMMARY: .*Sanitizer|runtime error).*", errors)
            if found or process.returncode not in (0, 1, 2):
                where = found[0].split(": ")[0 if "runtime" in found[0] else -1] if found else seed
                problems.setdefault(where, f"seed {seed}, {' '.join(command)}: "
                                           f"{found[0] if found else process.returncode}")
        self.assertFalse(bool(problems), "\n".join(["", *problems.values()]))
        self.assert_share(results, COUNT, 0.5)
