"""The command runs as it would alone, and however it ends, its profile is kept."""

import os
import resource
import shlex
import signal
import subprocess
import sys

from support import Case


class Endings(Case):
    def check_profile(self, *frames):
        self.assertTrue(self.info()["finished"])
        self.assertGreater(self.stacks().whole(*frames), 100)

    def start_ready(self, scenario, *options):
        process = self.start("record", *options, "--", self.compile("lives.c"), scenario)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def test_an_exit_status_is_passed_on(self):
        summary = self.record(self.compile("lives.c"), "exit-7", status=7).stderr
        self.assertIn("exited with status 7", summary)
        self.assertEqual(self.info()["exit_status"], 7)
        self.check_profile("exits_with_7", "work")

    def test_a_crash_is_passed_on(self):
        summary = self.record(self.compile("lives.c"), "crash", status=128 + signal.SIGSEGV).stderr
        self.assertIn("Segmentation fault", summary)
        self.check_profile("crashes", "work")

    def test_ctrl_c_ends_a_command_that_does_not_catch_it(self):
        process = self.start_ready("endless")
        os.killpg(process.pid, signal.SIGINT)
        self.finish(process, 128 + signal.SIGINT)
        self.check_profile("endless", "work")

    def test_an_interrupt_reaches_the_command_once_and_its_clean_up_is_profiled(self):
        for send in (os.killpg, os.kill):
            with self.subTest(send.__name__):
                process = self.start_ready("clean-up")
                send(process.pid, signal.SIGINT)
                self.assertEqual(self.finish(process).stdout, "interrupted 1\n")
                self.check_profile("cleans_up", "clean_up")

    def test_ctrl_c_reaches_a_command_in_a_group_of_its_own(self):
        script = "import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])"
        process = self.start("record", "--", sys.executable, "-c", script, self.compile("lives.c"),
                             "clean-up")
        self.assertEqual(process.stdout.readline(), "ready\n")
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(self.finish(process).stdout, "interrupted 1\n")

    def test_waiting_for_the_reader_of_a_pipe_can_be_interrupted(self):
        os.mkfifo(self.folder / "pipe")
        process = self.start("record", "-o", "pipe", "--", "touch", "ran")
        self.wait_until(lambda: process.terminate() or process.poll() is not None)
        self.assertFalse((self.folder / "ran").exists())

    def test_a_child_that_outlives_the_command_is_named(self):
        os.mkfifo(self.folder / "pipe")
        script = "exec 3<&0; (echo >pipe; read line <&3) >&- 2>&- & read line <pipe"
        process = self.start("record", "--", "sh", "-c", script, stdin=subprocess.PIPE)
        process.wait()
        self.assertIn("left 1 process running (sh)", " ".join(self.finish(process).stderr.split()))
        self.assertNotIn("running", self.record("sh", "-c", "true | true").stderr)

    def test_a_program_that_the_kernel_lets_go_of_is_named(self):
        program = self.compile("lives.c")
        self.become_unprivileged()
        (self.folder / program).chmod(0o111)
        summary = " ".join(self.record(program, "exit-7", status=7).stderr.split())
        self.assertIn("stopped sampling at the start of lives", summary)

    def test_a_delay_longer_than_the_run_is_named_as_the_cause(self):
        self.assertIn("before its delay", self.record("true", options=["-D", "100000"]).stderr)

    def test_term_and_hup_reach_the_command_and_finish_the_file(self):
        for number in (signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number):
                process = self.start_ready("endless")
                process.send_signal(number)
                self.finish(process, 128 + number)
                self.check_profile("endless", "work")

    def test_term_finishes_the_file_even_if_the_command_ignores_it(self):
        script = "trap '' TERM; echo ready; exec >&- 2>&-; read line"
        process = self.start("record", "--", "sh", "-c", script, stdin=subprocess.PIPE)
        process.stdout.readline()
        process.terminate()
        self.assertEqual(process.wait(), 128 + signal.SIGTERM)
        self.assertIn("still running", self.finish(process, process.returncode, input="\n").stderr)
        self.assertTrue(self.info()["finished"])

    def test_a_duration_ends_an_idle_command(self):
        self.record("sleep", "1000", options=["-d", "0.2"])
        self.assertGreaterEqual(self.info()["duration_ns"], 0.19e9)

    def test_a_delay_leaves_out_the_start_and_still_has_names(self):
        script = f"{self.compile('frames.c')} plain; sleep 2.5; {self.compile('lives.c')} fork"
        self.record("sh", "-c", script, options=["-D", "2000"])
        self.check_profile("in_child", "work")
        self.assertEqual(self.stacks().count("leaf"), 0)

    def test_a_killed_recorder_leaves_a_named_file_and_a_running_command(self):
        process = self.start_ready("endless")
        self.wait_until(lambda: self.info()["samples"] > 200)
        process.kill()
        try:
            self.assertFalse(self.info()["finished"])
            self.assertIn("unfinished", self.ringtail("report").stdout)
            self.assertGreater(self.stacks().whole("endless", "work"), 100)
        finally:
            # This fails unless the command, the only other lasting member of the group, lives.
            os.killpg(process.pid, signal.SIGKILL)


