#include "profile/filter.h"

#include "base/error.h"
#include "base/macros.h"
#include "profile/copy.h"
#include "profile/names.h"
#include "profile/span.h"

/* What a thread, a function or a stack has: a bit for each kind of criterion, and these. */
#define MEETS(kind) (1u << (kind))
#define HAS_SHOWN_FRAME MEETS(RT_CRITERION_KINDS)
#define HAS_USER_FRAME MEETS(RT_CRITERION_KINDS + 1)
#define HAS_INTERFERENCE MEETS(RT_CRITERION_KINDS + 2)

struct sieve {
    const struct rt_filter *filter;
    const struct rt_profile *from;
    struct rt_copy copy;
    /* The bits that a sample must have. */
    unsigned required;
    uint64_t start;
    uint64_t end;
    uint16_t *threads;
    uint16_t *functions;
    uint16_t *stacks;
    bool *hidden;
    /* By sample: its row in the copy + 1, or 0. */
    uint32_t *kept;
};

static void sieve_free(struct sieve *sieve)
{
    rt_copy_free(&sieve->copy);
    free(sieve->threads);
    free(sieve->functions);
    free(sieve->stacks);
    free(sieve->hidden);
    free(sieve->kept);
}

static bool thread_meets(const struct rt_profile *profile, const struct rt_criterion *criterion,
                         uint32_t thread, uint32_t main_thread)
{
    if (criterion->kind == RT_BY_PID)
        return profile->threads.items[thread].pid == criterion->id;
    if (criterion->kind == RT_BY_TID)
        return profile->threads.items[thread].tid == criterion->id;
    const uint32_t named = criterion->kind == RT_BY_PROCESS ? main_thread : thread;
    return rt_name_matches(criterion->name, rt_profile_thread_name(profile, named));
}

static int mark_criteria(struct sieve *sieve, bool *matched)
{
    const struct rt_profile *from = sieve->from;
    RT_SCOPED_FREE uint32_t *mains = rt_profile_main_threads(from);
    if (!mains)
        return -ENOMEM;
    rt_vector_each(criterion, &sieve->filter->criteria) {
        const bool of_threads = criterion->kind < RT_BY_FOCUS;
        uint16_t *marks = of_threads ? sieve->threads : sieve->functions;
        *matched = false;
        for (uint32_t i = 0; i < (of_threads ? from->threads.count : from->functions.count); i++) {
            if (of_threads ? thread_meets(from, criterion, i, mains[i])
                           : rt_function_matches(from, i, criterion->name)) {
                marks[i] |= MEETS(criterion->kind);
                *matched = true;
            }
        }
        matched++;
        if (criterion->kind <= RT_BY_FOCUS)
            sieve->required |= MEETS(criterion->kind);
    }
    return 0;
}

/* The kernel's ways into such work, on x86-64 and on aarch64. */
static bool is_interference(const char *name)
{
    static const char *const patterns[] = {
        "*page_fault", "do_mem_abort",          "get_page_from_freelist",
        "*sysvec_*",   "*apic_timer_interrupt", "*common_interrupt",
        "do_IRQ",      "el*_interrupt",         "el*_irq*",
    };
    for (size_t i = 0; i < RT_COUNT(patterns); i++)
        if (rt_name_matches(patterns[i], name))
            return true;
    return false;
}

static void mark_stacks(struct sieve *sieve)
{
    const struct rt_profile *from = sieve->from;
    for (uint32_t i = 0; i < from->functions.count; i++) {
        const bool kernel =
            from->modules.items[from->functions.items[i].module].flags & RT_MODULE_IS_KERNEL;
        sieve->hidden[i] = (sieve->functions[i] & MEETS(RT_BY_HIDE)) ||
                           sieve->filter->frames == (kernel ? RT_FRAMES_USER : RT_FRAMES_KERNEL);
        sieve->functions[i] |=
            (sieve->hidden[i] ? 0 : HAS_SHOWN_FRAME) | (kernel ? 0 : HAS_USER_FRAME);
        if (kernel && sieve->filter->without_interference &&
            is_interference(rt_profile_label(from, i)))
            sieve->functions[i] |= HAS_INTERFERENCE;
    }
    for (uint32_t node = 1; node < from->nodes.count; node++) {
        const uint32_t innermost = rt_profile_innermost(from, node);
        sieve->stacks[node] = sieve->stacks[from->nodes.items[node].parent];
        for (uint32_t at = rt_profile_outermost(from, innermost); at <= innermost; at++)
            sieve->stacks[node] |= sieve->functions[from->locations.items[at].function];
    }
}

/* False if nothing of it is in the range. */
static bool clip(const struct sieve *sieve, struct rt_sample_row *sample)
{
    if (sieve->from->events.items[sample->event].role == RT_EVENT_SAMPLED || sample->weight == 0)
        return sample->time >= sieve->start && sample->time < sieve->end;
    const uint64_t early =
        sieve->start
            ? rt_subtract_or_zero(sample->weight, rt_subtract_or_zero(sample->time, sieve->start))
            : 0;
    const uint64_t late = rt_subtract_or_zero(sample->time, sieve->end);
    sample->weight = rt_subtract_or_zero(sample->weight - early, late);
    sample->time -= late;
    return sample->weight > 0;
}

