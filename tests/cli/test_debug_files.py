"""Debug files are found wherever they are kept, and used only if they belong."""

import ctypes.util
import http.server
import os
import shutil
import socket
import threading

from debug_support import CHAIN, SYMBOLS_ONLY, DebugCase


class Places(DebugCase):
    def test_a_debug_folder_is_searched_by_build_id_and_then_by_content(self):
        program = self.stripped()
        self.record(program)
        self.assert_unnamed()
        build_id = self.build_id(program)
        (self.folder / "empty").mkdir()
        file = self.folder / "inlines.debug"
        for place in (f".build-id/{build_id[:2]}/{build_id[2:]}.debug", "deep/down/any-name"):
            with self.subTest(place):
                (self.folder / "debug" / place).parent.mkdir(parents=True)
                file = file.rename(self.folder / "debug" / place)
                self.record(program, options=("--debug-dir", "empty", "--debug-dir", "debug"))
                self.assert_chain(CHAIN)

    def test_a_program_with_symbols_still_gets_dwarf_by_its_link(self):
        program = self.compile("inlines.c", "-g", "-Wl,--build-id=none")
        self.run_tool("objcopy", "--only-keep-debug", program, "linked")
        self.run_tool("objcopy", "--strip-debug", "--add-gnu-debuglink=linked", program)
        self.record(program)
        self.assert_chain(CHAIN)

    def test_another_build_under_the_right_name_is_not_used(self):
        program = self.stripped()
        build_id = self.build_id(program)
        place = self.folder / "debug" / ".build-id" / build_id[:2]
        place.mkdir(parents=True)
        self.compile("inlines.c", "-g", "-Wl,--build-id=0x1234", output="debug/inlines")
        shutil.copy(self.folder / "debug" / "inlines", place / f"{build_id[2:]}.debug")
        self.record(program, options=("--debug-dir", "debug"))
        self.assert_unnamed()

    def test_a_missing_folder_is_an_error_before_the_command_runs(self):
        said = self.record("touch", "ran", options=("--debug-dir", "nowhere"), status=125).stderr
        self.assertIn("cannot look for debug files in nowhere", said)
        self.assertEqual(os.listdir(self.folder), [])

    def test_the_targets_own_root_is_searched(self):
        self.need_root()
        program = self.stripped()
        self.run_tool("objcopy", "--add-gnu-debuglink=inlines.debug", program)
        (self.folder / "inside").mkdir()
        # The program stays until it has been named, since its root goes with it.
        script = ("mount -t tmpfs none inside && cp inlines inlines.debug inside && "
                  "exec inside/inlines 1000000")
        process = self.start("record", "--", "unshare", "--mount", "sh", "-c", script)
        self.wait_until(lambda: process.poll() is not None or self.has_samples())
        if process.poll() is not None:
            self.skip_because("mount namespaces are not allowed here")
        process.terminate()
        self.finish(process, 143)
        self.assert_chain(CHAIN)

    def has_samples(self):
        return (self.folder / "ringtail.rt").exists() and self.info()["samples"] > 100

    def test_mini_debug_info(self):
        self.need_program("xz", "xz-utils")
        program = self.stripped()
        self.run_tool("objcopy", "--strip-debug", "inlines.debug", "mini")
        self.run_tool("xz", "mini")
        self.run_tool("objcopy", "--add-section", ".gnu_debugdata=mini.xz", program)
        self.record(program)
        self.assert_chain(SYMBOLS_ONLY)
        os.truncate(self.folder / "mini.xz", 100)
        self.run_tool("objcopy", "--update-section", ".gnu_debugdata=mini.xz", program)
        self.record(program)
        self.assert_unnamed()
        self.assertIn("MiniDebugInfo could not be unpacked", self.warnings())

    def test_dwz(self):
        self.need_program("dwz", "dwz")
        program = self.compile("inlines.c", "-g")
        shutil.copy(self.folder / program, self.folder / "twin")
        self.run_tool("dwz", "-m", "common", program, "twin")
        self.record(program)
        self.assert_chain(CHAIN)
        (self.folder / "debug").mkdir()
        (self.folder / "common").rename(self.folder / "debug" / "moved")
        shutil.copy(self.folder / "twin", self.folder / "common")
        self.record(program)
        self.assert_chain(SYMBOLS_ONLY)
        self.assertIn("dwz made for it was not found", self.warnings())
        self.record(program, options=("--debug-dir", "debug"))
        self.assert_chain(CHAIN)

    def test_a_dwo_file_of_another_build_is_passed_over(self):
        program = self.compile("inlines.c", "-g", "-gsplit-dwarf")
        (dwo,) = self.folder.glob("*.dwo")
        (self.folder / "debug").mkdir()
        dwo.rename(self.folder / "debug" / dwo.name)
        self.compile("split.c", "-g", "-gsplit-dwarf")
        next(self.folder.glob("*.dwo")).rename(dwo)
        self.record(program)
        self.assert_chain(SYMBOLS_ONLY)
        self.assertIn(f"{dwo.name} was not found, or is from another build", self.warnings())
        self.record(program, options=("--debug-dir", "debug"))
        self.assert_chain(CHAIN)


class Debuginfod(DebugCase):
    def setUp(self):
        super().setUp()
        if not os.environ.get("CI") and not ctypes.util.find_library("debuginfod"):
            self.skip_because("the package libdebuginfod1 is not installed")
        self.files = {}
        self.requests = []
        case = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                body = case.files.get(self.path, b"")
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                case.requests.append(self.path)

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.environment = {"PATH": os.environ["PATH"],
                            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                            "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache")}
        self.binary = self.stripped()
        self.address = f"/buildid/{self.build_id(self.binary)}/debuginfo"
        self.files[self.address] = (self.folder / "inlines.debug").read_bytes()

    def run_with_server(self, *arguments, status=0):
        return self.ringtail(*arguments, status=status, env=self.environment).stderr

    def test_the_server_is_asked_only_on_request(self):
        self.run_with_server("record", "--", self.binary)
        self.run_with_server("symbolize")
        self.assertEqual(self.requests, [])
        self.assert_unnamed()
        self.run_with_server("symbolize", "--debuginfod")
        self.assertIn(self.address, self.requests)
        self.assert_chain(CHAIN)

    def test_while_recording(self):
        self.run_with_server("record", "--debuginfod", "--", self.binary)
        self.assert_chain(CHAIN)

    def test_a_wrong_file_from_the_server_is_not_used(self):
        self.compile("inlines.c", "-g", "-Wl,--build-id=0x1234", output="other")
        self.files[self.address] = (self.folder / "other").read_bytes()
        self.run_with_server("record", "--debuginfod", "--", self.binary)
        self.assertIn(self.address, self.requests)
        self.assert_unnamed()

    def test_a_failing_server_is_reported(self):
        deaf = socket.socket()
        self.addCleanup(deaf.close)
        deaf.bind(("127.0.0.1", 0))
        self.environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        self.assertIn("A download from debuginfod failed",
                      self.run_with_server("record", "--debuginfod", "--", self.binary))
        self.assertIn("failed", self.run_with_server("symbolize", "--debuginfod", status=1))

    def test_asking_without_a_server_is_an_error(self):
        del self.environment["DEBUGINFOD_URLS"]
        said = self.run_with_server("record", "--debuginfod", "--", "true", status=125)
        self.assertIn("Set DEBUGINFOD_URLS", said)
