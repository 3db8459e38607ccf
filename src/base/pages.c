#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/system.h"

/* Fewer are not worth a system call. */
#define FEWEST_PAGES 8

void rt_pages_prepare(void *start, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    const size_t page = rt_system_page_size();
    const size_t skipped = -(uintptr_t)start % page;
    if (size > FEWEST_PAGES * page)
        madvise((char *)start + skipped, (size - skipped) / page * page, MADV_POPULATE_WRITE);
#else
    (void)start;
    (void)size;
#endif
}
