/* What top's screen shows, and how keys change it. */
#pragma once

#include <limits.h>

#include "top_live.h"

enum top_page {
    PAGE_TABLE,
    PAGE_OUTPUT,
    PAGE_HELP
};

enum top_prompt {
    PROMPT_NONE,
    PROMPT_FILTER,
    PROMPT_SAVE
};

/* The table of all functions, or of one's callers. */
struct top_level {
    uint32_t callee;
    /* The cursor follows this function. With 0, it stays on the first row. */
    uint32_t selected;
    char filter[256];
};

struct top_view {
    struct top_live *live;
    /* The command's output, or -1 if there is no command. */
    int output_fd;
    enum top_page page;
    size_t series;
    enum top_order order;
    bool since_start;
    struct top_level level;
    RT_VECTOR(struct top_level) levels_before;
    /* While paused, a copy of each series' table. */
    RT_VECTOR(struct top_table) frozen;

    enum top_prompt prompt;
    char path[PATH_MAX];
    /* Shown until the next key. */
    char message[PATH_MAX + 512];

    /* What is on the screen. */
    struct top_progress progress;
    struct top_rows rows;
    size_t cursor;
    size_t first_row;
};

/* Runs the screen until `live` says to close it. */
void top_view_run(struct top_live *live, int output_fd);

void top_draw(struct top_view *view);
/* How many rows of the table fit. */
size_t top_draw_room(void);
