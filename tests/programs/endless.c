/* Works until the file "stop" appears or its folder is removed, mostly in hot(). */
#include <stdio.h>
#include <unistd.h>

#include "spin.h"

static OWN_FRAME void hot(long milliseconds)
{
    spin(milliseconds);
}

static OWN_FRAME void often(void)
{
    hot(12);
}

static OWN_FRAME void seldom(void)
{
    hot(4);
}

static OWN_FRAME void calm(void)
{
    spin(3);
}

OWN_FRAME int main(void)
{
    /* Neither is flushed by hand. */
    printf("\033[2Jto standard output\n");
    fprintf(stderr, "to standard error\n");
    for (char folder[4096]; access("stop", F_OK) != 0 && getcwd(folder, sizeof folder);) {
        often();
        seldom();
        calm();
        /* The screen needs its turn too. */
        usleep(20000);
    }
    return 7;
}
