"""A cgroup as the target."""

from results import Case


class Cgroup(Case):
    def test_members_are_named_and_unwound(self):
        stacks = self.result("cgroup").stacks
        self.assert_burned(stacks, "member", "main", "standby")
        self.assert_burned(stacks, "nested", "main", "standby")

    def test_a_process_moved_in_later_is_named_and_unwound(self):
        self.assert_burned(self.result("cgroup").stacks, "newcomer", "main", "standby")

    def test_the_child_of_a_newcomer_is_named_and_unwound(self):
        self.assert_burned(self.result("cgroup").stacks, "descendant", "main", "named")

    def test_nothing_outside_is_seen(self):
        threads = self.result("cgroup").threads
        self.assertFalse(threads & {"outsider", "ringtail", "cat", "swapper"}, threads)

    def test_a_newcomer_is_described_once_and_before_its_samples(self):
        numbers = self.result("newcomer-merged").numbers
        self.assertGreater(numbers["samples"][0], 0)
        self.assertEqual(numbers["descriptions"], [1])
        self.assertEqual(numbers["samples-before"], [0])

    def test_a_newcomer_is_described_when_cpus_are_drained_one_by_one(self):
        self.assertEqual(self.result("newcomer-drained").numbers["descriptions"], [1])

    def test_an_unknown_cgroup_gives_one_line(self):
        self.assertRegex(self.result("no-such-cgroup", 1).err, r"\A[^\n]*cgroup 'absent'.*\n\Z")
