/*
 * Learning which threads have inherited a session's events, which the kernel does not tell.
 *
 * A witness is an inherited dummy that reports context switches, forks and exits. It is opened on a
 * thread after all of the session's events, so any thread that it reports on has them all.
 */
#pragma once

#include <ringtail/ring.h>

#include "base/vector.h"

struct rt_witness_ring {
    int cpu;
    int owner_fd;
    struct ringtail_ring *ring;
};

/* All zeros is a witness with no rings, which sees nothing. */
struct rt_witness {
    RT_VECTOR(struct rt_witness_ring) rings;
    rt_ints fds;
};

struct rt_sighting {
    /* A thread that has the witness. */
    int tid;
    /* The thread that it has just started, or 0. */
    int child;
};

/* A witness that sees less only proves less, so a failure of these two is no error. */
void rt_witness_add_cpu(struct rt_witness *witness, int cpu);
void rt_witness_add_thread(struct rt_witness *witness, int tid);

/* Takes the next sighting, in no particular order. */
bool rt_witness_next(struct rt_witness *witness, struct rt_sighting *sighting);

void rt_witness_free(struct rt_witness *witness);
