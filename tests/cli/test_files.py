"""The recording as a file."""

import resource
import shutil
import struct

from support import ROOT, Case

FIXTURES = ROOT / "tests" / "fixtures"


class Writing(Case):
    def test_it_is_private_and_an_earlier_one_is_kept(self):
        (self.folder / "ringtail.rt").write_text("earlier")
        self.record("true")
        self.assertEqual((self.folder / "ringtail.rt").stat().st_mode & 0o777, 0o600)
        self.assertEqual((self.folder / "ringtail.rt.old").read_text(), "earlier")
        self.assertEqual(len(list(self.folder.iterdir())), 2)

    def test_the_next_step_names_the_file(self):
        summary = self.record(self.compile("frames.c"), "plain", options=["-o", "my run.rt"]).stderr
        self.assertIn("Next: ringtail report 'my run.rt'", summary)

    def test_it_is_small_and_holds_no_stack_bytes(self):
        self.need_program("zstd", "zstd")
        self.record(self.compile("lives.c"), "secret")
        data = (self.folder / "ringtail.rt").read_bytes()
        frames, at = b"", 16
        while at < len(data):
            stored = struct.unpack_from("<I", data, at + 8)[0]
            frames += data[at + 24:at + 24 + stored]
            at += 24 + stored
        (self.folder / "plain.zst").write_bytes(frames)
        self.run_tool("zstd", "--decompress", "plain.zst")
        plain = (self.folder / "plain").read_bytes()
        self.assertIn(b"keeps_a_secret", plain)
        self.assertNotIn(b"ABCDEFGH", plain)
        self.assertLess(len(data), 100 * self.info()["samples"])

    def test_a_failed_write_is_an_error_and_the_command_runs_on(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1200, 1200))

        script = f"{self.compile('split.c')}; echo survived"
        result = self.ringtail("record", "--", "sh", "-c", script, status=125, preexec_fn=limit)
        self.assertIn("cannot write ringtail.rt: File too large", result.stderr)
        self.assertEqual(result.stdout, "survived\n")
        self.assertFalse(self.info()["finished"])


class Reading(Case):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "ringtail.rt"
        shutil.copy(FIXTURES / "version-1.rt", self.path)
        self.data = self.path.read_bytes()

    def test_format_version_1_reads_as_it_always_has(self):
        self.assertEqual(sorted(self.ringtail("export").stdout.splitlines()),
                         (FIXTURES / "version-1.folded").read_text().splitlines())
        self.assertTrue(self.info()["finished"])

    def test_a_cut_file_gives_what_is_whole_and_every_reader_warns(self):
        whole = self.info()["samples"]
        self.path.write_bytes(self.data[:-200])
        info = self.info()
        self.assertFalse(info["finished"])
        self.assertTrue(0 < info["samples"] <= whole)
        self.assertIn("cut short", self.ringtail("report").stdout)
        self.assertIn("cut short", self.ringtail("info").stdout)
        self.assertIn("cut short", self.ringtail("export").stderr)

    def test_what_is_no_recording_gives_one_line_with_the_cause(self):
        newer = self.data[:8] + struct.pack("<I", 2) + self.data[12:]
        for data, cause in ((b"", "is empty"), (b"hello, world, again", "not a Ringtail recording"),
                            (self.data[:10], "cut short"), (newer, "format version 2")):
            self.path.write_bytes(data)
            for command in ("report", "info", "export"):
                message = self.ringtail(command, status=1).stderr
                self.assertRegex(message, f"^ringtail: ringtail.rt [^\n]*{cause}[^\n]*\n$")

    def test_a_missing_file_says_how_to_make_one(self):
        self.path.unlink()
        self.assertIn("ringtail record", self.ringtail("report", status=1).stderr)

    def test_standard_input(self):
        with self.path.open("rb") as file:
            piped = self.ringtail("export", "-", stdin=file).stdout
        self.assertEqual(piped, self.ringtail("export").stdout)

    def test_a_full_disk_fails_an_export_and_a_report(self):
        message = self.ringtail("export", "-o", "/dev/full", status=1).stderr
        self.assertIn("No space left", message)
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.ringtail("report", stdout=full, status=1).stderr)

    def test_an_export_does_not_overwrite_its_recording(self):
        self.ringtail("export", "--format", "folded", "-o", "./ringtail.rt", status=1)
        self.assertEqual(self.path.read_bytes(), self.data)
