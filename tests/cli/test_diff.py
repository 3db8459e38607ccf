"""diff. Its statistics are tried on seeded random profiles, so that no test is left to chance."""

import json
import random
from xml.etree import ElementTree

from known import MS, WRITE, Inlined, Known, Recording
from made_up import COUNT, KERNEL

STAGES = {"load": 400, "parse": 300, "sort": 200, "store": 100}
OVER_THRESHOLD = 3


def scaled(amounts, speed=1, **factors):
    return {name: amount * speed * factors.get(name, 1) for name, amount in amounts.items()}


class Comparing(Known):
    def make(self, path, amounts, stack=lambda name: ("main", name), more=lambda made: None):
        """Each function runs for its milliseconds at a stretch."""
        made = Recording()
        made.clock()
        thread = made.thread(10, 10, "t")
        for name, amount in amounts.items():
            made.run(thread, round(amount), *stack(name))
        more(made)
        (self.folder / path).parent.mkdir(exist_ok=True)
        made.save(self.folder / path)

    def diff(self, *arguments, sides=("a.rt", "b.rt")):
        process = self.start("diff", "--json", "--fail-above", "10", *arguments, *sides)
        output, messages = process.communicate()
        self.assertIn(process.returncode, (0, OVER_THRESHOLD), messages)
        self.result = json.loads(output)
        self.assertEqual(self.result["failed"], process.returncode == OVER_THRESHOLD)
        self.functions = {row["name"]: row for row in self.result["functions"]}
        return [name for name, row in self.functions.items() if row["failed"]]

    def changed(self, measure="self"):
        return {name: row[measure]["verdict"] for name, row in self.functions.items()
                if row[measure]["verdict"] != "noise"}


