"""The installed headers, and the names and needs of the installed libraries."""

import re

from outside import OutsideCase


class Interface(OutsideCase):
    def setUp(self):
        super().setUp()
        self.install()
        self.headers = sorted((self.prefix / "include" / "ringtail").iterdir())

    def declared_in(self, headers):
        text = "".join(header.read_text() for header in headers)
        text = re.sub(r"/\*.*?\*/|typedef [^;]*;", "", text, flags=re.DOTALL)
        return set(re.findall(r"\b(ringtail_\w+)\(", text))

    def defined_in(self, library, *options):
        """Gives (type, name) for each symbol."""
        text = self.run_tool("nm", "--defined-only", *options, self.libraries / library)
        symbols = re.findall(r"^[0-9a-f]+ (\S) (\S+)$", text, re.MULTILINE)
        self.assertTrue(symbols)
        return symbols

    def test_each_header_compiles_alone_and_twice(self):
        self.need_program("g++", "g++")
        self.assertIn("ringtail.h", [header.name for header in self.headers])
        for header in self.headers:
            (self.folder / f"{header.stem}.c").write_text(
                f"#include <ringtail/{header.name}>\n" * 2)
        sources = [f"{header.stem}.c" for header in self.headers]
        for compiler in ("gcc", "gcc -std=c11 -pedantic", "g++ -x c++",
                         "g++ -x c++ -std=c++11 -pedantic"):
            with self.subTest(compiler):
                self.run_tool(*compiler.split(), "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                              f"-I{self.prefix}/include", *sources)

    def test_every_function_links_from_cplusplus(self):
        self.need_program("g++", "g++")
        uses = "".join(f"auto *use_{name} = {name};\n" for name in self.declared_in(self.headers))
        (self.folder / "all.cpp").write_text(
            f"#include <ringtail/profile.h>\n{uses}int main() {{}}\n")
        self.run_tool("g++", "all.cpp", *self.flags("ringtail-profile"), "-o", "all")
        self.assertIn("ringtail_version@RINGTAIL_1", self.run_tool("nm", "-D", "all"))

    def test_the_core_needs_only_libc(self):
        # The loader is part of libc, and so was libpthread, as a file of its own, before 2.34.
        needed = [name for name in self.needed(self.libraries / "libringtail.so")
                  if not name.startswith(("ld-linux", "libpthread."))]
        self.assertEqual(needed, ["libc.so.6"])

    def test_each_library_exports_what_its_headers_declare_and_no_more(self):
        profile = [header for header in self.headers if header.name == "profile.h"]
        core = [header for header in self.headers if header not in profile]
        for library, headers in (("libringtail.so", core), ("libringtail-profile.so", profile)):
            with self.subTest(library):
                exported = set(self.defined_in(library, "--dynamic", "--with-symbol-versions"))
                # A function that a later release added has that release's version.
                self.assertEqual({(kind, re.sub(r"@@RINGTAIL_\d+$", "@@RINGTAIL", name))
                                  for kind, name in exported if kind != "A"},
                                 {("T", f"{name}@@RINGTAIL")
                                  for name in self.declared_in(headers)})

    def test_every_external_name_of_the_archives_has_a_prefix(self):
        for library in ("libringtail.a", "libringtail-profile.a"):
            # A compiler may add a helper of its own for clean-up, under a name that C cannot spell.
            names = [name for _, name in self.defined_in(library, "--extern-only")
                     if not name.startswith(("ringtail_", "rt_", "DW.ref."))]
            self.assertEqual(names, [], library)

    def test_the_core_has_no_writable_globals(self):
        table = self.run_tool("objdump", "--syms", self.libraries / "libringtail.a")
        self.assertRegex(table, r" O \.rodata")
        # Constant tables of pointers lie in .data.rel.ro, which only the loader writes.
        writable = r"^.* O (?:\.data(?!\.rel\.ro)|\.bss|\*COM\*).*$|^.* \.t(?:data|bss)\b.*$"
        self.assertEqual(re.findall(writable, table, re.MULTILINE), [])
