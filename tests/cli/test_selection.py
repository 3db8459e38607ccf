"""The selection that report, export and diff share, and the merging of recordings."""

import json

from known import MS, TRUNCATED, WRITE, Inlined, Known, Recording
from made_up import COUNT, KERNEL

SECOND = 1000 * MS


class Selecting(Known):
    def folded(self, *arguments):
        lines = self.stacks("--weight", *arguments).lines
        return {";".join([thread, *frames]): weight / MS for thread, frames, weight in lines}

    def milliseconds(self, *arguments):
        """All three commands must agree, and so must a recording made of the selection."""
        weight = self.report(*arguments)["weight"]
        self.assertEqual(self.stacks("--weight", *arguments).count(), weight)
        self.ringtail("export", *arguments, "-o", "part.rt")
        self.assertEqual(self.report("part.rt")["weight"], weight)
        diff = self.ringtail("diff", "--json", "--absolute", *arguments, *["ringtail.rt"] * 2)
        self.assertEqual(json.loads(diff.stdout)["after"]["weight"], weight)
        return weight / MS


class Filters(Selecting):
    def setUp(self):
        super().setUp()
        made = Recording()
        made.clock()
        faults = made.event("page-faults", COUNT, leader=0)
        worker, main = made.thread(10, 11, "worker-1"), made.thread(10, 10, "server")
        made.run(main, 100, "main", "parse")
        made.counter(made.run(main, 50, "main", "log", *WRITE), faults, 7)
        made.counter(made.run(worker, 200, "start", "serve", "parse"), faults, 5)
        made.run(worker, 20, "deep", *WRITE, end=TRUNCATED)
        made.run(made.thread(20, 20, "server"), 1, "main", "spawn")
        made.run(made.thread(20, 20, "helper"), 30, "main",
                 Inlined([("sort", "a.c", 3), ("operator*", "a.h", 9), ("operator[]", "a.h", 20)]))
        made.run(made.thread(2, 2, "kthread"), 4, ("kthread", KERNEL))
        made.gap(5 * MS, 9)
        made.save(self.folder / "ringtail.rt")

    def test_by_process_and_thread(self):
        for arguments, expected in (
                ("-p 10", 370), ("-p 20,2", 35), ("-t 11", 220), ("-t 11 -t 2", 224),
                ("--thread server", 151), ("--thread worker*", 220), ("--process server", 371),
                ("--process helper", 30), ("-p 10 --thread server", 150)):
            with self.subTest(arguments):
                self.assertEqual(self.milliseconds(*arguments.split()), expected)

    def test_ranges_that_meet_share_no_sample_and_miss_none(self):
        parts = [self.milliseconds("--time", span) for span in ("-0.1", "0.1,0.2", ".2-")]
        self.assertEqual(parts, [99 + 99 + 35, 51 + 100, 21])
        self.assertEqual(self.report("--time", "0.1-0.15")["duration_ns"], 50 * MS)

    def test_focus_keeps_whole_stacks_and_ignore_the_others(self):
        self.assertEqual(self.folded("--focus", "parse"),
                         {"server;main;parse": 100, "worker-1;start;serve;parse": 200})
        self.assertEqual(self.milliseconds("--ignore", "parse"), 105)
        self.assertEqual(self.milliseconds("--focus", "parse", "--focus", "log",
                                           "--ignore", "serve"), 150)

    def test_only_a_star_is_special_in_a_name(self):
        for pattern, expected in (("operator[]", 30), ("operator\\*", 30), ("s*r*e", 200),
                                  ("s*", 231), ("*_64", 70)):
            self.assertEqual(self.report("--focus", pattern)["weight"] / MS, expected, pattern)
        for pattern in "[p]arse", "pars?", "pars", "s\\*":
            self.ringtail("report", "--focus", pattern, status=1)

    def test_a_hidden_functions_time_is_its_callers(self):
        self.assertEqual(self.folded("--hide", "parse", "--hide", "start", "--focus", "parse"),
                         {"server;main": 100, "worker-1;serve": 200})

    def test_any_of_the_frames_at_one_address_can_be_hidden(self):
        for name, rest in (("sort", "operator*;operator[]"), ("operator\\*", "sort;operator[]"),
                           ("operator*", "sort")):
            self.ringtail("export", "--hide", name, "--thread", "helper", "-o", "part.rt")
            self.assertEqual(self.folded("part.rt"), {f"helper;main;{rest}": 30})

    def test_user_frames_keep_the_time_of_their_system_calls(self):
        stacks = self.folded("--user")
        self.assertEqual(stacks["server;main;log;write"], 50)
        self.assertEqual(stacks["worker-1;[truncated];deep;write"], 20)
        self.assertEqual(self.milliseconds("--user"), 401)

    def test_kernel_frames_are_whole_without_the_users(self):
        self.assertEqual(self.folded("--kernel"), {"server;do_syscall_64_[k];vfs_write_[k]": 50,
                                                   "worker-1;do_syscall_64_[k];vfs_write_[k]": 20,
                                                   "kthread;kthread_[k]": 4})

    def test_a_followers_counts_stay_with_their_samples(self):
        functions = self.report("-e", "page-faults", "-t", "11")["functions"]
        self.assertEqual([(row["name"], row["self"]) for row in functions if row["self"]],
                         [("parse", 5)])

    def test_what_was_left_out_and_what_was_lost_are_said(self):
        lines = self.text("report", "--thread", "server", "--user")
        self.assertIn("selected --thread server --user", lines)
        self.assertRegex("\n".join(lines), r"left out 62\.7% \(254 ms of 405 ms\)")
        self.assertRegex("\n".join(lines), "lost records 9")
        self.assertEqual(self.report("-t", "11")["weight_left_out"], 185 * MS)
        self.assertRegex(self.ringtail("export", "-t", "11", "-o", "part.rt").stderr,
                         r"(?s)9 records.*\(--tid 11\), which leaves out 45\.7%")
        self.assertEqual([note["name"] for note in self.info("part.rt")["notes"]], ["selection"])

    def test_a_recording_of_a_selection_names_nothing_else(self):
        self.ringtail("export", "-p", "20", "-o", "part.rt")
        info = self.info("part.rt")
        self.assertEqual([module["path"] for module in info["modules"]], ["/bin/program"])
        self.assertEqual((info["processes"], info["lost"], info["finished"]), (1, 9, True))

    def test_a_selection_of_nothing_fails_and_writes_nothing(self):
        (self.folder / "out.folded").write_text("earlier")
        for arguments, words in (("--focus prase", "Did you mean 'parse'"), ("-p 99", "id 99"),
                                 ("--thread x", "--by thread"), ("--time 5-", "after the end"),
                                 ("-p 20 -t 11", "leaves none of the 405 samples")):
            result = self.ringtail("export", *arguments.split(), "-o", "out.folded", status=1)
            self.assertIn(words, result.stderr)
        self.assertEqual((self.folder / "out.folded").read_text(), "earlier")
        self.assertIn("id 99", self.ringtail("report", "-p", "10,99").stderr)

    def test_wrong_usage(self):
        for arguments in ("-p server", "-t 1,", "-p 4294967306", "--time 3", "--time 2-1",
                          "--time -0", "--time 1-2s", "--time 1e30-", "--time nan-",
                          "--time 1- --time 2-", "--user --kernel", "--view idle"):
            with self.subTest(arguments):
                self.ringtail("report", *arguments.split(), status=2)

    def test_folded_text_has_functions_to_select_but_no_times_or_threads(self):
        (self.folder / "a.folded").write_text("main;parse 30\nmain;log;write_[k] 10\n")
        self.assertEqual(self.ringtail("export", "a.folded", "--user", "--focus", "log",
                                       "--weight").stdout, "main;log 10\n")
        for arguments, words in (("--time -1", "does not say when"), ("-p 1", "no processes"),
                                 ("--thread main", "--focus")):
            result = self.ringtail("report", "ringtail.rt", "a.folded", *arguments.split(),
                                   status=1)
            self.assertRegex(result.stderr, f"a.folded.*{words}")


