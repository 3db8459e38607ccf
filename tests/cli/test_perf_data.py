"""perf.data files: other people's, and made-up ones for each trap of the format."""

import csv
import json
import os
import random
import struct
from pathlib import Path

from perf_support import (CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, KERNEL, KERNEL_START, ROUND,
                          USUAL, PerfCase, attr, fork, kernel_mapping, mapping, name, perf_data,
                          piped, record, sample, side_band)
from support import RINGTAIL, ROOT

SHARED = ROOT.parent / "shared" / "perf-data"
BASE = 0x7f0000000000
START = [name("app", 1), mapping("/missing/app", BASE, 2)]


def samples(count):
    return [sample(BASE + i % 7, 10 + i) for i in range(count)]


class PublicFiles(PerfCase):
    def setUp(self):
        super().setUp()
        if not SHARED.exists():
            self.skip_because("../shared/perf-data is absent")
        with open(SHARED / "expected.tsv", newline="") as table:
            self.files = list(csv.DictReader(table, delimiter="\t"))
        self.assertTrue(self.files)

    def test_each_gives_its_count_a_report_and_no_name_from_this_machine(self):
        for row in self.files:
            with self.subTest(row["file"]):
                info = self.info(SHARED / row["file"])
                self.assertEqual((info["samples"], info["undecodable"], info["late"]),
                                 (int(row["samples"]), 0, 0))
                self.assertTrue(info["finished"])
                report = json.loads(self.ringtail("report", "--json", SHARED / row["file"]).stdout)
                self.assertTrue(report["functions"])
                for function in report["functions"]:
                    self.assertRegex(function["name"], r"^\[.*\+0x[0-9a-f]+\]$|^bpf_")

    def test_samples_per_event_and_module_agree_with_perf(self):
        if os.environ.get("RINGTAIL_SANITIZE"):
            self.skip_because("perf is slow, and the plain run has compared with it")
        for row in self.files:
            if row["counted_by"].startswith("perf"):
                with self.subTest(row["file"]):
                    path = SHARED / row["file"]
                    self.assertEqual(self.own_counts(path), self.perf_counts(path))

    def test_events_have_their_names_and_the_rest_is_told(self):
        info = self.info(SHARED / "perf.data.hybrid_topology")
        self.assertEqual([event["name"] for event in info["events"]],
                         ["cpu_core/cycles:ppp/", "cpu_atom/cycles:ppp/", "dummy:HG"])
        self.assertEqual(self.info(SHARED / "perf.data.armv7-3.4")["machine"], "armv7l")
        self.assertEqual(self.info(SHARED / "perf.data.lost_samples-4.4")["lost"], 2)
        self.assertIn("aux-skipped", self.notes(SHARED / "perf.data.intel_pt-4.14"))
        path = SHARED / "perf.data.branch-4.14"
        self.assertEqual(self.stacks(path, "-e", "cycles").lines, self.stacks(path).lines)


class Order(PerfCase):
    def test_a_mapping_in_a_later_round_comes_before_the_sample_that_it_is_older_than(self):
        path = self.write(perf_data([sample(BASE + 5, 20), ROUND, mapping("/missing/a", BASE, 15),
                                     sample(BASE + 6, 30), ROUND]))
        self.assertEqual(self.leaves(path), ["[a+0x5]", "[a+0x6]"])
        self.assertEqual(self.info(path)["late"], 0)

    def test_ties_keep_the_order_of_the_file(self):
        records = []
        for i in range(50):
            records += [mapping(f"/missing/{i}", BASE, 9), sample(BASE, 9)]
        self.assertEqual(self.leaves(self.write(perf_data(records))),
                         [f"[{i}+0x0]" for i in range(50)])

    def test_a_record_that_comes_too_late_is_kept_and_counted(self):
        path = self.write(perf_data([sample(1, 20), ROUND, ROUND, sample(2, 10), ROUND]))
        self.assertEqual([each.get("late") for each in self.samples(path)], [None, True])
        self.assertEqual(self.info(path)["late"], 1)

    def test_a_round_that_is_too_large_to_hold_is_still_in_order_unless_it_is_piped(self):
        event = attr(fields=USUAL | 0x400)
        raw = struct.pack("<I", 59996) + bytes(59996)
        records = [sample(BASE, 10 + i, rest=raw) for i in range(1200)] + START
        path = self.write(perf_data(records, [event]))
        self.assertEqual(self.stacks(path).lines, [("app", ["[app+0x0]"], 1200)])
        self.write(piped(records, event))
        info = self.info("-", stdin=self.spawn("cat", path).stdout)
        self.assertEqual((info["samples"], info["late"]), (1200, 2))

    def test_only_a_real_fork_copies_mappings(self):
        path = self.write(perf_data([mapping("/missing/a", BASE, 0), fork(8, 7, 0), fork(9, 7, 5),
                                     sample(BASE, 10, pid=8), sample(BASE, 11, pid=9)]))
        self.assertEqual(self.leaves(path), [f"[unknown+{BASE:#x}]", "[a+0x0]"])


