"""top, driven through a shell in a tmux server of the test's own."""

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

from support import PATIENCE, Case

ROW = r"(?m)^ *\S+% +\S+% +[\d.,]+(?: \w?s)? +(\S+)"

FOREGROUND_GROUP, USER_TICKS = 5, 11


def stat_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


class Terminal(Case):
    def setUp(self):
        super().setUp()
        self.need_program("tmux", "tmux")
        (self.folder / "tmp").mkdir()
        (self.folder / "ringtail").symlink_to(self.program)
        self.tmux("new-session", "-d", "-x", "100", "-y", "30",
                  f"exec env PS1='ready> ' HISTFILE= TMPDIR={shlex.quote(str(self.folder))}/tmp "
                  "LC_ALL=C.UTF-8 sh -i")
        self.addCleanup(self.tmux, "kill-server")
        self.addCleanup((self.folder / "stop").touch)
        self.shell = self.tmux("display-message", "-p", "#{pane_pid}").strip()
        self.see("ready>")
        self.type("ulimit -c 0; stty -g >modes-before; echo on the first screen")
        self.see("(?m)^on the first screen")

    def tmux(self, *arguments):
        return self.run_tool("tmux", "-u", "-f", "/dev/null", "-S", self.folder / "socket",
                             *arguments)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.press("-l", line)
        self.press("Enter")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(screen := self.screen()):
            self.assertNotRegex(screen, "Sanitizer|runtime error")
            self.assertLess(time.monotonic(), deadline, screen)
            time.sleep(0.02)
        return screen

    def see(self, pattern):
        return re.search(pattern, self.until(lambda screen: re.search(pattern, screen)))

    def see_rows(self, *names):
        return self.until(lambda screen: re.findall(ROW, screen)[:len(names)] == list(names))

    def top(self, arguments):
        self.type(f"sh -c 'echo $$ >pid; exec ./ringtail top {arguments}'")

    def signal(self, number):
        os.kill(int((self.folder / "pid").read_text()), number)

    def state(self):
        return self.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} "
                         "#{keypad_cursor_flag}").split()

    def assert_restored(self, status=None):
        self.wait_until(lambda: stat_of(self.shell)[FOREGROUND_GROUP] == self.shell)
        self.wait_until(lambda: self.state() == ["0", "1", "0"])
        self.type("status=$?; stty -g >modes-after; echo status $status.")
        screen = self.see(r"(?s).*status (\d+)\.")
        if status is not None:
            self.assertEqual(int(screen[1]), status, screen[0])
        self.assertEqual((self.folder / "modes-after").read_text(),
                         (self.folder / "modes-before").read_text())
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        return screen[0]

    def attach(self, options=""):
        target = self.spawn(self.compile("endless.c"))
        self.top(f"{options} -p {target.pid}")
        return target


