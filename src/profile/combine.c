#include "profile/combine.h"

#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "profile/folded_reader.h"

/* Events are looked up one by one, and no real recording comes near this. */
#define EVENT_LIMIT 4096

static int note_rates(struct rt_profile *profile, const struct rt_event_row *a,
                      const struct rt_event_row *b)
{
    if (a->role != RT_EVENT_SAMPLED || (a->frequency == b->frequency && a->period == b->period) ||
        a == rt_folded_event(profile))
        return 0;
    return rt_profile_note(profile, RT_NOTE_WARNING, "mixed-rates",
                           "The recordings sampled %s at different rates. Weights and shares allow "
                           "for that; counts of samples do not.",
                           rt_profile_text(profile, a->name));
}

/* A source may have one event twice, with different filters. Those stay apart. */
static int find_event(struct rt_combination *combination, struct rt_event_row row, uint32_t *index)
{
    struct rt_profile *to = combination->copy.to;
    const size_t source = combination->parts.count + 1;
    for (*index = 0; *index < to->events.count; ++*index) {
        const struct rt_event_row *known = &to->events.items[*index];
        if (known->name == row.name && known->unit == row.unit && known->role == row.role &&
            known->leader == row.leader && combination->uses.items[*index].last != source)
            break;
    }
    if (*index == EVENT_LIMIT)
        return -E2BIG;
    if (*index == to->events.count) {
        RT_TRY(rt_vector_push(&to->events, row));
        RT_TRY(rt_vector_push(&combination->uses, (struct rt_event_use){0}));
        RT_TRY(rt_profile_derive(to));
    }
    combination->uses.items[*index].sources++;
    combination->uses.items[*index].last = source;
    return note_rates(to, &to->events.items[*index], &row);
}

static int add_events(struct rt_combination *combination, uint32_t *events)
{
    const struct rt_profile *from = combination->copy.from;
    for (uint32_t i = 0; i < from->events.count; i++) {
        struct rt_event_row row = from->events.items[i];
        row.leader = row.leader && row.leader <= i ? events[row.leader - 1] + 1 : 0;
        RT_TRY(rt_copy_string(&combination->copy, &row.name));
        RT_TRY(find_event(combination, row, &events[i]));
        struct rt_event_tally *tally = &combination->copy.to->tallies.items[events[i]];
        tally->lost += from->tallies.items[i].lost;
        tally->count += from->tallies.items[i].count;
    }
    return 0;
}

static int add_samples(struct rt_copy *copy, const uint32_t *events)
{
    const size_t first = copy->to->samples.count;
    rt_vector_each(original, &copy->from->samples) {
        struct rt_sample_row sample = *original;
        sample.event = (uint16_t)events[sample.event];
        RT_TRY(rt_copy_sample(copy, sample));
    }
    rt_vector_each(counter, &copy->from->counters)
        RT_TRY(rt_vector_push(&copy->to->counters,
                              (struct rt_counter_row){first + counter->sample, counter->value,
                                                      events[counter->event]}));
    rt_vector_each(gap, &copy->from->gaps)
        RT_TRY(rt_vector_push(&copy->to->gaps, *gap));
    return 0;
}

/* Brings the weights of folded text to the finer of two scales. The new samples start at `first`.
 */
static int match_scales(struct rt_profile *to, const struct rt_profile *from, size_t first)
{
    struct rt_event_row *event = rt_folded_event(to);
    const uint64_t own = rt_folded_scale(from);
    if (!event || !rt_folded_event(from) || event->period == own)
        return 0;
    const uint64_t earlier = event->period;
    event->period = RT_MAX(earlier, own);
    int64_t total = 0;
    for (size_t i = 0; i < to->samples.count; i++) {
        struct rt_sample_row *sample = &to->samples.items[i];
        const uint64_t factor = event->period / (i < first ? earlier : own);
        if (&to->events.items[sample->event] == event &&
            (__builtin_mul_overflow(sample->weight, factor, &sample->weight) ||
             __builtin_add_overflow(total, sample->weight, &total)))
            return -E2BIG;
    }
    return 0;
}