class Contents(PerfCase):
    def test_periods_weigh_samples(self):
        path = self.write(perf_data(START + [sample(BASE, 10, period=900), sample(BASE + 1, 11),
                                             sample(BASE + 1, 12)]))
        self.assertEqual(self.stacks(path, "--weight").lines,
                         [("app", ["[app+0x0]"], 900), ("app", ["[app+0x1]"], 2)])

    def test_events_with_different_layouts(self):
        chain = struct.pack("<6Q", 5, CONTEXT_KERNEL, KERNEL_START + 0x40, CONTEXT_USER, BASE + 8,
                            BASE + 0x21)
        path = self.write(perf_data(
            [kernel_mapping(), *START, sample(BASE, 10), sample(BASE, 11, identifier=3),
             sample(KERNEL_START + 0x40, 12, level=KERNEL, identifier=2, rest=chain)],
            [attr(), attr(2, USUAL | CALLCHAIN)]))
        self.assertEqual(self.stacks(path, "-e", "cpu-clock").lines, [("app", ["[app+0x0]"], 1)])
        self.assertEqual(self.stacks(path, "-e", "page-faults").lines, [
            ("app", ["[truncated]", "[app+0x20]", "[app+0x8]", "[kernel+0x40]_[k]"], 1)])
        self.assertEqual(self.info(path)["undecodable"], 1)
        self.assertEqual([each["type"] for each in self.trace("-i", path, "-e", "page-faults")],
                         ["sample"])

    def test_an_event_for_each_type_of_core_is_pointed_out(self):
        path = self.write(perf_data([sample(1, 1), sample(1, 2, identifier=2)],
                                    [attr(4 << 32, kind=0), attr(7 << 32, kind=0)]))
        self.assertIn("event-per-core-type", self.notes(path))

    def test_a_loss_that_perf_tells_twice_counts_once(self):
        path = self.write(perf_data([side_band(2, struct.pack("<QQ", 1, 40), 7, 5), *samples(1),
                                     side_band(13, struct.pack("<Q", 42), 0, 0)]))
        self.assertEqual(self.info(path)["lost"], 42)

    def test_records_split_across_compressed_ones_of_both_kinds(self):
        noise = random.Random(1)
        plain = START + [sample(BASE + noise.randrange(99), 10 + i) for i in range(20000)]
        expected = self.stacks(self.write(perf_data(plain))).lines
        packed = self.zstd(b"".join(plain))
        pieces = [packed[at:at + 1001] for at in range(0, len(packed), 1001)]
        first = [record(81, piece) + ROUND for piece in pieces]
        second = [record(83, struct.pack("<Q", len(piece)) + piece + bytes(-len(piece) % 8))
                  for piece in pieces]
        for data in (perf_data(first), perf_data(second), piped(second)):
            self.assertEqual(self.stacks(self.write(data)).lines, expected)

    def test_either_layout_from_a_pipe_with_a_hardware_trace_in_it(self):
        trace = record(71, struct.pack("<Q32x", 300000)) + sample(1, 1) * 6250
        records = [*START, *samples(3), trace, sample(BASE, 50)]
        for data in (perf_data(records), piped(records)):
            path = self.write(data)
            self.assertEqual(self.info(path)["samples"], 4)
            self.assertEqual(self.info("-", stdin=self.spawn("cat", path).stdout), self.info(path))

    def test_the_library_reads_it_and_walks_each_sample_of_a_merged_row(self):
        tool = Path(RINGTAIL).parent / "tests" / "cli" / "print-frames"
        lines = self.run_tool(tool, self.write(perf_data(START + samples(2)))).splitlines()
        self.assertEqual([line.split("|")[0] for line in lines], ["[app+0x0]", "[app+0x1]"])
        folded = self.write(b"a;b 3\n", "in.folded")
        self.finish(self.spawn(tool, folded), status=1)
        self.ringtail("export", folded, "-o", "three.rt")
        self.assertEqual(len(self.run_tool(tool, "three.rt").splitlines()), 3)

    def test_millions_of_samples_are_merged_with_exact_counts(self):
        if os.environ.get("RINGTAIL_SANITIZE"):
            self.skip_because("it is slow there, and profile.condense covers the code")
        burst = b"".join(sample(BASE + i % 4, 10, period=3) for i in range(100000)) + ROUND
        with open(self.folder / "perf.data", "wb") as file:
            file.writelines([piped(START), *[burst] * 22])
        self.assertIn("were merged", self.ringtail("export", "perf.data", "-o", "small.rt").stderr)
        self.assertEqual(sorted(self.stacks("small.rt").lines),
                         [("app", [f"[app+0x{i}]"], 550000) for i in range(4)])
        self.assertEqual(self.info("small.rt")["events"][0]["weight"], 6600000)


