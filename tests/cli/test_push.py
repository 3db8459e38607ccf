"""record --push, against the stand-in server."""

import base64
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from ingest_server import DROP, STALL, PushCase
from support import RINGTAIL

ROTATE = ("--rotate", "1", "-o", "day.rt")
ONE_INTERVAL = ("--rotate", "1000", "-o", "day.rt")
WORK = ("sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done")


class Requests(PushCase):
    def test_a_recording_goes_with_its_service_labels_and_tenant(self):
        server = self.serve()
        result = self.push(server, "--service", "shop/cart-2", "--label", "zone=eu west&1",
                           "--tenant", "team-1", command=WORK)
        self.assertIn(f"accepted by {server.url}", result.stderr)
        (upload,) = server.accepted
        self.assertEqual((upload.path, upload.service), ("/ingest", "shop/cart-2"))
        self.assertEqual(upload.labels, {"zone": "eu west&1", "host": socket.gethostname()})
        self.assertEqual(upload.headers["X-Scope-OrgID"], "team-1")
        self.assertIsNone(upload.headers["Authorization"])
        self.assertEqual(upload.types, [("samples", "count"), ("cpu", "nanoseconds")])
        self.assertEqual(upload.count, self.info()["samples"])
        cgroups = [line.split(":", 2)[2]
                   for line in Path("/proc/self/cgroup").read_text().splitlines()]
        self.assertIn("sh", [labels["process"] for labels, _ in upload.samples])
        for labels, _ in upload.samples:
            self.assertEqual(set(labels), {"process", "cgroup"})
            self.assertIn(labels["cgroup"], cgroups)

    def test_the_address_may_have_a_path_and_labels_replace_the_automatic_ones(self):
        server = self.serve()
        base = server.url
        for ending, path in ("/", "/ingest"), ("/ingest", "/ingest"), ("/a/b", "/a/b/ingest"):
            server.url = base + ending
            self.push(server, "--label", "host=h", "--label", "process=p", "-e", "page-faults",
                      "-c", "1")
            upload = server.accepted.pop()
            self.assertEqual((upload.path, upload.service), (path, "true"))
            self.assertEqual(upload.labels, {"host": "h", "process": "p"})

    def test_a_process_with_any_name_gives_a_valid_label(self):
        server = self.serve()
        name = os.fsdecode(b"a\xff\n,}b")
        (self.folder / name).symlink_to("/bin/true")
        self.push(server, "-e", "page-faults", "-c", "1", command=[f"./{name}"])
        (upload,) = server.accepted
        self.assertEqual(upload.service, "a____b")
        self.assertIn(r"a\xff\x0a,}b", [labels["process"] for labels, _ in upload.samples])

    def test_each_event_and_the_waits_go_as_types_of_their_own(self):
        server = self.serve()
        self.push(server, "--off-cpu", "-e", "cpu-clock", "-e", "page-faults",
                  command=["sleep", "0.05"])
        self.assertEqual([upload.types[1] for upload in server.accepted],
                         [("cpu", "nanoseconds"), ("wall", "nanoseconds"),
                          ("page_faults", "count")])
        self.assertIn("blocked", [labels["state"] for labels, _ in server.accepted[1].samples])

    def test_too_many_stacks_go_in_parts_and_none_goes_twice(self):
        # Rings that hold every sample need more locked memory than a user has.
        self.need_root()
        program = self.compile("paths.c", "-fno-omit-frame-pointer")
        server = self.serve((200, ""), (503, ""))
        self.push(server, "-e", "{page-faults,minor-faults}", "-c", "1", "-m", "8M",
                  "--call-graph", "fp", "--push-timeout", "100", command=[program, "17000", "16"])
        self.assertEqual(len({upload.time for upload in server.accepted}), 2)
        samples = self.info()["samples"]
        self.assertEqual(sum(upload.count for upload in server.accepted), samples)
        self.assertEqual(sum(values[2] for upload in server.accepted
                             for _, values in upload.samples),
                         sum(count for _, _, count
                             in self.stacks("-e", "minor-faults", "--weight").lines))

    def test_bad_options_fail_before_the_command_runs(self):
        url = self.serve().url
        (self.folder / "two-lines").write_text("secret\nX-Other: 1\n")
        for options, status, words in [
                (["--keep", "2"], 2, "--rotate"),
                (["--tenant", "a"], 2, "are for --push"),
                (["--push", url.replace("http", "ftp")], 2, "--push takes http://"),
                (["--push", url.replace("//", "//me:secret@")], 2, "--credentials"),
                (["--push", url, "--label", "a"], 2, "NAME=VALUE"),
                (["--push", url, "--label", "a-b=c"], 2, "a label's name"),
                (["--push", url, "--label", "a=b,c"], 2, "a label's value"),
                (["--push", url, "--label", "a=b", "--label", "a=c"], 2, "twice"),
                (["--push", url, "--service", "a{"], 2, "--service takes"),
                (["--push", url, "--tenant", "a\r\nb"], 2, "--tenant takes"),
                (["--push", url, "--credentials", "me:secret"], 125, "No such file"),
                (["--push", url, "--credentials", "two-lines"], 125, "must be one line"),
                (["--push", url, "--ca-file", "missing"], 125, "cannot read missing"),
                (["--push", url, "-o", "/dev/null"], 125, "must be a file")]:
            with self.subTest(options):
                result = self.record("touch", "ran", options=options, status=status)
                self.assertIn(words, result.stderr)
                self.assertNotIn("secret", result.stderr)
                self.assertEqual(os.listdir(self.folder), ["two-lines"])

    def test_libcurl_is_loaded_only_for_push_and_its_absence_is_explained(self):
        self.assertNotIn("curl", self.run_tool("ldd", RINGTAIL))
        for name in "libcurl.so.4", "libcurl-gnutls.so.4":
            (self.folder / name).touch()
        hidden = ["env", f"LD_LIBRARY_PATH={self.folder}", RINGTAIL, "record"]
        self.finish(self.spawn(*hidden, "--", "true"))
        result = self.finish(self.spawn(*hidden, "--push", self.serve().url, "--", "true"), 125)
        self.assertRegex(result.stderr, "--push needs libcurl: .*Install libcurl.so.4")


