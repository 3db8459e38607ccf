/*
 * The kernel's function names over time.
 *
 * Modules and BPF programs come and go. Records tell of the programs that the profiled threads
 * load. For all else kallsyms is read again, but seldom, since that takes 50 ms or more.
 */
#pragma once

#include <ringtail/record.h>

#include "symbol/kallsyms.h"

struct rt_announced_symbol {
    uint64_t start;
    uint64_t end;
    uint64_t time;
    char *name;
    const char *owner;
};

/* Times are those of records. All zeros is a new one. */
struct rt_kernel_names {
    /* NULL for RT_KALLSYMS. */
    const char *path;
    /* What to add to a record's time to get CLOCK_MONOTONIC. */
    uint64_t monotonic_offset;
    struct rt_kallsyms listed;
    /* 0 until names are needed. */
    uint64_t read_time;
    /* How many reads in a row did not find the address that they were made for. */
    unsigned misses;
    /* Names were needed, and kallsyms was refused or hid its addresses. */
    bool hidden;
    /* A negative errno, if a read failed for lack of descriptors. It is tried again. */
    int shortage;
    /* In order, and without overlaps. */
    RT_VECTOR(struct rt_announced_symbol) announced;
};

int rt_kernel_names_apply(struct rt_kernel_names *names,
                          const struct ringtail_kernel_symbol *symbol, uint64_t time);

/* Reads kallsyms, if what is known is too old to name an address that was sampled at this time. */
int rt_kernel_names_prepare(struct rt_kernel_names *names, uint64_t address, uint64_t time);

/* Whether shortages have kept kallsyms from being read at all. */
static inline bool rt_kernel_names_are_overdue(const struct rt_kernel_names *names)
{
    return names->shortage && names->listed.core.marks.count == 0;
}

/* Whether it lies in the kernel proper, whose names never change. */
bool rt_kernel_names_in_core(const struct rt_kernel_names *names, uint64_t address);

/* The name is NULL in a gap, and the owner in the kernel proper too. Lent until the next change. */
struct rt_loaded_symbol rt_kernel_names_find(const struct rt_kernel_names *names, uint64_t address);

void rt_kernel_names_free(struct rt_kernel_names *names);
