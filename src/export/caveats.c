#include "export/caveats.h"

#include <stdio.h>

#include "base/macros.h"
#include "export/figure.h"

struct line {
    char text[320];
    size_t length;
};

static void add_part(struct line *line, uint64_t amount, struct figure figure, const char *what)
{
    if (amount)
        line->length +=
            (size_t)snprintf(line->text + line->length, sizeof line->text - line->length,
                             "%s%s: %s", line->length ? "; " : "", what, figure.text);
}

static void add_count(struct line *line, uint64_t count, const char *what)
{
    add_part(line, count, rt_figure_grouped(count), what);
}

int rt_caveats_list(struct rt_strings *caveats, const struct rt_profile *profile)
{
    const uint64_t unsampled = profile->latest.unsampled_cpu_ns;
    struct line line = {0};
    add_count(&line, profile->latest.lost, "records lost");
    add_count(&line, rt_profile_truncated(profile), "stacks truncated");
    add_count(&line, profile->guessed_samples, "stacks with a guessed frame");
    add_part(&line, unsampled, rt_figure_duration(unsampled), "CPU time not sampled");
    add_part(&line, profile->latest.unknown_wait_ns,
             rt_figure_duration(profile->latest.unknown_wait_ns), "waits without a stack");
    if (line.length)
        rt_strings_add(caveats, line.text);
    rt_vector_each(note, &profile->notes)
        rt_strings_add(caveats, rt_profile_text(profile, note->text));
    return caveats->numbering.failed ? -ENOMEM : 0;
}
