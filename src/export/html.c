/* The data's shape is the type `Data` of viewer/profile.js. It is no interface, and may change. */
#include "export/html.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/escape.h"
#include "export/facts.h"
#include "export/html_page.h"
#include "export/json.h"
#include "profile/tree.h"

struct page {
    const struct rt_profile *profile;
    struct rt_json json;
    struct rt_run_row run;
    /* Only the functions and threads that have samples are written. */
    RT_VECTOR(struct rt_entry) functions;
    /* From the name and module that the profile lends to an index in `functions`, + 1. */
    struct rt_map function_numbers;
    bool *thread_has_samples;
    rt_bytes text;
};

static void page_free(struct page *page)
{
    if (page->json.file)
        fclose(page->json.file);
    rt_vector_free(&page->functions);
    rt_map_free(&page->function_numbers);
    free(page->thread_has_samples);
    rt_vector_free(&page->text);
}

/* Passes JSON on without a "<", which could end its script element. Only strings have any. */
static ssize_t write_in_script(void *file, const char *bytes, size_t size)
{
    const char *end = bytes + size;
    for (const char *bracket; (bracket = memchr(bytes, '<', (size_t)(end - bytes)));) {
        fwrite(bytes, 1, (size_t)(bracket - bytes), file);
        fputs("\\u003c", file);
        bytes = bracket + 1;
    }
    fwrite(bytes, 1, (size_t)(end - bytes), file);
    return (ssize_t)size;
}

/* As a terminal would show it, so that no character is unseen or turns the text around. */
static int put_text(struct page *page, const char *key, const char *text)
{
    page->text.count = 0;
    RT_TRY(rt_escape_append(&page->text, text, RT_ESCAPE_TERMINAL));
    RT_TRY(rt_bytes_append(&page->text, "", 1));
    rt_json_string(&page->json, key, (const char *)page->text.items);
    return 0;
}

static int put_string(struct page *page, const char *key, rt_string string)
{
    return put_text(page, key, rt_profile_text(page->profile, string));
}

static int put_run(struct page *page)
{
    rt_json_open(&page->json, "run", '{');
    RT_TRY(put_string(page, "target", page->run.target));
    RT_TRY(put_string(page, "recorder", page->run.recorder_version));
    RT_TRY(put_string(page, "kernel", page->run.kernel_release));
    RT_TRY(put_string(page, "machine", page->run.machine));
    rt_json_unsigned(&page->json, "startedMs", page->run.start_wall_time / RT_MILLISECOND);
    rt_json_unsigned(&page->json, "duration", page->profile->latest.duration_ns);
    rt_json_close(&page->json, '}');
    return 0;
}

