/* A library that is built twice, with different names and frame sizes, to be loaded at one address.
 */
#include "spin.h"

#ifndef NAME
#define NAME one
#define FRAME 64
#endif

static OWN_FRAME void NAME(void)
{
    char frame[FRAME];
    __asm__ volatile("" : : "r"(frame) : "memory");
    spin(150);
}

OWN_FRAME void entry(void)
{
    NAME();
}
