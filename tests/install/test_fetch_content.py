"""Ringtail as a part of another CMake project, fetched from a git URL."""

import os
import shutil

from outside import OutsideCase
from support import ROOT

# A test run from a git hook must not reach the hook's repository, nor any test the user's settings.
for variable in [name for name in os.environ if name.startswith("GIT_")]:
    del os.environ[variable]
os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")


class FetchContent(OutsideCase):
    def make_repository(self):
        """Commits the working tree's files, since a tarball has no repository of its own."""
        origin = self.folder / "origin"
        origin.mkdir()
        for entry in ROOT.iterdir():
            if (entry.name.startswith((".", "build", "node_modules"))
                    or (entry / "CMakeCache.txt").exists()):
                continue
            (shutil.copytree if entry.is_dir() else shutil.copy)(entry, origin / entry.name)
        git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@invalid")
        self.run_tool(*git, "init", "--initial-branch", "main")
        self.run_tool(*git, "add", ".")
        self.run_tool(*git, "commit", "--message", "Add everything")
        return origin.as_uri()

    def test_the_core_comes_alone_and_the_rest_on_request(self):
        self.need_program("git", "git")
        self.write_project(f"""
            enable_testing()
            include(FetchContent)
            FetchContent_Declare(ringtail GIT_REPOSITORY {self.make_repository()} GIT_TAG main)
            FetchContent_MakeAvailable(ringtail)
            add_executable(count_region count_region.c)
            target_link_libraries(count_region ringtail::ringtail)
            add_executable(count_region-static count_region.c)
            target_link_libraries(count_region-static ringtail::ringtail-static)
            if(TARGET ringtail::ringtail-profile)
              add_executable(record_stacks record_stacks.c)
              target_link_libraries(record_stacks ringtail::ringtail-profile)
            endif()
            """)
        built = self.build_project()
        self.assert_example_works("count_region", built / "count_region")
        self.assert_example_works("count_region", built / "count_region-static")
        self.assertFalse((built / "record_stacks").exists())
        # A search for a package leaves a trace in the cache, whether or not it succeeds.
        cache = (built / "CMakeCache.txt").read_text()
        self.assertNotRegex(cache, r"(?m)^(PKG_CONFIG|_?Python|CPACK|RINGTAIL_\w+:(FILE)?PATH)")
        self.assertIn("\nCMAKE_BUILD_TYPE:STRING=\n", cache)
        self.assert_adds_no_tests_and_installs_nothing(built)

        self.build_project("-DRINGTAIL_PROFILE=ON")
        self.assert_example_works("record_stacks", built / "record_stacks")
        self.assert_adds_no_tests_and_installs_nothing(built)

    def assert_adds_no_tests_and_installs_nothing(self, built):
        self.assertIn("Total Tests: 0", self.run_tool("ctest", "--test-dir", built, "-N"))
        self.run_tool("cmake", "--install", built, "--prefix", self.folder / "prefix")
        self.assertFalse((self.folder / "prefix").exists())
