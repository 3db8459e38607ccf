/* 300 threads that mostly sleep, two that work, and a stream of new ones, until input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static OWN_FRAME void *sleeper(void *unused)
{
    /* Anything that disturbs this thread, such as being stopped, is reported. */
    for (;;)
        if (usleep(500000) < 0)
            puts("disturbed");
    return unused;
}

static OWN_FRAME void *newcomer(void *unused)
{
    spin(25);
    return unused;
}

static OWN_FRAME void *spawner(void *unused)
{
    for (;;) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, newcomer, NULL) != 0)
            abort();
        pthread_join(thread, NULL);
        usleep(20000);
    }
    return unused;
}

static OWN_FRAME void *resident(void *unused)
{
    for (;;) {
        spin(10);
        usleep(30000);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 300; i++)
        pthread_create(&thread, NULL, i < 2 ? resident : i == 2 ? spawner : sleeper, NULL);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
