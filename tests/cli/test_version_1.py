"""Recordings of earlier releases give what those releases made of them, and perhaps more."""

import json

from support import ROOT, Case

FIXTURES = ROOT / "tests" / "fixtures"


def words_of(text):
    return [line.split() for line in text.splitlines() if line.strip()]


class Version1(Case):
    fixture = FIXTURES / "version-1.rt"

    def assert_holds(self, actual, expected, where="info"):
        if isinstance(expected, dict):
            for key, value in expected.items():
                self.assertIn(key, actual, where)
                self.assert_holds(actual[key], value, f"{where}.{key}")
        elif isinstance(expected, list):
            self.assertEqual(len(actual), len(expected), where)
            for i, value in enumerate(expected):
                self.assert_holds(actual[i], value, f"{where}[{i}]")
        else:
            self.assertEqual((type(actual), actual), (type(expected), expected), where)

    def test_the_report_has_every_line_in_its_order(self):
        report = self.ringtail("report", self.fixture).stdout
        lines = iter(words_of(report))
        for line in words_of(self.fixture.with_suffix(".report").read_text()):
            self.assertTrue(line in lines, f"{' '.join(line)}\nis not in its place in\n{report}")

    def test_info_has_every_field_with_its_value(self):
        expected = json.loads(self.fixture.with_suffix(".json").read_text())
        self.assert_holds(self.info(self.fixture), expected)


class Waits(Version1):
    fixture = FIXTURES / "version-1-waits.rt"

    def test_every_stack_has_its_time(self):
        folded = self.ringtail("export", self.fixture, "--format", "folded", "--weight").stdout
        self.assertCountEqual(folded.splitlines(),
                              self.fixture.with_suffix(".folded").read_text().splitlines())
