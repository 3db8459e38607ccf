"""Builds for one guest, boots it, and brings its results out."""

import base64
import io
import os
import re
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# Only a hang takes this long.
PATIENCE = 900


@dataclass(frozen=True)
class Architecture:
    processor: str
    console: str
    emulator: str


ARCHITECTURES = {
    "amd64": Architecture("x86_64", "ttyS0", "qemu-system-x86_64 -M q35 -cpu max"),
    # QEMU's own signing algorithm is many times faster than the architecture's.
    "arm64": Architecture("aarch64", "ttyAMA0",
                          "qemu-system-aarch64 -M virt,gic-version=3 -cpu max,pauth-impdef=on"),
}
NAMES = ["amd64-6.1", "amd64-6.12", "arm64-6.1", "arm64-6.12", "arm64-6.12-16k"]

# The kernel is not to take a busy host for a fault of its own, nor to spend time on self-tests.
KERNEL_OPTIONS = ("quiet panic=-1 nowatchdog no_timer_check tsc=reliable cryptomgr.notests "
                  "rcupdate.rcu_cpu_stall_suppress=1 rcupdate.rcu_expedited=1 mitigations=off")


class GuestError(Exception):
    pass


def call(*command, **options):
    if subprocess.run([str(word) for word in command], **options).returncode:
        raise GuestError(f"{command[0]} failed")


class Guest:
    def __init__(self, name, folder):
        self.name = name
        self.debian_architecture, self.kernel = name.split("-", 1)
        self.architecture = ARCHITECTURES[self.debian_architecture]
        self.cache = folder / "cache" / self.debian_architecture
        self.build_folder = folder / self.debian_architecture
        self.folder = folder / name
        self.results = self.folder / "results"
        self.console = self.folder / "console.log"

    def build(self):
        call(ROOT / "scripts" / "guest-fetch.sh", self.cache.parent, self.debian_architecture,
             self.kernel)
        call("cmake", "-S", ROOT, "-B", self.build_folder,
             "--toolchain", ROOT / "cmake" / "GuestToolchain.cmake",
             f"-DCMAKE_SYSTEM_PROCESSOR={self.architecture.processor}",
             f"-DCMAKE_SYSROOT={self.cache / 'sysroot'}", "-DRINGTAIL_TESTS=ON",
             "-DRINGTAIL_WERROR=ON", "-DCMAKE_RULE_MESSAGES=OFF", "-DCMAKE_TARGET_MESSAGES=OFF",
             stdout=subprocess.DEVNULL)
        call("cmake", "--build", self.build_folder, "--parallel", len(os.sched_getaffinity(0)),
             "--target", "guest-programs")

    def run(self, scenarios):
        shutil.rmtree(self.folder, ignore_errors=True)
        root = self.folder / "root"
        self._fill(root, scenarios)
        self._pack(root, self.folder / "initrd")
        shutil.rmtree(root)
        self._boot(self.folder / "initrd")
        self._unpack_results()

    def _fill(self, root, scenarios):
        sysroot = self.cache / "sysroot"
        for name in "bin dev etc proc results scenarios sys tmp usr/bin".split():
            (root / name).mkdir(parents=True)
        libraries = f"lib/{self.architecture.processor}-linux-gnu/*.so*"
        for pattern in [libraries, f"usr/{libraries}", "lib*/ld-linux*", "bin/busybox",
                        "usr/bin/xz", "usr/bin/sqlite3"]:
            for file in sysroot.glob(pattern):
                copy = root / file.relative_to(sysroot)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy, follow_symlinks=False)
        for program in [self.build_folder / "ringtail", *(self.build_folder / "guest").iterdir()]:
            shutil.copy(program, root / "usr" / "bin")
        for scenario in scenarios:
            shutil.copy(HERE / "scenarios" / f"{scenario}.sh", root / "scenarios")
        shutil.copy(HERE / "init.sh", root / "init")

    @staticmethod
    def _pack(root, initrd):
        paths = [root, *sorted(root.rglob("*"))]
        # Whatever this user's umask, the guest's ordinary user must reach everything.
        for path in paths:
            if not path.is_symlink():
                path.chmod(0o755)
        names = "".join(f"{path.relative_to(root)}\n" for path in paths)
        with initrd.open("wb") as output:
            call("cpio", "--create", "--format=newc", "--owner=0:0", "--quiet", cwd=root,
                 input=names.encode(), stdout=output)

    def _boot(self, initrd):
        # One thread emulates all the CPUs, as eight would swamp a small host.
        command = [*self.architecture.emulator.split(), "-accel", "tcg,thread=single", "-smp", 8,
                   "-m", 1024, "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                   "-serial", f"file:{self.console}", "-initrd", initrd,
                   "-kernel", self.cache / f"vmlinuz-{self.kernel}",
                   "-append", f"console={self.architecture.console} {KERNEL_OPTIONS}"]
        try:
            call(*command, stdin=subprocess.DEVNULL, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            raise GuestError(f"it hung. {self._last_words()}") from None

    def _last_words(self):
        lines = self.console.read_text(errors="replace").splitlines()
        return "\n".join([f"The end of {self.console}:", *lines[-40:]])

    def _unpack_results(self):
        found = re.search(rb"RESULTS-BEGIN(.*)RESULTS-END", self.console.read_bytes(), re.DOTALL)
        if not found:
            raise GuestError(f"it gave no results. {self._last_words()}")
        self.results.mkdir()
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(found[1]))) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                contents = archive.extractfile(member).read()
                (self.results / Path(member.name).name).write_bytes(contents)
