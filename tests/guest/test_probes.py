"""Probes, in the kernel and in a program."""

from results import Case


class Kprobes(Case):
    def test_an_inherited_probe_sees_every_call_of_threads_and_children(self):
        result = self.result("kprobe-inherited")
        self.assertEqual((result.info["samples"], result.info["lost"]), (300, 0))
        self.assertEqual((result.info["processes"], result.info["threads"]), (2, 3))

    def test_its_stacks_go_from_the_root_to_the_probed_function(self):
        stacks = self.result("kprobe-inherited").stacks
        self.assertEqual(stacks.whole("make_calls", "syscall"), 300)
        for _, frames, _ in stacks.lines:
            self.assertRegex(frames[-1], r"sys_getppid_\[k\]$")

    def test_a_probe_alone_sees_one_thread(self):
        info = self.result("kprobe-alone").info
        self.assertEqual((info["samples"], info["threads"]), (100, 1))

    def test_a_probe_is_defined_only_while_it_is_used(self):
        self.assertIn("sys_getppid", self.result("kprobe-during").out)
        self.assertEqual(self.result("probes-left").out, "")

    def test_an_unknown_function_is_said_to_be_one(self):
        self.assertIn("no function called 'no_such_function'",
                      self.result("kprobe-unknown", 125).err)
        self.assertIn("no_such_function: it has no such function",
                      self.result("library-unknown", 1).err)

    def test_an_ambiguous_name_is_said_to_be_one(self):
        self.assertIn("several functions of that name", self.result("library-ambiguous", 1).err)


class Uprobes(Case):
    def test_a_function_is_seen_in_every_thread_and_unwound_from_its_first_instruction(self):
        stacks = self.result("uprobe").stacks
        self.assertEqual((stacks.count(), stacks.whole("make_calls")), (3, 3))
        self.assertEqual(stacks.whole("main", "calls", "make_calls"), 2)
