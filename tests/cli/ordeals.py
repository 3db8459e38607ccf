"""What test_harm.py and the stress tests share."""

import os
import resource
import signal
import subprocess
from pathlib import Path

from tracing import LSEEK, TracingCase


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


class OrdealCase(TracingCase):
    def library(self, output, milliseconds=150, *flags):
        return self.folder / self.compile("leaflet.c", "-shared", "-fPIC", *flags,
                                          f"-DMILLISECONDS={milliseconds}", output=output)

    def begin(self, *scenario, options=(), **settings):
        """Records a scenario, and waits for its first line."""
        recorder = self.start("record", *options, "--", self.compile("ordeals.c"), *scenario,
                              stdin=subprocess.PIPE, **settings)
        self.assertTrue(recorder.stdout.readline())
        self.wait_until((self.folder / "ringtail.rt").exists)
        return recorder

    def step(self, process):
        self.cue(process)
        return process.stdout.readline()

    def stop(self, recorder):
        os.kill(recorder.pid, signal.SIGSTOP)
        self.wait_until(lambda: state_of(recorder.pid) == "T")

    def probes_of(self, pid):
        """Those that a process has defined, from a tracefs that only this look mounts."""
        script = "mount -t tracefs nodev /sys/kernel/tracing; cat /sys/kernel/tracing/uprobe_events"
        lines = self.run_tool("unshare", "--mount", "sh", "-c", script).splitlines()
        return [line for line in lines if f":ringtail_{pid}/" in line]

    def check_exact_loss(self, hits, while_stopped=lambda: None):
        """The target makes a third of its hits while the recorder is stopped."""
        self.need_tracepoints()
        recorder = self.begin("seeks", hits // 3,
                              options=["-e", LSEEK, "-m", "2", "--call-graph", "none"])
        self.step(recorder)
        self.stop(recorder)
        self.step(recorder)
        while_stopped()
        recorder.send_signal(signal.SIGCONT)
        summary = self.finish(recorder, input="\n").stderr
        info = self.info()
        if "no-lost-count" in info["fallbacks"]:
            self.skip_because("this kernel keeps no count of lost records")
        event = info["events"][0]
        self.assertGreater(event["lost"], hits // 4)
        self.assertEqual(event["samples"] + event["lost"], hits)
        texts = [summary, self.ringtail("report").stdout, self.ringtail("info").stdout]
        texts += [self.ringtail("export", "-o", name).stderr for name in ("a.folded", "a.pb.gz")]
        for text in texts:
            self.assertIn(f"{info['lost']:,}", text)
        return event

    def check_libraries(self, count):
        image = self.library("first.so", 4).read_bytes()
        for i in range(count):
            (self.folder / f"{i}.so").write_bytes(image.replace(b"_0000", b"_%04d" % i))
        self.ringtail("record", "--", self.compile("ordeals.c"), "libraries", count,
                      preexec_fn=few_descriptors)
        stacks = self.stacks()
        named = {frames[frames.index("entry") + 1] for _, frames, _ in stacks.lines
                 if frames[0] != "[truncated]" and "entry" in frames[:-1]}
        self.assert_share(len(named & {f"leaflet_{i:04}" for i in range(count)}), count, 0.95)
        self.assertEqual([name for name in stacks.names() if ".so+" in name and name[1].isdigit()],
                         [])
        return len(named)
