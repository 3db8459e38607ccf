"""Each kind of frame and of program unwinds to the right callers, or says why not."""

import platform

from support import Case


class Frames(Case):
    def profile(self, scenario, *flags, options=()):
        self.record(self.compile("frames.c", *flags), scenario, options=options)
        return self.stacks()

    def check_leaf(self, stacks, *callers):
        self.assertGreater(stacks.count("leaf"), 100)
        self.assert_share(stacks.whole(*callers, "leaf"), stacks.count("leaf"), 0.98)

    def test_every_way_of_linking(self):
        self.need_program("ld.lld", "lld")
        self.need_program("ld.mold", "mold")
        for flags in (["-pie"], ["-no-pie"], ["-static"], ["-static-pie"], ["-fuse-ld=lld"],
                      ["-fuse-ld=lld", "-no-pie"], ["-Wl,-z,noseparate-code"],
                      ["-fuse-ld=mold"], ["-Wl,--build-id=none"]):
            with self.subTest(flags):
                self.check_leaf(self.profile("plain", *flags), "main", "plain")

    def test_a_signal_handler_leads_back_to_what_it_interrupted(self):
        stacks = self.profile("signal")
        self.check_leaf(stacks, "handler")
        self.assert_share(stacks.whole("main", "signalled", "raise"), stacks.count("leaf"), 0.98)

    def test_a_handler_on_another_stack_is_cut_and_never_runs_into_junk(self):
        stacks = self.profile("alternate-stack")
        for _, frames, _ in stacks.lines:
            if "leaf" in frames:
                self.assertEqual(frames[0], "[truncated]")
                self.assertLessEqual(frames.index("handler"), 3)
        self.assertGreater(self.info()["truncated"]["stack-unreadable"], 100)

    def test_the_vdso(self):
        stacks, info = self.profile("vdso"), self.info()
        self.assertIn("[vdso]", [module["path"] for module in info["modules"]])
        self.assert_share(stacks.whole("main", "ask_the_time"), info["samples"], 0.95)

    def test_an_over_aligned_frame(self):
        self.check_leaf(self.profile("aligned"), "main", "aligned", "aligned_frame")

    def test_a_call_that_ends_its_function(self):
        self.check_leaf(self.profile("noreturn"), "main", "ends_in_a_call", "never_returns")

    def test_prologues_epilogues_and_plt_stubs(self):
        for linker in ("bfd", "lld", "mold"):
            with self.subTest(linker):
                self.need_program(f"ld.{linker}", linker)
                stacks = self.profile("short-calls", f"-fuse-ld={linker}", options=["-F", "2999"])
                self.assert_share(stacks.whole("main", "short_calls"), stacks.count(), 0.98)

    def test_a_coroutine_ends_at_its_own_start(self):
        stacks = self.profile("coroutine")
        self.assertGreater(stacks.whole("in_coroutine", "leaf"), 100)
        for _, frames, _ in stacks.lines:
            if "in_coroutine" in frames:
                self.assertEqual(frames.index("in_coroutine"), 1, frames)

    def test_vfork_keeps_its_return_address_in_a_register(self):
        self.need_kernel_samples()
        stacks = self.profile("vfork", options=["--no-inherit", "-F", "2999"])
        self.assert_share(stacks.whole("main", "vforks", "vfork"), stacks.count("vfork"), 0.98)

    def test_48_kib_of_recursion(self):
        self.check_leaf(self.profile("deep"), "main", "deep", *["recurse"] * 48)

    def test_a_stack_deeper_than_the_copy_is_marked_and_counted(self):
        stacks, info = self.profile("too-deep"), self.info()
        self.assertEqual(stacks.whole("leaf"), 0)
        self.assert_share(stacks.count("[truncated]", "recurse"), stacks.count("leaf"), 0.98)
        self.assertGreater(info["truncated"]["copy-limit"], 100)
        self.assertEqual(info["complete"] + sum(info["truncated"].values()), info["samples"])

    def test_a_smaller_copy_can_be_asked_for(self):
        stacks = self.profile("deep", options=["--call-graph", "dwarf,8192"])
        self.assertEqual(stacks.count(*["recurse"] * 12), 0)
        self.assertGreater(self.info()["truncated"]["copy-limit"], 100)

    def test_frame_pointers(self):
        flags = ["-fno-omit-frame-pointer"]
        if platform.machine() in ("x86_64", "aarch64"):
            flags.append("-mno-omit-leaf-frame-pointer")
        stacks = self.profile("plain", *flags, options=["--call-graph", "fp"])
        self.assert_share(stacks.count("main", "plain", "leaf"), stacks.count(), 0.9)

    def test_no_stacks(self):
        stacks, info = self.profile("plain", options=["--call-graph", "none"]), self.info()
        self.assertEqual({len(frames) for _, frames, _ in stacks.lines if "leaf" in frames}, {1})
        self.assert_share(stacks.count("leaf"), stacks.count(), 0.8)
        self.assertEqual((info["without_stack"], info["truncated"]), (info["samples"], {}))


