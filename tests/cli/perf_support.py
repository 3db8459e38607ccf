"""What the tests of perf.data share: perf itself as a second reader, and a writer of such files."""

import collections
import json
import os
import re
import struct
import subprocess

from support import PATIENCE
from tracing import TracingCase, of_type

IP, TID, TIME, CALLCHAIN, PERIOD, IDENTIFIER = 1, 2, 4, 0x20, 0x100, 0x10000
USUAL = IDENTIFIER | IP | TID | TIME | PERIOD
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
KERNEL_START = 0xffffffff81000000


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side_band(kind, body, pid, time, misc=0):
    return record(kind, body + struct.pack("<iiQQ", pid, pid, time, 0), misc)


def attr(config=0, fields=USUAL, kind=1):
    """A software event with sample_id_all."""
    return struct.pack("<IIQQQQQ", kind, 128, config, 1000, fields, 0, 1 << 18).ljust(128, b"\0")


def sample(ip, time, pid=7, period=1, level=USER, identifier=1, rest=b""):
    return record(9, struct.pack("<QQiiQQ", identifier, ip, pid, pid, time, period) + rest, level)


def name(text, time, pid=7):
    return side_band(3, struct.pack("<ii", pid, pid) + padded(text), pid, time)


def fork(pid, parent, time):
    return side_band(7, struct.pack("<iiiiQ", pid, parent, pid, parent, time), pid, time)


def mapping(path, start, time, pid=7, length=0x100000, offset=0, level=USER, device=0, inode=0):
    body = struct.pack("<iiQQQIIQQII", pid, pid, start, length, offset, os.major(device),
                       os.minor(device), inode, 0, 5, 2)
    return side_band(10, body + padded(str(path)), pid, time, level)


def kernel_mapping(start=KERNEL_START, length=0x1000000):
    return mapping("[kernel.kallsyms]_text", start, 0, -1, length, start, KERNEL)


def build_id(path, digits, level=USER):
    return record(67, struct.pack("<i24s", -1, bytes.fromhex(digits)) + padded(str(path)), level)


def text_feature(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


ROUND = record(68, b"")
BUILD_IDS, HOST, RELEASE, MACHINE, SAMPLE_TIMES = 2, 3, 4, 6, 21


def perf_data(records, events=(attr(),), features=None, data_size=None):
    """The file layout. Event N has the id N + 1."""
    features = dict(sorted((features or {}).items()))
    data = b"".join(records)
    ids = b"".join(struct.pack("<Q", i + 1) for i in range(len(events)))
    attrs = b"".join(event + struct.pack("<QQ", 104 + 8 * i, 8) for i, event in enumerate(events))
    start = 104 + len(ids) + len(attrs)
    at = start + len(data) + 16 * len(features)
    table = b""
    for section in features.values():
        table += struct.pack("<QQ", at, len(section))
        at += len(section)
    header = struct.pack("<8s12Q", b"PERFILE2", 104, 144, 104 + len(ids), len(attrs), start,
                         len(data) if data_size is None else data_size, 0, 0,
                         sum(1 << bit for bit in features), 0, 0, 0)
    return header + ids + attrs + data + table + b"".join(features.values())


def piped(records, event=attr()):
    return (b"PERFILE2" + struct.pack("<Q", 16) + record(64, event + struct.pack("<Q", 1))
            + b"".join(records))


def module_name(path):
    """Ringtail's name for a module, or perf's, in one form."""
    base = os.path.basename(path)
    if re.search(r"\.ko(\.\w+)?$", base):
        return "[" + base.split(".")[0].replace("-", "_") + "]"
    return {"[kernel.kallsyms]": "[kernel]"}.get(base, base)


class PerfCase(TracingCase):
    """Its HOME, and so perf's build-id cache, is its own folder."""

    def setUp(self):
        super().setUp()
        environment = {key: value for key, value in os.environ.items()
                       if key not in ("PERF_BUILDID_DIR", "DEBUGINFOD_URLS")}
        self.identity = {"env": {**environment, "HOME": str(self.folder), "PERF_CONFIG": "none"}}

    def write(self, data, path="perf.data"):
        (self.folder / path).write_bytes(data)
        return path

    def info(self, *arguments, **options):
        return json.loads(self.ringtail("info", "--json", *arguments, **options).stdout)

    def need_private_mounts(self):
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
            self.skip_because("this user may not make a mount namespace")

    def notes(self, *arguments):
        return {note["name"]: note["text"] for note in self.info(*arguments)["notes"]}

    def samples(self, path, *options):
        return of_type(self.trace("-i", path, *options), "sample")

    def leaves(self, path, *options):
        return [sample["stack"][0]["function"] for sample in self.samples(path, *options)]

    def perf(self, *arguments, stdout=subprocess.PIPE):
        self.need_program("perf", "linux-perf")
        return self.finish(self.spawn("perf", *arguments, stdout=stdout, errors="replace")).stdout

    def perf_counts(self, path, keys="dso"):
        """From perf report: for each event, a count of samples by module or by module and name."""
        text = self.perf("report", "-i", path, "-f", "--stdio", "--no-children", "--no-group",
                         "--itrace=e", "--no-branch-stack", "--no-demangle", "-g", "none",
                         "-t", "\t", "-F", f"sample,{keys}", "-s", keys)
        events = []
        for line in text.splitlines():
            if line.startswith("# Samples:"):
                events.append(collections.Counter())
            elif line.strip() and not line.startswith("#"):
                count, module, *function = (word.strip() for word in line.split("\t"))
                events[-1][(module_name(module), *(word[4:] for word in function))] += int(count)
        return [counts for counts in events if counts]

    def own_counts(self, path, functions=False):
        """The same from Ringtail. perf gives inlined code to the function that holds it."""
        events = {event["name"]: collections.Counter() for event in self.info(path)["events"]}
        for each in self.samples(path):
            leaf = next(frame for frame in each["stack"] if not frame.get("inlined"))
            events[each["event"]][(module_name(leaf["module"]),
                                   *[leaf["function"]] * functions)] += 1
        return [counts for counts in events.values() if counts]

    def zstd(self, data):
        self.need_program("zstd", "zstd")
        return subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True,
                              timeout=PATIENCE).stdout
