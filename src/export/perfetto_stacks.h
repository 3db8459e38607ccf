/* Perfetto's interned callstacks, and the frames, mappings and strings that they refer to. */
#pragma once

#include "export/calls.h"
#include "export/protobuf.h"

/* Set `calls.profile`, and `calls.by_location`. The rest starts as zeros. */
struct rt_perfetto_stacks {
    struct rt_calls calls;
    size_t frames_written;
    struct rt_numbering callstacks;
    struct rt_numbering mappings;
    struct rt_numbering strings;
};

/* Gives the sample's callstack. If that is new, the open packet gets the interned data for it. */
int rt_perfetto_intern(struct rt_perfetto_stacks *stacks, const struct rt_sample_row *sample,
                       struct rt_protobuf *out, uint32_t *iid);
void rt_perfetto_stacks_free(struct rt_perfetto_stacks *stacks);