class Faults(PerfCase):
    def test_a_killed_perf_leaves_a_size_of_zero(self):
        path = self.write(perf_data(START + samples(5), data_size=0))
        self.assertEqual((self.info(path)["samples"], self.info(path)["finished"]), (5, False))
        self.assertIn("was killed", self.ringtail("report", path).stdout)
        self.assertIn("was killed", self.ringtail("trace", "-i", path).stderr)

    def test_a_cut_file_gives_its_whole_records(self):
        for data in (perf_data(START + samples(5)), piped(START + samples(5))):
            for missing, left in ((1, 4), (47, 4), (49, 3)):
                path = self.write(data[:-missing])
                info = self.info(path)
                self.assertEqual((info["samples"], info["finished"]), (left, False))
                self.assertIn("cut short", self.ringtail("export", path).stderr)

    def test_a_pipe_that_ends_inside_a_round_is_unfinished(self):
        self.assertTrue(self.info(self.write(piped([*samples(2), ROUND])))["finished"])
        path = self.write(piped([*samples(2), ROUND, sample(1, 99)]))
        self.assertIn("unfinished", self.notes(path))

    def test_huge_sizes_are_not_believed(self):
        huge = 3 << 30
        good = perf_data(samples(5), features={3: bytes(12)})
        table = len(good) - 12 - 16
        cases = {
            "cut-short": [perf_data(samples(5), data_size=huge),
                          good[:table + 8] + struct.pack("<Q", huge) + good[table + 16:],
                          piped(samples(5) + [record(66, struct.pack("<II", huge, 0))]),
                          piped(samples(5) + [record(71, struct.pack("<Q32x", huge))])],
            "damaged": [perf_data(samples(5) + [bytes(64)]),
                        perf_data(samples(5) + [record(81, b"not zstd")]),
                        perf_data(samples(5) + [record(83, struct.pack("<Q", huge))]),
                        perf_data(samples(5), features={3: struct.pack("<I", huge)})],
        }
        for note, files in cases.items():
            for data in files:
                info = self.info(self.write(data))
                self.assertEqual(info["samples"], 5)
                self.assertIn(note, [each["name"] for each in info["notes"]])

    def test_what_cannot_be_read_gives_one_line_with_the_cause(self):
        good = perf_data(samples(1))
        for data, cause in (
                (b"", "is empty"), (b"\x7fELF\2\1\1\0" * 9, "not a (Ringtail|perf.data)"),
                (b"2ELIFREP" + good[8:], "big-endian"), (b"PERFFILE" + good[8:], "version 1"),
                (good[:12], "cut short"), (good[:150], "cut short"), (piped([])[:40], "cut short"),
                (good[:16] + bytes(8) + good[24:], "damaged"),
                (good[:32] + struct.pack("<Q", 144 << 25) + good[40:], "cut short"),
                (perf_data(samples(1), [attr(fields=1 << 60)]), "cannot decode the sample fields"),
                (perf_data(samples(1), features={24: bytes(8)}), "--threads")):
            path = self.write(data)
            for command in (["report"], ["trace", "-i"]):
                result = self.ringtail(*command, path, status=1)
                self.assertRegex(result.stderr, r"\Aringtail: [^\n]*perf.data[^\n]*\n\Z")
                self.assertRegex(result.stderr, cause)
        self.assertIn("gzip", self.ringtail("info", self.write(b"\x1f\x8b\x08\0"), status=1).stderr)

    def test_no_command_overwrites_its_input(self):
        data = perf_data(START + samples(5))
        path = self.write(data)
        self.ringtail("trace", "-i", path, "-o", f"./{path}", status=1)
        self.ringtail("symbolize", path, status=2)
        self.assertEqual((self.folder / path).read_bytes(), data)

    def test_trace_refuses_what_makes_no_sense_for_a_file(self):
        path = self.write(perf_data(START + samples(5)))
        self.write(b"earlier", "out")
        self.assertIn("it has cpu-clock", self.ringtail("trace", "-i", path, "-e", "cycles", "-o",
                                                        "out", status=1).stderr)
        self.assertEqual((self.folder / "out").read_bytes(), b"earlier")
        self.ringtail("trace", "-i", path, "-F", "9", status=2)
        self.ringtail("trace", "-i", path, "--", "true", status=2)
        self.assertIn("nowhere", self.ringtail("trace", "-i", path, "--symfs", "nowhere",
                                               status=1).stderr)
        self.assertIn("No space", self.ringtail("trace", "-i", path, "-o", "/dev/full",
                                                status=1).stderr)
