"""Names in a perf.data file come only from what is known to be the recorded code."""

import os
import re
import shutil
import struct
import time
from pathlib import Path

from perf_support import (BUILD_IDS, HOST, KERNEL, MACHINE, RELEASE, ROUND, SAMPLE_TIMES, USUAL,
                          PerfCase, attr, build_id, kernel_mapping, mapping, name, perf_data,
                          piped, sample, text_feature)
from support import PROGRAMS, Stacks

BASE = 0x7f0000000000
OTHER_ID = "ab" * 20
HERE = {HOST: text_feature(os.uname().nodename), RELEASE: text_feature(os.uname().release)}


class NamesCase(PerfCase):
    def build(self, *flags, output="split"):
        """Gives its path, its build id, and the address of a function, which is also its offset."""
        path = self.folder / self.compile("split.c", "-pie", "-fPIE", "-Wl,--build-id", *flags,
                                          output=output)
        return path, self.build_id(path), self.address(path, "sixty")

    def build_id(self, path):
        return re.search(r"Build ID: (\w+)", self.run_tool("readelf", "-n", path))[1]

    def address(self, path, function):
        return int(re.search(rf"^(\w+) . {function}\b", self.run_tool("nm", path), re.M)[1], 16)

    def cache(self, digits, kind):
        folder = self.folder / ".debug" / ".build-id" / digits[:2] / digits[2:]
        folder.mkdir(parents=True, exist_ok=True)
        return folder / kind


class Binaries(NamesCase):
    def setUp(self):
        super().setUp()
        self.path, self.id, self.offset = self.build()
        self.unnamed = [f"[split+{self.offset:#x}]"]

    def file(self, features, **identity):
        return self.write(perf_data([mapping(self.path, BASE, 1, **identity),
                                     sample(BASE + self.offset, 2)], features=features))

    def test_by_build_id_in_place_in_the_cache_or_below_symfs(self):
        file = self.file({BUILD_IDS: build_id(self.path, self.id)})
        self.assertEqual(self.leaves(file), ["sixty"])
        below = self.folder / "root" / self.path.relative_to("/")
        below.parent.mkdir(parents=True)
        self.path.rename(below)
        self.assertIn("not here", self.notes(file)["unreadable-file"])
        self.build("-O1")
        self.assertEqual(self.leaves(file), self.unnamed)
        self.assertIn("not the same", self.notes(file)["unreadable-file"])
        self.assertEqual(self.leaves(file, "--symfs", "root"), ["sixty"])
        self.assertEqual(self.stacks(file, "--symfs", below.parent).names(), {"sixty"})
        below.rename(self.cache(self.id, "elf"))
        self.assertEqual(self.leaves(file), ["sixty"])
        shutil.copy(self.path, self.cache(self.id, "elf"))
        self.assertEqual(self.leaves(file), self.unnamed)

    def test_the_cache_has_the_debug_file_of_a_stripped_binary(self):
        file = self.file({BUILD_IDS: build_id(self.path, self.id)})
        self.run_tool("objcopy", "--only-keep-debug", self.path, self.cache(self.id, "debug"))
        self.run_tool("strip", self.path)
        self.assertEqual(self.leaves(file), ["sixty"])

    def test_without_one_by_device_inode_and_age(self):
        status = self.path.stat()
        same = {"device": status.st_dev, "inode": status.st_ino}
        self.assertEqual(self.leaves(self.file(HERE)), self.unnamed)
        self.assertEqual(self.leaves(self.file(HERE, **{**same, "inode": 1})), self.unnamed)
        if os.major(status.st_dev):
            self.assertEqual(self.leaves(self.file(HERE, **{**same, "device": 1})), self.unnamed)
        self.assertEqual(self.leaves(self.file({HOST: text_feature("elsewhere")}, **same)),
                         self.unnamed)
        file = self.file(HERE, **same)
        self.assertEqual(self.leaves(file), ["sixty"])
        os.utime(self.folder / file, (status.st_mtime - 5,) * 2)
        self.assertEqual(self.leaves(file), self.unnamed)

    def test_a_listed_build_id_is_not_that_of_a_file_replaced_while_recording(self):
        minute = 60 * 10**9
        records = [mapping(self.path, BASE, 1), sample(BASE + self.offset, 2),
                   mapping(self.path, BASE, minute), sample(BASE + self.offset, minute + 1)]
        file = self.write(perf_data(records, features={
            **HERE, BUILD_IDS: build_id(self.path, self.id),
            SAMPLE_TIMES: struct.pack("<QQ", 2, minute + 1)}))
        os.utime(self.path, (time.time() - 30,) * 2)
        self.assertEqual(self.leaves(file), self.unnamed + ["sixty"])

    def test_a_build_id_may_come_long_after_its_mapping(self):
        file = self.write(piped([mapping(self.path, BASE, 1), ROUND, ROUND,
                                 build_id(self.path, self.id), sample(BASE + self.offset, 2)]))
        self.assertEqual(self.leaves(file), ["sixty"])

    def test_an_export_needs_no_binary_and_can_be_named_later(self):
        file = self.file({BUILD_IDS: build_id(self.path, self.id)})
        self.ringtail("export", file, "-o", "named.rt")
        (self.folder / "kept").mkdir()
        self.path.rename(self.folder / "kept" / "split")
        self.assertEqual(self.stacks("named.rt").names(), {"sixty"})
        self.ringtail("export", file, "-o", "bare.rt")
        self.assertEqual(self.stacks("bare.rt").names(), set(self.unnamed))
        self.ringtail("symbolize", "--debug-dir", "kept", "bare.rt")
        self.assertEqual(self.stacks("bare.rt").names(), {"sixty"})


