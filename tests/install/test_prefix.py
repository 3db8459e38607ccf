"""A copy from `cmake --install`, used through pkg-config and through CMake."""

import subprocess

from outside import BUILD, LIBDIR, VERSION, OutsideCase
from support import ROOT


class Installed(OutsideCase):
    def setUp(self):
        super().setUp()
        self.install()

    def test_everything_is_there(self):
        files = ["bin/ringtail", "share/doc/ringtail/LICENSE", "share/man/man1/ringtail.1",
                 "share/bash-completion/completions/ringtail"]
        files += [header.relative_to(ROOT) for header in ROOT.glob("include/ringtail/*.h")]
        for name in ("ringtail", "ringtail-profile"):
            files += [f"{LIBDIR}/lib{name}{suffix}" for suffix in (".a", ".so", ".so.1")]
            files += [f"{LIBDIR}/pkgconfig/{name}.pc", f"{LIBDIR}/cmake/{name}/{name}-config.cmake"]
        self.assertEqual([file for file in files if not (self.prefix / file).is_file()], [])

    def test_no_package_file_names_the_checkout_or_the_first_prefix(self):
        files = [*self.pc_folder.iterdir(), *self.libraries.glob("cmake/*/*")]
        self.assertTrue(files)
        for file in files:
            for path in (f"{ROOT}/include", BUILD, self.folder):
                self.assertNotIn(str(path), file.read_text(), file)

    def test_the_program_runs(self):
        self.assert_program_runs()

    def test_the_examples_build_with_the_flags_of_pkg_config(self):
        self.assert_examples_build_and_run()

    def test_the_shared_libraries_need_no_other_pkg_config_file(self):
        flags = self.run_tool("env", "PKG_CONFIG_PATH=", f"PKG_CONFIG_LIBDIR={self.pc_folder}",
                              "pkg-config", "--cflags", "--libs", f"ringtail-profile = {VERSION}")
        self.assertEqual([flag for flag in flags.split() if flag.startswith("-l")],
                         ["-lringtail-profile", "-lringtail"])

    def test_the_profile_library_finds_the_core_beside_it(self):
        self.assertIn(f"libringtail.so.1 => {self.libraries}/libringtail.so.1",
                      self.run_tool("ldd", self.libraries / "libringtail-profile.so"))

    def test_the_core_links_statically(self):
        program = self.build_example("count_region", static=True)
        self.assertEqual(self.needed(program), [])
        self.assert_example_works("count_region", program)

    def test_the_profile_library_links_statically(self):
        self.need_library("libbz2.a", "libbz2-dev")
        program = self.build_example("record_stacks", static=True)
        self.assertEqual(self.needed(program), [])
        self.assert_example_works("record_stacks", program)

    def test_find_package_gives_shared_and_static_targets(self):
        self.write_project(f"""
            find_package(ringtail {VERSION} REQUIRED)
            find_package(ringtail-profile 0.1 REQUIRED COMPONENTS static)
            foreach(form "" -static)
              add_executable(count_region${{form}} count_region.c)
              target_link_libraries(count_region${{form}} ringtail::ringtail${{form}})
              add_executable(record_stacks${{form}} record_stacks.c)
              target_link_libraries(record_stacks${{form}} ringtail::ringtail-profile${{form}})
            endforeach()
            """)
        built = self.build_project(f"-DCMAKE_PREFIX_PATH={self.prefix}")
        for name in ("count_region", "record_stacks"):
            self.assert_example_works(name, built / name)
            self.assert_example_works(name, built / f"{name}-static")
            self.assertIn("libringtail", " ".join(self.needed(built / name)))
            self.assertNotIn("libringtail", " ".join(self.needed(built / f"{name}-static")))

    def test_only_the_static_profile_library_needs_other_packages(self):
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=1"]
        self.write_project("""
            find_package(ringtail-profile REQUIRED ${components})
            add_executable(record_stacks record_stacks.c)
            target_link_libraries(record_stacks ringtail::ringtail-profile)
            """)
        self.assert_example_works("record_stacks", self.build_project(*options) / "record_stacks")
        refusal = self.finish(self.spawn("cmake", "-Dcomponents=static", "built",
                                         stderr=subprocess.STDOUT), status=1)
        self.assertIn("The static library needs", refusal.stdout)


class Uninstalled(OutsideCase):
    def test_the_build_folder_serves_pkg_config(self):
        self.pc_folder = BUILD
        self.assert_example_works("count_region", self.build_example("count_region", static=True))
        self.assert_example_works("record_stacks", self.build_example("record_stacks"),
                                  f"LD_LIBRARY_PATH={BUILD}")
