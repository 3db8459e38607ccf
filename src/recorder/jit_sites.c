#include "recorder/jit_sites.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "symbol/jit_name.h"

/*
 * A span in which an address changed hands loses its name, and every span costs new locations and
 * nodes. So spans start short, and grow with the time for which the dump has been silent.
 */
#define SHORTEST_SPAN (100 * RT_MILLISECOND)
#define SPAN_GROWTH 8

static uint64_t span_of(struct rt_jit_sites *sites, const struct rt_jit_process *process,
                        uint64_t time)
{
    if (!process->dump.file.path || time <= process->dump_state.complete_until)
        return 0;
    if (time >= sites->span_end) {
        const uint64_t start = sites->all.count ? sites->all.items[0].first : time;
        const uint64_t silence =
            rt_subtract_or_zero(time, RT_MAX(start, process->dump_state.complete_until));
        sites->span_end = time + RT_MAX(SHORTEST_SPAN, silence / SPAN_GROWTH);
    }
    return sites->span_end;
}

static int describe(const struct rt_jit_site *site, struct rt_jit_name *storage,
                    struct rt_naming *naming)
{
    if (!site->table)
        return rt_naming_reset(naming, site->code.address, (struct rt_source_frame){0});
    const struct rt_jit_piece *piece = &site->table->pieces.items[site->piece];
    struct rt_source_frame frame =
        rt_jit_name_parse(rt_jit_code_text(site->table, piece->symbol), storage);
    const struct rt_jit_line *line = rt_jit_code_line(site->table, piece, site->code.address);
    if (line) {
        frame.file = rt_jit_code_text(site->table, line->file);
        frame.line = line->line;
    }
    return rt_naming_reset(naming, piece->start, frame);
}

static int add_site(struct rt_jit_sites *sites, struct rt_stacks *stacks, struct rt_jit_site site)
{
    struct rt_jit_name storage;
    RT_TRY(describe(&site, &storage, &stacks->naming));
    RT_TRY(rt_stacks_place(stacks, &site.code, &stacks->naming, &site.location));
    return rt_vector_push(&sites->all, site);
}

int rt_jit_sites_visit(struct rt_jit_sites *sites, const struct rt_jit_process *process,
                       struct rt_stacks *stacks, struct rt_code_address *frame, uint64_t time)
{
    const struct rt_jit_finding found = rt_jit_process_find(process, frame->address, time);
    const uint64_t identity[] = {frame->address,        frame->guessed,
                                 (uintptr_t)found.code, found.index,
                                 found.match.in_doubt,  span_of(sites, process, time)};
    const XXH128_hash_t key = XXH3_128bits(identity, sizeof identity);
    uint64_t known = rt_map_get(&sites->known, key.low64, key.high64);
    if (!known) {
        RT_TRY(add_site(sites, stacks,
                        (struct rt_jit_site){*frame, time, time, found.code, found.index}));
        known = sites->all.count;
        RT_TRY(rt_map_put(&sites->known, key.low64, key.high64, known));
    }
    struct rt_jit_site *site = &sites->all.items[known - 1];
    site->last = RT_MAX(site->last, time);
    site->settled = found.match.in_doubt;
    sites->in_doubt |= found.match.in_doubt;
    *frame = site->code;
    return 0;
}

static const char *symbol_of(struct rt_jit_finding found)
{
    return found.code ? rt_jit_code_text(found.code, found.match.piece->symbol) : "";
}

/* A runtime may announce code a moment after it first runs, so no piece at first is no conflict. */
static struct rt_jit_finding find_throughout(const struct rt_jit_process *process,
                                             const struct rt_jit_site *site)
{
    const uint64_t address = site->code.address;
    const struct rt_jit_finding first = rt_jit_process_find(process, address, site->first);
    const struct rt_jit_finding last = rt_jit_process_find(process, address, site->last);
    if (first.match.in_doubt || (first.code && !rt_equal(symbol_of(first), symbol_of(last))))
        return (struct rt_jit_finding){.match.in_doubt = true};
    return last;
}

int rt_jit_sites_review(struct rt_jit_sites *sites, const struct rt_jit_process *process,
                        struct rt_stacks *stacks)
{
    rt_vector_each(site, &sites->all) {
        if (site->settled)
            continue;
        const struct rt_jit_finding found = find_throughout(process, site);
        sites->in_doubt |= found.match.in_doubt;
        site->settled = (found.code || found.match.in_doubt) &&
                        !rt_jit_process_awaits_dump(process, site->last) &&
                        (!process->parent || found.code == &process->map.code);
        if (found.code == site->table && found.index == site->piece)
            continue;
        site->table = found.code;
        site->piece = found.index;
        struct rt_jit_name storage;
        RT_TRY(describe(site, &storage, &stacks->naming));
        RT_TRY(rt_locations_rename(&stacks->locations, site->location, &stacks->naming));
    }
    return 0;
}

void rt_jit_sites_free(struct rt_jit_sites *sites)
{
    rt_vector_free(&sites->all);
    rt_map_free(&sites->known);
}
