/* Structs that the caller allocates, which start with their size and may be older or newer. */
#pragma once

#include <ringtail/common.h>

#define RT_END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/*
 * Copies the caller's options, which may be NULL, into a struct of our own size. `last` is the last
 * field that the struct had in the first release.
 */
#define rt_options_import(ours, theirs, last, error) \
    rt_sized_import((ours), sizeof *(ours), (theirs), RT_END_OF(__typeof__(*(ours)), last), (error))

/* Copies a result into the caller's struct, and zeroes any part of it that we do not know. */
#define rt_result_export(theirs, ours, last) \
    rt_sized_export((theirs), (ours), sizeof *(ours), RT_END_OF(__typeof__(*(ours)), last))

int rt_sized_import(void *ours, size_t our_size, const void *theirs, size_t first_size,
                    struct ringtail_error *error);
int rt_sized_export(void *theirs, const void *ours, size_t our_size, size_t first_size);

/* Refuses flags that this version does not know. */
int rt_flags_check(uint32_t flags, uint32_t known, const char *field, struct ringtail_error *error);
