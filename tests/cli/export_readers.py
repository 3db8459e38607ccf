"""Each format read as its specification says. `stacks` maps frames, from the root, to an amount."""

import gzip
import json
import re
from collections import Counter, defaultdict
from xml.etree import ElementTree

from support import Case

SVG = "{http://www.w3.org/2000/svg}"


class Message:
    """A protocol buffer, with the values of each field by its number."""

    def __init__(self, data):
        self.fields = defaultdict(list)
        data = memoryview(data)
        while data:
            key, data = self._varint(data)
            value, data = self._varint(data)
            assert key & 7 in (0, 2), key
            if key & 7 == 2:
                assert value <= len(data)
                value, data = bytes(data[:value]), data[value:]
            self.fields[key >> 3].append(value)

    @staticmethod
    def _varint(data):
        size = next(i for i, byte in enumerate(data) if byte < 0x80) + 1
        return sum((data[i] & 0x7f) << 7 * i for i in range(size)), data[size:]

    def __getitem__(self, field):
        [value] = self.fields[field] or [0]
        return value

    def each(self, field):
        return [Message(data) for data in self.fields[field]]

    def packed(self, field):
        data = self[field]
        while data:
            value, data = self._varint(data)
            yield value


class Pprof:
    def __init__(self, data):
        self.profile = profile = Message(gzip.decompress(data))
        self.strings = [text.decode() for text in profile.fields[6]]
        assert self.strings[0] == ""
        names = {function[1]: self.strings[function[2]] for function in profile.each(5)}
        frames = {location[1]: [names[line[1]] for line in location.each(4)]
                  for location in profile.each(4)}
        self.columns = [Counter() for _ in profile.each(1)]
        for sample in profile.each(2):
            stack = tuple(name for at in sample.packed(1) for name in frames[at])[::-1]
            for column, value in zip(self.columns, sample.packed(2)):
                column[stack] += value
        self.stacks = self.columns[1]


class Perfetto:
    """Amounts are counts of samples, as in its viewer."""

    def __init__(self, data):
        self.packets = Message(data).each(1)
        self.tables = tables = defaultdict(dict)
        self.stacks = Counter()
        self.samples = []
        assert self.packets[0][13] == 1, "the first packet must clear the incremental state"
        for packet in self.packets:
            assert packet[10], "a packet needs a sequence"
            for interned in packet.each(12):
                for field in list(interned.fields):
                    for entry in interned.each(field):
                        assert entry[1] and entry[1] not in tables[field]
                        tables[field][entry[1]] = entry
            for sample in packet.each(66):
                if not sample[17]:
                    frames = [tables[6][iid] for iid in tables[7][sample[4]].fields[2]]
                    assert all(frame[3] in tables[19] for frame in frames)
                    self.stacks[tuple(tables[5][frame[2]][2].decode() for frame in frames)] += 1
                    self.samples.append(sample)


class Speedscope:
    def __init__(self, data):
        self.file = json.loads(data.decode())
        names = [frame["name"] for frame in self.file["shared"]["frames"]]
        events = defaultdict(Counter)
        for profile in self.file["profiles"]:
            assert len(profile["samples"]) == len(profile["weights"])
            assert profile["endValue"] == sum(profile["weights"])
            stacks = events[profile["name"].rsplit(", ", 1)[-1]]
            for stack, weight in zip(profile["samples"], profile["weights"]):
                stacks[tuple(names[frame] for frame in stack)] += weight
        self.stacks, *self.others = list(events.values()) or [Counter()]


