"""A recording of the first release gives what that release made of it, and perhaps more."""

import json

from support import ROOT, Case

FIXTURE = ROOT / "tests" / "fixtures" / "version-1.rt"


def words_of(text):
    return [line.split() for line in text.splitlines() if line.strip()]


class Version1(Case):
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
        report = self.ringtail("report", FIXTURE).stdout
        lines = iter(words_of(report))
        for line in words_of(FIXTURE.with_suffix(".report").read_text()):
            self.assertTrue(line in lines, f"{' '.join(line)}\nis not in its place in\n{report}")

    def test_info_has_every_field_with_its_value(self):
        self.assert_holds(self.info(FIXTURE), json.loads(FIXTURE.with_suffix(".json").read_text()))
