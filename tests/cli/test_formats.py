"""Every format says what the recording does."""

import gzip
from collections import Counter
from pathlib import Path

from export_readers import READERS, SVG, Exports, Firefox
from known_profile import MS, write_known_profile
from made_up import table
from node_support import need_node_modules

HERE = Path(__file__).resolve().parent
WEIGHED = ("pprof", "firefox", "speedscope", "perfview", "script")

# As known_profile.py has them.
IN_JSON = "a;b\"'\n</script>]]>&\x1b[2J\ufffd\uffff"
IN_TEXT = "a;b\"'\\x0a</script>]]>&\\x1b[2J\\xff\uffff"
IN_XML = IN_TEXT.replace("\uffff", r"\xef\xbf\xbf")
HOSTILE = {"firefox": IN_JSON, "speedscope": IN_JSON, "perfview": IN_XML, "svg": IN_XML}
TOTAL = ("main", "holder", "Cart<int>::total")
FAULT = (*TOTAL, "page_fault")


def known(format, view):
    """In milliseconds, or for page-faults as counted."""
    hostile = HOSTILE.get(format, IN_TEXT)
    cut = ("[truncated]", hostile)
    cpu = Counter({TOTAL: 6, FAULT: 3, ("main",): 1, cut: 2})
    waits = Counter({("main", "nap"): 80, TOTAL: 5, (hostile,): 9})
    return {"cpu": cpu, "off-cpu": waits, "wall": cpu + waits,
            "page-faults": Counter({FAULT: 21, ("main",): 1, cut: 4})}[view]


def in_nanoseconds(stacks):
    return Counter({stack: amount * MS for stack, amount in stacks.items()})


