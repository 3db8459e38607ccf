/* tracefs, where the kernel lists its tracepoints. */
#pragma once

#include <ringtail/common.h>

#include "base/file.h"

/* Opens the root of tracefs. Where none is mounted, root gets a mount that no one else sees. */
int rt_tracefs_open(struct ringtail_error *error);

/* Reads one of a tracepoint's files, such as "id" or "format". The caller frees the text. */
int rt_tracefs_read(const char *system, const char *event, const char *file, char **text,
                    struct ringtail_error *error);
int rt_tracefs_id(const char *system, const char *event, uint64_t *id,
                  struct ringtail_error *error);

/* Appends the tracepoints that "SYSTEM:EVENT" with shell wildcards matches. -ENOENT for none. */
int rt_tracefs_match(const char *pattern, rt_names *matches, struct ringtail_error *error);

/* Whether someone defined this tracepoint as a uprobe. */
bool rt_tracefs_is_uprobe(const char *system, const char *event);