class Table(Terminal):
    def test_it_shows_the_hot_function_survives_resizes_and_quits_cleanly(self):
        target = self.attach()
        self.assertRegex(self.see_rows("hot", "calm"), r"[\d,]+ truncated, [\d,]+ lost")
        self.assertEqual(self.state(), ["1", "0", "1"])
        for columns, lines in (40, 8), (2, 2), (150, 40):
            self.tmux("resize-window", "-x", columns, "-y", lines)
            if lines > 2:
                self.until(lambda screen: screen.splitlines()[-1].startswith("q quit")
                           and ("Module" in screen) == (columns > 40) and " hot" in screen)
        self.see(r"(?m)^.{120,}Module")
        self.press("q")
        self.assertRegex(self.assert_restored(0), r"hottest +[\d.]+% hot\n(?s:.*)lost records")
        self.assertIsNone(target.poll())

    def test_keys_sort_filter_and_follow_callers(self):
        self.attach("-e cpu-clock -e page-faults")
        self.see_rows("hot", "calm")
        self.press("Enter")
        self.assertIn("callers of hot", self.see_rows("often", "seldom"))
        self.press("Down", "Enter")
        self.assertIn("callers of seldom", self.see_rows("main"))
        self.press("Left", "Left", "t")
        self.until(lambda screen: "by total" in screen
                   and 0 < screen.find(" main ") < screen.find(" hot ") < screen.find(" often "))
        self.press("/")
        self.type("OFTE")
        self.until(lambda screen: re.findall(ROW, screen) == ["often"])
        self.press("Left", "n", "a")
        self.until(lambda screen: "since the start, by name" in screen
                   and 0 < screen.find(" calm ") < screen.find(" hot ") < screen.find(" main "))
        self.press("e")
        self.see("page-faults, (?s:.*)Self count")
        self.press("?")
        self.see("draw the screen again")

    def test_a_paused_table_stands_still_outlasts_its_target_and_is_saved(self):
        target = self.attach()
        self.see_rows("hot", "calm")
        self.press("p")
        self.see("PAUSED")
        self.press("w", "C-u")
        self.type("missing/seen.rt")
        # When PAUSED first shows, the rows below it may not have been drawn yet.
        paused = self.see(r"(?s)PAUSED.*?\n(.*?([\d,]+) samples.*)"
                          "Not saved: cannot write missing/seen.rt: No such file")
        self.press("w", "C-u")
        self.type("seen.rt")
        saved = int(self.see(r"Saved ([\d,]+) samples to seen.rt")[1].replace(",", ""))
        self.assertGreaterEqual(saved, int(paused[2].replace(",", "")))
        info = self.info("seen.rt")
        self.assertEqual((info["samples"], info["finished"]), (saved, True))
        self.assertNotIn("unfinished", self.ringtail("report", "seen.rt").stdout)
        self.assertGreater(self.stacks("seen.rt").whole("main", "often", "hot"), 0)

        (self.folder / "stop").touch()
        self.finish(target, 7)
        self.assertIn(paused[1], self.see("(?s)ENDED.*")[0])
        self.press("w", "Enter")
        self.wait_until((self.folder / "seen.rt.old").exists)
        self.press("q")
        self.assert_restored(0)
        self.assertGreaterEqual(self.info("seen.rt")["samples"], saved)

    def test_off_cpu_adds_views_with_the_waits(self):
        self.need_kernel_samples()
        self.attach("--off-cpu")
        self.see(r"(?s)wall, last.*nanosleep")
        self.press("e", "/")
        self.type("usleep")
        self.see(r"(?s)off-cpu, last.*filter 'usleep'.*% .* usleep")
        self.press("Left", "e")
        self.assertIn("cpu-clock, last", self.see_rows("hot", "calm"))

    def test_hostile_names_stay_text(self):
        self.compile("endless.c")
        self.run_tool("objcopy", "--redefine-sym", "hot=\033]2;title\007%n\u202e漢字" + "x" * 200,
                      "endless", "bad\033[2J")
        target = self.spawn("./bad\033[2J")
        self.top(f"-p {target.pid}")
        self.see(r"\\x1b\]2;title\\x07%n\\xe2\\x80\\xae漢字x+\.\.\. bad\\x1b\[2J\n")
        self.press("q")
        self.assertIn(r"\x1b]2;title", self.assert_restored(0))
        self.assertNotEqual(self.tmux("display-message", "-p", "#{pane_title}"), "title\n")

    def test_cut_stacks_and_loss_are_shown(self):
        target = self.attach("--call-graph dwarf,8 -m 1")
        self.see(r" [1-9][\d,]* truncated(?s:.*)\[truncated\]")
        self.press("C-z")
        self.see("Stopped")
        # A page holds far fewer than these 100 samples.
        ticks = int(stat_of(target.pid)[USER_TICKS])
        self.wait_until(lambda: int(stat_of(target.pid)[USER_TICKS]) > ticks + 10)
        self.type("fg")
        self.see(r" [1-9][\d,]* lost")


