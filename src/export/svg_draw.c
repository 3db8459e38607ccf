#include "export/svg.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/escape.h"
#include "export/figure.h"
#include "export/svg_script.h"

/* In pixels. The script takes its measures from the picture. */
#define WIDTH 1280
#define MARGIN 16
#define SPAN (WIDTH - 2 * MARGIN)
#define ROW 18
#define TEXT_LINE 17
#define HEADER 58
#define LETTER 7.25
#define PADDING 4
/* A browser is slow with more, so the narrowest frames are left out. */
#define MOST_FRAMES 25000
#define SHORTEST_LABEL 5

struct box {
    uint32_t branch;
    uint32_t depth;
    /* The weight to its left. */
    uint64_t start;
};

struct layout {
    RT_VECTOR(struct box) boxes;
    uint32_t rows;
    /* In hundredths of a percent. */
    unsigned narrowest;
    size_t left_out;
};

static void layout_free(struct layout *layout)
{
    rt_vector_free(&layout->boxes);
}

static double share_of(const struct rt_tree *tree, uint64_t weight)
{
    const double share = (double)weight / (double)RT_MAX(tree->branches.items[0].total, 1);
    /* Absurd weights overflow, and then a part exceeds the whole. */
    return RT_MIN(share, 1);
}

static bool is_drawn(const struct rt_tree *tree, const struct rt_branch *branch, unsigned narrowest)
{
    return 10000 * share_of(tree, branch->total) >= narrowest;
}

static unsigned choose_narrowest(const struct rt_tree *tree)
{
    static const unsigned steps[] = {1, 2, 5, 10, 20, 50, 100};
    for (size_t step = 0;; step++) {
        size_t drawn = 0;
        rt_vector_each(branch, &tree->branches)
            drawn += is_drawn(tree, branch, steps[step]);
        if (drawn <= MOST_FRAMES || step + 1 == RT_COUNT(steps))
            return steps[step];
    }
}

static int lay_out(struct layout *layout, const struct rt_tree *tree)
{
    if (tree->branches.items[0].total == 0)
        return 0;
    RT_TRY(rt_vector_push(&layout->boxes, (struct box){0}));
    layout->rows = 1;
    layout->narrowest = choose_narrowest(tree);
    struct box at = {0};
    for (struct rt_tree_walk walk = {0}; rt_tree_next(tree, &walk, true);) {
        const struct rt_branch *branch = &tree->branches.items[walk.branch];
        at.branch = walk.branch;
        if (walk.leaving) {
            /* Its children have moved the start past all but its own part. */
            at.start += branch->self;
            at.depth--;
            continue;
        }
        at.depth++;
        if (!is_drawn(tree, branch, layout->narrowest)) {
            layout->left_out += branch->total > 0;
            continue;
        }
        RT_TRY(rt_vector_push(&layout->boxes, at));
        layout->rows = RT_MAX(layout->rows, at.depth + 1);
    }
    return 0;
}

static void put_text(FILE *file, const char *text, size_t letters)
{
    rt_escape_write(file, text, RT_ESCAPE_XML, letters);
}

/* By hand, since "%f" takes its point from the locale. */
static void put_length(FILE *file, const char *attribute, double pixels)
{
    const uint64_t thousandths = (uint64_t)(pixels * 1000 + 0.5);
    fprintf(file, " %s=\"%" PRIu64 ".%03" PRIu64 "\"", attribute, thousandths / 1000,
            thousandths % 1000);
}

static void put_box(const struct rt_flame_graph *graph, const struct box *box, unsigned top,
                    FILE *file)
{
    const struct rt_tree *tree = graph->tree;
    const struct rt_branch *branch = &tree->branches.items[box->branch];
    const char *name = box->branch ? tree->entries.items[branch->entry].name : "all";
    const double x = MARGIN + SPAN * share_of(tree, box->start);
    const double width = SPAN * share_of(tree, branch->total);
    const unsigned y = top + box->depth * ROW;
    struct rt_flame_look look = {0};
    graph->describe(graph->context, box->branch, &look);

    fputs("<g><title>", file);
    put_text(file, name, SIZE_MAX);
    fputs(" (", file);
    put_text(file, look.detail, SIZE_MAX);
    fputs(")</title><rect", file);
    put_length(file, "x", x);
    put_length(file, "width", width);
    fprintf(file, " y=\"%u\" height=\"%d\" fill=\"#%06x\"/>", y, ROW - 1, look.colour);
    const size_t letters = (size_t)(RT_MAX(width - 2 * PADDING, 0) / LETTER);
    if (letters >= RT_MIN(SHORTEST_LABEL, RT_MAX(strlen(name), 1))) {
        fputs("<text", file);
        put_length(file, "x", x + PADDING);
        fprintf(file, " y=\"%u\">", y + ROW - 5);
        put_text(file, name, letters >= SHORTEST_LABEL ? letters : SHORTEST_LABEL);
        fputs("</text>", file);
    }
    fputs("</g>\n", file);
}

