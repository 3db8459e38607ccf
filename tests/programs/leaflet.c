/* A library that works for a moment, in a function that each copy can rename. */
#include "spin.h"

#ifndef MILLISECONDS
#define MILLISECONDS 150
#endif

static OWN_FRAME void leaflet_0000(void)
{
    spin(MILLISECONDS);
}

OWN_FRAME void entry(void)
{
    leaflet_0000();
}
