/* Computes for a moment, then touches new pages, then seeks to the offsets 0 to 4. */
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define BYTES (8 << 20)

static OWN_FRAME void first(void)
{
    spin(80);
}

static OWN_FRAME void second(volatile char *memory)
{
    for (size_t i = 0; i < BYTES; i += 4096)
        memory[i] = 1;
    spin(40);
}

OWN_FRAME int main(void)
{
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise(memory, BYTES, MADV_NOHUGEPAGE);
    first();
    second(memory);
    for (off_t offset = 0; offset < 5; offset++)
        lseek(STDIN_FILENO, offset, SEEK_SET);
    return 0;
}
