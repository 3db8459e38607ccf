/* Flame graphs as SVG, with the root at the top. A browser can also zoom and search them. */
#pragma once

#include "export/export.h"
#include "profile/tree.h"

/* Colours are 0xRRGGBB, and light enough for black text. */
struct rt_flame_look {
    uint32_t colour;
    /* The tooltip has this in brackets, after the name. */
    char detail[200];
};

struct rt_flame_key {
    uint32_t colour;
    const char *text;
};

struct rt_flame_graph {
    /* A branch is as wide as its total. Branch 0 is drawn as "all". */
    const struct rt_tree *tree;
    const char *title;
    const char *subtitle;
    /* Both may be NULL. The legend ends with a NULL text, and the lines of remarks with NULL. */
    const struct rt_flame_key *legend;
    const char *const *remarks;
    void (*describe)(void *context, uint32_t branch, struct rt_flame_look *look);
    void *context;
};

/* Fails for lack of memory. */
int rt_svg_draw(const struct rt_flame_graph *graph, FILE *file);

/* The colour that is `share` of the way, 0 to 1, from one to the other. */
uint32_t rt_colour_between(uint32_t from, uint32_t to, double share);

rt_exporter rt_export_svg;
