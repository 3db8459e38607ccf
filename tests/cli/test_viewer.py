"""The HTML page. This makes the pages, and viewer_tests.mjs uses them in a browser."""

import json
import re
from pathlib import Path

from made_up import BLOCKED, COUNT, KERNEL, PREEMPTED, UNSAMPLED, Recording
from node_support import need_node_modules
from support import ROOT, Case

MS = 10**6
COPY_LIMIT = 2
# Each with the way in which the page shows it.
HOSTILE = {
    b"</script><script>document.title=1</script>": "</script><script>document.title=1</script>",
    b"<!--<script>": "<!--<script>",
    b"<img src=x onerror=document.title=1>": "<img src=x onerror=document.title=1>",
    b"a;b \"c\" 'd' \\ &amp; @SCRIPT@": "a;b \"c\" 'd' \\ &amp; @SCRIPT@",
    b"line\nbreak \x1b[31m": "line\\x0abreak \\x1b[31m",
    b"bad\xff\xc3 caf\xc3\xa9 \xe2\x80\xae": "bad\\xff\\xc3 caf\u00e9 \\xe2\\x80\\xae",
    b"__proto__": "__proto__",
}


def shop():
    """One second of two threads, with a sample in the middle of each millisecond that they run."""
    recording = Recording("shop --open")
    clock = recording.event("cpu-clock")
    faults = recording.event("page-faults", COUNT, leader=clock)
    main = recording.thread(10, 10, "shop")
    worker = recording.thread(10, 11, "worker")
    for thread, start, end, frames in (
            (main, 0, 300, ("main", "parse", ("read", "/lib/libc.so"))),
            (main, 300, 400, ("main", "parse")),
            (main, 400, 700, ("main", "walk", "walk", "hash")),
            (main, 700, 900, ("main", "walk", "hash")),
            (main, 900, 1000, ("main", "operator[]", ("fault", KERNEL))),
            (worker, 500, 750, ("start", "hash"))):
        for time in range(start, end):
            sample = recording.sample(clock, thread, time * MS + MS // 2, MS, frames)
            if "parse" in frames or "operator[]" in frames:
                recording.counter(sample, faults, 1 if "parse" in frames else 16)
    return recording


def waits():
    """A thread that runs for 200 ms, sleeps for 600 in two pieces, and is preempted for 150."""
    recording = Recording("waits")
    clock = recording.event("cpu-clock")
    blocked = recording.event("blocked", role=BLOCKED)
    preempted = recording.event("preempted", role=PREEMPTED)
    unsampled = recording.event("unsampled", role=UNSAMPLED)
    thread = recording.thread(10, 10, "waits")
    for time in range(1, 201):
        recording.sample(clock, thread, time * MS, MS, ("main", "work"))
    recording.sample(blocked, thread, 700 * MS, 500 * MS, ("main", "sleep"))
    recording.sample(blocked, thread, 800 * MS, 100 * MS, ("main", "sleep"))
    recording.sample(preempted, thread, 950 * MS, 150 * MS, ("main", "work", "[preempted]"))
    recording.sample(unsampled, thread, 1000 * MS, 50 * MS, ("[not sampled]",))
    return recording


def hostile():
    recording = Recording(b"".join(HOSTILE))
    for number, name in enumerate(HOSTILE):
        recording.warning(name)
        event, thread = recording.event(name), recording.thread(10, 10 + number, name)
        module = name.replace(b"/", b"|")
        recording.sample(0, thread, number * MS, (100 - number) * MS, [(name, module)])
        recording.sample(event, thread, number * MS, MS, [(name, module)])
    return recording


def crowd():
    """Thousands of threads and of narrow frames, a very deep stack, and losses."""
    recording = Recording("crowd")
    clock = recording.event("cpu-clock")
    for number in range(3000):
        thread = recording.thread(10, 10 + number, f"thread {number}")
        recording.sample(clock, thread, number * MS // 3, MS, (f"task{number:04}",))
    recording.sample(clock, 0, 0, 1000 * MS, ["again"] * 30000 + ["bottom"], COPY_LIMIT)
    recording.gap(500 * MS, 1234)
    return recording


def empty():
    recording = Recording("true")
    recording.event("cpu-clock")
    return recording


class Page(Case):
    def export(self, make, *options):
        name = make.__name__
        make().write(self.folder / f"{name}.rt", 1000 * MS, 2000 * MS, 500 * MS)
        self.ringtail("export", f"{name}.rt", "-o", f"{name}.html", *options)
        return (self.folder / f"{name}.html").read_text()

    def data(self, page):
        return json.loads(re.search('<script id="profile"[^>]*>([^<]*)</script>', page)[1])

    def test_names_cannot_leave_the_data(self):
        data = self.data(self.export(hostile))
        self.assertEqual([name for name, _, _ in data["functions"]], list(HOSTILE.values()))
        self.assertEqual([thread["name"] for thread in data["threads"]], list(HOSTILE.values()))

    def test_the_view_that_was_asked_for_comes_first_and_each_comes_once(self):
        for first in ("cpu", "off-cpu", "wall"):
            data = self.data(self.export(waits, "--view", first))
            views = [view["kind"] for view in data["views"]]
            self.assertEqual((views[0], sorted(views)), (first, ["cpu", "off-cpu", "wall"]))

    def test_what_a_filter_left_out_is_not_in_the_page(self):
        data = self.data(self.export(shop, "--tid", "11"))
        self.assertEqual([name for name, _, _ in data["functions"]], ["start", "hash"])
        self.assertEqual([thread["name"] for thread in data["threads"] if thread], ["worker"])

    def test_in_a_browser(self):
        need_node_modules(self)
        self.need_program("chromium", "chromium")
        for make in (shop, waits, hostile, crowd, empty):
            page = self.export(make)
        (self.folder / "cut.html").write_text(page[:page.rindex("</script>") - 10])
        (self.folder / "hostile.json").write_text(json.dumps(list(HOSTILE.values())))
        (self.folder / "text").write_text("main;hash 3000000\nmain 1000000\n")
        self.ringtail("export", "text", "-o", "folded.html")
        real = ROOT / "tests" / "fixtures" / "version-1.rt"
        self.ringtail("export", real, "-o", "real.html")
        report = self.ringtail("report", real, "--no-tree", "-n", "0")
        (self.folder / "real.txt").write_text(report.stdout)
        process = self.spawn("node", Path(__file__).with_name("viewer_tests.mjs"))
        stdout, stderr = process.communicate(timeout=240)
        self.assertEqual(process.returncode, 0, stdout + stderr)
