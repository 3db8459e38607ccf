#include "table.h"

#include <limits.h>

#include "export/escape.h"

#define DEFAULT_LIMIT 25
#define GAP 2
/* The widths between which a column yields: in a file, and on a narrow terminal. */
#define MOST_WIDTH 60
#define LEAST_WIDTH 24

void table_add_column(struct table *table, struct table_column column)
{
    require_memory(rt_vector_push(&table->columns, column));
}

void table_add_function_columns(struct table *table, const char *heading)
{
    table_add_column(table, (struct table_column){heading, .is_name = true, .yields = true});
    table_add_column(table, (struct table_column){"Module", .is_name = true, .dim = true});
}

void table_add_cell(struct table *table, const char *text)
{
    require_memory(rt_bytes_append(&table->cells, text, strlen(text) + 1));
}

static void measure(const struct table *table, unsigned screen, size_t *widths)
{
    const size_t count = table->columns.count;
    const struct table_column *columns = table->columns.items;
    for (size_t i = 0; i < count; i++) {
        const size_t width = rt_escape_width(columns[i].heading, RT_ESCAPE_TERMINAL);
        widths[i] = RT_MAX(width, columns[i].least_width);
    }
    for (size_t at = 0, i = 0; at < table->cells.count; i = i + 1 < count ? i + 1 : 0) {
        const char *cell = (const char *)table->cells.items + at;
        const size_t width = rt_escape_width(cell, RT_ESCAPE_TERMINAL);
        widths[i] = RT_MAX(widths[i], width);
        at += strlen(cell) + 1;
    }
    size_t all = 0;
    for (size_t i = 0; i < count; i++)
        all += GAP + widths[i];
    for (size_t i = 0; i < count; i++) {
        const size_t room = RT_MAX(rt_subtract_or_zero(screen, all - widths[i]), LEAST_WIDTH);
        if (columns[i].yields)
            widths[i] = RT_MIN(widths[i], screen ? room : MOST_WIDTH);
    }
}

/* Spaces are held back in `*spaces` until text follows, so that no line ends with any. */
static void print_cell(const struct table_column *column, size_t width, const char *text,
                       const struct style *style, size_t *spaces)
{
    const size_t padding = rt_subtract_or_zero(width, rt_escape_width(text, RT_ESCAPE_TERMINAL));
    *spaces += GAP + (column->is_name ? 0 : padding);
    if (*text) {
        printf("%*s%s", (int)*spaces, "", column->dim ? style->dim : "");
        rt_escape_write(stdout, text, RT_ESCAPE_TERMINAL, style->columns ? width : SIZE_MAX);
        fputs(column->dim ? style->plain : "", stdout);
        *spaces = 0;
    }
    *spaces += column->is_name ? padding : 0;
}

void table_print(const struct table *table)
{
    const struct style style = style_of(stdout);
    RT_SCOPED_FREE size_t *widths = calloc(table->columns.count + 1, sizeof *widths);
    if (!widths) {
        require_memory(-ENOMEM);
        return;
    }
    measure(table, style.columns, widths);
    size_t spaces = 0;
    printf("\n%s", style.bold);
    for (size_t i = 0; i < table->columns.count; i++) {
        struct table_column column = table->columns.items[i];
        column.dim = false;
        print_cell(&column, widths[i], column.heading, &style, &spaces);
    }
    printf("%s\n", style.plain);
    for (size_t at = 0; at < table->cells.count;) {
        spaces = 0;
        for (size_t i = 0; i < table->columns.count && at < table->cells.count; i++) {
            const char *cell = (const char *)table->cells.items + at;
            print_cell(&table->columns.items[i], widths[i], cell, &style, &spaces);
            at += strlen(cell) + 1;
        }
        putchar('\n');
    }
}

void table_free(struct table *table)
{
    rt_vector_free(&table->columns);
    rt_vector_free(&table->cells);
}

size_t parse_limit(const struct command *command, const char *text, bool json)
{
    const size_t limit = text ? parse_count(command, "-n", text, 0, INT_MAX) : DEFAULT_LIMIT;
    return limit == 0 || (json && !text) ? SIZE_MAX : limit;
}
