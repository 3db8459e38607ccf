"""report by module, line, thread and process; a function's calls and source."""

import json
import os
import pty
import re

from known import HOSTILE, LIBC, MS, TRUNCATED, WRITE, Inlined, Known, Recording


class Breakdowns(Known):
    def setUp(self):
        super().setUp()
        self.source = self.folder / "src" / "tree.c"
        self.source.parent.mkdir()
        self.source.write_text("".join(f"\tline {number}\n" for number in range(1, 61)))
        os.utime(self.source, (1, 1))

        def at(*frames):
            return Inlined((name, str(self.source), line) for name, line in frames)

        made = Recording(unix_start=10**18)
        made.clock()
        main, worker = made.thread(10, 10, "server"), made.thread(10, 11, "worker")
        top, again = at(("main", 55)), at(("walk", 12))
        made.run(main, 40, top, again, again, again, at(("walk", 10)))
        made.run(main, 30, top, at(("walk", 30), ("visit", 3)))
        made.run(worker, 20, "start", at(("walk", 10)), *WRITE)
        made.run(made.thread(20, 20, "other"), 10, again, ("qsort", LIBC), at(("walk", 10)),
                 end=TRUNCATED)
        made.save(self.folder / "ringtail.rt")

    def rows(self, by, *keys):
        rows = self.report("--by", by)[by + ("es" if by == "process" else "s")]
        return [(*(row[key] for key in keys), row["self"] // MS, row["total"] // MS)
                for row in rows]

    def test_a_module_counts_once_in_a_stack(self):
        self.assertEqual(self.rows("module", "path"),
                         [("/bin/program", 80, 100), ("[kernel]", 20, 20), (LIBC, 0, 30)])
        self.assertIn("0.0% 30.0% 0 ms libc.so.6", self.text("report", "--by", "module"))

    def test_lines(self):
        self.assertEqual(self.rows("line", "name", "line")[:5],
                         [("walk", 10, 50, 70), ("visit", 3, 30, 30), ("vfs_write", 0, 20, 20),
                          ("main", 55, 0, 70), ("walk", 12, 0, 50)])
        lines = self.text("report", "--by", "line", "-n", "1")
        self.assertEqual(lines[-3], "50.0% 70.0% 50.0 ms tree.c:10 walk program")
        self.assertRegex(lines[-2], r"^50\.0% in \d+ more lines")
        self.assertRegex(lines[-1], r"^20\.0% is in code without lines")

    def test_threads_and_processes(self):
        self.assertEqual(self.rows("thread", "name", "pid", "tid"),
                         [("server", 10, 10, 70, 70), ("worker", 10, 11, 20, 20),
                          ("other", 20, 20, 10, 10)])
        self.assertEqual(self.text("report", "--by", "process")[-2:],
                         ["90.0% 90.0 ms 10 server", "10.0% 10.0 ms 20 other"])

    def test_json_has_every_row_unless_it_says_otherwise(self):
        report = self.report()
        self.assertEqual(sum(row["self"] for row in report["functions"]), report["weight"])
        self.assertEqual([report[key] for key in ("event", "view", "unit", "selection", "samples",
                                                  "truncated_samples", "rows_left_out")],
                         ["cpu-clock", "cpu", "nanoseconds", None, 100, 10, 0])
        cut = self.report("-n", "2")
        self.assertEqual(cut["functions"], report["functions"][:2])
        self.assertEqual(cut["rows_left_out"], len(report["functions"]) - 2)

    def test_a_call_counts_once_in_a_stack(self):
        walk, = self.report("--calls", "walk")["functions"]
        callers, callees = ([(call["name"], call["total"] // MS) for call in walk[key]]
                            for key in ("callers", "callees"))
        self.assertEqual(callers[:3], [("main", 70), ("walk", 40), ("start", 20)])
        self.assertCountEqual(callers[3:], [("[truncated]", 10), ("qsort", 10)])
        self.assertEqual(callees, [("walk", 40), ("visit", 30), ("write", 20), ("qsort", 10)])
        lines = self.text("report", "--calls", "main")
        self.assertIn("It has no callers in these stacks.", lines)
        self.assertEqual(lines[-1], "100.0% 70.0% 70.0 ms walk program")

    def source_of(self, *arguments):
        lines = self.text("report", "--source", "walk", *arguments)
        return lines[lines.index("walk in program: self 50.0%, total 100.0% (100 ms)") + 3:]

    def test_source_has_each_lines_share_and_some_context(self):
        shares = {10: "50.0% 70.0% ", 12: "50.0% ", 30: "30.0% "}
        self.assertEqual(self.source_of(),
                         [f"{shares.get(number, '')}{number} line {number}" if number else "..."
                          for number in (*range(6, 17), None, *range(26, 35))])

    def test_source_that_moved_changed_or_is_no_file(self):
        self.source.parent.rename(self.folder / "elsewhere")
        self.assertRegex(self.source_of()[0], "No such file.*--source-dir")
        self.assertEqual(self.source_of()[1:], ["50.0% 70.0% 10", "50.0% 12", "30.0% 30"])
        self.assertIn("30.0% 30 line 30", self.source_of("--source-dir", "elsewhere"))
        self.source.parent.mkdir()
        os.mkfifo(self.source)
        self.assertIn("no regular file", self.source_of()[0])
        self.source.unlink()
        self.source.write_bytes(b"\x1b[2J\0\xff\r\n" * 11 + b"x" * 5000)
        lines = self.source_of()
        self.assertIn("newer than the recording", lines[0])
        self.assertIn("50.0% 70.0% 10 \\x1b[2J \\xff", lines)
        self.assertIn("ends at line 12", lines[-1])

    def test_a_function_that_is_absent_or_has_no_lines(self):
        self.assertIn("Did you mean 'walk'",
                      self.ringtail("report", "--calls", "wakl", status=1).stderr)
        self.assertRegex(self.text("report", "--source", "write")[-1], "20.0% has no lines.*-g")
        for arguments in "--by file", "--by line --calls walk", "--source-dir src":
            self.ringtail("report", *arguments.split(), status=2)

    def test_the_source_of_a_real_program(self):
        self.record(self.compile("stages.c", "-g"), "1", "0", "100", "0", "0")
        lines = self.text("report", "--source", "parse", "--focus", "parse")
        self.assertRegex("\n".join(lines), r"\n100\.0% \d+ step\(count\);\n")


class HostileNames(Known):
    REPORTS = [["report", *words.split()] for words in (
        "", "--by module", "--by line", "--by thread", "--by process", "--calls *", "--source *")]
    COMMANDS = [*REPORTS, ["diff", "ringtail.rt", "slower.rt"]]

    def setUp(self):
        super().setUp()
        for path, count in ("ringtail.rt", 100), ("slower.rt", 400):
            made = Recording(b"".join(HOSTILE))
            made.clock(HOSTILE[4])
            made.warning(HOSTILE[4])
            for number, name in enumerate(HOSTILE, 1):
                made.run(made.thread(number, number, name), count if number == 5 else 100,
                         (name, name), Inlined([(name, name, 1)]))
            made.save(self.folder / path)

    def test_they_stay_text_in_a_file_and_in_messages(self):
        for command in self.COMMANDS:
            with self.subTest(command):
                output = self.ringtail(*command, "--ignore", "\x1b[31m").stdout
                self.assert_is_text(output)
                for name in "new\\x0aline\\x0d", "\\x1b[2J", "cut\\xe2\\x82", "%s%n%999999d":
                    self.assertIn(name, output.split("\n\n", 1)[1])
        for arguments, status in ((["report", "--focus", "2J"], 1),
                                  ([*self.COMMANDS[-1], "--fail-above", "5"], 3)):
            message = self.ringtail(*arguments, status=status).stderr
            self.assert_is_text(message)
            self.assertIn("\\x1b[2J", message)

    def test_they_stay_text_on_a_terminal(self):
        for command in self.COMMANDS:
            ours, theirs = pty.openpty()
            with open(ours, "rb", buffering=0) as screen:
                process = self.start(*command, stdout=theirs, env={"TERM": "xterm"})
                os.close(theirs)
                output = b""
                with self.assertRaises(OSError):
                    while True:
                        output += screen.read(4096)
            self.finish(process)
            for own in b"\x1b[0m", b"\x1b[1m", b"\x1b[2m", b"\x1b[33m", b"\r\n":
                output = output.replace(own, b"")
            self.assert_is_text(output.decode())
            self.assertIn(b"</script><b>", output)

    def test_json_gives_them_back(self):
        # Each byte that is not UTF-8 becomes U+FFFD.
        expected = {re.sub("[\udc80-\udcff]", "\ufffd", name.decode(errors="surrogateescape"))
                    for name in HOSTILE}
        for command in self.COMMANDS:
            output = self.ringtail(*command, "--json").stdout
            self.assert_is_text(output)
            rows = [value for key, value in json.loads(output).items()
                    if isinstance(value, list) and key != "notes"][0]
            self.assertLessEqual(expected, {row.get("path", row["name"]) for row in rows}, command)
