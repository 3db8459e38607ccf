/* A command that is forked at once, and held before its exec until everything is ready. */
#pragma once

#include <sys/resource.h>

#include <ringtail/common.h>

struct rt_command {
    /* 0 if there is no command. */
    int pid;
    /* Our end of the socket on which the child waits; -1 once it is released. */
    int hold_fd;
    bool ended;
    /* As from waitpid, or -1. */
    int status;
    char *program;
};

#define RT_NO_COMMAND ((struct rt_command){.hold_fd = -1, .status = -1})

/* `descriptor_limit`, unless NULL, is the command's in place of the caller's present one. */
int rt_command_hold(struct rt_command *command, const char *const *argv,
                    const struct rlimit *descriptor_limit, struct ringtail_error *error);

/* Lets it exec, and waits to learn whether that worked. */
int rt_command_release(struct rt_command *command, struct ringtail_error *error);

/* Collects its status if it has ended, without waiting. */
bool rt_command_has_ended(struct rt_command *command);

/* Ends a command that is still held. One that was released runs on. */
void rt_command_free(struct rt_command *command);
