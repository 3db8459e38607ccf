/* Usage: paths COUNT DEPTH. Faults a page in at the end of each of COUNT different call paths. */
#include <stdlib.h>
#include <sys/mman.h>

#include "spin.h"

static volatile char *page;

static void step(unsigned path, int depth);

/* NOLINTBEGIN(misc-no-recursion) */
static OWN_FRAME void left(unsigned path, int depth)
{
    step(path, depth);
}

static OWN_FRAME void right(unsigned path, int depth)
{
    step(path, depth);
}

static inline __attribute__((always_inline)) void step(unsigned path, int depth)
{
    if (depth == 0) {
        *page = 1;
        madvise((void *)page, 1, MADV_DONTNEED);
    } else if (path & 1) {
        left(path >> 1, depth - 1);
    } else {
        right(path >> 1, depth - 1);
    }
}
/* NOLINTEND(misc-no-recursion) */

int main(int argc, char **argv)
{
    page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 3 || page == MAP_FAILED)
        return 2;
    for (long path = strtol(argv[1], NULL, 10); path > 0; path--)
        left((unsigned)path, (int)strtol(argv[2], NULL, 10));
    return 0;
}
