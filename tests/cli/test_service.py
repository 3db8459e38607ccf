"""The systemd unit. No test starts it: its parts are tried on a process of the test's own."""

import re
import shlex
import shutil
import signal

from ingest_server import PushCase
from support import NOBODY, RINGTAIL, ROOT, paranoid

UNIT = (ROOT / "scripts" / "ringtail.service").read_text()


def setting(name):
    return re.search(f"(?m)^{name}=(.*)", UNIT.replace("\\\n", ""))[1]


class Unit(PushCase):
    def test_systemd_finds_no_fault_in_it(self):
        self.need_program("systemd-analyze", "systemd")
        unit = self.folder / "ringtail.service"
        unit.write_text(UNIT.replace("ExecStart=ringtail", f'ExecStart="{RINGTAIL}"'))
        result = self.finish(self.spawn("systemd-analyze", "verify", "--man=no", unit))
        self.assertNotIn("ringtail", result.stderr)

    def test_its_command_and_capabilities_name_another_users_deleted_program_and_the_kernel(self):
        self.need_root()
        self.need_program("setpriv", "util-linux")
        if paranoid() > 2:
            self.skip_because("kernel.perf_event_paranoid is above 2")
        self.assertEqual(setting("AmbientCapabilities"), setting("CapabilityBoundingSet"))
        capabilities = "-all" + setting("AmbientCapabilities").lower().replace("cap_", ",+")
        capabilities = capabilities.replace(" ", "")
        as_service = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                      "--no-new-privs", f"--inh-caps={capabilities}",
                      f"--ambient-caps={capabilities}", f"--bounding-set={capabilities}"]
        if self.spawn(*as_service, "true").wait():
            self.skip_because("the unit's capabilities cannot be had here")

        program = self.folder / self.compile("endless.c")
        program.chmod(0o700)
        target = self.spawn(program)
        target.stderr.readline()
        program.unlink()
        self.folder.chmod(0o755)
        (self.folder / "ringtail").mkdir()
        shutil.chown(self.folder / "ringtail", NOBODY)
        server = self.serve()
        line = (setting("ExecStart").replace("--all-cpus", f"-p {target.pid}").replace("%S", ".")
                .replace("${RINGTAIL_PUSH_URL}", server.url)
                .replace("$RINGTAIL_OPTIONS", "--rotate 1 -F 4999"))
        self.assertIn(f" -p {target.pid} ", line)
        self.program, *words = as_service
        recorder = self.start(*words, shutil.copy(RINGTAIL, self.folder / "program"),
                              *shlex.split(line)[1:])
        self.wait_until(lambda: any(upload.count > 100 for upload in server.accepted))
        recorder.send_signal(signal.SIGTERM)
        self.assertNotRegex(self.finish(recorder).stderr, "user-only|could not be read|no names")
        self.program = RINGTAIL
        stacks = self.stacks(*(self.folder / "ringtail").glob("machine-*.rt"))
        self.assertGreater(stacks.whole("main", "often", "hot"), 0)
