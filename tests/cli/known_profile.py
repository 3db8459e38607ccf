"""A recording that has one of everything, for the tests of exports."""

from made_up import BLOCKED, COUNT, KERNEL, MS, PREEMPTED, Recording, table

HOSTILE = b"a;b\"'\n</script>]]>&\x1b[2J\xff\xef\xbf\xbf"
COPY_LIMIT = 2

# A frame is an address and the functions there, outermost first, each with its line in shop.c.
MAIN = (0x1000, ("main", 10))
TOTAL = (0x2000, ("holder", 20), ("Cart<int>::total", 30))
NAP = (0x3000, ("nap", 40))
ODD = (0x4000, (HOSTILE, 0))
FAULT = (0xffffffff81000000 - 2**64, ("page_fault", 0))


class Shop(Recording):
    def __init__(self):
        super().__init__(b"shop " + HOSTILE, unix_start=17 * 10**17)
        self.program = self._add("MODS", self._string("/bin/shop"), self._string("ab00ff"), 0)
        self.kernel = self._add("MODS", self._string(KERNEL), 0, 1)
        self.cpu = self.clock()
        self.faults = self.event("page-faults", COUNT, leader=self.cpu)

    def _location(self, frame):
        address, *functions = frame
        module = self.kernel if address < 0 else self.program
        for depth, (name, line) in enumerate(functions):
            name = self._string(name)
            function = self._once("FUNC", module, 0 if depth else address, name, name)
            location = self._once("LOCS", function, 0 if depth else 0x10, int(depth > 0),
                                  self._string("/src/shop.c" if line else ""), line)
        return location

    def spend(self, count, event, thread, frames, milliseconds=1, faults=0, end=0):
        """Each thread has a CPU of its own, and its samples follow one another without a pause."""
        for _ in range(count):
            sample = self.run(thread, 1, *frames, event=event, weight=milliseconds * MS, end=end,
                              cpu=thread)
            if faults:
                self.counter(sample, self.faults, faults)


def write_known_profile(path):
    shop = Shop()
    blocked = shop.event("blocked", role=BLOCKED)
    preempted = shop.event("preempted", role=PREEMPTED)
    first, second = shop.thread(70, 70, "shop"), shop.thread(70, 71, b"#" + HOSTILE)
    shop.spend(6, shop.cpu, first, [MAIN, TOTAL])
    shop.spend(3, shop.cpu, first, [MAIN, TOTAL, FAULT], faults=7)
    shop.spend(2, blocked, first, [MAIN, NAP], 40)
    shop.spend(1, preempted, first, [MAIN, TOTAL], 5)
    shop.spend(1, shop.cpu, first, [MAIN], faults=1)
    shop.spend(2, shop.cpu, second, [ODD], faults=2, end=COPY_LIMIT)
    shop.spend(1, blocked, second, [ODD], 9)
    shop.warning(b"A note on " + HOSTILE)
    shop.gap(MS, 4)
    shop.write(path, 100 * MS)
    # One more loss, which no gap tells of.
    with open(path, "ab") as file:
        file.write(table("TOTL", [(100 * MS, 5, 0, 0, 0, 0, 0, 0, 0, 1)]))
