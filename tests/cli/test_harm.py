"""Whatever happens to the recorder, its file or its target, nothing worse follows."""

import os
import random
import signal
import struct

from crafting import BOMBS, start, table
from ordeals import OrdealCase


class Killed(OrdealCase):
    def test_the_command_runs_to_its_end_and_any_next_run_removes_the_probe(self):
        self.need_uprobes()
        recorder = self.begin("ticks", 20, options=["-e", "uprobe:./ordeals:tick"])
        self.assertEqual(len(self.probes_of(recorder.pid)), 1)
        recorder.kill()
        self.assertEqual(self.step(recorder), "the end\n")
        self.assertEqual(recorder.stdout.read(), "")
        # It is left a zombie, which must not pass for a recorder that still runs.
        os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
        self.record("true")
        self.assertEqual(self.probes_of(recorder.pid), [])

    def test_another_run_leaves_the_probe_of_a_running_recorder(self):
        self.need_uprobes()
        recorder = self.begin("ticks", 20, options=["-e", "uprobe:./ordeals:tick"])
        self.record("true", options=["-o", "other.rt"])
        self.finish(recorder, input="\n")
        self.assertEqual(self.info()["samples"], 20)
        self.assertEqual(self.probes_of(recorder.pid), [])


class Output(OrdealCase):
    def test_a_pipe_that_is_closed_is_an_error_and_what_came_through_it_reads(self):
        os.mkfifo(self.folder / "pipe")
        reader = self.spawn("sh", "-c", "exec cat pipe >ringtail.rt")
        recorder = self.begin("gap", 0, options=["-o", "pipe"])
        self.library("one.so")
        self.step(recorder)
        self.wait_until(lambda: self.info()["samples"] > 20)
        reader.kill()
        reader.wait()
        self.assertIn("cannot write pipe: Broken pipe", self.finish(recorder, 125, "\n").stderr)
        self.assertFalse(self.info()["finished"])
        self.assertGreater(self.stacks().whole("main", "gap"), 10)


class Gaps(OrdealCase):
    def test_samples_and_losses_add_up_to_the_tracepoints_hits(self):
        self.check_exact_loss(30000)

    def after_a_gap(self, *scenario):
        self.library("one.so")
        self.library("two.so")
        recorder = self.begin(*scenario, options=["-m", "32"])
        self.stop(recorder)
        self.step(recorder)
        recorder.send_signal(signal.SIGCONT)
        self.wait_until(lambda: self.info()["lost"])
        self.finish(recorder, input="\n")
        self.assertGreater(self.info()["lost_side_band"], 0)
        return self.stacks()

    def test_a_library_whose_mapping_was_lost_has_whole_stacks_afterwards(self):
        stacks = self.after_a_gap("gap", 2)
        self.assert_share(stacks.whole("main", "gap", "entry", "leaflet_0000"), stacks.count(), 0.5)

    def test_so_has_a_program_whose_exec_was_lost(self):
        stacks = self.after_a_gap("exec-in-gap")
        self.assert_share(stacks.whole("main", "after_gap", "entry"), stacks.count(), 0.5)


class Targets(OrdealCase):
    def test_one_that_truncates_its_own_library(self):
        program = self.compile("ordeals.c")
        for size in (0, 5000):
            self.library("one.so", 1)
            self.record(program, "truncate", size)
            self.assertGreater(self.stacks().whole("main", "truncates"), 50)

    def test_one_whose_library_is_nonsense_wherever_the_loader_does_not_look(self):
        program = self.compile("ordeals.c")
        path = self.library("one.so", 20, "-g")
        image = path.read_bytes()
        table = struct.unpack_from("<Q", image, 0x28)[0]
        noise = random.Random(1).randbytes(len(image))
        debug = image.index(b"GCC: ")
        for broken in (image[:table] + noise[table:],
                       image[:debug] + noise[debug:table] + image[table:],
                       image[:0x3a] + b"\xff" * 6 + image[0x40:]):
            path.write_bytes(broken)
            self.record(program, "call")
            self.assertGreater(self.stacks().whole("main", "calls"), 50)

    def test_one_with_more_libraries_than_we_have_descriptors(self):
        self.check_libraries(260)


class Crafted(OrdealCase):
    def test_a_small_file_that_unpacks_to_gigabytes_gives_its_start_and_a_warning(self):
        for name in ("events", "long names", "modules"):
            with self.subTest(name):
                (self.folder / "ringtail.rt").write_bytes(start() + BOMBS[name]())
                result = self.ringtail("export", "--format", "folded")
                self.assertEqual(result.stdout, "name;name 1\n")
                self.assertIn("unpacks to far more", result.stderr)

    def test_counts_that_would_wrap_round_are_damage(self):
        for repeats in [2**64 - 1], [2**57] * 128:
            (self.folder / "ringtail.rt").write_bytes(start() + table("SMPL", {9: repeats}))
            self.assertEqual(self.info()["samples"], 1)
            self.assertIn("damaged at byte", self.ringtail("export", "--format", "folded").stderr)

    def test_a_merge_is_refused_if_its_file_could_not_be_read(self):
        (self.folder / "big.folded").write_text(f"a;b {2**53}\n")
        self.ringtail("export", *["big.folded"] * 32, "-o", "merged.rt")
        self.assertEqual(self.info("merged.rt")["samples"], 2**58)
        result = self.ringtail("export", "merged.rt", "big.folded", "-o", "more.rt", status=1)
        self.assertIn("too many samples", result.stderr)
