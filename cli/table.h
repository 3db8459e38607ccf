/* Tables for people, whose columns are as wide as their cells need and the terminal allows. */
#pragma once

#include "base/vector.h"
#include "cli.h"
#include "text.h"

struct table_column {
    const char *heading;
    /* Figures are set to the right, and names to the left. */
    bool is_name;
    bool dim;
    /* On a terminal, it is cut to make the others fit. Elsewhere a long one pushes them along. */
    bool yields;
    size_t least_width;
};

/* All zeros is an empty one. Lack of memory ends the program. */
struct table {
    RT_VECTOR(struct table_column) columns;
    /* Row by row, each with its NUL. */
    rt_bytes cells;
};

/* All the columns come before the first cell. */
void table_add_column(struct table *table, struct table_column column);
void table_add_cell(struct table *table, const char *text);
/* Prints it after an empty line. Whatever headings and cells hold stays text. */
void table_print(const struct table *table);
/* It also serves as a scope guard. */
void table_free(struct table *table);

static inline void table_add_figures(struct table *table, const char *heading, size_t least_width)
{
    table_add_column(table, (struct table_column){heading, .least_width = least_width});
}

/* The two columns that most tables end with. */
void table_add_function_columns(struct table *table, const char *heading);

/* How many rows -n asks for, with SIZE_MAX for all. `text` is NULL if it was not given. May exit.
 */
size_t parse_limit(const struct command *command, const char *text, bool json);
