/* Processes whose work a recording does not cover, as the kernel let go of them or it ended first.
 */
#pragma once

#include "process/tasks.h"
#include "profile/profile.h"

/* All zeros is an empty one. */
struct rt_unseen {
    /* From the id of a process that seemed to exit in the middle of an exec, to its name + 1. */
    struct rt_map detached;
};

/* Call it with each side-band record, once `tasks` has had it. */
int rt_unseen_apply(struct rt_unseen *unseen, const struct rt_tasks *tasks,
                    struct rt_profile *profile, const struct ringtail_record *record);

/* For the end of a recording. `ended_command` is the target, if that is a command that exited. */
int rt_unseen_add_notes(const struct rt_unseen *unseen, const struct rt_tasks *tasks,
                        struct rt_profile *profile, int ended_command);

void rt_unseen_free(struct rt_unseen *unseen);
