#include "export/folded.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/escape.h"
#include "profile/tree.h"

#define KERNEL_SUFFIX "_[k]"

static int append_frame(rt_bytes *line, const struct rt_entry *entry)
{
    if (line->count)
        RT_TRY(rt_bytes_append(line, ";", 1));
    RT_TRY(rt_escape_append(line, entry->name, RT_ESCAPE_FOLDED));
    return entry->kernel ? rt_bytes_append(line, KERNEL_SUFFIX, strlen(KERNEL_SUFFIX)) : 0;
}

int rt_export_folded(const struct rt_export *export, FILE *file)
{
    RT_SCOPED(rt_tree_free) struct rt_tree tree = {0};
    struct rt_selection selection = export->selection;
    selection.by_thread_name = true;
    RT_TRY(rt_tree_build(&tree, export->profile, &selection));
    /* The frames from the root to the current branch, and the line's length before each. */
    RT_SCOPED_VECTOR rt_bytes line = {0};
    RT_SCOPED_VECTOR RT_VECTOR(size_t) lengths = {0};
    for (struct rt_tree_walk walk = {0}; rt_tree_next(&tree, &walk, true) && !ferror(file);) {
        if (walk.leaving) {
            line.count = lengths.count ? lengths.items[--lengths.count] : 0;
            continue;
        }
        const struct rt_branch *branch = &tree.branches.items[walk.branch];
        RT_TRY(rt_vector_push(&lengths, line.count));
        RT_TRY(append_frame(&line, &tree.entries.items[branch->entry]));
        if (branch->self_samples) {
            fwrite(line.items, 1, line.count, file);
            fprintf(file, " %" PRIu64 "\n", export->weights ? branch->self : branch->self_samples);
        }
    }
    return 0;
}