class Known(Exports):
    def setUp(self):
        super().setUp()
        write_known_profile(self.folder / "ringtail.rt")

    def test_each_view_has_its_stacks_and_weights_in_each_format(self):
        for format in WEIGHED:
            for view in ("cpu", "off-cpu", "wall"):
                with self.subTest(format=format, view=view):
                    asked = ["--weight"] if (format, view) == ("firefox", "cpu") else []
                    self.assertEqual(self.read(format, "--view", view, *asked).stacks,
                                     in_nanoseconds(known(format, view)))

    def test_a_follower_gives_its_own_counts(self):
        for format in WEIGHED:
            with self.subTest(format):
                self.assertEqual(+self.read(format, "-e", "page-faults").stacks,
                                 known(format, "page-faults"))

    def test_a_groups_counters_come_with_its_leader(self):
        self.assertEqual(+self.read("pprof").columns[2], known("pprof", "page-faults"))
        for format in ("speedscope", "script"):
            [faults] = self.read(format).others
            self.assertEqual(+faults, known(format, "page-faults"))
        self.assertEqual([(counter["name"], sum(counter["samples"]["count"]))
                          for counter in self.read("firefox").file["counters"]],
                         [("page-faults", 22), ("page-faults", 4)])

    def test_losses_reach_every_format(self):
        for format in READERS:
            data = self.export(format)
            with self.subTest(format):
                self.assertRegex(gzip.decompress(data) if format == "pprof" else data,
                                 rb"records lost ?: 5")

    def test_no_text_format_has_a_control_character_or_bad_utf8(self):
        for format in ("folded", "svg", "firefox", "speedscope", "perfview", "script"):
            with self.subTest(format):
                self.assertNotRegex(self.export(format).decode(), r"[\x00-\x08\x0b-\x1f]")

    def test_hostile_thread_names_stay_names(self):
        self.assertIn("#" + IN_TEXT, self.read("pprof").strings)
        self.assertIn(("#" + IN_TEXT).encode(), self.export("perfetto"))
        self.assertEqual(self.read("script").threads, {"shop", r"\x23" + IN_TEXT})
        self.assertEqual(self.read("firefox").file["threads"][1]["name"], "#" + IN_JSON)
        self.assertEqual(self.read("speedscope").file["profiles"][1]["name"],
                         f"#{IN_JSON} (tid 71), wall")

    def test_folded_counts_samples_and_says_when_that_misleads(self):
        self.assertEqual(self.stacks().count("nap"), 2)
        self.assertIn("--weight", self.ringtail("export").stderr)
        for options in (["--weight"], ["--view", "cpu"], ["--format", "svg"]):
            self.assertNotIn("--weight", self.ringtail("export", *options).stderr)

    def test_svg_boxes_are_as_wide_as_their_weights(self):
        for view in ("cpu", "off-cpu", "wall"):
            stacks, widths = known("svg", view), self.read("svg", "--view", view).widths
            expected = Counter()
            for stack, amount in stacks.items():
                path = ("all", "shop" if stack[0] == "main" else "#" + IN_XML, *stack)
                for depth in range(len(path)):
                    expected[path[:depth + 1]] += amount / sum(stacks.values())
            self.assertEqual(set(widths), set(expected))
            for path, share in expected.items():
                self.assertAlmostEqual(widths[path], share, places=5)

    def test_svg_tooltips_have_the_figures(self):
        self.assertEqual(self.read("svg", "--view", "cpu").details[("all", "shop", *FAULT)],
                         "3 samples, 3.00 ms, 25.0%, in [kernel]")
        picture = self.read("svg")
        self.assertEqual(picture.details["all", "shop", "main"],
                         "95.0 ms, 89.6%, blocked 80.0 ms, in shop")
        self.assertEqual(len(picture.root.findall(f".//{SVG}script")), 1)

    def test_a_browser_zooms_and_searches_the_svg(self):
        need_node_modules(self)
        self.need_program("chromium", "chromium")
        self.ringtail("export", "--view", "cpu", "-o", "known.svg")
        self.run_tool("node", HERE / "svg_browser.mjs", "known.svg")

    def test_perfetto_has_a_sample_for_each_period_of_each_view(self):
        for view in ("cpu", "off-cpu", "wall"):
            self.assertEqual(self.read("perfetto", "--view", view).stacks, known("perfetto", view))
        options = ["--format", "perfetto", "-e", "page-faults", "-o", "out"]
        self.assertIn("every 4 of page-faults", self.ringtail("export", *options).stderr)
        weighed = self.read("perfetto", *options).stacks
        for stack, count in known("perfetto", "page-faults").items():
            self.assertAlmostEqual(weighed[stack], count / 4, delta=1)

    def test_perfetto_has_counters_lines_waits_and_losses(self):
        trace = self.read("perfetto")
        [defaults] = trace.packets[0].each(59)[0].each(12)
        self.assertEqual((defaults.each(1)[0][10], defaults.each(4)[0][4]),
                         (b"wall", b"page-faults"))
        self.assertEqual({sample[1]: (sample[2], sample[3], sample[6], sample[7])
                          for sample in trace.samples},
                         {0: (70, 70, 95 * MS, 22), 1: (70, 71, 11 * MS, 4)})
        self.assertEqual(sum(sample[5] == 1 for sample in trace.samples), 3)
        tables = trace.tables
        frames = {tables[5][frame[2]][2]: frame for frame in tables[6].values()}
        inlined = frames[b"Cart<int>::total"]
        self.assertEqual((inlined[4], tables[18][inlined[5]][2], inlined[6]),
                         (0x2010, b"/src/shop.c", 30))
        self.assertEqual(tables[16][tables[19][inlined[3]][2]][2], b"\xab\x00\xff")
        self.assertEqual(frames[b"page_fault"][7], 2)
        self.assertEqual(sum(sample[17] for packet in trace.packets for sample in packet.each(66)),
                         5)
        self.assertEqual(sum(packet[8] * {1: -1, 2: 1, 3: 0}[event[9]]
                             for packet in trace.packets for event in packet.each(11)), 94 * MS)

    def test_firefox_has_lines_inlining_categories_and_waits(self):
        self.assertEqual(self.read("firefox", "--view", "cpu").stacks, known("firefox", "cpu"))
        file = self.read("firefox").file
        thread, names = file["threads"][0], [kind["name"] for kind in file["meta"]["categories"]]
        samples, table, markers = thread["samples"], thread["frameTable"], thread["markers"]
        self.assertEqual([(table["line"][frame], table["inlineDepth"][frame],
                           table["address"][frame])
                          for frame in Firefox.frames(thread, samples["stack"][6])],
                         [(10, 0, 0x1010), (20, 0, 0x2010), (30, 1, 0x2010), (None, 0, -1)])
        shares = Counter()
        for stack, weight in zip(samples["stack"], samples["weight"]):
            shares[names[thread["stackTable"]["category"][stack]]] += weight
        self.assertEqual(shares, {"User": 7, "Kernel": 3, "Blocked": 80, "Preempted": 5})
        self.assertEqual(sum(samples["threadCPUDelta"]), 10000)
        self.assertEqual(list(zip((thread["stringArray"][name] for name in markers["name"]),
                                  markers["startTime"], markers["endTime"])),
                         [("blocked", 9, 89), ("preempted", 89, 94), ("records lost: 4", 1, 1)])
        self.assertEqual(file["meta"]["startTime"], 1700000000000)

    def test_perfview_has_its_own_frames_for_threads_and_states(self):
        self.assertEqual(self.read("perfview").whole["Process shop (70)", "Thread (70) (shop)",
                                                     "/bin/shop!main",
                                                     "/bin/shop!nap", "BLOCKED_TIME"], 80 * MS)

    def test_script_marks_frames_as_perf_does(self):
        self.assertIn("shop    70/70    [000]     5.007000:    1000000 cpu-clock: \n"
                      "\tffffffff81000010 page_fault+0x10 ([kernel.kallsyms])\n"
                      "\t            2010 Cart<int>::total+0x10 (inlined)\n"
                      "\t            2010 holder+0x10 (/bin/shop)\n"
                      "\t            1010 main+0x10 (/bin/shop)\n\n",
                      self.export("script", "--view", "cpu").decode())

    def test_go_reads_types_lines_labels_and_time(self):
        self.need_program("go", "golang-go")
        self.export("pprof", "--view", "cpu")
        text = self.run_tool("env", "TZ=UTC", "go", "tool", "pprof", "-raw", "out")
        for part in ("samples/count cpu/nanoseconds[dflt] page-faults/count", "Period: 1000000",
                     "Time: 2023-11-14 22:13:20", "Duration: 100", "thread:[shop]",
                     "pid:[70] tid:[71]",
                     "/bin/shop ab00ff", IN_TEXT):
            self.assertIn(part, text)
        self.assertRegex(text,
                         r"0x2010 M=1 Cart<int>::total /src/shop.c:30.*\n +holder /src/shop.c:20")
        self.export("pprof")
        self.assertRegex(self.run_tool("go", "tool", "pprof", "-tags", "out"),
                         r"89(\.0+)?ms .*: blocked")

    def test_a_recording_keeps_every_event_and_stays_private(self):
        self.ringtail("export", "--view", "cpu", "-o", "copy.rt")
        self.assertEqual((self.folder / "copy.rt").stat().st_mode & 0o777, 0o600)
        for part in ("events", "lost", "target"):
            self.assertEqual(self.info("copy.rt")[part], self.info()[part])
        for options in (["--weight"], ["-e", "page-faults", "--weight"]):
            self.assertEqual(self.folded("copy.rt", *options), self.folded(*options))

    def test_copies_of_an_unfinished_recording_say_so_once(self):
        with open(self.folder / "ringtail.rt", "ab") as file:
            file.write(table("TOTL", [(100 * MS,)]))
        self.ringtail("export", "-o", "copy.rt")
        self.ringtail("export", "copy.rt", "-o", "again.rt")
        names = [note["name"] for note in self.info("again.rt")["notes"]]
        self.assertEqual(names.count("unfinished"), 1)

    def test_a_recording_of_a_selection_has_no_names_from_outside_it(self):
        self.ringtail("export", "--focus", "nap", "-o", "part.rt")
        self.assertEqual(self.folded("part.rt", "--weight"), {("main", "nap"): 80 * MS})
        self.assertEqual([thread["name"]
                          for thread in self.read("firefox", "part.rt").file["threads"]], ["shop"])
        self.assertIn(b"Cart", self.export("html"))
        self.assertNotIn(b"Cart", self.export("html", "part.rt"))


