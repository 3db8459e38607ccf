/*
 * A process beside top, which outlives it. It holds a command's output back while top has the
 * screen, and writes it afterwards. If top is killed, it gives the terminal back first.
 */
#pragma once

#include <ringtail/common.h>

/* With this much held back, the command has to wait, as it would for a terminal. */
#define GUARD_OUTPUT_LIMIT (64 << 20)

struct guard {
    int control_fd;
    /* What the command has written so far. */
    int output_fd;
    /* The end that the command writes to, until it has been lent. */
    int command_fd;
    /* Our own standard descriptors, while the command's stand in their place. */
    int saved_fds[3];
};

#define GUARD_INIT     \
    {                  \
        -1, -1, -1,    \
        {              \
            -1, -1, -1 \
        }              \
    }

/* After terminal_prepare(), and before any thread. `output_path` is made, and removed at once. */
int guard_start(struct guard *guard, const char *output_path, struct ringtail_error *error);

/*
 * A command that is forked between these two writes to the guard where it would have written to
 * the terminal, and reads nothing where it would have read the keys.
 */
void guard_lend(struct guard *guard);
void guard_take_back(struct guard *guard);

/* Returns once all output so far is on the terminal. Any more then goes straight there. */
void guard_flush(struct guard *guard);
/* A scope guard. */
void guard_close(struct guard *guard);
