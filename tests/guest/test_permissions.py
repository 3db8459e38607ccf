"""What an ordinary user gets at each level of kernel.perf_event_paranoid."""

from results import Case


class Paranoid(Case):
    def assert_refused(self, name, level, needed):
        message = self.result(name, 125).err
        self.assertEqual(message.count("\n"), 1, message)
        self.assertIn("cannot open cpu-clock", message)
        self.assertIn(f"kernel.perf_event_paranoid is {level},", message)
        self.assertIn(f"sysctl kernel.perf_event_paranoid={needed}", message)
        # At Debian's own level 3, only CAP_SYS_ADMIN will do.
        self.assertEqual("CAP_PERFMON" in message, level < 3, message)

    def test_up_to_1_a_command_is_recorded_with_the_kernel(self):
        for level in -1, 0, 1:
            self.assertNotIn("paranoid", self.result(f"own{level}").err)

    def test_at_2_the_kernel_is_left_out_and_that_is_said(self):
        self.assertRegex(self.result("own2").err, r"user-only: .*perf_event_paranoid to 1")

    def test_at_3_a_command_is_refused(self):
        self.assert_refused("own3", 3, needed=2)

    def test_up_to_0_the_machine_is_recorded_without_the_mappings_of_others(self):
        for level in -1, 0:
            message = self.result(f"wide{level}").err
            self.assertNotIn("paranoid", message)
            self.assertIn("could not be read from /proc", message)

    def test_from_1_the_machine_is_refused_with_a_remedy_that_suffices(self):
        for level in 1, 2, 3:
            with self.subTest(level):
                self.assert_refused(f"wide{level}", level, needed=0)


class Doctor(Case):
    def checks(self, level):
        result = self.result(f"doctor{level}", status=int(level == 3))
        return {check["name"]: check for check in result.json["checks"]}

    def test_it_knows_what_each_level_allows(self):
        for level in range(-1, 4):
            checks = self.checks(level)
            self.assertIn(f"kernel.perf_event_paranoid is {level}:", checks["paranoid"]["detail"])
            for name, highest in ("sampling", 2), ("kernel", 1), ("whole-cpus", 0):
                with self.subTest(name, level=level):
                    self.assertEqual(checks[name]["status"],
                                     "ok" if level <= highest else "unavailable")
                    if level > highest:
                        self.assertIn(f"sysctl kernel.perf_event_paranoid={highest}",
                                      checks[name]["remedy"])

    def test_it_offers_cap_perfmon_only_where_that_helps(self):
        self.assertIn("cap_perfmon", self.checks(2)["capabilities"]["remedy"])
        self.assertNotIn("perfmon", self.checks(3)["capabilities"]["remedy"].lower())

    def test_its_remedy_for_tracefs_works(self):
        self.assertEqual(self.checks(-1)["tracefs"]["status"], "unavailable")
        self.assertEqual(self.result("tracepoint-as-user").json["events"][0]["count"], 300)


class Kallsyms(Case):
    def test_kernel_frames_are_named_where_addresses_are_shown(self):
        result = self.result("kallsyms0")
        self.assertIn("schedule_[k]", result.stacks.names())
        self.assertNotIn("kernel-names-hidden", result.notes)

    def test_hidden_addresses_are_said_and_give_no_wrong_names(self):
        result = self.result("kallsyms1")
        self.assertIn("kernel.kptr_restrict", result.notes["kernel-names-hidden"])
        self.assertIn("/proc/kallsyms hides its addresses", result.err)
        frames = [name for name in result.stacks.names() if name.endswith("_[k]")]
        self.assertTrue(frames)
        for frame in frames:
            self.assertRegex(frame, r"^\[kernel")
