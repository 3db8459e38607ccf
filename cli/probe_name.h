/* Probes as people name them. The library takes a uprobe only as a path and an offset. */
#pragma once

#include <ringtail/common.h>

/*
 * For uprobe:FILE:FUNCTION[+OFFSET], gives the library's name for it, which the caller frees. For
 * any other event it gives NULL, having checked a kprobe's function.
 */
int probe_name_resolve(const char *name, char **resolved, struct ringtail_error *error);
