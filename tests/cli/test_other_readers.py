"""Other people's readers agree with `info` and `report` on the exports of a real recording."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

from export_readers import Exports
from node_support import need_node_modules
from support import ROOT

HERE = Path(__file__).resolve().parent


class OtherPeoplesReaders(Exports):
    def setUp(self):
        super().setUp()
        shutil.copy(ROOT / "tests" / "fixtures" / "version-1.rt", self.folder / "ringtail.rt")
        self.event = self.info()["events"][0]

    def test_go_tool_pprof_has_the_reports_functions(self):
        self.need_program("go", "golang-go")
        self.export("pprof")
        top = self.run_tool("go", "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=0",
                            "out")
        self.assertIn(f"100% of {self.event['samples']} total", top)
        theirs = {name: (float(own), float(total)) for own, total, name
                  in re.findall(r"(?m)^ +\d+ +([\d.]+)% +[\d.]+% +\d+ +([\d.]+)%  (\S+)", top)}
        report = self.ringtail("report", "--no-tree", "-n", "0").stdout
        ours = re.findall(r"(?m)^ +<?([\d.]+)% +<?([\d.]+)% .*  (\S+) +\S+$", report)
        self.assertGreater(len(ours), 5)
        # pprof joins functions of one name from different modules, and the report does not.
        names = Counter(name for _, _, name in ours)
        for own, total, name in (row for row in ours if names[row[2]] == 1):
            self.assertAlmostEqual(theirs[name][0], float(own), delta=0.11, msg=name)
            self.assertAlmostEqual(theirs[name][1], float(total), delta=0.11, msg=name)

    def test_speedscope_imports_three_of_the_formats(self):
        need_node_modules(self)
        files = ["x.speedscope.json", "x.speedscope.json.gz", "x.pprof", "x.perf"]
        for file in files:
            self.ringtail("export", "-o", file)
        found = []
        for line in self.run_tool("node", HERE / "speedscope_import.cjs", *files).splitlines():
            found.append(Counter())
            for profile in json.loads(line):
                for stack, weight in profile["stacks"] if profile["unit"] != "none" else ():
                    found[-1][tuple(stack)] += weight
        expected = self.folded("--weight")
        self.assertEqual(sum(expected.values()), self.event["weight"])
        self.assertEqual(found[:2], [expected, expected])
        self.assertEqual(sum(found[2].values()), self.event["weight"])
        # It weighs the samples of perf's text by the time between them.
        self.assertEqual(set(found[3]), set(expected))

    def test_protoc_finds_each_sample_and_callstack_of_the_perfetto_trace(self):
        self.need_program("protoc", "protobuf-compiler")
        self.assertEqual(self.read("perfetto").stacks, self.folded())
        with open(self.folder / "out", "rb") as file:
            text = self.finish(self.spawn("protoc", "--decode_raw", stdin=file)).stdout
        samples = re.findall(r"\n  66 {\n    1: (\d+)\n.*\n.*\n    4: (\d+)\n.*\n    6: (\d+)\n",
                             text)
        self.assertEqual(len(samples), self.event["samples"])
        self.assertEqual({iid for _, iid, _ in samples},
                         set(re.findall(r"\n    7 {\n      1: (\d+)\n", text)))
        self.assertEqual(sum({cpu: int(count) for cpu, _, count in samples}.values()),
                         self.event["weight"])

    def test_an_xml_parser_finds_the_samples_of_perfview_and_svg(self):
        perfview = self.read("perfview")
        self.assertEqual(perfview.stacks, self.folded("--weight"))
        self.assertEqual(len(perfview.root.findall(".//Sample")), self.event["samples"])
        self.assertRegex(self.read("svg").details["all",], f"^{self.event['samples']:,} samples")
