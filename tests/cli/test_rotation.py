"""record --rotate"""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from support import Case


class Rotation(Case):
    def files(self):
        return sorted(path.name for path in (self.folder / "out").iterdir())

    def setUp(self):
        super().setUp()
        (self.folder / "out").mkdir()

    def start_rotating(self, *arguments, **options):
        return self.start("record", "--rotate", "1", "-o", "out/day.rt", *arguments, **options)

    def test_the_files_add_up_to_every_event_and_each_stands_alone(self):
        self.need_root()
        recorder = self.start_rotating("-e", "syscalls:sys_enter_getppid", "--",
                                       self.compile("steady.c"), "out", "11")
        result = self.finish(recorder)
        files = [f"out/{name}" for name in self.files()]
        self.assertGreaterEqual(len(files), 11)
        infos = [self.info(file) for file in files]
        self.assertEqual(sum(info["samples"] + info["lost"] for info in infos), int(result.stdout))
        self.assertEqual(sum(info["events"][0]["count"] for info in infos), int(result.stdout))
        self.assertIn(f"{sum(info['samples'] for info in infos):,} samples", result.stderr)
        for file, info in zip(files, infos):
            self.assertRegex(file, r"^out/day-\d{8}T\d{6}Z\.rt$")
            self.assertTrue(info["finished"])
            self.assertEqual(self.stacks(file).whole("main", "knock"), info["samples"], file)
        self.assertEqual([info["exit_status"] for info in infos], [None] * (len(infos) - 1) + [0])
        for earlier, later in zip(infos, infos[1:]):
            self.assertAlmostEqual(earlier["start_unix_ns"] + earlier["duration_ns"],
                                   later["start_unix_ns"], delta=100e6)

    def test_a_wait_that_spans_intervals_is_in_each(self):
        self.finish(self.start_rotating("--off-cpu", "--", "sleep", "2.5"))
        waited = [self.stacks(f"out/{name}", "--weight").count("clock_nanosleep")
                  for name in self.files()]
        self.assertGreaterEqual(len([weight for weight in waited if weight]), 2)
        self.assertAlmostEqual(sum(waited), 2.5e9, delta=0.5e9)

    def test_a_program_that_has_gone_is_let_go(self):
        passing = shutil.copy(shutil.which("true"), self.folder / "passing")
        recorder = self.start_rotating("--", "sh", "-c", "./passing; echo ran; read line",
                                       stdin=subprocess.PIPE)
        self.assertEqual(recorder.stdout.readline(), "ran\n")
        files = len(self.files())

        def held():
            text = Path(f"/proc/{recorder.pid}/maps").read_text()
            for link in Path(f"/proc/{recorder.pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    text += os.readlink(link)
            return str(passing) in text
        self.wait_until(lambda: len(self.files()) > files)
        self.wait_until(lambda: not held())
        self.finish(recorder, input="\n")

    def test_no_file_is_replaced_and_a_failed_start_leaves_none(self):
        for _ in range(3):
            self.finish(self.start_rotating("--", "true"))
        self.assertEqual(len(self.files()), 3)
        self.finish(self.start_rotating("--", "./missing"), status=127)
        self.assertEqual(len(self.files()), 3)
        self.assertTrue(all(re.fullmatch(r"day-\w+\.rt", name) for name in self.files()))

    def test_bad_options(self):
        for options, words in [(("--rotate", "0.5"), "--rotate"),
                               (("--rotate", "1", "-o", "out"), "how the files' names begin"),
                               (("--rotate", "1", "-o", "/dev/null"), "names begin")]:
            self.assertIn(words, self.record("true", options=options, status=2).stderr)
        self.assertIn("cannot write nowhere/day-", self.record(
            "true", options=("--rotate", "1", "-o", "nowhere/day.rt"), status=125).stderr)
