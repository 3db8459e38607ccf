/* Taking the terminal over, and giving it back however we stop. There is only one. */
#pragma once

#include <ringtail/common.h>

/* Checks that there is a terminal that will do, and changes nothing. Before any fork or thread. */
int terminal_prepare(struct ringtail_error *error);

/* Starts ncurses. From here to terminal_close(), one thread makes the calls. */
int terminal_open(struct ringtail_error *error);
void terminal_close(void);

enum terminal_state {
    TERMINAL_OURS,
    /* We run in the background, and must neither draw nor read. */
    TERMINAL_AWAY,
    TERMINAL_GONE,
};

/* Waits for a key, a signal or terminal_wake(), and deals with a suspension or a new size. */
enum terminal_state terminal_wait(int timeout_ms);
/* For any thread. */
void terminal_wake(void);

/* Gives it back without ncurses, if we have it. For a signal handler, or a fork that outlives us.
 */
void terminal_rescue(void);
