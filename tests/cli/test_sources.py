"""Where .eh_frame has no answer, each frame's caller comes from the next best source."""

import platform
import re
import subprocess

from support import Case

NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
FRAME_POINTERS = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
# For each scenario of frames.c, the callers that its samples have.
CALLERS = {
    "plain": ["main", "plain", "leaf"],
    "aligned": ["main", "aligned", "aligned_frame", "leaf"],
    "noreturn": ["main", "ends_in_a_call", "never_returns", "leaf"],
    "deep": ["main", "deep", *["recurse"] * 48, "leaf"],
    "signal": ["main", "signalled", "raise"],
    "signal-exit": ["main", "signalled_to_exit", "raise"],
    "vdso": ["main", "ask_the_time"],
    "short-calls": ["main", "short_calls"],
}


class Sources(Case):
    def need_x86(self):
        if platform.machine() != "x86_64":
            self.skip_because("this is not an x86-64 machine")

    def check(self, program, *scenarios):
        for scenario in scenarios:
            with self.subTest(scenario):
                self.record(program, scenario)
                stacks = self.stacks()
                running = stacks.count() - stacks.loading()
                self.assert_share(running, stacks.count(), 0.5)
                self.assert_share(stacks.whole(*CALLERS[scenario]), running, 0.95)

    def test_debug_frame_plain_compressed_and_in_the_debug_file(self):
        for flag in ("-gz=none", "-gz=zlib"):
            program = self.compile("frames.c", "-g", flag, *NO_TABLES)
            self.run_tool("objcopy", "--only-keep-debug", program, "frames.debug")
            self.run_tool("objcopy", "--strip-all", "--add-gnu-debuglink=frames.debug", program,
                          "stripped")
            for command in (program, "./stripped"):
                self.record(command, "aligned")
                stacks, info = self.stacks(), self.info()
                self.assert_share(stacks.whole("aligned", "aligned_frame", "leaf"), stacks.count(),
                                  0.95)
                self.assertLess(info["guessed_samples"], info["samples"] / 20)

    def test_code_without_any_table_is_read_and_its_frames_are_counted_as_guessed(self):
        self.need_x86()
        self.check(self.compile("frames.c", *NO_TABLES), "aligned", "noreturn", "deep",
                   "signal-exit", "plain")
        info = self.info()
        self.assert_share(info["guessed_samples"], info["samples"], 0.95)
        self.assertAlmostEqual(info["guessed_frames"] / info["guessed_samples"], 3, delta=0.2)
        self.assertRegex(self.ringtail("info").stdout, r"guessed +\d+ frames in \d+ stacks")

    def test_32_bit_programs(self):
        self.need_x86()
        self.check(self.compile("frames.c", "-m32"), "plain", "aligned", "signal", "vdso",
                   "short-calls")
        self.check(self.compile("frames.c", "-m32", "-static", *NO_TABLES), "plain")

    def test_musl(self):
        self.need_x86()
        self.need_program("musl-gcc", "musl-tools")
        self.check(self.compile("frames.c", compiler="musl-gcc"), "plain", "signal", "vdso",
                   "short-calls")
        self.check(self.compile("frames.c", "-static", compiler="musl-gcc"), "short-calls")
        self.record(self.compile("lives.c", compiler="musl-gcc"), "threads")
        stacks = self.stacks()
        self.assert_share(stacks.whole("in_thread", "work"), stacks.count(), 0.95)

    def generated(self, scenario):
        self.need_x86()
        self.record(self.compile("generated.c"), scenario)
        return [(re.sub(r"\[[^;]*\+0x\w+\]", "GENERATED", ";".join(frames)), count)
                for _, frames, count in self.stacks().lines]

    def test_generated_code_is_passed_by_frame_pointer_or_scan_and_the_tables_resume(self):
        for scenario, caller in (("frame-pointer", "with_frame_pointer"),
                                 ("trampoline", "trampoline"),
                                 ("function-pointers", "with_function_pointers")):
            with self.subTest(scenario):
                lines = self.generated(scenario)
                right = re.compile(f"_start;.*;main;{caller};call_through;GENERATED;leaf")
                self.assert_share(sum(count for line, count in lines if right.match(line)),
                                  sum(count for _, count in lines), 0.95)

    def test_no_caller_is_invented_where_none_can_be_found(self):
        for line, _ in self.generated("out-of-reach"):
            self.assertTrue("leaf" not in line or line.startswith("[truncated];GENERATED;leaf"))
        self.assertGreater(self.info()["truncated"]["no-unwind-info"], 100)

    def test_the_kernels_chain_goes_on_where_the_copy_ends(self):
        self.record(self.compile("frames.c", *FRAME_POINTERS), "too-deep")
        stacks = self.stacks()
        self.assert_share(stacks.count("main", "too_deep", *["recurse"] * 100, "leaf"),
                          stacks.count(), 0.9)
        self.assertGreater(self.info()["guessed_frames"], 30 * 100)

    def test_the_chain_is_not_used_past_a_frame_without_a_frame_pointer(self):
        self.need_x86()
        # main() and too_deep() have frame pointers, so the kernel's chain leaps over recurse().
        program = self.compile("frames.c", *FRAME_POINTERS,
                               "-DRECURSE=__attribute__((optimize(\"omit-frame-pointer\")))")
        self.record(program, "too-deep")
        stacks = self.stacks()
        self.assert_share(stacks.count("[truncated]", "recurse"), stacks.count("leaf"), 1)


class Files(Case):
    def test_a_program_that_is_replaced_while_it_runs_keeps_its_own_names(self):
        self.compile("split.c", "-Wl,--build-id=none")
        program = self.compile("lives.c", "-Wl,--build-id=none")
        recorder = self.start("record", "--", program, "endless")
        recorder.stdout.readline()
        (self.folder / "split").rename(self.folder / "lives")
        before = self.info()["samples"]
        self.wait_until(lambda: self.info()["samples"] > before + 200)
        recorder.terminate()
        self.finish(recorder, 143)
        stacks = self.stacks()
        self.assert_share(stacks.whole("main", "endless", "work"), stacks.count(), 0.95)

    def test_files_are_those_of_the_targets_own_namespaces(self):
        self.need_root()
        self.compile("frames.c", "-Wl,--build-id=none", output="inside")
        self.compile("lives.c", "-Wl,--build-id=none", output="program")
        recorder = self.start("record", "--", "unshare", "--mount", "--pid", "--fork", "sh", "-c",
                              "mount --bind inside program && ./program plain && echo && read line",
                              stdin=subprocess.PIPE)
        # The namespace has to last until the recorder has looked into it.
        self.assertEqual(recorder.stdout.readline(), "\n")
        self.wait_until(lambda: self.stacks().count(thread="program"))
        self.finish(recorder, input="\n")
        stacks = self.stacks()
        self.assert_share(stacks.whole("main", "plain", "leaf", thread="program"),
                          stacks.count(thread="program"), 0.95)