class Firefox:
    TABLES = ("samples", "markers", "stackTable", "frameTable", "funcTable", "resourceTable",
              "nativeSymbols")

    def __init__(self, data):
        self.file = json.loads(data.decode())
        self.stacks = Counter()
        for thread in self.file["threads"]:
            for table in map(thread.get, self.TABLES):
                assert {len(column) for column in table.values()
                        if isinstance(column, list)} == {table["length"]}
            samples = thread["samples"]
            assert samples["time"] == sorted(samples["time"])
            scale = {"samples": 1, "tracing-ms": 10**6}[samples["weightType"]]
            for stack, weight in zip(samples["stack"], samples["weight"]):
                names = tuple(self.name(thread, frame) for frame in self.frames(thread, stack))
                self.stacks[names] += round(weight * scale)

    @staticmethod
    def frames(thread, stack):
        frames = []
        while stack is not None:
            frames.insert(0, thread["stackTable"]["frame"][stack])
            stack, later = thread["stackTable"]["prefix"][stack], stack
            assert stack is None or stack < later
        return frames

    @staticmethod
    def name(thread, frame):
        function = thread["frameTable"]["func"][frame]
        return thread["stringArray"][thread["funcTable"]["name"][function]]


class Perfview:
    """`stacks` leaves out the frames of processes, threads and states, which `whole` has."""

    def __init__(self, data):
        self.root = ElementTree.fromstring(data)
        frames, calls, samples = source = self.root.find("StackSource")
        for part in source:
            assert [int(row.get("ID")) for row in part] == list(range(int(part.get("Count"))))
        paths = {"-1": ()}
        for call in calls:
            paths[call.get("ID")] = (*paths[call.get("CallerID")],
                                     frames[int(call.get("FrameID"))].text)
        self.stacks, self.whole = Counter(), Counter()
        for sample in samples:
            path, metric = paths[sample.get("StackID")], int(sample.get("Metric").replace(".", ""))
            self.whole[path] += metric
            self.stacks[tuple(name.split("!", 1)[-1] for name in path
                              if not re.match(r"Process |Thread |[A-Z]+_TIME", name))] += metric


class Script:
    HEADER = re.compile(r"([^\s#].*?) +(\d+)/(\d+) +(?:\[\d+\] +)?\d+\.\d{6}: +(\d+) (\S+): ")
    FRAME = re.compile(r"\t *[0-9a-f]+ (.+?)(?:\+0x[0-9a-f]+)? \((.+)\)")

    def __init__(self, data):
        events = defaultdict(Counter)
        self.threads = set()
        *records, rest = re.sub(r"(?m)^#.*\n", "", data.decode()).split("\n\n")
        assert rest == ""
        for header, *frames in (record.split("\n") for record in records):
            thread, _, _, period, event = self.HEADER.fullmatch(header).groups()
            self.threads.add(thread)
            events[event][tuple(self.FRAME.fullmatch(line)[1]
                                for line in frames[::-1])] += int(period)
        self.stacks, *self.others = list(events.values()) or [Counter()]


class Svg:
    """From the picture's geometry alone: `widths` maps each box's path to its share of the root."""

    def __init__(self, data):
        self.root = ElementTree.fromstring(data)
        self.widths, self.details = Counter(), {}
        above = []
        for title, rect, *_ in self.root.find(f"{SVG}g"):
            x, y, width = (float(rect.get(key)) for key in ("x", "y", "width"))
            name, detail = title.text[:-1].rsplit(" (", 1)
            above = [box for box in above if box[1] < y]
            assert all(left - 0.01 < x and x + width < left + span + 0.01 for left, _, span,
                       _ in above)
            above.append((x, y, width, name))
            path = tuple(box[3] for box in above)
            self.widths[path] += width / above[0][2]
            self.details[path] = detail
        self.text = "\n".join(text.text or "" for text in self.root.findall(f"{SVG}text"))


READERS = {"pprof": Pprof, "firefox": Firefox, "speedscope": Speedscope, "perfview": Perfview,
           "script": Script, "perfetto": Perfetto, "svg": Svg}


class Exports(Case):
    def export(self, format, *arguments):
        self.ringtail("export", "--format", format, "-o", "out", *arguments)
        return (self.folder / "out").read_bytes()

    def read(self, format, *arguments):
        return READERS[format](self.export(format, *arguments))

    def folded(self, *arguments):
        stacks = Counter()
        for _, frames, count in self.stacks(*arguments).lines:
            stacks[tuple(re.sub(r"_\[k\]$", "", frame) for frame in frames)] += count
        return stacks
