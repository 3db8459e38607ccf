/*
 * Indenting every call would push a deep stack off the screen. So only a fork indents: a function
 * with one callee to show has that callee straight below it.
 */
#include "cli.h"
#include "export/escape.h"
#include "report.h"
#include "text.h"

#define FIGURES_WIDTH 18
#define STEP 3

/* What a level of the tree draws beside the lines below its first. */
enum rail {
    RAIL_NONE,
    RAIL_CONTINUES,
    RAIL_ENDED
};

struct printer {
    const struct rt_tree *tree;
    struct style style;
    uint64_t least;
    /* One for each branch from the root to the current one. */
    RT_VECTOR(enum rail) rails;
    /* How many of the next branches the last line already stands for. */
    unsigned folded;
    bool hid_any;
};

static void printer_free(struct printer *printer)
{
    rt_vector_free(&printer->rails);
}

/* Siblings are in falling order, so if one is too small, the rest are. */
static bool is_shown(const struct printer *printer, uint32_t branch)
{
    return branch && printer->tree->branches.items[branch].total >= printer->least;
}

static enum rail rail_of(const struct printer *printer, uint32_t index)
{
    const struct rt_branch *branch = &printer->tree->branches.items[index];
    if (is_shown(printer, branch->next_sibling))
        return RAIL_CONTINUES;
    bool only = printer->tree->branches.items[branch->parent].first_child == index;
    return only ? RAIL_NONE : RAIL_ENDED;
}

static size_t print_rails(const struct printer *printer)
{
    const bool unicode = printer->style.unicode;
    size_t width = 0;
    for (size_t i = 0; i < printer->rails.count; i++) {
        bool own = i + 1 == printer->rails.count;
        if (printer->rails.items[i] == RAIL_CONTINUES)
            fputs(own ? (unicode ? "├─ " : "|- ") : (unicode ? "│  " : "|  "), stdout);
        else if (printer->rails.items[i] == RAIL_ENDED)
            fputs(own ? (unicode ? "└─ " : "`- ") : "   ", stdout);
        width += printer->rails.items[i] == RAIL_NONE ? 0 : STEP;
    }
    return width;
}

/* A function that does nothing but call itself is one line. Gives how many frames that is. */
static unsigned count_recursion(const struct rt_tree *tree, const struct rt_branch **branch)
{
    unsigned frames = 1;
    for (; (*branch)->first_child; frames++) {
        const struct rt_branch *child = &tree->branches.items[(*branch)->first_child];
        if (child->entry != (*branch)->entry || child->total != (*branch)->total)
            break;
        *branch = child;
    }
    return frames;
}

static void print_branch(struct printer *printer, const struct rt_branch *branch)
{
    const struct style *style = &printer->style;
    const struct rt_entry *entry = &printer->tree->entries.items[branch->entry];
    const uint64_t whole = printer->tree->branches.items[0].total;
    /* Every program has its own _start. */
    const bool one_of_roots = branch->parent == 0 && printer->rails.items[0] != RAIL_NONE;
    printer->folded = count_recursion(printer->tree, &branch) - 1;
    char suffix[32];
    snprintf(suffix, sizeof suffix, "%s", entry->kernel ? " [k]" : "");
    if (printer->folded)
        snprintf(suffix + strlen(suffix), sizeof suffix - strlen(suffix), " (%u deep)",
                 printer->folded + 1);

    printf("%8s%8s  %s", as_share(branch->total, whole).text,
           branch->self ? as_share(branch->self, whole).text : "", style->dim);
    size_t used = FIGURES_WIDTH + print_rails(printer) + strlen(suffix);
    fputs(style->plain, stdout);
    size_t room = RT_MAX(rt_subtract_or_zero(style->columns, used), 24);
    rt_escape_write(stdout, entry->name, RT_ESCAPE_TERMINAL, style->columns ? room : SIZE_MAX);
    printf("%s%s", style->dim, suffix);
    if (one_of_roots && entry->is_function && !entry->kernel) {
        fputs(" in ", stdout);
        rt_escape_write(stdout, entry->module, RT_ESCAPE_TERMINAL, SIZE_MAX);
    }
    printf("%s\n", style->plain);
}

int print_tree(const struct rt_tree *tree, double least_percent)
{
    const double least = (double)tree->branches.items[0].total * least_percent / 100;
    RT_SCOPED(printer_free) struct printer printer = {.tree = tree, .style = style_of(stdout)};
    printer.least = least < 0x1p64 ? (uint64_t)least : UINT64_MAX;
    printer.least += (double)printer.least < least;
    const struct style *style = &printer.style;
    printf("\n%s%8s%8s  Call tree%s %s(each function calls the one below it, or its branches)%s\n",
           style->bold, "Total", "Self", style->plain, style->dim, style->plain);

    bool descend = true;
    for (struct rt_tree_walk walk = {0}; rt_tree_next(tree, &walk, descend);) {
        descend = is_shown(&printer, walk.branch);
        printer.hid_any |= !descend;
        if (descend && walk.leaving) {
            printer.rails.count--;
        } else if (descend) {
            RT_TRY(rt_vector_push(&printer.rails, rail_of(&printer, walk.branch)));
            if (printer.folded)
                printer.folded--;
            else
                print_branch(&printer, &tree->branches.items[walk.branch]);
        }
    }
    if (printer.hid_any)
        printf("%sBranches under %g%% are hidden; --min-percent 0 shows all.%s\n", style->dim,
               least_percent, style->plain);
    return 0;
}
