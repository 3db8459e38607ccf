/* What /proc tells of a process only while it lives. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct rt_identity {
    /* Its pid as it sees it itself, in its innermost namespace. */
    int own_pid;
    bool in_namespace;
    /* The owner of the files that it creates. */
    uid_t user;
    /* On CLOCK_REALTIME, and up to a clock tick early. */
    uint64_t start_time;
    /* A folder that shows its mounts, in /proc. */
    char root[64];
};

/* Leaves `identity` as it is on failure. -ESRCH if the process has ended. */
int rt_identity_read(int pid, struct rt_identity *identity);
