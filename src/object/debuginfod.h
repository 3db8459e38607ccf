/* A client of the servers in DEBUGINFOD_URLS. Its library is loaded only when one is opened. */
#pragma once

#include <ringtail/common.h>

#include "object/object.h"

struct rt_debuginfod;

/* Connects to nothing yet. Fails if no server is named, or the library is not installed. */
int rt_debuginfod_open(struct rt_debuginfod **client, struct ringtail_error *error);
void rt_debuginfod_close(struct rt_debuginfod *client);

/*
 * Downloads a debug file or a binary, unless it is in the cache. The caller frees `*path`.
 * -ENOENT if no server has it.
 */
int rt_debuginfod_fetch(struct rt_debuginfod *client, const struct rt_build_id *id, bool binary,
                        char **path);
