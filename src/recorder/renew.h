/* Starts a builder on a new profile, and frees what the last one alone needed. */
#pragma once

#include "recorder/waits.h"

/* How many rows a profile had before its first record. Every later profile starts with them. */
struct rt_preamble {
    size_t strings;
    size_t notes;
};

/* Adds the notes that would otherwise wait for the end of the recording. */
int rt_renew_conclude(struct rt_builder *builder);

/* The new profile's run is the old one's, which the caller gives its own times. */
int rt_renew(struct rt_builder *builder, struct rt_waits *waits, struct rt_preamble preamble);
