"""Names are right, or absent: never wrong."""

import platform
import re
import shutil

from support import Case


class Names(Case):
    def test_cpp_and_both_rust_schemes_are_demangled(self):
        self.record(self.compile("cart.cpp"))
        stacks = self.stacks()
        for name in ("shop::Cart<int>::total", "core::fmt::write", "mycrate::shop::total"):
            self.assertGreater(stacks.whole("main", name), 30, stacks.names())

    def test_libc_is_named_from_its_debug_file_without_versions(self):
        self.record(self.compile("frames.c"), "short-calls")
        names = self.stacks().names()
        self.assertLessEqual({"__libc_start_call_main", "malloc"}, names)
        self.assertEqual([name for name in names if "@GLIBC" in name], [])

    def test_stubs_are_named_after_what_they_call(self):
        self.need_program("ld.lld", "lld")
        self.need_program("mold", "mold")
        variants = [[f"-fuse-ld={linker}"] for linker in ("bfd", "lld", "mold")]
        if platform.machine() == "x86_64":
            variants += [["-m32", *flags] for flags in variants]
            variants += [["-fcf-protection", "-Wl,-z,ibtplt"], ["-m32", "-no-pie"]]
        for flags in variants:
            with self.subTest(flags):
                program = self.compile("stubs.c", "-O0", "-fno-builtin", *flags)
                self.record(program, options=("-e", "page-faults", "-c", "1", "--call-graph",
                                              "dwarf,2048"))
                stacks = self.stacks()
                for name in ("abs@plt", "labs@plt"):
                    self.assertGreater(stacks.count("main", name), 0, stacks.names())

    def strip_with_link(self, *flags):
        program = self.compile("frames.c", *flags)
        self.run_tool("objcopy", "--only-keep-debug", program, "frames.debug")
        self.run_tool("objcopy", "--strip-all", "--add-gnu-debuglink=frames.debug", program)
        return program

    def test_a_debug_link_is_followed(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            with self.subTest(flag):
                self.record(self.strip_with_link(flag), "plain")
                self.assertGreater(self.stacks().whole("main", "plain", "leaf"), 100)

    def test_the_debug_file_of_another_build_is_not_used(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            with self.subTest(flag):
                program = self.strip_with_link(flag)
                self.compile("lives.c", flag, output="frames.debug")
                self.record(program, "plain")
                self.assertNotIn("main", self.stacks().names())

    def test_stripped_code_is_grouped_by_function(self):
        program = self.compile("frames.c")
        start = re.search(r"^0*(\w+) t leaf$", self.run_tool("nm", program), re.M).group(1)
        self.run_tool("strip", program)
        self.record(program, "plain")
        stacks = self.stacks()
        self.assert_share(stacks.whole(f"[frames+0x{start}]"), stacks.count(), 0.95)

    def test_a_symbol_does_not_claim_the_code_after_it(self):
        program = self.compile("frames.c")
        self.run_tool("objcopy", "--strip-symbol=leaf", program)
        self.record(program, "plain")
        stacks = self.stacks()
        unnamed = sum(count for _, frames, count in stacks.lines
                      if re.search(r"plain;\[frames\+0x\w+\]", ";".join(frames)))
        self.assert_share(unnamed, stacks.count(), 0.95)

    def test_a_program_that_is_deleted_before_it_starts_is_found_while_it_runs(self):
        self.compile("split.c")
        self.record("sh", "-c", "exec 3<split; rm split; exec /proc/self/fd/3")
        self.assertGreater(self.stacks().whole("main", "outer", "sixty"), 500)

    def test_a_program_that_is_rewritten_between_runs_has_each_builds_names(self):
        self.compile("split.c", "-Wl,--build-id=none")
        self.compile("lives.c", "-Wl,--build-id=none")
        shutil.copy(self.folder / "split", self.folder / "program")
        self.record("sh", "-c", "./program; cat lives > program; ./program threads")
        stacks = self.stacks()
        self.assertAlmostEqual(stacks.whole("outer", "sixty"), 600, delta=60)
        self.assertAlmostEqual(stacks.whole("in_thread", "work"), 300, delta=45)

    def test_hostile_names_stay_text_everywhere(self):
        program = self.compile("lives.c")
        self.run_tool("objcopy", "--redefine-sym", "work=a;b\x1b[31m\"</script>", program)
        self.ringtail("record", "--", program, "rename", "x;\n\x1b[2J\udcff\udcc3")
        for command in (["report"], ["info"], ["export"], ["info", "--json"]):
            output = self.ringtail(*command).stdout
            self.assertNotIn("\x1b", output)
        stacks = self.stacks()
        self.assertGreater(stacks.count(r'a:b\x1b[31m"</script>', thread=r"x:\x0a\x1b[2J\xff\xc3"),
                           100)
        self.assertIn("x;\n\x1b[2J\ufffd\ufffd", self.info()["target"])
