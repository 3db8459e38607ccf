/*
 * Takes a page fault in each of two stubs. A stub is a single jump, on which a clock's samples need
 * never fall.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

extern char etext[];

/* With its address taken, a function's stub is in .plt.got, where the linker has that. */
long (*volatile taken)(long);

struct pages {
    /* Called through no stub. */
    int (*advise)(void *, size_t, int);
    uintptr_t start;
    uintptr_t size;
};

/* Unmaps the program's code, except for the page that is running. */
static inline __attribute__((always_inline)) void drop_code(struct pages pages, void *running)
{
    const uintptr_t kept = (uintptr_t)running & -pages.size;
    const uintptr_t after = kept + pages.size;
    pages.advise((void *)pages.start, kept - pages.start, MADV_DONTNEED);
    pages.advise((void *)after, (uintptr_t)etext - after, MADV_DONTNEED);
}

int main(void)
{
    const uintptr_t size = getauxval(AT_PAGESZ);
    const struct pages pages = {dlsym(RTLD_DEFAULT, "madvise"), getauxval(AT_PHDR) & -size, size};
    taken = labs;
    /* The calls get a page of their own, at any page size. */
    __asm__ volatile(".balign 65536" ::: "memory");
calls:
    drop_code(pages, &&calls);
    volatile long sum = abs(0);
    drop_code(pages, &&calls);
    sum += labs(sum);
    __asm__ volatile(".balign 65536" ::: "memory");
    return (int)sum;
}