static int add_notes(struct rt_profile *to, const struct rt_profile *from, const char *source)
{
    rt_vector_each(note, &from->notes) {
        const char *name = rt_profile_text(from, note->name);
        if (rt_equal(name, RT_FOLDED_SCALE_NOTE))
            continue;
        const bool of_file = rt_equal(name, "cut-short") || rt_equal(name, "damaged") ||
                             rt_equal(name, "unfinished") || rt_equal(name, "too-large") ||
                             rt_equal(name, "selection");
        RT_TRY(rt_profile_note(to, note->kind, name, "%s%s%s", of_file ? source : "",
                               of_file ? ": " : "", rt_profile_text(from, note->text)));
    }
    return 0;
}

static void add_totals(struct rt_totals_row *sum, const struct rt_totals_row *more, bool first)
{
    rt_totals_sum(sum, more);
    sum->finished = more->finished && (first || sum->finished);
    sum->command_status =
        first || sum->command_status == more->command_status ? more->command_status : 0;
}

static bool has_room(const struct rt_profile *to, const struct rt_profile *from)
{
    return to->samples.count + from->samples.count < UINT32_MAX &&
           to->nodes.count + from->nodes.count < UINT32_MAX &&
           to->locations.count + from->locations.count < UINT32_MAX;
}

int rt_combination_add(struct rt_combination *combination, const struct rt_profile *source,
                       const char *name)
{
    struct rt_copy *copy = &combination->copy;
    combination->samples += source->sample_count;
    if (!has_room(copy->to, source) || combination->samples > RT_SAMPLE_LIMIT)
        return -E2BIG;
    RT_TRY(rt_copy_begin(copy, source));
    struct rt_part part = {
        .first_sample = copy->to->samples.count,
        .sample_count = source->samples.count,
        .first_gap = copy->to->gaps.count,
        .gap_count = source->gaps.count,
        .span = rt_profile_span(source),
        .run = source->runs.count ? source->runs.items[0] : (struct rt_run_row){0},
        .order = combination->parts.count,
    };
    RT_TRY(rt_copy_run(copy, &part.run));
    RT_SCOPED_FREE uint32_t *events = calloc(source->events.count + 1, sizeof *events);
    if (!events)
        return -ENOMEM;
    RT_TRY(add_events(combination, events));
    RT_TRY(add_samples(copy, events));
    RT_TRY(match_scales(copy->to, source, part.first_sample));
    RT_TRY(add_notes(copy->to, source, name));
    add_totals(&combination->totals, &source->latest, part.order == 0);
    return rt_vector_push(&combination->parts, part);
}

static int note_partial_events(struct rt_combination *combination)
{
    struct rt_profile *to = combination->copy.to;
    for (size_t i = 0; i < combination->uses.count; i++) {
        const struct rt_event_row *event = &to->events.items[i];
        const size_t sources = combination->uses.items[i].sources;
        if (sources < combination->parts.count)
            RT_TRY(rt_profile_note(
                to, RT_NOTE_WARNING, "mixed-events", "Only %zu of the %zu recordings %s %s%s.",
                sources, combination->parts.count, sources == 1 ? "has" : "have",
                event->role == RT_EVENT_SAMPLED ? "the event " : "waits",
                event->role == RT_EVENT_SAMPLED ? rt_profile_text(to, event->name) : ""));
    }
    return 0;
}

static int add_run(struct rt_combination *combination)
{
    struct rt_profile *to = combination->copy.to;
    struct rt_run_row run = combination->parts.items[0].run;
    bool one_target = true;
    rt_vector_each(part, &combination->parts) {
        one_target &= part->run.target == run.target;
        run.kernel_release =
            part->run.kernel_release == run.kernel_release ? run.kernel_release : 0;
        run.machine = part->run.machine == run.machine ? run.machine : 0;
    }
    RT_SCOPED_FREE char *target = NULL;
    if (asprintf(&target, "%zu recordings%s%s%s", combination->parts.count,
                 run.target ? " of " : "", rt_profile_text(to, run.target),
                 one_target || !run.target ? "" : " and others") < 0) {
        target = NULL;
        return -ENOMEM;
    }
    RT_TRY(rt_profile_intern(to, target, &run.target));
    return rt_vector_push(&to->runs, run);
}

int rt_combination_conclude(struct rt_combination *combination)
{
    if (combination->parts.count)
        RT_TRY(add_run(combination));
    RT_TRY(note_partial_events(combination));
    RT_TRY(rt_folded_note_scale(combination->copy.to));
    return rt_copy_conclude(&combination->copy, &combination->totals);
}

void rt_combination_free(struct rt_combination *combination)
{
    rt_copy_free(&combination->copy);
    rt_vector_free(&combination->parts);
    rt_vector_free(&combination->uses);
}