class Waits(Selecting):
    def setUp(self):
        super().setUp()
        made = Recording()
        made.clock()
        blocked, preempted, _ = made.waits()
        thread = made.thread(10, 10, "t")
        made.run(thread, 100, "work")
        made.run(thread, 2, "sleep", event=blocked, weight=SECOND)
        made.run(thread, 1, "work", "[preempted]", event=preempted, weight=400 * MS)
        made.save(self.folder / "ringtail.rt")

    def test_a_range_cuts_waits(self):
        self.assertEqual(self.folded("--time", "0.5-0.75"), {"t;sleep": 250})
        self.assertEqual(self.folded("--time", "1-2.2"),
                         {"t;sleep": 1100, "t;work;[preempted]": 100})
        self.assertEqual([self.milliseconds("--time", span) for span in ("-0.3", "0.3-")],
                         [300, 2200])

    def test_each_view_has_its_own_heading_and_columns(self):
        wall = self.text("report", "--by", "thread")
        self.assertIn("100 ms running, 2.00 s blocked, 400 ms preempted", wall)
        self.assertEqual(wall[-2:], ["Share Time Running Blocked Preempted PID TID Thread",
                                     "100.0% 2.50 s 100 ms 2.00 s 400 ms 10 10 t"])
        off = self.text("report", "--view", "off-cpu")
        self.assertIn("showing 2.40 s of threads' time off the CPU, in 2.50 s", off)
        self.assertIn("83.3% 83.3% 2.00 s sleep program", off)
        self.assertIn("100.0% 100.0% 100 ms work program", self.text("report", "--view", "cpu"))