class Secrets(PushCase):
    def test_credentials_reach_the_server_and_neither_the_command_nor_a_message(self):
        server = self.serve()
        server.answer = lambda upload: (
            401, f"no\n{upload.headers['Authorization']}\n is {secret}, \033[2J")
        for secret in "me:hunter2", "me:hunter22", "me:hunter222", "hunter2-token":
            header = (f"Basic {base64.b64encode(secret.encode()).decode()}" if ":" in secret
                      else f"Bearer {secret}")
            result = self.push(server, credentials=secret, status=125,
                               command=["sh", "-c", "env; cat /proc/$PPID/environ"])
            self.assertEqual(server.seen.pop().headers["Authorization"], header)
            self.assertRegex(result.stderr, r"HTTP 401: no \w+ \*+ is \*+, \\x1b\[2J\n")
            self.assertNotIn("hunter2", result.stdout + result.stderr)
            self.assertNotIn(b"hunter2", (self.folder / "ringtail.rt").read_bytes())

    def test_a_redirection_is_reported_and_not_followed(self):
        elsewhere = self.serve()
        server = self.serve()
        server.otherwise = (307, "moved", ("Location", f"{elsewhere.url}/ingest"))
        self.assertIn("HTTP 307: moved", self.push(server, credentials="t0k3n", status=125).stderr)
        self.assertEqual(elsewhere.seen, [])

    def certify(self, name, address):
        self.run_tool("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                      "ec_paramgen_curve:prime256v1", "-nodes", "-days", "1", "-subj", "/CN=test",
                      "-addext", f"subjectAltName=IP:{address}", "-keyout", name, "-out", name)
        return self.folder / name

    def test_tls_is_verified(self):
        self.need_program("openssl", "openssl")
        server = self.serve(certificate=self.certify("right.pem", "127.0.0.1"))
        misnamed = self.serve(certificate=self.certify("wrong.pem", "127.0.0.2"))
        for target, options in (server, []), (misnamed, ["--ca-file", "wrong.pem"]):
            result = self.push(target, *options, status=125)
            self.assertRegex(result.stderr, "cannot push .*certificate")
            self.assertEqual(target.seen, [])
        self.push(server, "--ca-file", "right.pem")
        self.assertEqual(len(server.accepted), 1)


