"""Folded text as an input, as people save it."""

import json

from support import ROOT, Case

TEXT = "app;main;parse line;read_[k] 1200\napp;main;Größe<int, 2>::𝑓 30\napp;main 5\nalone 2\n"


class Folded(Case):
    def save(self, text, encoding="utf-8"):
        (self.folder / "in.txt").write_bytes(text.encode(encoding))
        return "in.txt"

    def lines(self, path, *options):
        result = self.ringtail("export", "--format", "folded", path, *options)
        return sorted(result.stdout.splitlines())

    def test_every_way_of_saving_gives_the_same_lines_back(self):
        for text, encoding in (
                (TEXT, "utf-8"), (TEXT, "utf-8-sig"), (TEXT.rstrip(), "utf-8"),
                (TEXT.replace("\n", "\r\n"), "utf-16"), ("\ufeff" + TEXT, "utf-16-be"),
                (TEXT.replace("\n", "\r"), "utf-8"), (TEXT.replace("\n", " \t\n\n  "), "utf-8"),
                ("# made in 2026\n" + TEXT.replace(" 1200", "\t1.2e3"), "utf-8"),
                (TEXT.replace(" 5\n", " 4.0\nnever 0\n\ufeffapp;main 1\n"), "utf-8")):
            with self.subTest(text=text, encoding=encoding):
                result = self.ringtail("export", self.save(text, encoding))
                self.assertEqual(sorted(result.stdout.splitlines()), sorted(TEXT.splitlines()))
                self.assertEqual(result.stderr, "")

    def test_an_export_comes_back_unchanged_even_through_a_recording(self):
        folded = ROOT / "tests" / "fixtures" / "version-1.folded"
        self.ringtail("export", folded, "-o", "copy.rt")
        for path in (folded, "copy.rt"):
            self.assertEqual(self.lines(path), folded.read_text().splitlines())

    def test_report_info_and_diff_read_it(self):
        path = self.save(TEXT)
        self.assertEqual(self.info(path)["samples"], 1237)
        self.assertRegex(self.ringtail("report", path).stdout, r"97\.0% .* read +\[kernel\]")
        (self.folder / "after.txt").write_text(TEXT.replace(" 30", " 3000"))
        self.assertRegex(self.ringtail("diff", path, "after.txt").stdout, r"3,000 .* Größe")
        piped = self.finish(self.start("info", "--json", "-", stdin=-1), input=TEXT).stdout
        self.assertEqual(json.loads(piped)["samples"], 1237)

    def test_decimal_counts_keep_their_shares(self):
        path = self.save("a;b 1.75\na;c .25\n")
        self.assertEqual(self.lines(path, "--weight"), ["a;b 175", "a;c 25"])
        self.assertEqual(self.lines(path), ["a;b 2", "a;c 1"])
        self.assertIn("times 100", self.ringtail("report", path).stdout)

    def test_files_with_different_decimals_are_merged_and_compared_on_one_scale(self):
        for name, count in (("whole", "1000"), ("tenths", "1000.5"), ("hundredths", "1000.25"),
                            ("huge", "1e15"), ("tiny", "1e-9")):
            (self.folder / name).write_text(f"a;{name} 1\na;b {count}\n")
        self.ringtail("export", "tenths", "-o", "tenths.rt")
        merged = self.ringtail("export", "--weight", "tenths.rt", "hundredths", "whole")
        self.assertEqual(sorted(merged.stdout.splitlines()),
                         ["a;b 300075", "a;hundredths 100", "a;tenths 100", "a;whole 100"])
        self.assertRegex(merged.stderr, r"\A[^\n]*times 100,[^\n]*\n\Z")
        weights = {"whole": 10010, "tenths": 10015}
        for sides in (("whole", "tenths"), ("tenths", "whole")):
            result = json.loads(self.ringtail("diff", "--json", "--absolute", "--fail-above", "10",
                                              *sides).stdout)
            self.assertEqual([result["before"]["weight"], result["after"]["weight"]],
                             [weights[side] for side in sides])
        self.assertIn("too many", self.ringtail("report", "huge", "tiny", status=1).stderr)

    def test_a_count_of_nanoseconds_is_exact(self):
        self.assertEqual(self.lines(self.save("a;b 123456789012345\n")), ["a;b 123456789012345"])

    def test_the_largest_count_is_one_record_in_every_format(self):
        path = self.save("a;b 9e15\n")
        for name in "folded", "script", "html", "speedscope", "firefox", "pprof", "rt":
            with self.subTest(name):
                self.ringtail("export", "--format", name, path, "-o", "out")
                self.assertLess((self.folder / "out").stat().st_size, 200_000)
        self.assertEqual(self.lines("out"), ["a;b 9000000000000000"])
        self.assertEqual(self.ringtail("export", "--format", "script", path).stdout.count(
            " 9000000000000000 samples:"), 1)

    def test_what_is_left_out_or_in_doubt_is_said(self):
        self.assertIn("1, from line 5", self.ringtail("export", self.save(TEXT + "app;ma")).stderr)
        self.assertIn("two numbers", self.ringtail("export", self.save("a;b 1 2\na 3 4")).stderr)

    def test_what_cannot_be_read_gives_one_line_with_the_cause(self):
        for text, cause in (("a;b 1\na;c 1,234\n", "'1,234' on line 2"),
                            ("a;b -4\n", "'-4' on line 1"), ("a;" * 40000 + "b 1", "frames"),
                            ("a;b 1e300\n", r"2\^53"), ("\n \n# none\n", "is empty"),
                            ("Chapter 1\nIt was dark.\n", "not a Ringtail recording"),
                            ("a;b 1\n\0\0", "not text from line 2")):
            self.assertRegex(self.ringtail("report", self.save(text), status=1).stderr,
                             rf"\Aringtail: in.txt [^\n]*{cause}[^\n]*\n\Z")