class Merging(Selecting):
    def make(self, path, function, start, unix_start, tid=10):
        made = Recording(start=start, unix_start=unix_start)
        made.clock()
        faults = made.event("page-faults", COUNT, leader=0)
        made.counter(made.run(made.thread(tid, tid, "t"), 100, "main", function), faults, tid)
        made.gap(MS, 3)
        made.save(self.folder / path)

    def test_a_later_input_option_replaces_an_earlier_one(self):
        self.make("a.rt", "first", 5 * SECOND, 1000 * SECOND)
        self.assertEqual(self.folded("-i", "absent.rt", "-i", "a.rt"), {"t;main;first": 100})
        self.assertEqual(self.report("-i", "absent.rt", "-i", "a.rt")["samples"], 100)

    def test_sums_and_losses_add_up(self):
        self.make("a.rt", "first", 5 * SECOND, 1000 * SECOND)
        self.assertEqual(self.folded("a.rt", "-i", "a.rt", "a.rt"), {"t;main;first": 300})
        self.ringtail("export", "a.rt", "a.rt", "-o", "both.rt")
        info = self.info("both.rt")
        self.assertEqual((info["samples"], info["lost"], info["threads"], len(info["modules"])),
                         (200, 6, 1, 1))
        self.assertEqual((info["target"], info["notes"]), ("2 recordings of ./program", []))

    def test_they_follow_each_other_as_they_were_made_whatever_their_clocks(self):
        self.make("early.rt", "first", 9000 * SECOND, 1000 * SECOND)
        self.make("late.rt", "second", 2 * SECOND, 90000 * SECOND, tid=11)
        self.assertEqual(self.folded("late.rt", "early.rt", "--time", "0.0505-0.1205"),
                         {"t;main;first": 50, "t;main;second": 20})
        self.assertEqual(self.report("late.rt", "early.rt")["duration_ns"] // MS, 200)

    def test_those_of_one_time_stay_side_by_side_unless_they_share_a_thread(self):
        self.make("a.rt", "first", 5 * SECOND, 1000 * SECOND)
        self.make("b.rt", "second", 77 * SECOND, 1000 * SECOND - 30 * MS, tid=11)
        self.make("c.rt", "third", 77 * SECOND, 1000 * SECOND + 30 * MS)
        self.assertEqual(self.folded("a.rt", "b.rt", "--time", "-0.0505"),
                         {"t;main;first": 20, "t;main;second": 50})
        self.assertEqual(self.folded("a.rt", "c.rt", "--time", "-0.0505"), {"t;main;first": 50})
        counts = self.report("a.rt", "b.rt", "-e", "page-faults")["functions"]
        self.assertEqual({row["name"]: row["self"] for row in counts},
                         {"first": 10, "second": 11, "main": 0})

    def test_events_go_by_name_and_differences_are_said(self):
        self.make("a.rt", "first", 5 * SECOND, 0)
        made = Recording()
        switches, clock = made.event("context-switches", COUNT), made.clock(frequency=100)
        thread = made.thread(10, 10, "t")
        made.run(thread, 5, "main", "first", event=clock, weight=10 * MS)
        made.run(thread, 3, "main", "yield", event=switches, weight=1)
        made.save(self.folder / "b.rt")
        report = self.report("a.rt", "b.rt")
        self.assertEqual((report["event"], report["weight"]), ("cpu-clock", 150 * MS))
        self.assertEqual({note["name"] for note in report["notes"]},
                         {"mixed-rates", "mixed-events"})
        self.assertEqual(self.report("a.rt", "b.rt", "-e", "context-switches")["weight"], 3)

    def test_a_bad_one_is_named(self):
        self.make("a.rt", "first", 5 * SECOND, 0)
        (self.folder / "cut.rt").write_bytes((self.folder / "a.rt").read_bytes()[:-5])
        self.assertIn("cut.rt: The file is cut short",
                      self.ringtail("report", "a.rt", "cut.rt").stdout)
        self.assertIn("absent.rt", self.ringtail("report", "a.rt", "absent.rt", status=1).stderr)
