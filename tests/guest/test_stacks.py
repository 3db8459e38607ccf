"""Unwinding, of code without frame pointers and with signed return addresses."""

from results import Case


class Unwinding(Case):
    def assert_nearly_all_whole(self, name):
        info = self.result(name).info
        self.assert_share(info["complete"], info["samples"], 0.98)

    def assert_whole_below(self, stacks, *frames):
        """The last frame has samples, and nearly all have the others as their callers."""
        self.assert_share(stacks.whole(*frames), stacks.count(frames[-1]), 0.98)

    def test_a_program_with_threads_and_signals(self):
        self.assert_nearly_all_whole("mix")

    def test_sqlite(self):
        self.assert_nearly_all_whole("sqlite")
        self.assert_whole_below(self.result("sqlite").stacks, "sqlite3_step", "sqlite3VdbeExec")

    def test_xz_with_threads(self):
        self.assert_nearly_all_whole("xz")
        self.assertGreater(self.result("xz").info["threads"], 1)

    def test_a_leaf_has_its_caller(self):
        self.assert_whole_below(self.result("mix").stacks, "burn", "repeat", "call_leaf", "leaf")

    def test_threads_reach_their_root_through_libc(self):
        self.assert_whole_below(self.result("mix").stacks, "sorting_thread", "repeat", "sort_words")

    def test_a_signal_handler_leads_to_the_interrupted_leaf_and_its_callers(self):
        lines = [frames for _, frames, _ in self.result("mix").stacks.lines
                 if frames[-1] == "leaf" and "on_signal" in frames]
        self.assertTrue(lines)
        for frames in lines:
            self.assertRegex(";".join(frames), r"^_start;.*;main;mix;take_signal;trapping_leaf;"
                                               r"[^;]+;on_signal;burn;repeat;call_leaf;leaf$")

    def test_the_vdso_is_unwound(self):
        stacks = self.result("mix").stacks
        inside = "__kernel_clock_gettime" if self.on_aarch64 else "clock_gettime"
        self.assertGreater(stacks.whole("mix", "repeat", "read_clock", "clock_gettime", inside), 0)
        self.assertEqual(stacks.whole(inside), stacks.count(inside))

    def test_frame_pointers_give_the_callers(self):
        stacks = self.result("mix-fp").stacks
        self.assert_share(stacks.count("main", "burn", "repeat", "call_leaf", "leaf"),
                          stacks.count("leaf"), 0.9)


class Aarch64(Case):
    needs_aarch64 = True

    def test_a_chain_of_signed_frames_is_whole_and_has_the_caller_of_a_leaf(self):
        self.assert_burned(self.result("mix-fp").stacks, "work-fp", "main")

    def test_plt_stubs_lead_to_their_callers(self):
        stubs = [frames for _, frames, _ in self.result("mix").stacks.lines
                 if frames[-1].startswith("[work+") or frames[-1].endswith("@plt")]
        self.assertTrue({"call_through_plt", "compare"} & {frames[-2] for frames in stubs})
        self.assertEqual([frames for frames in stubs if frames[0] == "[truncated]"], [])

    def test_lazy_binding_and_the_loader_reach_their_roots(self):
        stacks = self.result("loader").stacks
        in_loader = [frames for _, frames, _ in stacks.lines if "ld-linux" in frames[-1]]
        self.assertTrue(any("main" in frames for frames in in_loader))
        self.assertTrue(any("ld-linux" in frames[0] for frames in in_loader))
        # A fault on a new page of the stack is the one thing that leaves nothing to read.
        self.assertLessEqual(set(self.result("loader").info["truncated"]), {"stack-unreadable"})

    def test_following_code_gives_the_same_rules_as_the_tables_of_libc(self):
        result = self.result("compare-rules")
        counts = {name: count for name, (count,) in result.numbers.items()}
        self.assertEqual(counts["differs"], 0, result.err)
        self.assert_share(counts["agrees"], sum(counts.values()), 0.9)
