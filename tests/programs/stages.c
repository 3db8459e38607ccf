/*
 * Does a fixed amount of work in four functions, so its time follows the machine's speed.
 * Usage: stages ROUNDS LOAD PARSE SORT STORE, the last four in millions of steps over all rounds.
 */
#include <stdint.h>
#include <stdlib.h>

#include "spin.h"

static inline __attribute__((always_inline)) void step(long count)
{
    uint64_t state = 1;
    for (long i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

static OWN_FRAME void load(long count)
{
    step(count);
}

static OWN_FRAME void parse(long count)
{
    step(count);
}

static OWN_FRAME void sort(long count)
{
    step(count);
}

static OWN_FRAME void store(long count)
{
    step(count);
}

OWN_FRAME int main(int argc, char **argv)
{
    void (*const stages[])(long) = {load, parse, sort, store};
    const long rounds = argc == 6 ? strtol(argv[1], NULL, 10) : 0;
    for (long round = 0; round < rounds; round++)
        for (int i = 0; i < 4; i++)
            stages[i](strtol(argv[2 + i], NULL, 10) * 1000000 / rounds);
    return rounds > 0 ? 0 : 2;
}
