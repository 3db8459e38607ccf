/* Other programs, as a second opinion. */
#pragma once

#include <stdbool.h>

/* Starts a program with its output going to `output_fd`, or nowhere for -1. Gives its pid. */
int tool_start(const char *const *argv, int output_fd);

bool tool_exists(const char *name);
