"""Where an export goes, and in which format."""

import gzip
import os
import pty
import resource
import shutil
import signal

from support import ROOT, Case

ENDINGS = {"folded": [".folded", ".txt", ""], "html": [".html", ".htm"], "svg": [".svg", ".SVG"],
           "pprof": [".pprof", ".pb.gz"], "firefox": [".firefox.json"],
           "speedscope": [".speedscope.json"], "perfetto": [".pftrace", ".perfetto-trace"],
           "perfview": [".perfView.xml"], "script": [".perf", ".script"], "rt": [".rt"]}


class Output(Case):
    def setUp(self):
        super().setUp()
        shutil.copy(ROOT / "tests" / "fixtures" / "version-1.rt", self.folder / "ringtail.rt")
        self.out = self.folder / "out"
        self.out.write_text("earlier")
        self.folded = self.ringtail("export").stdout

    def written(self, name, *options):
        self.ringtail("export", "-o", name, *options)
        return (self.folder / name).read_bytes()

    def test_the_ending_names_the_format(self):
        for format, endings in ENDINGS.items():
            expected = self.written("given.folded", "--format", format)
            for ending in endings:
                self.assertEqual(self.written("x" + ending), expected, ending)

    def test_gz_compresses_the_formats_whose_readers_take_it(self):
        for name, format in (("x.json.gz", "firefox"), ("x.speedscope.json.gz", "speedscope"),
                             ("x.pftrace.gz", "perfetto")):
            self.assertEqual(gzip.decompress(self.written(name)),
                             self.written("out", "--format", format))

    def test_an_ending_that_several_formats_have_is_refused(self):
        for name in ("x.json", "x.xml", "x.gz"):
            self.assertIn("--format", self.ringtail("export", "-o", name, status=2).stderr)

    def test_a_terminal_gets_no_binary_format(self):
        near, far = pty.openpty()
        self.addCleanup(os.close, near)
        self.addCleanup(os.close, far)
        for format in ("pprof", "perfetto", "rt"):
            self.assertIn("terminal",
                          self.ringtail("export", "--format", format, stdout=far, status=2).stderr)
        os.set_blocking(near, False)
        self.assertRaises(BlockingIOError, os.read, near, 1)

    def test_a_failed_export_leaves_the_earlier_file_and_nothing_else(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        for format in ENDINGS:
            message = self.ringtail("export", "--format", format, "-o", "out", preexec_fn=limit,
                                    status=1).stderr
            self.assertIn("cannot write out: File too large", message)
        self.ringtail("export", "missing.rt", "-o", "out", status=1)
        self.assertEqual(self.out.read_text(), "earlier")
        self.assertEqual(sorted(os.listdir(self.folder)), ["out", "ringtail.rt"])

    def test_an_interrupted_export_does_too(self):
        # It has a warning to give once its file is open, and a full pipe holds it there.
        near, far = os.pipe2(os.O_NONBLOCK)
        self.addCleanup(os.close, near)
        self.addCleanup(os.close, far)
        os.write(far, bytes(1 << 22))
        os.set_blocking(far, True)
        process = self.start("export", "--user", "-o", "out", stderr=far)
        self.wait_until(lambda: len(os.listdir(self.folder)) == 3)
        process.send_signal(signal.SIGTERM)
        self.finish(process, status=-signal.SIGTERM)
        self.assertEqual(self.out.read_text(), "earlier")
        self.assertEqual(sorted(os.listdir(self.folder)), ["out", "ringtail.rt"])

    def test_a_file_keeps_its_mode_and_a_new_one_follows_the_umask(self):
        self.out.chmod(0o640)
        self.ringtail("export", "-o", "out")
        self.ringtail("export", "-o", "new", umask=0o002)
        self.assertEqual([(self.folder / name).stat().st_mode & 0o777 for name in ("out", "new")],
                         [0o640, 0o664])

    def test_links_still_lead_to_the_output(self):
        (self.folder / "links").mkdir()
        (self.folder / "links" / "soft").symlink_to("../out")
        (self.folder / "links" / "dangling").symlink_to("../new")
        for link, target in (("soft", "out"), ("dangling", "new")):
            self.ringtail("export", "-o", f"links/{link}")
            self.assertTrue((self.folder / "links" / link).is_symlink())
            self.assertEqual((self.folder / target).read_text(), self.folded)
        os.link(self.out, self.folder / "hard")
        self.out.write_text(2 * self.folded)
        self.ringtail("export", "-o", "hard")
        self.assertEqual(self.out.read_text(), self.folded)

    def test_dev_stdout_is_the_open_file(self):
        with open(self.out, "w+") as file:
            self.ringtail("export", "-o", "/dev/stdout", stdout=file)
            self.assertEqual(file.read(), self.folded)

    def test_the_files_permissions_decide_and_not_the_folders(self):
        self.become_unprivileged()
        self.out.chmod(0o444)
        self.assertIn("Permission denied", self.ringtail("export", "-o", "out", status=1).stderr)
        self.out.chmod(0o666)
        self.folder.chmod(0o555)
        self.addCleanup(self.folder.chmod, 0o755)
        self.assertEqual(self.written("out").decode(), self.folded)

    def test_no_input_is_overwritten(self):
        before = self.written("second.rt")
        self.ringtail("export", "ringtail.rt", "second.rt", "-o", "second.rt", status=1)
        with open(self.folder / "second.rt") as file:
            self.ringtail("export", "-", "-o", "second.rt", stdin=file, status=1)
        self.assertEqual((self.folder / "second.rt").read_bytes(), before)