static void put_line(FILE *file, const char *class, unsigned y, const char *text, size_t letters)
{
    fprintf(file, "<text class=\"%s\" x=\"%d\" y=\"%u\">", class, MARGIN, y);
    text = text ? text : "";
    put_text(file, text, letters);
    if (rt_escape_width(text, RT_ESCAPE_XML) > letters) {
        fputs("<title>", file);
        put_text(file, text, SIZE_MAX);
        fputs("</title>", file);
    }
    fputs("</text>\n", file);
}

/* Gives the letters that it leaves for the line's start. */
static size_t put_legend(FILE *file, const struct rt_flame_key *legend, unsigned y)
{
    const unsigned swatch = 11;
    size_t count = 0;
    while (legend && legend[count].text)
        count++;
    int x = WIDTH - MARGIN;
    while (count--) {
        x -= (int)(LETTER * (double)rt_escape_width(legend[count].text, RT_ESCAPE_XML));
        fprintf(file, "<text class=\"note\" x=\"%d\" y=\"%u\">", x, y);
        put_text(file, legend[count].text, SIZE_MAX);
        x -= (int)swatch + PADDING;
        fprintf(file,
                "</text><rect x=\"%d\" y=\"%u\" width=\"%u\" height=\"%u\" fill=\"#%06x\"/>\n", x,
                y + 1 - swatch, swatch, swatch, legend[count].colour);
        x -= MARGIN;
    }
    return (size_t)(RT_MAX(x - MARGIN, 0) / LETTER);
}

static void put_start(FILE *file, const char *title, unsigned height)
{
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\">\n<title>",
            WIDTH, height, WIDTH, height);
    put_text(file, title, SIZE_MAX);
    fputs("</title>\n<style>\n"
          "text { font-family: 'DejaVu Sans Mono', Menlo, Consolas, monospace; font-size: 12px; "
          "fill: #1c1917 }\n"
          ".title { font-size: 16px; font-weight: bold }\n"
          ".note { fill: #57534e }\n"
          ".remark { fill: #9a3412 }\n"
          "#frames rect { stroke: #fff; stroke-width: 0.2 }\n"
          "#frames text { pointer-events: none }\n"
          "#frames g:hover rect { stroke: #1c1917; stroke-width: 1 }\n"
          "#frames .match rect { fill: #e879f9 }\n"
          "#frames .outer { opacity: 0.55 }\n"
          "</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
          file);
}

int rt_svg_draw(const struct rt_flame_graph *graph, FILE *file)
{
    const size_t line_letters = (size_t)(SPAN / LETTER);
    RT_SCOPED(layout_free) struct layout layout = {0};
    RT_TRY(lay_out(&layout, graph->tree));
    unsigned remarks = 0;
    while (graph->remarks && graph->remarks[remarks])
        remarks++;
    const unsigned top = HEADER + (remarks + (layout.left_out > 0)) * TEXT_LINE;

    put_start(file, graph->title, top + RT_MAX(layout.rows, 1) * ROW + MARGIN);
    /* The title's letters are larger, and the script's controls share its line. */
    put_line(file, "title", 26, graph->title, line_letters / 2);
    unsigned y = HEADER - 11;
    put_line(file, "note", y, graph->subtitle, put_legend(file, graph->legend, y));
    for (unsigned i = 0; i < remarks; i++)
        put_line(file, "remark", y += TEXT_LINE, graph->remarks[i], line_letters);
    char text[96];
    snprintf(text, sizeof text, "frames under %u.%02u%%, which are not drawn: %s",
             layout.narrowest / 100, layout.narrowest % 100,
             rt_figure_grouped(layout.left_out).text);
    if (layout.left_out)
        put_line(file, "note", y + TEXT_LINE, text, SIZE_MAX);
    if (layout.rows == 0)
        put_line(file, "note", top + TEXT_LINE, "There is nothing to draw.", SIZE_MAX);

    fputs("<g id=\"frames\">\n", file);
    for (size_t i = 0; i < layout.boxes.count && !ferror(file); i++)
        put_box(graph, &layout.boxes.items[i], top, file);
    fputs("</g>\n", file);
    if (layout.rows)
        fputs("<script><![CDATA[\n" RT_SVG_SCRIPT "]]></script>\n", file);
    fputs("</svg>\n", file);
    return 0;
}

uint32_t rt_colour_between(uint32_t from, uint32_t to, double share)
{
    uint32_t colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        const double start = from >> shift & 0xff;
        colour |= (uint32_t)(start + ((to >> shift & 0xff) - start) * share + 0.5) << shift;
    }
    return colour;
}
