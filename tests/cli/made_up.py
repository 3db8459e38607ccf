"""Writes recordings whose every number a test knows, as docs/format.md specifies them."""

import ctypes
import struct
from collections import Counter, defaultdict
from itertools import zip_longest

COUNT, NANOSECONDS = range(2)
SAMPLED, BLOCKED, PREEMPTED, UNSAMPLED = range(4)
KERNEL = "[kernel]"
MS = 10**6
START = 5 * 10**9
# The tables in the order of the file, with the numbers of their delta columns.
TABLES = {"RUNS": (), "EVTS": (), "NOTE": (), "MODS": (), "FUNC": (2, 3, 4), "LOCS": (1,),
          "NODE": (2,), "THRD": (1, 2), "SMPL": (1, 2, 3, 4), "CNTR": (1,), "GAPS": (1,),
          "TOTL": ()}
ROWS_IN_A_CHUNK = 65536
ZSTD_BLOCK = 65536

xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
xxh3.argtypes = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64)
xxh3.restype = ctypes.c_uint64


def varints(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number > 0x7f:
            encoded.append(number & 0x7f | 0x80)
            number >>= 7
        encoded.append(number)
    return encoded


def zstd_frame(plain):
    """A single segment of raw blocks, which takes no compressor."""
    frame = struct.pack("<IBI", 0xfd2fb528, 0xa0, len(plain))
    for at in range(0, len(plain), ZSTD_BLOCK):
        block = plain[at:at + ZSTD_BLOCK]
        frame += (len(block) << 3 | (at + ZSTD_BLOCK >= len(plain))).to_bytes(3, "little") + block
    return frame


def chunk(kind, plain):
    stored = zstd_frame(bytes(plain))
    head = struct.pack("<4sIII", kind.encode(), 0, len(stored), len(plain))
    return head + struct.pack("<Q", xxh3(stored, len(stored), xxh3(head, len(head), 0))) + stored


def table(kind, rows):
    plain = varints(len(rows))
    for number, column in enumerate(zip_longest(*rows, fillvalue=0), 1):
        if number in TABLES[kind]:
            steps = (value - before for before, value in zip((0, *column), column))
            column = (2 * step if step >= 0 else -2 * step - 1 for step in steps)
        values = varints(*column)
        plain += varints(number, len(values)) + values
    return chunk(kind, plain)


class Recording:
    """Names are text or bytes. Times are nanoseconds from the start."""

    def __init__(self, target, start=START, unix_start=0):
        self.strings = {b"": 0}
        self.rows = defaultdict(list)
        self.known = {}
        self.start = start
        self.ends = Counter()
        self._add("RUNS", self._string(target), 0, 0, 0, start, unix_start)

    def _string(self, text):
        text = text if isinstance(text, bytes) else text.encode()
        return self.strings.setdefault(text, len(self.strings))

    def _add(self, kind, *row):
        self.rows[kind].append(row)
        return len(self.rows[kind]) - 1

    def _once(self, kind, *row):
        if (kind, row) not in self.known:
            self.known[kind, row] = self._add(kind, *row)
        return self.known[kind, row]

    def _location(self, frame):
        if frame not in self.known:
            name, path = frame if isinstance(frame, tuple) else (frame, "/bin/program")
            module = self._once("MODS", self._string(path), 0, int(path == KERNEL))
            function = self._add("FUNC", module, 0, self._string(name), self._string(name))
            self.known[frame] = self._add("LOCS", function)
        return self.known[frame]

    def _stack(self, frames):
        node = 0
        for frame in frames:
            key = (node, self._location(frame))
            if key not in self.known:
                back = len(self.rows["NODE"]) + 1 - node
                self.known[key] = self._add("NODE", back, key[1]) + 1
            node = self.known[key]
        return node

    def event(self, name, unit=NANOSECONDS, role=SAMPLED, leader=-1, frequency=0):
        return self._add("EVTS", self._string(name), unit, leader + 1, frequency, 0, role)

    def clock(self, name="cpu-clock", frequency=1000):
        return self.event(name, frequency=frequency)

    def thread(self, pid, tid, name):
        return self._add("THRD", pid, tid, self._string(name))

    def sample(self, event, thread, time, weight, frames, end=0, cpu=0):
        """The frames start at the root. Each is a name, or a name and its module's path."""
        return self._add("SMPL", self.start + time, weight, self._stack(frames), thread, cpu,
                         event, end)

    def run(self, thread, count, *frames, event=0, weight=MS, end=0, cpu=0):
        """Adds samples that follow the thread's last one without a pause, and gives the last."""
        for _ in range(count):
            self.ends[thread] += weight
            sample = self.sample(event, thread, self.ends[thread], weight, frames, end, cpu)
        return sample

    def counter(self, sample, event, value):
        self._add("CNTR", sample, event, value)

    def warning(self, text):
        self._add("NOTE", 0, self._string("made-up"), self._string(text))

    def gap(self, time, count):
        self._add("GAPS", self.start + time, 0, count)

    def write(self, path, duration, cpu_time=0, unsampled=0):
        lost = sum(count for _, _, count in self.rows["GAPS"])
        self._add("TOTL", duration, lost, 0, 0, 0, 0, 0, cpu_time, unsampled, 1)
        with open(path, "wb") as file:
            file.write(b"\x89RTAIL\r\n" + struct.pack("<II", 1, 0))
            file.write(chunk("STRS", b"".join(text + b"\0" for text in self.strings if text)))
            for kind in TABLES:
                for at in range(0, len(self.rows[kind]), ROWS_IN_A_CHUNK):
                    file.write(table(kind, self.rows[kind][at:at + ROWS_IN_A_CHUNK]))
