/* Spends its time three inlined calls deep, below a caller that is itself inlined. */
#include <stdlib.h>

#include "spin.h"

#define INLINED static inline __attribute__((always_inline))

INLINED void inner(long milliseconds)
{
    spin(milliseconds); /* line of inner */
}

INLINED void middle(long milliseconds)
{
    inner(milliseconds); /* line of middle */
}

static OWN_FRAME void holder(long milliseconds)
{
    middle(milliseconds); /* line of holder */
    __asm__ volatile("");
}

INLINED void relay(long milliseconds)
{
    holder(milliseconds); /* line of relay */
}

OWN_FRAME int main(int argc, char **argv)
{
    relay(argc > 1 ? strtol(argv[1], NULL, 10) : 30); /* line of main */
    return 0;
}