class Processes(Case):
    def profile(self, *arguments, options=()):
        self.output = self.record(self.compile("lives.c"), *arguments, options=options).stdout
        return self.stacks()

    def test_threads_reach_their_own_root_under_their_own_name(self):
        stacks = self.profile("threads")
        self.assertGreater(stacks.whole("start_thread", "in_thread", "work", thread="first"), 100)
        self.assertGreater(stacks.whole("start_thread", "in_thread", "work", thread="lives"), 100)

    def test_a_thread_keeps_each_name_for_the_time_that_it_had_it(self):
        stacks = self.profile("rename", "later")
        self.assertAlmostEqual(stacks.count("work", thread="lives"), 150, delta=30)
        self.assertAlmostEqual(stacks.count("work", thread="later"), 150, delta=30)

    def test_threads_go_on_after_the_main_thread_exits(self):
        self.assertGreater(self.profile("main-exits-first").whole("in_thread", "work"), 250)

    def test_a_forked_child_starts_with_its_parents_mappings(self):
        self.assertGreater(self.profile("fork").whole("main", "forks", "in_child", "work"), 100)

    def test_no_inherit_leaves_children_out(self):
        self.assertEqual(self.profile("fork", options=["--no-inherit"]).count("in_child"), 0)

    def test_nothing_of_the_old_program_remains_after_exec(self):
        first = self.compile("frames.c", "-no-pie")
        second = self.compile("lives.c", "-no-pie")
        self.record("sh", "-c", f"{first} plain; {second} fork; exec {first} aligned")
        stacks = self.stacks()
        self.assertGreater(stacks.whole("main", "plain", "leaf", thread="frames"), 150)
        self.assertGreater(stacks.whole("forks", "in_child", "work", thread="lives"), 100)
        self.assertGreater(stacks.whole("aligned_frame", "leaf", thread="frames"), 150)
        self.assertEqual(stacks.count("leaf", thread="lives"), 0)

    def test_a_library_that_replaces_another_at_its_address_has_its_own_rules_and_names(self):
        for name, frame in (("one", 200), ("two", 3000)):
            self.compile("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DFRAME={frame}",
                         output=f"{name}.so")
        stacks = self.profile("reload")
        self.assertEqual(len(set(self.output.split())), 1, "the address was not reused")
        for name in ("one", "two"):
            self.assertAlmostEqual(stacks.whole("call_library", "entry", name), 150, delta=30)

    def test_kernel_frames_sit_on_top_of_the_user_stack(self):
        self.need_kernel_samples()
        stacks = self.profile("kernel")
        in_read = sum(count for _, frames, count in stacks.lines
                      if "in_kernel" in frames and "vfs_read_[k]" in frames)
        self.assert_share(in_read, stacks.count(), 0.8)
        self.assert_share(stacks.whole("main", "in_kernel", "read"), stacks.count(), 0.9)
