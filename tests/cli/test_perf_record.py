"""Files that perf records here and now, with perf report as the second reader."""

import os
import subprocess

from perf_support import PerfCase
from tracing import LSEEK


class Fresh(PerfCase):
    def setUp(self):
        super().setUp()
        self.need_program("perf", "linux-perf")

    def workload(self, *flags):
        return self.compile("phases.c", *flags)

    def perf_record(self, *arguments):
        # perf falls back to user code by itself, but still asks for the kernel's callchain.
        scope = ["--user-callchains"] if os.geteuid() != 0 else []
        self.perf("record", "--no-bpf-event", *scope, "-o", "perf.data", *arguments)

    def assert_agrees(self):
        """By module everywhere. By function in the program, as the two choose among aliases."""
        own = self.own_counts("perf.data", functions=True)
        self.assertGreater(own[0]["phases", "first"], 0)
        if os.environ.get("RINGTAIL_SANITIZE"):
            return
        theirs = self.perf_counts("perf.data", "dso,sym")
        self.assertEqual(len(own), len(theirs))
        for ours, perfs in zip(own, theirs):
            for module in {key[0] for key in ours + perfs}:
                self.assertEqual(sum(count for key, count in ours.items() if key[0] == module),
                                 sum(count for key, count in perfs.items() if key[0] == module))
            for function in ("first", "second", "main"):
                self.assertEqual(ours["phases", function], perfs["phases", function])

    def test_frame_pointers(self):
        self.perf_record("-e", "cpu-clock", "-g", self.workload("-fno-omit-frame-pointer"))
        self.assert_agrees()
        stacks = self.stacks("perf.data")
        self.assert_share(stacks.count("main", "first"), stacks.count("first"), 0.9)

    def test_dwarf_plain_and_compressed(self):
        program = self.workload()
        for options in ([], ["-z"]):
            self.perf_record("-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", *options,
                             program)
            self.assert_agrees()
            stacks = self.stacks("perf.data")
            self.assert_share(stacks.whole("main", "first"), stacks.count("first"), 0.9)
        self.ringtail("export", "perf.data", "-o", "small.rt")
        os.remove(self.folder / program)
        self.assertEqual(self.stacks("small.rt").lines, stacks.lines)

    def test_straight_from_perf_through_a_pipe(self):
        script = f"perf record --no-bpf-event -e cpu-clock -o - {self.workload()} | tee perf.data"
        source = self.spawn("sh", "-c", script, stderr=subprocess.DEVNULL)
        piped = self.ringtail("export", "-", stdin=source.stdout)
        self.assertEqual(source.wait(), 0)
        self.assertEqual(piped.stdout, self.ringtail("export", "perf.data").stdout)
        self.assertTrue(self.info("perf.data")["finished"])
        self.assert_agrees()

    def test_a_group_whose_members_each_sample(self):
        self.perf_record("-e", "{cpu-clock,page-faults/period=20/}", self.workload())
        self.assert_agrees()
        self.assertGreater(self.stacks("perf.data", "-e", "page-faults").count("second"), 0)

    def test_a_group_that_its_leader_samples(self):
        self.perf_record("-e", "{cpu-clock,page-faults}:S", self.workload())
        follower = self.info("perf.data")["events"][1]
        periods = self.perf("script", "-i", "perf.data", "-F", "event,period").splitlines()
        self.assertTrue(follower["follower"])
        self.assertGreater(follower["count"], 0)
        self.assertEqual(follower["count"],
                         sum(int(line.split()[0]) for line in periods if "page-faults" in line))
        weights = self.stacks("perf.data", "-e", "page-faults", "--weight")
        self.assertEqual(sum(count for _, _, count in weights.lines), follower["count"])

    def test_a_tracepoint_has_its_fields_in_either_layout(self):
        self.need_tracepoints()
        # perf mounts tracefs if it finds none.
        self.need_private_mounts()
        record = f"perf record --no-bpf-event -e {LSEEK} -o $0 {self.workload()}"
        for output in ("perf.data", "-"):
            with open(self.folder / "piped.data", "wb") as piped:
                self.finish(self.spawn("unshare", "--mount", "sh", "-c", record, output,
                                       stdout=piped))
            hits = self.samples("piped.data" if output == "-" else output)
            self.assertEqual([(hit["event"], hit["fields"]["offset"]) for hit in hits],
                             [(LSEEK, offset) for offset in range(5)])

    def test_a_killed_perf(self):
        perf = self.spawn("perf", "record", "--no-bpf-event", "-e", "cpu-clock", "-m", "1", "-o",
                          "perf.data", "sh", "-c", f"while {self.workload()}; do :; done")
        path = self.folder / "perf.data"
        self.wait_until(lambda: path.exists() and path.stat().st_size > 40000)
        self._end(perf)
        self.assertFalse(self.info("perf.data")["finished"])
        self.assertIn("unfinished", self.notes("perf.data"))
        self.assertGreater(self.stacks("perf.data").count("first"), 0)
