"""What the tests of installation share. Each works in a folder outside the checkout."""

import os
import re
import shlex
import shutil
from pathlib import Path

from support import ROOT, Case

BUILD = Path(os.environ.get("RINGTAIL_BUILD", ROOT / "build"))
LIBDIR = os.environ.get("RINGTAIL_LIBDIR", "lib")
VERSION = os.environ.get("RINGTAIL_VERSION", "")
EXAMPLES = sorted(path.stem for path in (ROOT / "examples").glob("*.c"))
# What two of the examples print, wherever they were built.
OUTPUTS = {
    "count_region": r"touching 1000 pages took \d+ ns and 1\d\d\d page faults",
    "record_stacks": r";main;(record;)?heavy_work \d+",
}

# Nothing may be found by way of the caller's environment, or of the make that runs the tests.
for variable in ("LD_LIBRARY_PATH", "DESTDIR", "MAKEFLAGS", "MAKELEVEL"):
    os.environ.pop(variable, None)


class OutsideCase(Case):
    def install(self):
        """Installs under one prefix and then moves it, so that no file can rely on where it is."""
        self.run_tool("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        self.use_prefix((self.folder / "first").rename(self.folder / "moved"))

    def use_prefix(self, prefix):
        self.prefix = prefix
        self.libraries = prefix / LIBDIR
        self.pc_folder = self.libraries / "pkgconfig"

    def need_library(self, file, package):
        if not Path(self.run_tool("gcc", f"-print-file-name={file}").strip()).is_absolute():
            self.assertFalse(os.environ.get("CI"), f"the package {package} is not installed")
            self.skip_because(f"the package {package} is not installed")

    def flags(self, *arguments):
        path = f"{self.pc_folder}:{os.environ.get('PKG_CONFIG_PATH', '')}"
        return shlex.split(self.run_tool("env", f"PKG_CONFIG_PATH={path}", "pkg-config",
                                         "--cflags", "--libs", *arguments))

    def copy_example(self, name, folder=None):
        return shutil.copy(ROOT / "examples" / f"{name}.c", folder or self.folder)

    def build_example(self, name, static=False):
        """Builds with pkg-config's flags alone."""
        modules = ["ringtail-profile" if name == "record_stacks" else "ringtail"]
        if "bpf" in name:
            self.need_library("libbpf.so", "libbpf-dev")
            modules.append("libbpf")
        flags = ["-static", *self.flags("--static", *modules)] if static else self.flags(*modules)
        self.run_tool("gcc", "-Wall", "-Werror", "-pthread", self.copy_example(name), *flags,
                      "-o", name)
        return self.folder / name

    def assert_example_works(self, name, program, *environment):
        self.assertRegex(self.run_tool("env", *environment, program), OUTPUTS[name])

    def assert_examples_build_and_run(self):
        self.assertGreaterEqual(len(EXAMPLES), 7)
        for name in EXAMPLES:
            with self.subTest(name):
                program = self.build_example(name)
                if name in OUTPUTS:
                    self.assert_example_works(name, program, f"LD_LIBRARY_PATH={self.libraries}")

    def assert_program_runs(self):
        program = self.prefix / "bin" / "ringtail"
        self.assertIn(VERSION, self.run_tool(program, "--version"))
        self.assertNotRegex(self.run_tool("readelf", "-d", program), "libringtail|RUNPATH|RPATH")

    def needed(self, binary):
        return re.findall(r"\(NEEDED\).*\[(.*)\]", self.run_tool("readelf", "-d", binary))

    def write_project(self, text):
        project = self.folder / "project"
        project.mkdir(exist_ok=True)
        for name in OUTPUTS:
            self.copy_example(name, project)
        (project / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.21)\nproject(outside C)\n{text}")

    def build_project(self, *options):
        self.run_tool("cmake", "-S", "project", "-B", "built", *options)
        # A first build of all of Ringtail may take longer than any one tool is given.
        build = self.spawn("cmake", "--build", "built", "--parallel", os.cpu_count())
        _, errors = build.communicate()
        self.assertEqual(build.returncode, 0, errors)
        return self.folder / "built"