static void put_stack_ends(struct rt_json *json, const struct rt_profile *profile)
{
    rt_json_unsigned(json, "whole", profile->ends[RINGTAIL_STACK_WHOLE]);
    rt_json_unsigned(json, "guessedFrames", profile->guessed_frames);
    rt_json_open(json, "truncated", '[');
    for (unsigned end = 0; end <= RT_STACK_END_COUNT; end++) {
        if (!rt_stack_is_truncated(end) || !profile->ends[end])
            continue;
        rt_json_open(json, NULL, '{');
        rt_json_unsigned(json, "count", profile->ends[end]);
        rt_json_string(json, "reason", rt_stack_end_explain(end));
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

static void put_losses(struct page *page)
{
    struct rt_json *json = &page->json;
    const struct rt_totals_row *totals = &page->profile->latest;
    rt_json_unsigned(json, "lost", totals->lost);
    rt_json_unsigned(json, "undecodable", totals->undecodable);
    rt_json_unsigned(json, "cpuTime", totals->cpu_ns);
    rt_json_unsigned(json, "unsampledTime", totals->unsampled_cpu_ns);
    rt_json_unsigned(json, "unknownWaitTime", totals->unknown_wait_ns);
    rt_json_open(json, "gaps", '[');
    rt_vector_each(gap, &page->profile->gaps) {
        rt_json_open(json, NULL, '{');
        rt_json_signed(json, "time", (int64_t)(gap->time - page->run.start_time));
        rt_json_unsigned(json, "count", gap->count);
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

static int put_quality(struct page *page)
{
    struct rt_json *json = &page->json;
    rt_json_open(json, "quality", '{');
    put_stack_ends(json, page->profile);
    put_losses(page);
    rt_json_open(json, "notes", '[');
    rt_vector_each(note, &page->profile->notes) {
        rt_json_open(json, NULL, '{');
        rt_json_bool(json, "fallback", note->kind == RT_NOTE_FALLBACK);
        RT_TRY(put_string(page, "text", note->text));
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
    rt_json_close(json, '}');
    return 0;
}

static int put_function_number(struct page *page, const struct rt_entry *entry)
{
    const uintptr_t name = (uintptr_t)entry->name;
    const uintptr_t module = (uintptr_t)entry->module;
    uint64_t known = rt_map_get(&page->function_numbers, name, module);
    if (!known) {
        RT_TRY(rt_vector_push(&page->functions, *entry));
        known = page->functions.count;
        RT_TRY(rt_map_put(&page->function_numbers, name, module, known));
    }
    rt_json_unsigned(&page->json, NULL, known - 1);
    return 0;
}

/* Gives each branch its place in the depth-first order, which is its number in the page. */
static int put_stacks(struct page *page, const struct rt_tree *tree, uint32_t *places)
{
    uint32_t depth = 0;
    uint32_t count = 0;
    rt_json_open(&page->json, "stacks", '[');
    for (struct rt_tree_walk walk = {0}; rt_tree_next(tree, &walk, true);) {
        if (walk.leaving) {
            depth--;
            continue;
        }
        places[walk.branch] = ++count;
        rt_json_unsigned(&page->json, NULL, ++depth);
        const uint32_t entry = tree->branches.items[walk.branch].entry;
        RT_TRY(put_function_number(page, &tree->entries.items[entry]));
    }
    rt_json_close(&page->json, ']');
    return 0;
}

static void put_samples(struct page *page, const struct rt_selection *selection,
                        const struct rt_tree *tree, const uint32_t *places)
{
    struct rt_json *json = &page->json;
    const uint32_t *leaf = tree->leaves.items;
    uint64_t time = page->run.start_time;
    rt_json_open(json, "samples", '[');
    for (struct rt_pick pick = {0}; rt_selection_next(page->profile, selection, &pick);) {
        const struct rt_sample_row *sample = pick.sample;
        rt_json_unsigned(json, NULL, places[*leaf++]);
        rt_json_unsigned(json, NULL, sample->thread);
        rt_json_unsigned(json, NULL, page->profile->events.items[sample->event].role);
        rt_json_signed(json, NULL, (int64_t)(sample->time - time));
        rt_json_unsigned(json, NULL, pick.weight);
        rt_json_unsigned(json, NULL, rt_sample_count(sample));
        time = sample->time;
        page->thread_has_samples[sample->thread] = true;
    }
    rt_json_close(json, ']');
}

static int put_view(struct page *page, uint32_t event, enum rt_view view)
{
    const struct rt_profile *profile = page->profile;
    const struct rt_selection selection = {.event = event, .view = view, .by_module = true};
    RT_SCOPED(rt_tree_free) struct rt_tree tree = {0};
    RT_TRY(rt_tree_build(&tree, profile, &selection));
    RT_SCOPED_FREE uint32_t *places = calloc(tree.branches.count, sizeof *places);
    if (!places)
        return -ENOMEM;
    struct rt_json *json = &page->json;
    rt_json_open(json, NULL, '{');
    rt_json_unsigned(json, "event", event);
    RT_TRY(put_string(page, "eventName", profile->events.items[event].name));
    rt_json_string(json, "kind", rt_view_name(view));
    rt_json_bool(json, "isTime", rt_selection_unit(profile, &selection) == RT_UNIT_NANOSECONDS);
    rt_json_unsigned(json, "frequency", profile->events.items[event].frequency);
    RT_TRY(put_stacks(page, &tree, places));
    put_samples(page, &selection, &tree, places);
    rt_json_close(json, '}');
    return 0;
}

/* The waits are the same whatever the event, so they come once. */
static bool is_other_view(const struct rt_profile *profile, const struct rt_selection *first,
                          uint32_t event, enum rt_view view)
{
    if ((event == first->event && view == first->view) || !rt_view_applies(profile, event, view))
        return false;
    return view == RT_VIEW_OFF_CPU ? event == first->event
                                   : profile->events.items[event].role == RT_EVENT_SAMPLED;
}

static int put_views(struct page *page, const struct rt_selection *first)
{
    rt_json_open(&page->json, "views", '[');
    RT_TRY(put_view(page, first->event, first->view));
    for (uint32_t event = 0; event < page->profile->events.count; event++)
        for (enum rt_view view = 0; view < RT_VIEW_COUNT; view++)
            if (is_other_view(page->profile, first, event, view))
                RT_TRY(put_view(page, event, view));
    rt_json_close(&page->json, ']');
    return 0;
}

static int put_functions(struct page *page)
{
    rt_json_open(&page->json, "functions", '[');
    rt_vector_each(entry, &page->functions) {
        rt_json_open(&page->json, NULL, '[');
        RT_TRY(put_text(page, NULL, entry->name));
        RT_TRY(put_text(page, NULL, entry->module));
        rt_json_bool(&page->json, NULL, entry->kernel);
        rt_json_close(&page->json, ']');
    }
    rt_json_close(&page->json, ']');
    return 0;
}

static int put_threads(struct page *page)
{
    struct rt_json *json = &page->json;
    rt_json_open(json, "threads", '[');
    for (uint32_t i = 0; i < page->profile->threads.count; i++) {
        if (!page->thread_has_samples[i]) {
            rt_json_string(json, NULL, NULL);
            continue;
        }
        rt_json_open(json, NULL, '{');
        rt_json_signed(json, "pid", page->profile->threads.items[i].pid);
        rt_json_signed(json, "tid", page->profile->threads.items[i].tid);
        RT_TRY(put_text(page, "name", rt_profile_thread_name(page->profile, i)));
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
    return 0;
}

static int put_profile(const struct rt_export *export, FILE *file)
{
    const struct rt_profile *profile = export->profile;
    RT_SCOPED(page_free)
    struct page page = {
        .profile = profile,
        .json.file = fopencookie(file, "w", (cookie_io_functions_t){.write = write_in_script}),
        .run = rt_run_of(profile),
        .thread_has_samples = calloc(profile->threads.count + 1, sizeof(bool)),
    };
    if (!page.json.file || !page.thread_has_samples)
        return -ENOMEM;
    rt_json_open(&page.json, NULL, '{');
    RT_TRY(put_run(&page));
    RT_TRY(put_quality(&page));
    RT_TRY(put_views(&page, &export->selection));
    RT_TRY(put_functions(&page));
    RT_TRY(put_threads(&page));
    rt_json_close(&page.json, '}');
    return 0;
}

int rt_export_html(const struct rt_export *export, FILE *file)
{
    fputs((const char *)rt_html_before_profile, file);
    RT_TRY(put_profile(export, file));
    fputs((const char *)rt_html_after_profile, file);
    return 0;
}
