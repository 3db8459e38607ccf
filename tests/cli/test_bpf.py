"""Names for a BPF program, which tests/programs/socket_filter.c loads and runs."""

import subprocess
from pathlib import Path

from support import Case


class Bpf(Case):
    def start_filter(self):
        self.need_root()
        target = self.spawn(self.compile("socket_filter.c"), stdin=subprocess.PIPE)
        if not target.stdout.readline():
            self.skip_because("BPF programs cannot be loaded here")
        if "_ringtail_test\t[bpf]" not in Path("/proc/kallsyms").read_text():
            self.skip_because("this kernel does not list BPF programs")
        return target

    def assert_program_is_named(self):
        report = self.ringtail("report", "--limit", "0").stdout
        self.assertRegex(report, r"bpf_prog_\w+_ringtail_test +\[bpf\]")

    def test_a_program_from_before_the_recording(self):
        target = self.start_filter()
        recorder = self.start("record", "-p", target.pid)
        self.wait_until((self.folder / "ringtail.rt").exists)
        self.finish(target, input="\n")
        self.finish(recorder)
        self.assert_program_is_named()

    def test_a_program_that_is_loaded_during_the_recording(self):
        self.finish(self.start_filter())
        self.record("./socket_filter")
        self.assert_program_is_named()
