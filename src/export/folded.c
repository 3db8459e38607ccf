#include "export/folded.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/escape.h"
#include "profile/tree.h"

#define KERNEL_SUFFIX "_[k]"

/* Each entry as it is written, with the separator before it. */
struct frames {
    rt_bytes text;
    /* By entry, and one more. */
    RT_VECTOR(size_t) starts;
};

static void frames_free(struct frames *frames)
{
    rt_vector_free(&frames->text);
    rt_vector_free(&frames->starts);
}

static int spell_frames(struct frames *frames, const struct rt_tree *tree)
{
    RT_TRY(rt_vector_push(&frames->starts, 0));
    rt_vector_each(entry, &tree->entries) {
        RT_TRY(rt_bytes_append(&frames->text, ";", 1));
        RT_TRY(rt_escape_append(&frames->text, entry->name, RT_ESCAPE_FOLDED));
        if (entry->kernel)
            RT_TRY(rt_bytes_append(&frames->text, KERNEL_SUFFIX, strlen(KERNEL_SUFFIX)));
        RT_TRY(rt_vector_push(&frames->starts, frames->text.count));
    }
    return 0;
}

static int append_frame(rt_bytes *line, const struct frames *frames, uint32_t entry)
{
    const size_t start = frames->starts.items[entry] + (line->count == 0);
    return rt_bytes_append(line, frames->text.items + start,
                           frames->starts.items[entry + 1] - start);
}

int rt_export_folded(const struct rt_export *export, FILE *file)
{
    RT_SCOPED(rt_tree_free) struct rt_tree tree = {0};
    struct rt_selection selection = export->selection;
    selection.by_thread_name = true;
    RT_TRY(rt_tree_build(&tree, export->profile, &selection));
    RT_SCOPED(frames_free) struct frames frames = {0};
    RT_TRY(spell_frames(&frames, &tree));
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
        RT_TRY(append_frame(&line, &frames, branch->entry));
        if (branch->self_samples) {
            fwrite(line.items, 1, line.count, file);
            fprintf(file, " %" PRIu64 "\n", export->weights ? branch->self : branch->self_samples);
        }
    }
    return 0;
}