class Changes(Comparing):
    def setUp(self):
        super().setUp()
        self.make("a.rt", STAGES)

    def test_a_slower_function_is_found_on_any_machine_and_no_other_is_blamed(self):
        for name, speed in ("load", 1), ("parse", 1), ("parse", 0.9), ("load", 1.15):
            with self.subTest(name=name, speed=speed):
                self.make("b.rt", scaled(STAGES, speed, **{name: 1.2}))
                self.assertEqual(self.diff(), [name])
                self.assertEqual(self.changed(), {name: "more"})
                own = self.functions[name]["self"]
                self.assertAlmostEqual(own["change"] / own["before"], 0.2, delta=0.005)
                self.assertAlmostEqual(self.result["scale"], speed, delta=0.005)

    def test_a_faster_function_does_not_make_the_others_slower(self):
        self.make("b.rt", scaled(STAGES, load=0.3))
        self.assertEqual((self.diff(), self.changed()), ([], {"load": "less"}))

    def test_a_program_of_one_hot_function_is_judged_by_its_time(self):
        for rest in {}, {"parse": 20}, {"parse": 30, "sort": 30, "store": 30}, {"parse": 100}:
            self.make("a.rt", {"load": 900, **rest})
            self.make("b.rt", {"load": 1080, **scaled(rest, 1.05)})
            self.assertEqual(self.diff(), ["load"], rest)

    def test_a_slower_machine_passes_with_a_word_unless_times_are_absolute(self):
        self.make("b.rt", scaled(STAGES, 1.4))
        self.assertEqual((self.diff(), self.changed()), ([], {}))
        lines = self.text("diff", "a.rt", "b.rt", "--fail-above", "10")
        self.assertIn("drift +40.0% in the typical function; changes are beyond that", lines)
        self.assertIn("use --absolute", lines[-1])
        self.assertLessEqual({"load", "parse", "sort"}, set(self.diff("--absolute")))

    def test_the_table_marks_noise_and_the_threshold_sets_the_status(self):
        self.make("b.rt", scaled(STAGES, parse=1.2))
        lines = "\n".join(self.text("diff", "a.rt", "b.rt"))
        self.assertRegex(lines, r"Module\n300 ms 360 ms \+20\.0% \d+% slower parse program\n"
                                r"400 ms 400 ms 0\.0% \d+% noise load program\n")
        self.assertNotIn("Total before", lines)
        failed = self.ringtail("diff", "a.rt", "b.rt", "--fail-above", "19", status=OVER_THRESHOLD)
        self.assertIn("slower, FAILS", failed.stdout)
        self.assertIn("parse: self +20.0%", failed.stderr)
        self.ringtail("diff", "a.rt", "b.rt", "--fail-above", "21")
        self.ringtail("diff", "a.rt", "b.rt", "--fail-above", "10", "--min-percent", "40")

    def test_new_and_gone(self):
        self.make("a.rt", {**STAGES, "old": 150})
        self.make("b.rt", {**STAGES, "young": 150, "blip": 5})
        self.assertEqual(self.diff(), ["young"])
        self.assertEqual(self.changed(), {"young": "more", "old": "less"})
        lines = "\n".join(self.text("diff", "a.rt", "b.rt"))
        self.assertRegex(lines, r"\n0 ms 150 ms new \S+ ms slower young")
        self.assertRegex(lines, r"\n150 ms 0 ms gone \d+% faster old")

    def test_time_in_a_shared_helper_is_traced_to_its_caller(self):
        def stack(name):
            return "start", "main", Inlined([(name, "a.c", 1), ("step", "a.h", 1)])

        self.make("a.rt", STAGES, stack)
        self.make("b.rt", scaled(STAGES, parse=1.2), stack)
        self.assertEqual(self.diff(), ["parse"])

    def test_functions_that_call_each_other_are_not_both_excused(self):
        def stack(name):
            return ("main", "even", "odd", "even", name) if name[0] == "f" else ("main", name)

        leaves = {f"f{number}": 7 for number in range(40)}
        self.make("a.rt", {**STAGES, **leaves}, stack)
        self.make("b.rt", {**STAGES, **scaled(leaves, 1.6)}, stack)
        self.assertEqual(self.diff(), ["odd"])

    def test_page_faults_are_set_aside_but_system_calls_are_not(self):
        fault = ("asm_exc_page_fault", KERNEL), ("clear_page", KERNEL)
        self.make("b.rt", STAGES, more=lambda made: made.run(0, 300, "main", "load", *fault))
        self.assertEqual((self.diff(), self.diff("--user")), ([], []))
        self.assertEqual(self.result["after"]["weight_set_aside"], 300 * MS)
        self.assertIn("clear_page", self.diff("--absolute"))
        self.make("b.rt", STAGES, more=lambda made: made.run(0, 300, "main", "load", *WRITE))
        self.assertEqual((self.diff(), self.diff("--user")), (["vfs_write"], ["write"]))

    def test_waits_do_not_drift_and_being_preempted_is_no_change(self):
        def waiting(sleep, preempted):
            def add(made):
                roles = made.waits()
                for _ in range(10):
                    made.run(0, 1, "main", "sleep", event=roles[0], weight=sleep * MS // 4)
                    made.run(0, 1, "main", "sleep", event=roles[0], weight=sleep * MS * 3 // 4)
                    made.run(0, 1, "main", "load", "[preempted]", event=roles[1], weight=preempted)
            return add

        self.make("a.rt", STAGES, more=waiting(60, MS))
        self.make("b.rt", scaled(STAGES, 1.5), more=waiting(60, 90 * MS))
        self.assertEqual((self.diff(), self.changed()), ([], {}))
        self.make("b.rt", STAGES, more=waiting(72, MS))
        self.assertEqual((self.diff(), self.diff("--view", "cpu")), (["sleep"], []))
        self.make("b.rt", STAGES)
        self.assertIn("--view cpu", self.ringtail("diff", "a.rt", "b.rt", status=1).stderr)

    def test_addresses_are_not_compared_between_builds(self):
        for path, address in ("a.rt", 0x1000), ("b.rt", 0x2000):
            def add(made):
                made.run(0, 300, "main", "")
                made.rows["FUNC"][-1] = (0, address, 0, 0)
            self.make(path, STAGES, more=add)
        self.assertEqual(self.diff(), [])
        self.assertEqual(self.functions["[unnamed in program]"]["self"]["after"], 300 * MS)

    def test_the_flame_graph_has_what_grew_and_what_is_gone(self):
        self.make("a.rt", {**STAGES, "old</text>": 150})
        self.make("b.rt", scaled(STAGES, parse=1.5))
        self.ringtail("diff", "a.rt", "b.rt", "-o", "change.svg")
        frames = {}
        for group in ElementTree.parse(self.folder / "change.svg").findall(".//{*}title/.."):
            if group.find("{*}rect") is not None:
                name, _, detail = group.find("{*}title").text.partition(" (")
                frames[name] = detail, group.find("{*}rect").get("fill")
        self.assertEqual(frames["parse"],
                         ("300 ms before, 450 ms after: +50.0%, slower)", "#f0705a"))
        self.assertEqual(frames["old</text>"],
                         ("150 ms before, 0 ms after: gone, faster)", "#62a2ec"))
        self.assertEqual(frames["load"][1], "#e2e2e2")

    def test_what_cannot_be_compared_is_no_pass(self):
        made = Recording()
        made.event("page-faults", COUNT)
        made.run(made.thread(1, 1, "t"), 5, "main", weight=1)
        made.save(self.folder / "faults.rt")
        self.make("group.rt", STAGES, more=lambda made: made.counter(
            0, made.event("page-faults", COUNT, leader=0), 3))
        self.assertIn("leader in group.rt, but has samples of its own in faults.rt",
                      self.ringtail("diff", "faults.rt", "group.rt", status=1).stderr)
        self.make("none.rt", {})
        (self.folder / "empty").mkdir()
        (self.folder / "b.folded").write_text("main;load 400\n")
        for other, words in (("faults.rt", "cannot be compared"), ("none.rt", "no samples"),
                             ("empty", "no file"), ("b.folded", "ringtail export"),
                             ("absent.rt", "cannot open")):
            self.assertIn(words, self.ringtail("diff", "a.rt", other, status=1).stderr)
        for arguments in "", "a.rt", "a.rt a.rt a.rt", "- -", "a.rt a.rt -o a.rt":
            self.ringtail("diff", *arguments.split(), status=2)


class Chance(Comparing):
    """Samples are drawn at random from 300 functions, of which f0 has 16% and f299 0.05%."""

    FUNCTIONS = {f"f{rank}": 1 / (rank + 1) for rank in range(300)}

    def draw(self, path, seed, samples, scatter=0, **factors):
        chance = random.Random(seed)
        weights = [weight * chance.lognormvariate(0, scatter)
                   for weight in scaled(self.FUNCTIONS, **factors).values()]
        count = samples * chance.uniform(0.8, 1.25) * sum(weights) / sum(self.FUNCTIONS.values())
        names = chance.choices(list(self.FUNCTIONS), weights, k=round(count))
        self.make(path, {}, more=lambda made: [made.run(0, 1, "main", name) for name in names])

    def test_false_alarms_are_rare_among_all_functions_together(self):
        for seed in range(12):
            self.draw(f"{seed}.rt", seed, 2000, scatter=0.1 * (seed % 2))
        alarms = 0
        for first in range(12):
            for second in range(first):
                self.diff(sides=(f"{first}.rt", f"{second}.rt"))
                alarms += bool(self.changed() or self.changed("total"))
        self.assertLessEqual(alarms, 66 * 0.05)

    def test_more_runs_find_what_one_cannot(self):
        for seed in range(8):
            self.draw(f"before/{seed}.rt", seed, 3000)
            self.draw(f"after/{seed}.rt", 100 + seed, 3000, f0=1.2)
        (self.folder / "after" / "0.rt.old").write_text("not a run")
        self.assertEqual(self.diff(sides=("before", "after/")), ["f0"])
        own = self.functions["f0"]["self"]
        self.assertAlmostEqual(own["change"] / own["before"], 0.2, delta=0.06)
        self.diff(sides=("before/0.rt", "after/0.rt"))
        self.assertGreater(self.functions["f0"]["self"]["noise"], 2 * own["noise"])

    def test_a_function_that_varies_from_run_to_run_is_noise(self):
        for side, factors in ("before", (0.5, 1, 1.3)), ("after", (0.8, 1.3, 2)):
            for number, factor in enumerate(factors):
                self.make(f"{side}/{number}.rt", scaled(STAGES, parse=factor))
        self.assertEqual(self.diff(sides=("before/1.rt", "after/1.rt")), ["parse"])
        self.assertEqual(self.diff(sides=("before", "after")), [])

    def test_folded_counts_are_independent_samples_whatever_their_unit(self):
        for unit, samples, failures in (1, 1, []), (1001001, 1, []), (1, 30, ["parse"]):
            for path, factor in ("a.folded", 1), ("b.folded", 1.2):
                (self.folder / path).write_text("".join(
                    f"main;{name} {(round(amount * samples) + 1) * unit}\n"
                    for name, amount in scaled(STAGES, parse=factor).items()))
            self.assertEqual(self.diff(sides=("a.folded", "b.folded")), failures)


class Live(Comparing):
    def test_a_real_program_with_a_function_that_does_more(self):
        program = self.compile("stages.c")
        for path, parse in ("a.rt", 50), ("b.rt", 250):
            self.record(program, "20", "50", parse, "50", "50", options=("-o", path))
        self.assertIn("parse", self.diff())
        self.assertEqual(self.diff(sides=("a.rt", "a.rt")), [])
