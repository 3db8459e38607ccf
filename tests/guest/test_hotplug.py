"""CPUs that are offline, go offline and return."""

from results import Case

TARGETS = "machine", "process", "cgroup"


class Hotplug(Case):
    def assert_sampled(self, *steps):
        for target in TARGETS:
            numbers = self.result(f"hotplug-{target}").numbers
            for step in steps:
                self.assertGreater(numbers[step][0], 0, f"{step}, for the {target}")

    def test_cpus_beyond_a_gap_are_sampled(self):
        self.assert_sampled("past-the-gap", "while-away")

    def test_samples_resume_on_a_cpu_that_returns(self):
        self.assert_sampled("returned")

    def test_samples_resume_even_if_the_session_never_saw_it_gone(self):
        self.assert_sampled("returned-unseen")

    def test_a_cpu_that_was_offline_at_the_start_joins(self):
        self.assert_sampled("first-online")
        for target in TARGETS:
            numbers = self.result(f"hotplug-{target}").numbers
            self.assertEqual(numbers["cpus-at-start"], [0, 1, 3, 4, 5, 6, 7])
            self.assertEqual(numbers["cpus-at-end"], list(range(8)))

    def test_each_restart_is_counted_and_no_record_is_spoilt(self):
        # Events that follow a process outlast a CPU's absence.
        for target, restarts in ("machine", 3), ("cgroup", 3), ("process", 1):
            numbers = self.result(f"hotplug-{target}").numbers
            self.assertEqual((numbers["restarts"], numbers["undecodable"]), ([restarts], [0]))

    def test_a_session_outlasts_cpus_that_keep_coming_and_going(self):
        numbers = self.result("flapping").numbers
        self.assertGreater(min(numbers["first"] + numbers["second"]), 0)

    def test_record_unwinds_beyond_a_gap(self):
        self.assert_burned(self.result("gap").stacks, "on-cpu-7", "main", "standby")

    def test_an_offline_cpu_is_refused_with_the_list_of_the_others(self):
        self.assertRegex(self.result("offline-cpu", 1).err, r"\A[^\n]*CPU 2 .*0-1,3-7\n\Z")
