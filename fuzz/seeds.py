"""Usage: seeds.py TEST-BUILD FOLDER. Fills the folder with each target's seeds, from the tests."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
# Those that call keep_seed().
SEEDING_TESTS = ["profile-libdwfl", "profile-file", "profile-go", "profile-jit", "unit-names",
                 "unit-sample", "unit-sample_property", "unit-side_band"]
# Without start-up code and padding, most bytes of such a library are ones that we read.
SMALL = ["-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id",
         "-Wl,-z,noseparate-code,-z,norelro"]
LIBRARIES = {
    "dwarf-5": ["gcc", "inlines.c", "-g"],
    "dwarf-4": ["clang", "inlines.c", "-gdwarf-4", "-fno-asynchronous-unwind-tables"],
    "compressed": ["gcc", "inlines.c", "-g", "-gz"],
    "scopes": ["clang", "scopes.cpp", "-g"],
    "stripped": ["gcc", "inlines.c", "-s", "-fno-asynchronous-unwind-tables"],
}


def main(build, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for target in ("elf-files", "recordings"):
        (folder / target).mkdir(parents=True)
    shutil.copy(TESTS / "fixtures" / "version-1.rt", folder / "recordings")
    subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count()), "--target",
                    *(f"test-{test}" for test in SEEDING_TESTS)], check=True,
                   stdout=subprocess.DEVNULL)
    commands = [[build / "tests" / test.split("-")[0] / f"test-{test}"] for test in SEEDING_TESTS]
    commands += [[compiler, TESTS / "programs" / source, *flags, *SMALL,
                  "-o", folder / "elf-files" / name]
                 for name, (compiler, source, *flags) in LIBRARIES.items()]

    def run(command):
        return subprocess.run(command, env={**os.environ, "RINGTAIL_SEEDS": str(folder)},
                              capture_output=True, text=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(run, commands):
            if result.returncode:
                sys.exit(f"{result.args[0]} failed:\n{result.stdout}{result.stderr}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
