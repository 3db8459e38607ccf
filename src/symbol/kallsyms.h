/* The kernel's function names at one moment. */
#pragma once

#include "symbol/kernel_text.h"

#define RT_KALLSYMS "/proc/kallsyms"
#define RT_KERNEL_OWNER_BPF "bpf"

/* A function that can come and go: one of a kernel module, or a BPF program. */
struct rt_loaded_symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
    /* The module's name, or RT_KERNEL_OWNER_BPF. */
    const char *owner;
};

/* All zeros is an empty one. */
struct rt_kallsyms {
    struct rt_kernel_text core;
    /* The lines of loaded symbols, cut up in place. It owns their names. */
    rt_bytes lines;
    /* In order, and without overlaps. */
    RT_VECTOR(struct rt_loaded_symbol) loaded;
};

/* Finds nothing if the addresses are hidden, as they all read as zero then. Free it either way. */
int rt_kallsyms_read(struct rt_kallsyms *symbols, const char *path);

/* The same from the file's text, which it spoils. */
int rt_kallsyms_parse(struct rt_kallsyms *symbols, char *text);

/* NULL in the gaps. */
struct rt_loaded_symbol *rt_kallsyms_find_loaded(const struct rt_kallsyms *symbols,
                                                 uint64_t address);

/* Sets the size of the loaded function that starts at this address, which kallsyms leaves out. */
void rt_kallsyms_set_size(struct rt_kallsyms *symbols, uint64_t start, uint64_t size);

/* It also serves as a scope guard. */
void rt_kallsyms_free(struct rt_kallsyms *symbols);