class Command(Terminal):
    def test_its_output_is_held_back_and_then_printed(self):
        self.top(f"-o all.rt -- {self.compile('endless.c')}")
        self.assertNotIn("to standard", self.see_rows("hot", "calm"))
        self.press("o")
        self.see("(?m)^to standard output\nto standard error")
        (self.folder / "stop").touch()
        self.assertRegex(self.assert_restored(7),
                         "(?s)to standard output\nto standard error\n.*hottest")
        self.assertTrue(self.info("all.rt")["finished"])

    def test_quitting_ends_it_and_shows_its_last_words(self):
        (self.folder / "script").write_text(
            "trap 'echo last words; exit 3' TERM; read line || echo no keys\n"
            "echo to a file >&2; while :; do sleep 0.05; done")
        self.top("-- sh script 2>errors")
        self.see("of output")
        self.press("q")
        self.assertIn("no keys\nlast words\n", self.assert_restored(3))
        self.assertIn("to a file\n", (self.folder / "errors").read_text())

    def test_input_that_is_not_the_terminal_stays_the_commands(self):
        (self.folder / "input").write_text("from a file\n")
        self.top("-- cat <input")
        self.see("lost records")
        self.assertIn("from a file\n", self.assert_restored(0))

    def test_one_that_is_missing_is_an_error_on_the_first_screen(self):
        self.top("-- ./missing")
        self.see("command not found")
        self.assert_restored(127)


class Endings(Terminal):
    def test_every_signal_gives_the_terminal_back(self):
        target = self.spawn(self.compile("endless.c"))
        for number, status in [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
                               (signal.SIGUSR1, 138), (signal.SIGABRT, 134)]:
            with self.subTest(number):
                self.type("clear")
                self.top(f"-p {target.pid}")
                self.see("q quit")
                self.signal(number)
                self.assert_restored(status)

    def test_sigkill_loses_neither_the_terminal_nor_the_output(self):
        self.top(f"-- {self.compile('endless.c')}")
        self.see("of output")
        self.signal(signal.SIGKILL)
        self.see("to standard output\nto standard error")
        self.assert_restored(137)

    def test_it_is_suspended_goes_on_in_the_background_and_comes_back(self):
        self.attach()
        self.see("q quit")
        self.press("C-z")
        self.see("Stopped")
        self.assertIn("on the first screen", self.assert_restored())
        self.tmux("resize-window", "-x", 150, "-y", 40)
        self.type("bg; echo typed meanwhile")
        self.see("(?m)^typed meanwhile")
        self.type("clear; fg")
        self.see(r"(?m)^.{120,}Module")
        self.press("q")
        self.assert_restored(0)

    def test_it_ends_when_its_terminal_goes(self):
        self.tmux("new-window", "-d", "cat")
        self.type("trap '' HUP")
        self.attach()
        self.see("q quit")
        status = Path("/proc", (self.folder / "pid").read_text().strip(), "stat")
        self.tmux("kill-pane")
        self.wait_until(lambda: subprocess.run(["grep", "-qsv", ") Z ", status]).returncode)

    def test_a_failure_to_write_is_said_on_the_first_screen(self):
        self.type("ulimit -f 2")
        self.attach("-F 5000")
        self.see("cannot write .*: File too large")
        self.assert_restored(1)

    def test_a_terminal_that_cannot_draw_is_refused(self):
        self.type("TERM=dumb ./ringtail top -- touch ran")
        self.see("cannot draw on a terminal of type 'dumb'")
        self.assert_restored(125)
        self.assertFalse((self.folder / "ran").exists())


class NoTerminal(Case):
    def test_it_is_refused_before_the_command_runs(self):
        result = self.ringtail("top", "--", "touch", "ran", status=125)
        self.assertIn("top needs a terminal", result.stderr)
        self.assertEqual((result.stdout, list(self.folder.iterdir())), ("", []))
