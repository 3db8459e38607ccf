"""Recordings written from docs/format.md, with good checksums and contents that no recorder has."""

import ctypes
import re
import struct

HEADER = b"\x89RTAIL\r\n" + struct.pack("<II", 1, 0)
ROWS = 65536
DEPTH = 32768

zstd, xxhash = ctypes.CDLL("libzstd.so.1"), ctypes.CDLL("libxxhash.so.0")
zstd.ZSTD_compress.restype = ctypes.c_size_t
xxhash.XXH3_64bits_withSeed.restype = ctypes.c_uint64


def checksum(data, seed=0):
    return xxhash.XXH3_64bits_withSeed(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(seed))


def chunk(kind, plain):
    room = ctypes.create_string_buffer(len(plain) + len(plain) // 100 + 100)
    size = zstd.ZSTD_compress(room, ctypes.c_size_t(len(room)),
                              plain, ctypes.c_size_t(len(plain)), 1)
    stored = room[:size]
    header = struct.pack("<4sIII", kind.encode(), 1, size, len(plain))
    return header + struct.pack("<Q", checksum(stored, checksum(header))) + stored


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def deltas(values):
    steps = [ctypes.c_int64(b - a).value for a, b in zip([0, *values], values)]
    return [2 * step if step >= 0 else -2 * step - 1 for step in steps]


def table(kind, columns):
    """`columns` has the coded values of some columns, by number. The others are zero."""
    coded = {number: b"".join(map(varint, values)) for number, values in columns.items()}
    return chunk(kind, varint(len(next(iter(columns.values())))) + b"".join(
        varint(number) + varint(len(data)) + data for number, data in coded.items()))


def strings(*texts):
    return chunk("STRS", b"".join(text.encode() + b"\0" for text in texts))


def start():
    """One of each: string 1 is a short name, string 2 a long one, and there is one sample."""
    return (HEADER + strings("name", "x" * 65535) + table("RUNS", {1: [1]})
            + table("EVTS", {1: [1]}) + table("MODS", {1: [1]}) + table("FUNC", {3: [2]})
            + table("LOCS", {1: [0]}) + table("NODE", {1: [1]}) + table("THRD", {3: [1]})
            + table("SMPL", {2: [2], 3: [2]}))


def many_threads(count):
    """Threads 1 to `count`, each with a name of its own."""
    return (strings(*(f"t{i}" for i in range(count)))
            + table("THRD", {2: [2] * count, 3: range(3, 3 + count)}))


def samples(nodes, threads):
    return table("SMPL", {2: deltas([1] * len(nodes)), 3: deltas(nodes), 4: deltas(threads)})


def deep_stack():
    """Makes node DEPTH the leaf of the deepest stack that a file may have."""
    return table("NODE", {1: [1] * (DEPTH - 1)})


# What follows start() in small files that ask for gigabytes or minutes.
BOMBS = {
    "strings": lambda: chunk("STRS", bytes(64 << 20)) * 100,
    "long strings": lambda: strings(*["y" * 65535] * 1000) * 100,
    "samples": lambda: samples([1] * ROWS, [0] * ROWS) * 2000,
    "nodes": lambda: table("NODE", {1: range(2, 8194)}) + table("NODE", {1: [8192] * ROWS}) * 2000,
    "events": lambda: table("EVTS", {1: [1] * 4096}) * 1000,
    "followers": lambda: table("EVTS", {1: [1] * 4096, 3: [1] * 4096}) * 1000,
    "notes": lambda: table("NOTE", {3: [2] * 1024}) * 1000,
    "modules": lambda: table("MODS", {1: [2] * 1024}) * 1000,
    "functions": lambda: table("FUNC", {2: [2] * ROWS}) * 2000,
    "long names": lambda: table("FUNC", {3: deltas([2] * 1024)}) * 1000,
    "threads": lambda: table("THRD", {1: [2] * ROWS, 2: [2] * ROWS}) * 2000,
    "columns": lambda: chunk("TOTL", b"\1" + b"\x7f\0" * ((32 << 20) - 1)) * 100,
    "inlined calls": lambda: (
        table("LOCS", {3: [1] * 255})
        + table("NODE", {1: [1] * (DEPTH - 1), 2: deltas([255] * (DEPTH - 1))})
        + samples([DEPTH] * 100, [0] * 100)),
    "a deep stack in many threads": lambda: (
        deep_stack() + many_threads(20000) + samples([DEPTH] * 20000, list(range(20000)))),
    "a deep stack in two threads by turns": lambda: (
        deep_stack() + many_threads(1) + samples([DEPTH] * ROWS, [0, 1] * (ROWS // 2)) * 10),
}


# For each column of each table: the width of a number, or the table that it refers to. A "d" before
# either means that the column holds differences.
COLUMNS = {
    "RUNS": "STRS STRS STRS STRS 64 64", "EVTS": "STRS 32 32 64 64 32", "NOTE": "32 STRS STRS",
    "MODS": "STRS STRS 32", "FUNC": "MODS d64 dSTRS dSTRS", "LOCS": "dFUNC 64 32 STRS 32",
    "RNAM": "dLOCS dLOCS", "NODE": "parent dLOCS", "THRD": "d32 d32 STRS",
    "SMPL": "d64 d64 dNODE dTHRD 32 EVTS 16 32 54", "CNTR": "dSMPL EVTS 64", "GAPS": "d64 32 64",
    "ETOT": "EVTS 64 64", "TOTL": "64 64 64 64 64 64 64 64 64 32 32 64",
}
ODD_TEXTS = ["main", "cpu-clock", "/a/b", "[", "[]", "a;b\n\x1b[0m</script>\"", "é" * 300, "%s%n"]


def odd_column(chance, kind, count, sizes):
    target = kind.removeprefix("d")
    if kind == "parent":
        return [chance.randint(1, sizes["NODE"] + row) for row in range(count)]
    if target in sizes:
        values = [chance.randrange(sizes[target]) for _ in range(count)]
    else:
        top = 1 << int(target)
        edges = [top // 2 - 1, top // 2, top - 1]
        values = chance.choices([0, 0, 0, 1, 1, 2, 3, 999, *edges], k=count)
    return deltas(values) if kind != target else values


def odd_recording(chance):
    """A few rows of most tables, with sound references and any numbers at all."""
    sizes = {"STRS": 1 + len(ODD_TEXTS), "NODE": 1}
    data = HEADER + strings(*ODD_TEXTS)
    for name, kinds in COLUMNS.items():
        if chance.random() < 0.05 or set(re.findall("[A-Z]+", kinds)) - set(sizes):
            continue
        count = chance.randint(1, 12 if name in ("NODE", "SMPL") else 4)
        columns = {number: odd_column(chance, kind, count, sizes)
                   for number, kind in enumerate(kinds.split(), 1)}
        if name == "LOCS":
            columns[3][0] = 0
        data += table(name, columns)
        sizes[name] = sizes.get(name, 0) + count
    return data
