"""record --off-cpu on targets and under settings that need a guest."""

from results import Case


class Waits(Case):
    def assert_stuck(self, result, thread):
        self.assertIn(thread, result.threads)
        self.assertEqual(result.stacks.count("[unknown wait]", thread=thread), 0)
        # Without the link register, a stack that /proc gives may end at its leaf.
        if not self.on_aarch64:
            self.assertGreater(result.stacks.whole("main", "standby", thread=thread), 0)

    def assert_slept(self, result):
        self.assertGreater(result.stacks.count("do_nanosleep_[k]", thread="sleep"), 0)

    def test_a_cgroup_has_its_members_waits_and_no_others(self):
        result = self.result("waits-cgroup")
        self.assert_stuck(result, "stuck")
        self.assert_slept(result)
        self.assertFalse(result.threads & {"bystander", "ringtail", "swapper"}, result.threads)

    def test_the_machine_has_every_process_s_waits(self):
        result = self.result("waits-machine")
        self.assert_stuck(result, "bystander")
        self.assert_slept(result)
        self.assertEqual(result.stacks.count("[preempted]", thread="swapper"), 0)

    def test_yama_is_named_as_the_cause_of_unknown_waits(self):
        result = self.result("waits-yama")
        self.assertGreater(result.stacks.count("[unknown wait]", thread="sleep"), 0)
        self.assertIn("Yama", result.err)
