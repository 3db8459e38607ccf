/* A program that runs the one of its scenarios that its first argument names. */
#pragma once

#include <stdio.h>
#include <string.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

/* The list ends with a NULL name. Inlined, so that main is each scenario's caller. */
static inline __attribute__((always_inline)) int run_scenario(const struct scenario *scenarios,
                                                              int argc, char **argv)
{
    for (const struct scenario *scenario = scenarios; argc > 1 && scenario->name; scenario++) {
        if (strcmp(argv[1], scenario->name) == 0) {
            scenario->run();
            return 0;
        }
    }
    fprintf(stderr, "%s: no such scenario\n", argv[0]);
    return 2;
}
