"""Names for generated code, from the perf maps and jitdumps of tests/programs/jit.c."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support import NOBODY, PROGRAMS, Case

UNNAMED = "[jit+0x"
LINE = "20000000 20 "


class JitCase(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="ringtail-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.built = Path(folder.name) / "jit"
        subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", PROGRAMS / "jit.c", "-o", cls.built],
                       check=True)

    def setUp(self):
        super().setUp()
        shutil.copy(self.built, self.folder)
        self.addCleanup(self._remove_maps)

    def _remove_maps(self):
        litter = self.folder / "litter"
        for path in litter.read_text().split() if litter.exists() else []:
            Path(path).unlink(missing_ok=True)

    def jit(self, steps):
        return self.record("./jit", *steps.split())

    def jit_after(self, script, steps):
        """Runs a script first, in which $map is the path of the program's map."""
        return self.record("sh", "-ec", f"map=/tmp/perf-$$.map; echo $map >>litter; rm -f $map; "
                           f"{script}; exec ./jit {steps}")

    def names(self):
        """For each thread, the names of the generated code that called work()."""
        found = {}
        for thread, frames, _ in self.stacks().lines:
            if "work" in frames[1:]:
                name = frames[frames.index("work") - 1]
                found.setdefault(thread, set()).add(UNNAMED if name.startswith(UNNAMED) else name)
        return found

    def assert_names(self, **expected):
        self.assertEqual(self.names(), {thread: {name} for thread, name in expected.items()})

    def assert_named_or_in_doubt(self, **expected):
        """Around the moment that an address is reused, no name is right too."""
        found = self.names()
        self.assertEqual(found.keys(), expected.keys())
        for thread, name in expected.items():
            self.assertLessEqual(found[thread], {name, UNNAMED})

    def record_until_pause(self, steps):
        recorder = self.start("record", "--", "./jit", *steps.split(), stdin=subprocess.PIPE)
        recorder.stdout.readline()
        return recorder

    def wait_for_batch(self):
        """Until the recorder has read the runtime's files again, and written what it found."""
        self.wait_until((self.folder / "ringtail.rt").exists)
        for _ in range(2):
            size = (self.folder / "ringtail.rt").stat().st_size
            self.wait_until(lambda: (self.folder / "ringtail.rt").stat().st_size > size)

    def attach(self, target):
        """Records a paused program as it goes on to its end."""
        target.stdout.readline()
        recorder = self.start("record", "-p", target.pid)
        self.wait_until((self.folder / "ringtail.rt").exists)
        self.finish(target, input="\n")
        self.finish(recorder)


class PerfMap(JitCase):
    def test_code_is_named_between_its_caller_and_its_callee(self):
        result = self.jit("code map name=py::Cart.total:/shop.py flush run=one")
        self.assert_names(one="Cart.total")
        self.assertGreater(self.stacks().whole("run", "Cart.total", "work"), 0)
        self.assertNotIn("lacks", result.stderr)
        self.assertEqual(sorted(os.listdir(self.folder)), ["jit", "litter", "ringtail.rt"])

    def test_code_in_a_memfd(self):
        self.jit("code=memfd map name=shared flush run=one")
        self.assert_names(one="shared")

    def test_a_half_written_line_waits_for_its_end(self):
        self.record("./jit", "code", "map", f"text={LINE}hal", "flush", "run=one", "text=f\n")
        self.assert_names(one="half")

    def test_a_map_that_is_written_at_exit(self):
        self.jit("code run=one map name=late")
        self.assert_names(one="late")

    def test_a_map_that_is_written_at_exit_by_a_process_that_we_attach_to(self):
        self.attach(self.spawn("./jit", *"code pause run=one map name=late".split(),
                               stdin=subprocess.PIPE))
        self.assert_names(one="late")

    def test_an_unfinished_recording_has_the_late_names_that_were_known(self):
        recorder = self.record_until_pause("code run=one map name=late flush pause")
        self.wait_for_batch()
        recorder.kill()
        self.finish(recorder, -signal.SIGKILL)
        self.assertFalse(self.info()["finished"])
        self.assert_names(one="late")

    def test_a_reused_address_never_has_the_other_name(self):
        recorder = self.record_until_pause("code map name=old flush run=one pause "
                                           "map name=new flush run=two")
        self.wait_for_batch()
        self.finish(recorder, input="\n")
        self.assertEqual(self.names()["one"], {"old"})
        self.assert_named_or_in_doubt(one="old", two="new")

    def test_a_child_has_its_parents_code(self):
        self.jit("code map name=inherited flush fork run=child exit run=parent")
        self.assert_names(child="inherited", parent="inherited")

    def test_a_child_and_its_parent_have_different_code_at_one_address(self):
        self.jit("code fork map name=its flush run=child exit map name=mine flush run=parent")
        self.assert_names(child="its", parent="mine")

    def test_an_exec_leaves_no_name_behind(self):
        recorder = self.record_until_pause("code map name=old flush run=one pause "
                                           "exec code run=two")
        self.wait_for_batch()
        self.finish(recorder, input="\n")
        self.assert_names(one="old", two=UNNAMED)

    def test_a_map_in_other_pid_and_mount_namespaces_outlives_them(self):
        self.need_root()
        if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"]).returncode:
            self.skip_because("namespaces cannot be made here")
        recorder = self.start("record", "--", "unshare", "--mount", "--pid", "--fork", "sh", "-c",
                              "mount -t tmpfs tmp /tmp && "
                              "exec ./jit code run=one pause map name=inside",
                              stdin=subprocess.PIPE)
        recorder.stdout.readline()
        self.wait_for_batch()
        self.finish(recorder, input="\n")
        self.assert_names(one="inside")

    def test_more_processes_with_maps_than_descriptors(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, allowed))

        allowed = 100 + 4 * os.cpu_count()
        steps = "code" + " map name=outer flush fork" * (allowed + 20)
        steps += " exec code map name=last flush run=one exit"
        self.ringtail("record", "--", "./jit", *steps.split(), preexec_fn=limit)
        self.assert_names(one="last")