class OtherInputs(Exports):
    def test_folded_text_has_no_times_and_a_row_for_many_samples(self):
        (self.folder / "in.folded").write_text("a;b;c 5\na;b_[k] 3000\nx 1\n")
        expected = {("a", "b", "c"): 5, ("a", "b"): 3000, ("x",): 1}
        for format in (*WEIGHED, "perfetto"):
            with self.subTest(format):
                self.assertEqual(self.read(format, "in.folded").stacks, expected)
        self.assertEqual(self.read("pprof", "in.folded").columns[0], expected)
        self.assertEqual(self.read("svg", "in.folded").details["all", "x"][:15], "1 sample, <0.1%")

    def test_the_svg_counts_the_frames_that_it_leaves_out(self):
        (self.folder / "in.folded").write_text("wide 1000000\nthin;thinner 1\n")
        picture = self.read("svg", "in.folded")
        self.assertEqual(set(picture.widths), {("all",), ("all", "wide")})
        self.assertIn("under 0.01%, which are not drawn: 2", picture.text)

    def test_a_recording_without_samples_is_valid_in_every_format(self):
        self.record("true", options=["-e", "major-faults", "-c", "1000000"])
        for format in (*WEIGHED, "perfetto"):
            self.assertEqual(self.read(format).stacks, {})
        self.assertIn("nothing to draw", self.read("svg").text)

    def test_a_live_group_with_inlined_frames_agrees_with_folded_stacks(self):
        self.record(self.compile("inlines.c", "-g"), options=["-e", "{cpu-clock,page-faults}"])
        expected = self.folded("--weight")
        self.assertTrue(any("relay" in stack and "middle" in stack for stack in expected))
        for format in WEIGHED:
            with self.subTest(format):
                self.assertEqual(self.read(format, "--weight").stacks, expected)
        self.assertEqual(+self.read("pprof").columns[2],
                         +self.folded("-e", "page-faults", "--weight"))
