/* Numbers as people read them. */
#pragma once

#include <stdint.h>

/* Returned by value, so that `rt_figure_grouped(n).text` can be an argument of printf. */
struct figure {
    char text[32];
};

struct figure rt_figure_grouped(uint64_t number); /* 1,234,567 */
struct figure rt_figure_duration(uint64_t ns);    /* 1.25 s, 310 ms */
struct figure rt_figure_size(uint64_t bytes);     /* 3.4 KiB */
/* For programs: 1.250000, whatever the locale. */
struct figure rt_figure_milliseconds(uint64_t ns);
/* Never 0.0% for some, or 100.0% for less than all. */
struct figure rt_figure_share(uint64_t part, uint64_t whole);