class Machine(NamesCase):
    def test_a_stack_dump_is_unwound_as_the_recorded_architecture(self):
        self.need_program("clang", "clang")
        self.need_program("ld.lld", "lld")
        path = self.folder / "arm"
        self.run_tool("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared",
                      "-Wl,--build-id,-z,separate-code,-z,max-page-size=4096",
                      PROGRAMS / "three_frames_aarch64.s", "-o", path)
        leaf, middle, root = (BASE + self.address(path, function)
                              for function in ("leaf", "middle", "root"))
        # The registers are lr, sp and pc. The stack has the lr that `middle` saved.
        event = attr(fields=USUAL | 0x3000)
        event = event[:80] + struct.pack("<Q", 7 << 30) + event[88:]
        rest = struct.pack("<8Q", 2, middle + 8, 0x1000, leaf, 16, root + 4, 0, 16)
        records = [mapping(path, BASE, 1), sample(leaf, 2, rest=rest)]
        for machine, frames in (("aarch64", ["root", "middle", "leaf"]),
                                ("riscv64", ["[truncated]", "leaf"])):
            file = self.write(perf_data(records, [event], {
                BUILD_IDS: build_id(path, self.build_id(path)), MACHINE: text_feature(machine)}))
            self.assertEqual(self.stacks(file).lines, [("[unknown]", frames, 1)])
        self.assertEqual(self.info(file)["truncated"], {"unsupported-architecture": 1})

    def kernel_file(self, start, address, features, length=0x1000000):
        return self.write(perf_data([kernel_mapping(start, length),
                                     sample(address, 1, level=KERNEL)], features=features))

    def test_this_kernel_names_only_its_own_samples(self):
        symbols = {line.split()[2]: int(line.split()[0], 16)
                   for line in Path("/proc/kallsyms").read_text().splitlines()
                   if line.endswith((" _text", " _etext", " schedule"))}
        if not symbols.get("_text"):
            self.skip_because("/proc/kallsyms hides its addresses")
        start, address = symbols["_text"], symbols["schedule"]
        size = symbols["_etext"] - start
        self.assertEqual(self.leaves(self.kernel_file(start, address, HERE, size)), ["schedule"])
        other = {**HERE, BUILD_IDS: build_id("[kernel.kallsyms]", OTHER_ID, KERNEL)}
        for features, length in ((other, size), ({RELEASE: text_feature("2.6.32")}, size),
                                 (HERE, size + 16)):
            file = self.kernel_file(start, address, features, length)
            self.assertEqual(self.leaves(file), [f"[kernel+{address - start:#x}]"])
            self.assertIn("kernel-names-unknown", self.notes(file))

    def test_another_kernel_is_named_from_the_cache_wherever_it_lay(self):
        self.cache(OTHER_ID, "kallsyms").write_text(
            "ffffffff81000000 T _text\nffffffff81000100 t theirs\nffffffff81000200 T _etext\n")
        features = {BUILD_IDS: build_id("[kernel.kallsyms]", OTHER_ID, KERNEL)}
        file = self.kernel_file(0xffffffff9a000000, 0xffffffff9a000110, features)
        self.assertEqual(self.stacks(file).names(), {"theirs_[k]"})

    def test_or_from_its_vmlinux(self):
        path, digits, offset = self.build("-Wl,--defsym=_text=_start", output="vmlinux")
        start = 0xffffffff9a000000
        features = {BUILD_IDS: build_id("[kernel.kallsyms]", digits, KERNEL)}
        file = self.kernel_file(start, start + offset - self.address(path, "_text"), features)
        self.assertEqual(self.leaves(file, "--symfs", "."), ["sixty"])

    def test_a_function_of_a_vmlinux_goes_on_after_one_inside_it(self):
        self.write(b".globl _text\n_text: .zero 16\n"
                   b".type outer, %function\n.type inner, %function\n"
                   b"outer: .zero 16\ninner: .zero 16\n.zero 32\n"
                   b".size inner, 16\n.size outer, 64\n", "nested.s")
        self.run_tool("gcc", "-nostdlib", "-static", "-Wl,--build-id,-e,_text", "nested.s",
                      "-o", "vmlinux")
        start = 0xffffffff9a000000
        features = {BUILD_IDS: build_id("[kernel.kallsyms]", self.build_id("vmlinux"), KERNEL)}
        for offset, function in (20, "outer"), (40, "inner"), (60, "outer"):
            file = self.kernel_file(start, start + offset, features)
            self.assertEqual(self.leaves(file, "--symfs", "."), [function])

    def test_a_kernel_module_is_named_only_if_it_still_lies_where_it_did(self):
        self.need_private_mounts()
        self.write(b"ffffffff81000000 T _text\nffffffff82000000 T _etext\n"
                   b"ffffffffc0000000 t stayed\t[one]\nffffffffc0100010 t moved\t[two]\n\n", "list")
        records = [kernel_mapping()]
        for module, start in (("one", 0xffffffffc0000000), ("two", 0xffffffffc0100000)):
            records += [mapping(f"/{module}.ko", start, 0, -1, level=KERNEL),
                        sample(start + 0x30, 1, level=KERNEL)]
        self.write(perf_data(records, features=HERE))
        folded = self.run_tool("unshare", "--mount", "sh", "-c",
                               'mount --bind list /proc/kallsyms && "$0" export perf.data',
                               self.program)
        self.assertEqual(Stacks(folded).names(), {"stayed_[k]", "[two+0x30]_[k]"})

    def test_a_kernel_module_shows_as_an_offset(self):
        start = 0xffffffffc0000000
        file = self.write(perf_data([
            kernel_mapping(), mapping("/lib/modules/1/snd-hda.ko.xz", start, 0, -1, level=KERNEL),
            sample(start + 0x30, 1, level=KERNEL)]))
        self.assertEqual(self.stacks(file).names(), {"[snd_hda+0x30]_[k]"})

    def test_this_vdso_is_not_that_of_another_kernel(self):
        records = [mapping("[vdso]", BASE, 1), sample(BASE + 0x800, 2)]
        for features, known in ((HERE, True), ({RELEASE: text_feature("2.6.32")}, False),
                                ({**HERE, BUILD_IDS: build_id("[vdso]", OTHER_ID)}, False)):
            file = self.write(perf_data(records, features=features))
            self.assertEqual("unreadable-file" not in self.notes(file), known)

    def test_a_perf_map_counts_only_if_it_was_written_here_during_the_recording(self):
        process = self.spawn("true")
        self.finish(process)
        pid = process.pid
        path = Path(f"/tmp/perf-{pid}.map")
        self.addCleanup(path.unlink)
        path.write_text(f"{BASE:x} 100 generated\n")
        records = [name("app", 1, pid), mapping("//anon", BASE, 2, pid), sample(BASE + 4, 3, pid)]
        file = self.write(perf_data(records, features={HOST: text_feature("elsewhere")}))
        self.assertIn("generated-code-unnamed", self.notes(file))
        self.write(perf_data(records, features=HERE))
        self.assertEqual(self.stacks(file).names(), {"generated"})
        for age in (-3600, 3600):
            os.utime(path, (time.time() + age,) * 2)
            self.assertEqual(self.stacks(file).names(), {f"[jit+{BASE + 4:#x}]"})