/* An event that is taken at every hit counts things, which the machine does not slow down. */
static bool interferes(const struct sieve *sieve, const struct rt_sample_row *sample)
{
    const struct rt_event_row *event = &sieve->from->events.items[sample->event];
    if (event->role != RT_EVENT_SAMPLED)
        return event->role == RT_EVENT_PREEMPTED && sieve->filter->without_interference;
    const bool counts_hits = event->period == 1 && !event->frequency && sample->time;
    return !counts_hits && (sieve->stacks[sample->node] & HAS_INTERFERENCE);
}

static bool passes(const struct sieve *sieve, const struct rt_sample_row *sample)
{
    const unsigned has = sieve->threads[sample->thread] | sieve->stacks[sample->node];
    const bool needs_frame = sample->node || sieve->filter->frames != RT_FRAMES_ALL;
    return (has & sieve->required) == sieve->required && !(has & MEETS(RT_BY_IGNORE)) &&
           (!needs_frame || (has & HAS_SHOWN_FRAME));
}

static int keep_samples(struct sieve *sieve)
{
    const struct rt_profile *from = sieve->from;
    struct rt_profile *to = sieve->copy.to;
    for (size_t i = 0; i < from->samples.count; i++) {
        struct rt_sample_row sample = from->samples.items[i];
        if (!passes(sieve, &sample) || interferes(sieve, &sample) || !clip(sieve, &sample))
            continue;
        /* Guesses are made in the user's part of a stack, and the kernel's part begins there. */
        if (sieve->filter->frames == RT_FRAMES_KERNEL) {
            sample.guessed_frames = 0;
            if (rt_stack_is_truncated(sample.end) && (sieve->stacks[sample.node] & HAS_USER_FRAME))
                sample.end = RINGTAIL_STACK_WHOLE;
        }
        RT_TRY(rt_copy_sample(&sieve->copy, sample));
        sieve->kept[i] = (uint32_t)to->samples.count;
    }
    rt_vector_each(counter, &from->counters) {
        if (!sieve->kept[counter->sample])
            continue;
        struct rt_counter_row row = *counter;
        row.sample = sieve->kept[counter->sample] - 1;
        RT_TRY(rt_vector_push(&to->counters, row));
        to->tallies.items[row.event].count += row.value;
    }
    rt_vector_each(gap, &from->gaps)
        if (gap->time >= sieve->start && gap->time < sieve->end)
            RT_TRY(rt_vector_push(&to->gaps, *gap));
    return 0;
}

static int keep_events_and_notes(struct rt_copy *copy)
{
    const struct rt_profile *from = copy->from;
    for (size_t i = 0; i < from->events.count; i++) {
        struct rt_event_row event = from->events.items[i];
        RT_TRY(rt_copy_string(copy, &event.name));
        RT_TRY(rt_vector_push(&copy->to->events, event));
        RT_TRY(rt_profile_derive(copy->to));
        copy->to->tallies.items[i].lost = from->tallies.items[i].lost;
        /* A follower's count is that of the samples that are kept. */
        copy->to->tallies.items[i].count = event.leader ? 0 : from->tallies.items[i].count;
    }
    rt_vector_each(original, &from->notes) {
        struct rt_note_row note = *original;
        RT_TRY(rt_copy_string(copy, &note.name));
        RT_TRY(rt_copy_string(copy, &note.text));
        RT_TRY(rt_vector_push(&copy->to->notes, note));
    }
    return 0;
}

/* The copy begins and ends where the range does. */
static int keep_range(struct sieve *sieve, struct rt_totals_row *totals)
{
    const struct rt_filter *filter = sieve->filter;
    const struct rt_span span = rt_profile_span(sieve->from);
    sieve->start = filter->from ? rt_add_or_most(span.start, filter->from) : 0;
    sieve->end = filter->to ? rt_add_or_most(span.start, filter->to) : UINT64_MAX;
    if (filter->from || filter->to)
        totals->duration_ns = rt_subtract_or_zero(
            filter->to ? RT_MIN(filter->to, span.duration) : span.duration, filter->from);
    if (sieve->from->runs.count == 0)
        return 0;
    struct rt_run_row run = sieve->from->runs.items[0];
    run.start_time = rt_add_or_most(span.start, filter->from);
    run.start_wall_time += run.start_wall_time ? filter->from : 0;
    RT_TRY(rt_copy_run(&sieve->copy, &run));
    return rt_vector_push(&sieve->copy.to->runs, run);
}

int rt_filter_apply(const struct rt_filter *filter, const struct rt_profile *from,
                    struct rt_profile *to, bool *matched)
{
    RT_SCOPED(sieve_free)
    struct sieve sieve = {
        .filter = filter,
        .from = from,
        .copy.to = to,
        .threads = calloc(from->threads.count + 1, sizeof(uint16_t)),
        .functions = calloc(from->functions.count + 1, sizeof(uint16_t)),
        .stacks = calloc(from->nodes.count, sizeof(uint16_t)),
        .hidden = calloc(from->functions.count + 1, sizeof(bool)),
        .kept = calloc(from->samples.count + 1, sizeof(uint32_t)),
    };
    if (!sieve.threads || !sieve.functions || !sieve.stacks || !sieve.hidden || !sieve.kept)
        return -ENOMEM;
    RT_TRY(mark_criteria(&sieve, matched));
    mark_stacks(&sieve);
    sieve.copy.hidden = sieve.hidden;
    RT_TRY(rt_copy_begin(&sieve.copy, from));
    struct rt_totals_row totals = from->latest;
    RT_TRY(keep_range(&sieve, &totals));
    RT_TRY(keep_events_and_notes(&sieve.copy));
    RT_TRY(keep_samples(&sieve));
    return rt_copy_conclude(&sieve.copy, &totals);
}