class Surroundings(Case):
    def test_the_command_keeps_its_input_and_output(self):
        process = self.start("record", "--", "sh", "-c", "cat; echo err >&2", stdin=subprocess.PIPE)
        result = self.finish(process, input="in\n")
        self.assertEqual(result.stdout, "in\n")
        self.assertTrue(result.stderr.startswith("err\nringtail: "))

    def test_the_command_keeps_its_signals_limits_and_descriptors(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            resource.setrlimit(resource.RLIMIT_NOFILE,
                               (20, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

        for command in (["grep", "-hE", "^(Sig[BI]|Max open)", "/proc/self/status",
                         "/proc/self/limits"], ["ls", "/proc/self/fd"]):
            alone = self.finish(self.spawn(*command, preexec_fn=prepare)).stdout
            under = self.ringtail("record", "--", *command, preexec_fn=prepare).stdout
            self.assertEqual(under, alone)

    def test_the_next_step_can_be_pasted_into_a_shell(self):
        program = self.compile("lives.c")
        summary = self.record(program, "fork", options=["-o", "it's a $file"]).stderr
        words = shlex.split(summary.splitlines()[-1])
        self.assertEqual(words, ["Next:", "ringtail", "report", "it's a $file"])

    def test_programs_of_one_name_stay_apart(self):
        for folder in "ab":
            (self.folder / folder).mkdir()
            self.compile("frames.c", output=f"{folder}/twin")
        self.record("sh", "-c", "a/twin plain; b/twin plain")
        report = self.ringtail("report").stdout
        for folder in "ab":
            self.assertRegex(report, rf"leaf +\S*{folder}/twin")

    def test_a_period_that_the_kernel_lengthens_is_warned_of(self):
        summary = self.record("true", options=["-c", "100", "--call-graph", "none"]).stderr
        self.assertIn("at most every 10000 ns", " ".join(summary.split()))


class FailedStarts(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "ringtail.rt").write_text("earlier")

    def check_refused(self, arguments, status, *words, **options):
        before = sorted(self.folder.iterdir())
        message = self.ringtail("record", *arguments, status=status, **options).stderr
        for word in words:
            self.assertIn(word, message)
        self.assertEqual(message.count("\n"), 1, message)
        self.assertEqual(sorted(self.folder.iterdir()), before)
        self.assertEqual((self.folder / "ringtail.rt").read_text(), "earlier")

    def test_a_missing_command(self):
        self.check_refused(["--", "no-such-program"], 127, "no-such-program", "not found")

    def test_a_command_that_cannot_be_run(self):
        self.check_refused(["--", "./ringtail.rt"], 126, "./ringtail.rt", "Permission denied")

    def test_a_frequency_that_is_too_high(self):
        self.check_refused(["-F", "2000000000", "--", "touch", "ran"], 125, "2000000000",
                           "perf_event_max_sample_rate")

    def test_a_ring_that_holds_no_sample(self):
        for size in ("1", "64K"):
            self.check_refused(["-m", size, "--", "touch", "ran"], 125, "cannot hold one sample")

    def test_an_output_that_cannot_be_written(self):
        (self.folder / "link").symlink_to("nowhere")
        for path, cause in (("no/folder.rt", "No such file"), (".", "Is a directory"),
                            ("/dev/full", "No space left"), ("link", "a link to nothing")):
            self.check_refused(["-o", path, "--", "touch", "ran"], 125, path, cause)

    def test_too_few_descriptors_are_named_as_the_cause(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12))

        self.check_refused(["--", "touch", "ran"], 125, "descriptors", "12", preexec_fn=limit)
