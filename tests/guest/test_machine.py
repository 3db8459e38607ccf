"""The whole machine, and some of its CPUs."""

from results import Case


class WholeMachine(Case):
    def test_processes_from_before_the_start_are_named_and_unwound(self):
        stacks = self.result("machine").stacks
        self.assert_burned(stacks, "on-cpu-1", "main", "standby")
        self.assert_burned(stacks, "on-cpu-5", "main", "standby")

    def test_a_process_that_starts_later_is_named_and_unwound(self):
        self.assert_burned(self.result("machine").stacks, "latecomer", "main", "named")

    def test_idle_cpus_have_named_kernel_stacks(self):
        stacks = self.result("machine").stacks
        self.assertGreater(stacks.whole("do_idle_[k]", thread="swapper"), 0)

    def test_chosen_cpus_see_only_what_runs_on_them(self):
        result = self.result("some-cpus")
        self.assert_burned(result.stacks, "on-cpu-5", "main", "standby")
        self.assertNotIn("on-cpu-1", result.threads)


class Sessions(Case):
    def test_an_event_on_all_cpus_sees_more_than_the_target_beside_it(self):
        numbers = self.result("beside").numbers
        self.assertGreater(min(numbers["own"]), 0)
        self.assertEqual([count > 0 for count in numbers["stranger"]], [False, True])

    def test_side_band_records_come_from_every_cpu_and_samples_from_some(self):
        for target in "machine", "process":
            with self.subTest(target):
                numbers = self.result(f"side-band-{target}").numbers
                self.assertEqual(numbers["names"], [1] * 8)
                self.assertEqual([cpu for cpu in range(8) if numbers["samples"][cpu]], [1, 6])

    def test_a_thread_attached_twice_has_each_of_its_faults_once(self):
        # Linux 6.12 gives both copies of a fault the same id.
        self.assertEqual(self.result("attached-twice").numbers["touches"], [50, 50, 50])

    def test_default_rings_follow_the_page_size(self):
        numbers = self.result("ring-sizes").numbers
        page, pages_for_stacks = (16384, 2**7) if "16k" in self.guest.kernel else (4096, 2**9)
        self.assertEqual(numbers["page"], [page])
        self.assertEqual(numbers["plain"], [2**5 * page])
        self.assertEqual(numbers["with-stacks"], [pages_for_stacks * page])
        self.assertGreater(min(numbers["samples-plain"] + numbers["samples-with-stacks"]), 0)