class Retries(PushCase):
    def test_retry_after_is_honoured(self):
        server = self.serve((429, "slow down", ("Retry-After", "1")))
        self.assertIn("HTTP 429: slow down", self.push(server, "--push-timeout", "100").stderr)
        self.assertGreaterEqual(server.seen[1].arrived - server.seen[0].arrived, 1)
        self.assertEqual(server.seen[0].body, server.accepted[0].body)

    def test_the_last_try_is_bounded(self):
        server = self.serve()
        server.otherwise = (STALL, "")
        result = self.push(server, "--push-timeout", "0.2", status=125)
        self.assertIn("not accepted", result.stderr)
        self.assertTrue(self.info()["finished"])

    def test_unsent_intervals_outlast_restarts_and_keep_their_labels(self):
        server = self.serve()
        for version, server.otherwise, said in [
                (1, (401, "who?"), "0 intervals, 1 waiting on disk"),
                (2, (400, "too old"), r"(?s)refused day-\S+: HTTP 400: too old.*2 refused"),
                (3, (200, ""), "pushed +3 intervals\n"),
                (4, (200, ""), "pushed +1 interval\n")]:
            result = self.push(server, *ONE_INTERVAL, "--label", f"version={version}")
            self.assertRegex(result.stderr, said)
        self.assertEqual([upload.labels["version"] for upload in server.accepted], list("1234"))
        self.assertEqual(server.accepted[0].body, server.seen[0].body)

    def test_the_interval_of_a_killed_recorder_is_sent_by_the_next(self):
        server = self.serve()
        target = self.spawn(self.compile("endless.c"))
        recorder = self.start("record", *ONE_INTERVAL, "--push", server.url, "-p", target.pid)
        self.wait_until(lambda: self.intervals() and self.info(*self.intervals())["samples"])
        recorder.kill()
        self.finish(recorder, -signal.SIGKILL)
        samples = self.info(*self.intervals())["samples"]
        self.push(server, *ONE_INTERVAL)
        self.assertEqual(server.accepted[0].count, samples)

    def test_the_bound_says_what_it_drops(self):
        server = self.serve()
        server.otherwise = (403, "")
        options = [*ONE_INTERVAL, "--keep", "1"]
        self.push(server, *options)
        (first,) = self.intervals()
        result = self.push(server, *options)
        self.assertIn(f"removed {first.name}, which the server never accepted", result.stderr)
        self.assertIn("1 dropped by --keep", result.stderr)

    def test_an_interval_just_past_the_bound_is_sent_before_it_is_removed(self):
        server = self.serve()
        server.otherwise = (403, "")
        for _ in range(2):
            self.push(server, *ONE_INTERVAL)
        server.otherwise = (200, "")
        result = self.push(server, *ONE_INTERVAL, "--keep", "1")
        self.assertRegex(result.stderr, "kept +1 interval, 2 removed\n +pushed +[23] intervals")

    def test_ten_rotations_lose_nothing_to_an_outage_a_slow_reply_or_a_401(self):
        server = self.serve((STALL, ""), (DROP, ""), (503, "busy"), listening=False)
        scripted = server.answer
        token = self.folder / "token"
        token.write_text("0ld\n")
        server.answer = lambda upload: (
            scripted(upload) if server.script or upload.headers["Authorization"] == "Bearer fresh"
            else (401, "the token has expired"))
        with open(self.folder / "log", "w") as log:
            recorder = self.start("record", *ROTATE, "--keep", "1000", "--push", server.url,
                                  "--push-timeout", "2", "--credentials", token, "--",
                                  self.compile("endless.c"), stderr=log)
        said = (self.folder / "log").read_text
        self.wait_until(lambda: "cannot push" in said())
        server.listen()
        self.wait_until(lambda: "HTTP 401: the token has expired" in said())
        token.write_text("fresh\n")
        self.wait_until(lambda: len({upload.time for upload in server.accepted}) >= 10)
        (self.folder / "stop").touch()
        self.finish(recorder, 7)
        self.assertRegex(said(), "(?s)timed out.*HTTP 503: busy.*HTTP 401.*has accepted")
        self.assertNotRegex(said(), "Sanitizer|runtime error")

        # On a slow machine, the last try may have left some for this run.
        files = self.intervals()
        self.push(server, *ROTATE, "--credentials", token, "--push-timeout", "100")
        uploads = sorted({upload.time: upload for upload in server.accepted
                          if upload.service == "endless"}.values(), key=lambda upload: upload.time)
        self.assertEqual([upload.count for upload in uploads],
                         [self.info(file)["samples"] for file in files])
        self.assert_pprof_reads(uploads)

    def assert_pprof_reads(self, uploads):
        if os.environ.get("RINGTAIL_SANITIZE"):
            return
        self.need_program("go", "golang-go")
        for index, upload in enumerate(uploads):
            (self.folder / f"{index}.pb.gz").write_bytes(upload.body)
        top = subprocess.run(["go", "tool", "pprof", "-top", "-sample_index=samples",
                              "-symbolize=none", *self.folder.glob("*.pb.gz")], check=True,
                             capture_output=True, text=True).stdout
        self.assertIn(f"of {sum(upload.count for upload in uploads)} total", top)
        self.assertEqual(re.search(r"cum%\n.* (\S+)\n", top)[1], "hot")
