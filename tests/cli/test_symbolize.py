"""ringtail symbolize"""

import os
import resource
import shutil

from debug_support import CHAIN, SYMBOLS_ONLY, DebugCase


class Symbolize(DebugCase):
    def record_elsewhere(self, *flags):
        """Leaves a recording without names, the debug file in debug/, and no program."""
        program = self.stripped(*flags, debug_file="debug/kept")
        self.record(program)
        os.unlink(self.folder / program)
        return (self.folder / "ringtail.rt").read_bytes()

    def symbolize(self, *arguments, **options):
        return self.ringtail("symbolize", "--debug-dir", "debug", *arguments, **options).stderr

    def test_names_inlines_and_lines_are_added_and_the_rest_is_kept(self):
        original = self.record_elsewhere()
        before = self.info()
        self.assertRegex(self.symbolize(),
                         r"inlines: of \d+ addresses, [1-9]\d* gained a name, "
                         r"[1-9]\d* inlined frames and [1-9]\d* a line, from .*kept")
        self.assert_chain(CHAIN)
        self.assertIn(("holder", "20"), {(frame.function, frame.line)
                                         for stack in self.frames() for frame in stack})
        self.assertEqual(self.info(), before)
        self.assertEqual((self.folder / "ringtail.rt.old").read_bytes(), original)
        self.assertEqual((self.folder / "ringtail.rt").stat().st_mode & 0o777, 0o600)
        self.assertIn("is unchanged", self.symbolize())

    def test_what_is_not_found_is_named_with_its_build_id(self):
        original = self.record_elsewhere()
        said = self.ringtail("symbolize").stderr
        self.assertIn(f"inlines: found no file with build id {self.build_id('debug/kept')}", said)
        self.assertEqual((self.folder / "ringtail.rt").read_bytes(), original)

    def test_a_better_file_adds_more_and_a_worse_one_takes_nothing(self):
        self.record_elsewhere()
        (self.folder / "symbols").mkdir()
        self.run_tool("objcopy", "--strip-debug", "debug/kept", "symbols/kept")
        self.ringtail("symbolize", "--debug-dir", "symbols")
        self.assert_chain(SYMBOLS_ONLY)
        self.symbolize()
        self.ringtail("symbolize", "--debug-dir", "symbols", "-o", "out.rt")
        self.assert_chain(CHAIN, "out.rt")

    def test_a_module_without_a_build_id_is_not_guessed_at(self):
        self.record_elsewhere("-Wl,--build-id=none")
        self.assertIn("inlines: has no build id", self.symbolize())
        self.assert_unnamed()

    def test_an_unfinished_recording_stays_so(self):
        original = self.record_elsewhere()
        (self.folder / "cut.rt").write_bytes(original[:-5])
        self.assertIn("still marked as unfinished", self.symbolize("cut.rt"))
        self.assertFalse(self.info("cut.rt")["finished"])
        self.assert_chain(CHAIN, "cut.rt")

    def test_a_failed_write_leaves_the_original(self):
        original = self.record_elsewhere()
        said = self.symbolize(
            status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertIn("cannot write ringtail.rt", said)
        self.assertEqual(sorted(os.listdir(self.folder)), ["debug", "ringtail.rt"])
        self.assertEqual((self.folder / "ringtail.rt").read_bytes(), original)

    def test_file_offsets_are_placed_by_the_binary_or_by_its_debug_file(self):
        self.need_program("ld.lld", "lld")
        self.need_program("mold", "mold")
        for flag in ("-no-pie", "-fuse-ld=lld", "-fuse-ld=mold"):
            with self.subTest(flag):
                for folder in ("binary", "debug"):
                    (self.folder / folder).mkdir(exist_ok=True)
                self.compile("inlines.c", "-g", "-Wl,--build-id", flag, output="binary/whole")
                self.run_tool("objcopy", "--only-keep-debug", "binary/whole", "debug/kept")
                self.record_unreadable("binary/whole")
                self.assert_unnamed()
                for folder in ("binary", "debug"):
                    self.ringtail("symbolize", "--debug-dir", folder, "-o", "out.rt")
                    self.assert_chain(CHAIN[2:], "out.rt")

    def record_unreadable(self, binary):
        """The recorder is stopped while the program runs, and finds it deleted."""
        shutil.copy(self.folder / binary, self.folder / "gone")
        self.record("sh", "-c", "kill -STOP $PPID; ./gone; rm -f gone; kill -CONT $PPID",
                    options=("--call-graph", "none"))
        self.assertIn("could not be read", self.warnings())
