"""record --keep removes its own oldest intervals, and nothing else."""

import os
import shlex
import shutil
import subprocess

from ingest_server import STALL, PushCase


class Keep(PushCase):
    def run_once(self, keep, output="day.rt", command="true", status=0):
        """Each run gives one interval."""
        return self.record(command, options=["--rotate", "1000", "--keep", keep, "-o", output],
                           status=status)

    def test_the_bound_holds_while_it_runs_though_the_server_stalls(self):
        server = self.serve((STALL, ""))
        self.start("record", "--rotate", "1", "--keep", "1", "-o", "day.rt", "--push",
                   server.url, "--push-timeout", "100", "--", "cat",
                   stdin=subprocess.PIPE)
        seen = set()

        def second_is_removed():
            present = {file.name for file in self.folder.glob("day-*Z.rt")}
            seen.update(present)
            return server.seen and seen - present

        self.wait_until(second_is_removed)
        self.assertEqual(len(server.seen), 1)
        self.assertTrue((self.folder / min(seen)).exists(), "it is in flight")

    def test_the_bound_takes_in_earlier_runs(self):
        written = []
        for _ in range(4):
            result = self.run_once(2)
            written.append(self.intervals()[-1].stat().st_mtime_ns)
        self.assertEqual([file.stat().st_mtime_ns for file in self.intervals()], written[2:])
        self.assertRegex(result.stderr, "kept +2 intervals, 1 removed")

    def test_a_run_that_never_begins_removes_nothing(self):
        self.run_once(5)
        self.run_once(5)
        before = self.intervals()
        self.run_once(1, command="./missing", status=127)
        self.assertEqual(self.intervals(), before)

    def test_files_that_are_not_its_own_stay(self):
        for _ in range(4):
            self.run_once(9)
        own, changed, replaced, renamed = self.intervals()
        self.run_once(9, output="day-2.rt")
        like = [self.folder / f"day-2020010{day}T000000Z.rt" for day in range(1, 8)]
        like[0].write_text("notes")
        self.run_tool("cp", "-a", own, like[1])
        like[2].symlink_to(own)
        os.link(own, like[3])
        like[4].mkdir()
        os.mkfifo(like[5])
        renamed.rename(like[6])
        changed.write_text("notes")
        self.run_tool("cp", "-a", replaced, "copy")
        (self.folder / "copy").rename(replaced)
        others = {name for name in os.listdir(self.folder) if name[0] != "."} - {own.name}

        self.assertIn("leaving alone 9 files", self.run_once(1).stderr)
        self.assertFalse(own.exists())
        self.assertLessEqual(others, set(os.listdir(self.folder)))

    def test_a_file_that_is_replaced_while_it_runs_stays(self):
        self.run_once(9)
        (first,) = self.intervals()
        script = self.folder / "script"
        script.write_text(f"#!/bin/sh\nrm {first.name}; echo notes >{first.name}")
        script.chmod(0o755)
        self.assertIn(f"leaving {first.name} alone", self.run_once(1, command=script).stderr)
        self.assertEqual(first.read_text(), "notes\n")

    def test_a_second_recorder_needs_another_name(self):
        first = self.start("record", "--rotate", "1000", "--keep", "1", "-o", "day.rt", "--", "cat",
                           stdin=subprocess.PIPE)
        self.wait_until(self.intervals)
        self.assertIn("another recorder", self.run_once(1, output="./day.rt", status=125).stderr)
        self.run_once(1, output="night.rt")
        self.finish(first)
        self.assertEqual((len(self.intervals()), len(self.intervals("night"))), (1, 1))

    def test_without_extended_attributes_the_marks_lie_beside_the_files(self):
        self.need_root()
        if not shutil.which("unshare") or self.spawn("unshare", "-m", "true").wait():
            self.skip_because("it needs a mount namespace")
        (self.folder / "plain").mkdir()
        record = f"{shlex.quote(self.program)} record --rotate 1000 --keep 2 -o day.rt -- true"
        names = self.run_tool("unshare", "-m", "sh", "-ec",
                              f"mount -t ramfs none plain; cd plain; {record}; rm day-*; "
                              f"{record}; {record}; {record}; ls -A").split()
        files = [name for name in names if name[0] != "."]
        self.assertEqual(len(files), 2)
        self.assertCountEqual(names, files + [f".{name}.mark" for name in files])
