"""Hardware counters, and the values of a group in its samples."""

from results import Case, Stacks


class Cycles(Case):
    def test_cycles_are_sampled_or_the_clock_stands_in(self):
        result = self.result("cycles")
        self.assert_burned(result.stacks, "work", "main")
        self.assertEqual(result.info["fallbacks"], [] if self.on_aarch64 else ["cpu-clock"])
        self.assertEqual(result.info["events"][0]["unit"],
                         "count" if self.on_aarch64 else "nanoseconds")


class Counting(Case):
    needs_aarch64 = True

    def test_a_group_is_read_as_one(self):
        cycles, user_cycles, faults = self.result("counted-group").json["events"]
        self.assertGreater(cycles["count"], user_cycles["count"])
        self.assertGreater(user_cycles["count"], 0)
        self.assertGreaterEqual(faults["count"], 300)
        for event in cycles, user_cycles, faults:
            self.assertEqual((event["enabled_ns"], event["running_ns"]),
                             (cycles["enabled_ns"],) * 2)

    def test_events_that_take_turns_are_scaled(self):
        events = self.result("multiplexed").json["events"]
        self.assertEqual(len(events), 12)
        for event in events:
            self.assertLess(event["running_ns"], event["enabled_ns"])
            self.assertGreater(event["count"], 0)
            self.assertAlmostEqual(event["scaled"], delta=2, second=event["count"]
                                   * event["enabled_ns"] / event["running_ns"])


class GroupValues(Case):
    def assert_faults_in_samples(self, name):
        result = self.result(name)
        self.assertEqual(result.info["fallbacks"], [])
        faults = Stacks(self.result(f"{name}-faults").out)
        # Faults go to the next sample of their CPU, so those of the burst can fall on what follows.
        self.assertGreaterEqual(faults.count("main", "faults"), 300)
        self.assertLessEqual(faults.count(), result.info["events"][1]["count"])

    def test_an_inherited_group_has_values_from_linux_6_12_and_says_so_before(self):
        result = self.result("group")
        self.assertGreaterEqual(result.info["events"][1]["count"], 300)
        if self.guest.kernel == "6.1":
            self.assertEqual(result.info["fallbacks"], ["no-group-values"])
            self.assertIn("followers have only totals", result.err)
        else:
            self.assert_faults_in_samples("group")

    def test_a_group_that_is_not_inherited_has_values_on_every_kernel(self):
        self.assert_faults_in_samples("group-alone")
