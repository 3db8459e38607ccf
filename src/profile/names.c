#include "profile/names.h"

#include "base/macros.h"

bool rt_name_matches(const char *pattern, const char *name)
{
    /* After a mismatch, the last star takes one more character. */
    const char *after_star = NULL;
    const char *resume = NULL;
    while (*name) {
        const bool quoted = pattern[0] == '\\' && pattern[1] == '*';
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (pattern[quoted] == *name) {
            pattern += 1 + quoted;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool rt_function_matches(const struct rt_profile *profile, uint32_t function, const char *pattern)
{
    const rt_string symbol = profile->functions.items[function].symbol;
    return rt_name_matches(pattern, rt_profile_label(profile, function)) ||
           (symbol && rt_equal(pattern, rt_profile_text(profile, symbol)));
}

uint32_t *rt_profile_main_threads(const struct rt_profile *profile)
{
    const struct rt_thread_row *threads = profile->threads.items;
    RT_SCOPED_FREE uint32_t *mains = calloc(profile->threads.count + 1, sizeof *mains);
    RT_SCOPED(rt_map_free) struct rt_map current = {0};
    if (!mains)
        return NULL;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const uint64_t known = rt_map_get(&current, (uint32_t)threads[i].pid, 0);
        const bool better = !known || (threads[i].tid == threads[i].pid &&
                                       threads[known - 1].tid != threads[i].pid);
        if (better && rt_map_put(&current, (uint32_t)threads[i].pid, 0, (uint64_t)i + 1) < 0)
            return NULL;
    }
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct rt_map_entry *entry = rt_map_slot(&current, (uint32_t)threads[i].pid, 0);
        if (threads[i].tid == threads[i].pid)
            entry->value = (uint64_t)i + 1;
        mains[i] = (uint32_t)entry->value - 1;
    }
    return RT_TAKE(mains);
}
