"""Inlined functions are frames of their own, with files and lines."""

import random
import re

from debug_support import CHAIN, SYMBOLS_ONLY, DebugCase
from support import PROGRAMS


class Inlines(DebugCase):
    def check_c(self, compiler, *flags):
        with self.subTest(compiler=compiler, flags=flags):
            self.record(self.compile("inlines.c", "-g", *flags, compiler=compiler), "150")
            stacks = self.stacks()
            self.assert_share(stacks.whole(*CHAIN), stacks.count(), 0.95)
            self.check_lines()
            self.assertNotIn("inlined frames", self.warnings())

    def check_lines(self):
        source = PROGRAMS / "inlines.c"
        lines = {found.group(1): str(number)
                 for number, text in enumerate(source.read_text().splitlines(), 1)
                 if (found := re.search(r"line of (\w+)", text))}
        expected = [(name, str(source), lines[name], str(int(name not in SYMBOLS_ONLY)))
                    for name in reversed(CHAIN[:-1])]
        seen = set()
        for stack in self.frames():
            names = [frame.function for frame in stack]
            if "spin" in names:
                callers = stack[names.index("spin") + 1:][:len(expected)]
                seen.add(tuple((f.function, f.file, f.line, f.inlined) for f in callers))
        self.assertEqual(seen, {tuple(expected)})

    def test_gcc(self):
        for flags in (["-gdwarf-5"], ["-gdwarf-4", "-gz=zlib-gnu"], ["-flto", "-gz"],
                      ["-gdwarf64", "-ffunction-sections", "-Wl,--gc-sections"]):
            self.check_c("gcc", *flags)

    def test_clang_which_writes_no_table_of_addresses(self):
        self.need_program("clang", "clang")
        self.need_program("ld.lld", "lld")
        for flags in (["-gdwarf-5"], ["-gdwarf-4"], ["-flto", "-fuse-ld=lld", "-gz"]):
            self.check_c("clang", *flags)

    def test_split_dwarf(self):
        self.need_program("clang", "clang")
        for compiler in ("gcc", "clang"):
            for version in ("-gdwarf-4", "-gdwarf-5"):
                self.check_c(compiler, version, "-gsplit-dwarf")

    def test_sections_compressed_with_zstd(self):
        if "zstd" not in self.run_tool("objcopy", "--help"):
            self.skip_because("this objcopy cannot compress with zstd")
        program = self.compile("inlines.c", "-g")
        self.run_tool("objcopy", "--compress-debug-sections=zstd", program)
        self.record(program)
        self.assert_chain(CHAIN)

    def test_a_function_without_a_symbol_is_named_from_dwarf(self):
        program = self.compile("inlines.c", "-g")
        self.run_tool("objcopy", "--strip-symbol=holder", program)
        self.record(program)
        self.assert_chain(CHAIN)

    def test_cpp_names_keep_scopes_and_template_arguments(self):
        self.need_program("clang++", "clang")
        for compiler, *flags in (["g++"], ["g++", "-flto"], ["clang++"]):
            with self.subTest(compiler=compiler, flags=flags):
                self.record(self.compile("scopes.cpp", "-g", "-Wl,--as-needed", *flags,
                                         compiler=compiler))
                stacks = self.stacks()
                (closure,) = [name for name in stacks.names() if name.endswith("::operator()")]
                self.assertRegex(closure, r"^shop::visit\b")
                chain = ("main", "shop::visit", closure, "shop::pay",
                         "shop::(anonymous namespace)::Till::ring", "shop::Cart<int>::total",
                         "spin")
                self.assert_share(stacks.whole(*chain), stacks.count(), 0.95)
                self.assertIn("_ZN4shop4CartIiE5totalEiPKc",
                              {frame.symbol for stack in self.frames() for frame in stack})

    def test_both_rust_schemes(self):
        self.need_program("rustc", "rustc")
        # Only v0 can be asked for on a stable compiler. The other is the default, so far.
        for flags in ([], ["-Csymbol-mangling-version=v0"]):
            with self.subTest(flags):
                self.run_tool("rustc", "-O", "-g", *flags, PROGRAMS / "inlines.rs")
                self.record("./inlines")
                symbol = next(frame.symbol for stack in self.frames() for frame in stack
                              if frame.function == "inlines::shop::pay")
                self.assertRegex(symbol, "^_R" if flags else "^_R|^_ZN.*17h[0-9a-f]{16}E$")
                method = ("<inlines::shop::Cart>::total" if symbol.startswith("_R")
                          else "inlines::shop::Cart::total")
                stacks = self.stacks()
                self.assert_share(stacks.whole("inlines::main", "inlines::shop::visit",
                                               "inlines::shop::pay", method), stacks.count(), 0.95)

    def test_lines_in_libc_agree_with_llvm(self):
        self.need_program("llvm-addr2line", "llvm")
        self.need_program("sqlite3", "sqlite3")
        self.record("sqlite3", ":memory:", f".read {PROGRAMS / 'query.sql'}",
                    options=("-F", "2999"))
        ours = {}
        for stack in self.frames():
            lines = []
            for frame in stack:
                lines.append(frame.line)
                if frame.inlined == "0":
                    if "/libc.so" in frame.module and frame.file:
                        libc = frame.module
                        ours[frame.address] = lines
                    lines = []
        self.assertGreater(len(ours), 10)
        self.assertGreater(max(map(len, ours.values())), 1)
        answer = self.run_tool("llvm-addr2line", "-a", "-i", "-e", libc, *ours)
        theirs = {address: re.findall(r":(\d+)", text) for address, text in
                  re.findall(r"^0x(\w+)\n((?:.*:.*\n)+)", answer, re.M)}
        self.assertEqual(ours, theirs)

    def test_damaged_dwarf_is_reported_and_costs_no_symbols(self):
        program = self.compile("inlines.c", "-g")
        (self.folder / "junk").write_bytes(b"\xf0" * 64)
        self.run_tool("objcopy", "--update-section", ".debug_info=junk", program)
        self.record(program)
        self.assert_chain(SYMBOLS_ONLY)
        self.assertIn("its DWARF is damaged", self.warnings())

    def test_randomly_damaged_dwarf_does_no_harm(self):
        program = self.stripped(debug_file="debug/inlines")
        self.record(program)
        file = self.folder / "debug" / "inlines"
        good = file.read_bytes()
        sections = re.findall(r"debug_(?:info|abbrev|line|rnglists|aranges) +\w+ +\w+ (\w+) (\w+)",
                              self.run_tool("readelf", "-SW", file))
        self.assertEqual(len(sections), 5)
        chance = random.Random(1)
        for _ in range(40):
            damaged = bytearray(good)
            for offset, size in chance.choices(sections, k=3):
                damaged[int(offset, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
            file.write_bytes(damaged)
            said = self.ringtail("symbolize", "--debug-dir", "debug", "-o", "out.rt").stderr
            self.assertRegex(said, r"inlines: of \d+ addresses, [1-9]\d* gained a name")
