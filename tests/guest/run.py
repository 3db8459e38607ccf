#!/usr/bin/env python3
"""Runs the scenarios in each guest, and the tests of the same names on their results."""

import argparse
import sys
import time
import unittest
from pathlib import Path

import results
from guest import HERE, NAMES, ROOT, Guest, GuestError

SCENARIOS = sorted(path.stem for path in (HERE / "scenarios").glob("*.sh"))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guests", nargs="*", choices=NAMES, default=[])
    parser.add_argument("--scenarios", nargs="*", choices=SCENARIOS, default=[])
    parser.add_argument("--folder", type=Path, default=ROOT / "build-guest")
    parser.add_argument("--judge-only", action="store_true", help="use the last run's results")
    return parser.parse_args()


def judge(guest, scenarios):
    """Gives how many tests passed, and how many failed."""
    results.Case.guest = guest
    modules = unittest.defaultTestLoader.loadTestsFromNames(
        [f"test_{name}" for name in ["kernel", *scenarios]])
    suite = unittest.TestSuite(test for module in modules for group in module for test in group
                               if test.on_aarch64 or not test.needs_aarch64)
    outcome = unittest.TestResult()
    suite.run(outcome)
    problems = outcome.failures + outcome.errors
    for test, trace in problems:
        print(f"FAILED in {guest.name}: {test.id()}\n{trace}")
    # A test whose parts fail is listed once for each part.
    failed = len({getattr(test, "test_case", test).id() for test, _ in problems})
    return outcome.testsRun - failed, failed


def try_guest(guest, scenarios, judge_only):
    try:
        if not judge_only:
            guest.build()
            print(f"{guest.name}: running", flush=True)
            guest.run(scenarios)
    except GuestError as error:
        print(f"FAILED in {guest.name}: {error}")
        return 0, 1
    return judge(guest, scenarios)


def main():
    arguments = parse_arguments()
    passed = failed = 0
    for name in arguments.guests or NAMES:
        started = time.monotonic()
        good, bad = try_guest(Guest(name, arguments.folder.resolve()),
                              arguments.scenarios or SCENARIOS, arguments.judge_only)
        print(f"{name}: {good} of {good + bad} in {time.monotonic() - started:.0f} s", flush=True)
        passed += good
        failed += bad
    print(f"{passed} passed, {failed} failed")
    return failed != 0


if __name__ == "__main__":
    sys.exit(main())
