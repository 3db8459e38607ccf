"""Usage: seeds.py TEST-BUILD FOLDER. Fills the folder with each target's seeds, from the tests."""

import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.append(str(TESTS / "cli"))
from crafting import odd_recording  # noqa: E402

# Those that call keep_seed().
SEEDING_TESTS = ["profile-libdwfl", "profile-file", "profile-go", "profile-jit",
                 "profile-kernel_names", "unit-names", "unit-sample", "unit-sample_property",
                 "unit-side_band"]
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

PERF_RUNS = {
    "stacks": ["--call-graph", "dwarf,64", "--switch-events"],
    "group": ["-g", "-e", "{cpu-clock,page-faults}:S", "--buildid-mmap"],
}
# Public files of other machines and versions, where they are at hand.
PERF_FILES = TESTS.parents[1] / "shared" / "perf-data"


def copy_files(folder):
    for target in ("elf-files", "folded", "perf-data", "recordings"):
        (folder / target).mkdir(parents=True)
    shutil.copy(TESTS / "fixtures" / "version-1.rt", folder / "recordings")
    for i in range(40):
        (folder / "recordings" / str(i)).write_bytes(odd_recording(random.Random(i)))
    lines = (TESTS / "fixtures" / "version-1.folded").read_text().splitlines(keepends=True)
    for i in range(0, len(lines), 4):
        (folder / "folded" / str(i)).write_text("".join(lines[i:i + 4]))
    for path in PERF_FILES.glob("*.data*"):
        if path.stat().st_size < 20000:
            shutil.copyfile(path, folder / "perf-data" / path.name)


def main(build, folder):
    shutil.rmtree(folder, ignore_errors=True)
    copy_files(folder)
    subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count()), "--target",
                    *(f"test-{test}" for test in SEEDING_TESTS)], check=True,
                   stdout=subprocess.DEVNULL)
    commands = [[build / "tests" / test.split("-")[0] / f"test-{test}"] for test in SEEDING_TESTS]
    commands += [[compiler, TESTS / "programs" / source, *flags, *SMALL,
                  "-o", folder / "elf-files" / name]
                 for name, (compiler, source, *flags) in LIBRARIES.items()]
    commands += [["perf", "record", "--no-buildid-cache", "--no-bpf-event", "-F", "5000", *flags,
                  "-o", folder / "perf-data" / name, "--", "true"]
                 for name, flags in PERF_RUNS.items()]

    def run(command):
        return subprocess.run(command, env={**os.environ, "RINGTAIL_SEEDS": str(folder)},
                              capture_output=True, text=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(run, commands):
            if result.returncode:
                sys.exit(f"{result.args[0]} failed:\n{result.stdout}{result.stderr}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