class UntrustedMap(JitCase):
    def assert_refused(self, script, cause):
        result = self.jit_after(script, "code run=one")
        self.assert_names(one=UNNAMED)
        self.assertIn(cause, " ".join(result.stderr.split()))

    def test_that_of_an_earlier_process(self):
        self.assert_refused(f"echo {LINE}stale >$map; touch -d '1 hour ago' $map",
                            "older than the process")

    def test_that_of_an_earlier_process_once_it_is_written_anew(self):
        self.jit_after(f"echo {LINE}stale >$map; touch -d '1 hour ago' $map",
                       "code run=one map name=longer-and-fresh")
        self.assert_names(one="longer-and-fresh")

    def test_another_users(self):
        self.need_root()
        self.assert_refused(f"echo {LINE}planted >$map; chown {NOBODY} $map", "another user")

    def test_a_symbolic_link(self):
        self.assert_refused(f"echo {LINE}linked >other; ln -s $PWD/other $map", "it is a link")

    def test_a_hard_link(self):
        self.assert_refused(f"echo {LINE}linked >$map; echo $map.2 >>litter; ln -f $map $map.2",
                            "it is a link")

    def test_a_fifo(self):
        self.assert_refused("mkfifo $map", "not a regular file")

    def test_an_endless_one(self):
        self.assert_refused("truncate -s 2G $map; touch -d '1 hour' $map", "too many names")


class Jitdump(JitCase):
    def test_a_reused_address_has_the_name_of_its_time(self):
        self.jit("code dump=. name=old flush run=one name=new flush run=two")
        self.assert_names(one="old", two="new")

    def test_likewise_when_all_is_written_at_exit(self):
        # The first samples are far enough from the change that they must be named.
        self.jit("code dump=. name=old run=one run=x run=x name=new run=two")
        self.assert_named_or_in_doubt(one="old", x="old", two="new")
        self.assertIn("old", self.names()["one"])

    def test_it_is_found_in_a_process_that_we_attach_to(self):
        self.attach(self.spawn("./jit", *"code dump=. name=early pause run=one".split(),
                               stdin=subprocess.PIPE))
        self.assert_names(one="early")

    def test_a_child_that_flushes_its_parents_buffer_spoils_nothing(self):
        self.jit("code dump=. name=before fork flush exit name=after flush run=parent")
        self.assert_names(parent="after")

    def test_a_child_is_named_by_what_its_parent_writes_after_its_exit(self):
        self.jit("code dump=. name=before fork run=child exit name=after")
        self.assert_names(child="before")


class Advice(JitCase):
    def test_a_runtime_that_is_loaded_but_does_not_run_gets_none(self):
        library = self.compile("plugin.c", "-shared", "-fPIC", output="libpython3.13.so")
        program = self.compile("split.c", "-Wl,--no-as-needed", library)
        self.assertNotIn("Python", self.record(program).stderr)

    def test_a_known_runtime_without_a_map_gets_its_flag_named(self):
        for name, flag in ("node", "--perf-basic-prof"), ("python3.13", "PYTHONPERFSUPPORT"):
            shutil.copy(self.built, self.folder / name)
            self.assertIn(flag, self.record(f"./{name}", "code", "run=a", "run=b").stderr)
            self.assertNotIn(flag, self.record(f"./{name}", "code", "map", "name=f", "run=a",
                                               "run=b").stderr)
