/* report --source: a function's source, with the share of each line. */
#include <inttypes.h>

#include "export/escape.h"
#include "quality.h"
#include "report.h"
#include "source_file.h"

/* How many lines to show on each side of one with samples. */
#define CONTEXT 4
#define FIGURES_WIDTH 26

struct page {
    const struct report *report;
    struct style style;
    struct source_file source;
    /* The last line printed. */
    uint32_t printed;
};

static void page_free(struct page *page)
{
    source_file_close(&page->source);
}

/* Hottest function first; in each, by file and line, with what has no line last. */
static int compare_lines(const void *left, const void *right, void *context)
{
    const struct rt_entry *entries = context;
    const struct rt_share *a = left;
    const struct rt_share *b = right;
    const int orders[] = {
        RT_COMPARE(entries[b->entry].total, entries[a->entry].total),
        RT_COMPARE(a->entry, b->entry),
        RT_COMPARE(!a->line, !b->line),
        strcmp(a->file, b->file),
    };
    for (size_t i = 0; i < RT_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return RT_COMPARE(a->line, b->line);
}

static void print_figures(const struct report *report, const struct rt_share *share)
{
    const uint64_t whole = report_weight(report);
    printf("%8s%8s", share && share->self ? as_share(share->self, whole).text : "",
           share ? as_share(share->total, whole).text : "");
}

/* `share` is NULL for a line of context. */
static void print_line(struct page *page, uint32_t number, const struct rt_share *share)
{
    const struct style *style = &page->style;
    const bool has_text = source_file_seek(&page->source, number);
    if (!has_text && !share)
        return;
    if (has_text && page->printed && number > page->printed + 1)
        printf("%s%*s%s\n", style->dim, FIGURES_WIDTH - 2, "...", style->plain);
    fputs(share ? "" : style->dim, stdout);
    print_figures(page->report, share);
    printf("%8" PRIu32, number);
    if (has_text && page->source.text[0]) {
        const size_t room = RT_MAX(rt_subtract_or_zero(style->columns, FIGURES_WIDTH), 24);
        fputs("  ", stdout);
        rt_escape_write(stdout, page->source.text, RT_ESCAPE_TERMINAL,
                        style->columns ? room : SIZE_MAX);
    }
    printf("%s\n", share ? "" : style->plain);
    page->printed = number;
}

static void print_context(struct page *page, uint64_t first, uint64_t end)
{
    for (uint64_t number = RT_MAX(first, page->printed + UINT64_C(1)); number < end; number++)
        print_line(page, (uint32_t)number, NULL);
}

static void open_page(struct page *page, const char *path, const char *folder)
{
    const struct rt_profile *profile = page->report->profile;
    const int result = source_file_open(&page->source, path, folder);
    const uint64_t recorded = profile->runs.count ? profile->runs.items[0].start_wall_time : 0;
    printf("\n%s%8s%8s%8s  ", page->style.bold, "Self", "Total", "Line");
    print_name(stdout, result < 0 ? path : page->source.path);
    printf("%s\n", page->style.plain);
    if (result < 0)
        printf("%*sIt cannot be read (%s); --source-dir says where it is.\n", FIGURES_WIDTH, "",
               result == -ENODATA ? "empty, or no regular file" : strerror(-result));
    else if (recorded && page->source.modified_second > (int64_t)(recorded / RT_SECOND))
        printf("%*s%sIt is newer than the recording, so its lines may have moved.%s\n",
               FIGURES_WIDTH, "", page->style.warning, page->style.plain);
}

/* The shares from `first` up to `end` are of one function in one file. */
static void print_page(const struct report *report, const struct rt_share *first,
                       const struct rt_share *end, const char *folder)
{
    RT_SCOPED(page_free) struct page page = {report, style_of(stdout)};
    open_page(&page, first->file, folder);
    for (const struct rt_share *share = first; share < end; share++) {
        const uint64_t line = share->line;
        const uint64_t next = share + 1 < end ? share[1].line : UINT32_MAX;
        print_context(&page, rt_subtract_or_zero(line, CONTEXT), line);
        print_line(&page, share->line, share);
        print_context(&page, line + 1, RT_MIN(line + CONTEXT + 1, next));
    }
    if (page.source.file && page.source.number < end[-1].line)
        printf("%*sThe file ends at line %" PRIu32 ", so it is not the one that was compiled.\n",
               FIGURES_WIDTH, "", page.source.number);
}

int print_source(struct report *report, const char *folder)
{
    const struct rt_share *first = report->shares.items;
    const struct rt_share *last = first + report->shares.count;
    qsort_r(report->shares.items, report->shares.count, sizeof *first, compare_lines,
            report->tree.entries.items);
    size_t functions = 0;
    for (const struct rt_share *share = first, *end; share < last; share = end) {
        end = share + 1;
        while (end < last && end->entry == share->entry && rt_equal(end->file, share->file))
            end++;
        const bool begins_function = share == first || share[-1].entry != share->entry;
        functions += begins_function;
        if (functions > report->limit)
            continue;
        if (begins_function)
            print_function_title(report, share->entry);
        if (share->line) {
            print_page(report, share, end, folder);
            continue;
        }
        putchar('\n');
        print_figures(report, share);
        puts("  has no lines. Build with -g, or add debug files with 'ringtail symbolize'.");
    }
    print_more_functions(rt_subtract_or_zero(functions, report->limit));
    return 0;
}
