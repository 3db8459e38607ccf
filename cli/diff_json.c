/* diff --json. Scripts rely on these fields, so they are only ever added to. */
#include <math.h>

#include "diff.h"
#include "selection_json.h"

static void put_side(struct rt_json *json, const char *key, const struct diff_side *side)
{
    const struct selection_outcome *outcome = &side->outcome;
    const size_t runs = side->files.count;
    rt_json_open(json, key, '{');
    rt_json_open(json, "files", '[');
    rt_vector_each(file, &side->files)
        rt_json_string(json, NULL, *file);
    rt_json_close(json, ']');
    rt_json_unsigned(json, "samples", outcome->kept.samples);
    rt_json_unsigned(json, "lost", side->lost);
    rt_json_unsigned(json, "weight", side_weight(side));
    rt_json_unsigned(json, "weight_left_out",
                     (outcome->whole.weight - outcome->kept.weight - outcome->interference) / runs);
    rt_json_unsigned(json, "weight_set_aside", outcome->interference / runs);
    rt_json_close(json, '}');
}

static void put_change(struct rt_json *json, const char *key, const struct change *change)
{
    static const char *const verdicts[] = {"noise", "more", "less"};
    const int64_t size = (int64_t)whole_weight(fabs(change->size));
    rt_json_open(json, key, '{');
    rt_json_unsigned(json, "before", whole_weight(change->recorded[BEFORE]));
    rt_json_unsigned(json, "after", whole_weight(change->recorded[AFTER]));
    rt_json_signed(json, "change", change->size < 0 ? -size : size);
    rt_json_unsigned(json, "noise", whole_weight(change->noise));
    rt_json_string(json, "verdict", verdicts[change->verdict]);
    rt_json_close(json, '}');
}

int print_diff_json(const struct diff *diff, size_t limit)
{
    const struct rt_profile *profile = &diff->recording->profile;
    RT_SCOPED_VECTOR diff_order order = {0};
    RT_TRY(diff_rank(diff, diff->selves, &order));
    struct rt_json json = {.file = stdout, .pretty = true};
    rt_json_open(&json, NULL, '{');
    put_selection(&json, profile, &diff->selection, diff->filter);
    put_side(&json, "before", &diff->sides[BEFORE]);
    put_side(&json, "after", &diff->sides[AFTER]);
    put_losses(&json, profile);
    rt_json_decimal(&json, "scale", fmin(diff->scale, 1e15));
    rt_json_bool(&json, "failed", diff->failures > 0);
    size_t shown = 0;
    rt_json_open(&json, "functions", '[');
    rt_vector_each(index, &order) {
        if ((size_t)(index - order.items) >= limit && !is_failure(diff, *index))
            continue;
        shown++;
        rt_json_open(&json, NULL, '{');
        rt_json_string(&json, "name", diff->tree.entries.items[*index].name);
        rt_json_string(&json, "module", diff->tree.entries.items[*index].module);
        put_change(&json, "self", &diff->selves[*index]);
        put_change(&json, "total", &diff->totals[*index]);
        rt_json_bool(&json, "failed", is_failure(diff, *index));
        rt_json_close(&json, '}');
    }
    rt_json_close(&json, ']');
    rt_json_unsigned(&json, "rows_left_out", order.count - shown);
    rt_json_close(&json, '}');
    return 0;
}
