"""The guest is the machine that the other tests take it for."""

from results import Case


class Kernel(Case):
    def test_it_is_the_kernel_asked_for(self):
        log = self.result("kernel-log").out
        self.assertIn(f"Linux version {self.guest.kernel.split('-')[0]}.", log)
        self.assertIn("8 CPUs", log)
        if self.on_aarch64:
            self.assertIn("detected: Address authentication", log)

    def test_nothing_upset_the_kernel(self):
        self.assertNotRegex(self.result("kernel-log").out, r"Call [tT]race:|segfault")
