#include "recorder/locations.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "symbol/demangle.h"

static int intern_names(struct rt_locations *locations, const struct rt_source_frame *frame,
                        struct rt_function_row *row)
{
    struct rt_profile *profile = locations->profile;
    RT_TRY(rt_profile_intern_part(profile, frame->symbol, frame->symbol_length, &row->symbol));
    if (frame->name)
        return rt_profile_intern(profile, frame->name, &row->name);
    row->name = (rt_string)rt_map_get(&locations->names, row->symbol, 0);
    if (row->name || !row->symbol)
        return 0;
    RT_SCOPED_FREE char *demangled = rt_demangle(rt_profile_text(profile, row->symbol));
    row->name = row->symbol;
    if (demangled && *demangled)
        RT_TRY(rt_profile_intern(profile, demangled, &row->name));
    return rt_map_put(&locations->names, row->symbol, 0, row->name);
}

/* By the names' text, so that a known function takes one lookup. */
static XXH128_hash_t key_of(uint32_t module, uint64_t address, const struct rt_source_frame *frame)
{
    const char *symbol = frame->symbol ?: "";
    const char *name = frame->symbol && frame->name ? frame->name : "";
    const XXH128_hash_t text = XXH3_128bits(symbol, frame->symbol ? frame->symbol_length : 0);
    const uint64_t identity[] = {module, address, text.low64, text.high64,
                                 XXH3_64bits(name, strlen(name))};
    return XXH3_128bits(identity, sizeof identity);
}

static int intern_function(struct rt_locations *locations, uint32_t module, uint64_t address,
                           const struct rt_source_frame *frame, uint32_t *index)
{
    struct rt_profile *profile = locations->profile;
    struct rt_function_row row = {.module = module, .address = address};
    const XXH128_hash_t key = key_of(module, address, frame);
    uint64_t known = rt_map_get(&locations->functions, key.low64, key.high64);
    if (!known) {
        if (frame->symbol)
            RT_TRY(intern_names(locations, frame, &row));
        RT_TRY(rt_vector_push(&profile->functions, row));
        known = profile->functions.count;
        RT_TRY(rt_map_put(&locations->functions, key.low64, key.high64, known));
    }
    *index = (uint32_t)known - 1;
    return 0;
}

int rt_locations_add(struct rt_locations *locations, uint32_t module, uint64_t address,
                     const struct rt_naming *naming, uint32_t flags, uint32_t *index)
{
    struct rt_profile *profile = locations->profile;
    for (size_t i = 0; i < RT_MIN(naming->frames.count, 1 + RT_INLINE_DEPTH_LIMIT); i++) {
        const struct rt_source_frame *frame = &naming->frames.items[i];
        const bool inlined = i > 0;
        struct rt_location_row row = {
            .flags = flags | (inlined ? RT_LOCATION_INLINED : 0),
            .offset = inlined ? 0 : address - naming->start,
            .line = frame->line,
        };
        RT_TRY(
            intern_function(locations, module, inlined ? 0 : naming->start, frame, &row.function));
        if (frame->file)
            RT_TRY(rt_profile_intern(profile, frame->file, &row.file));
        RT_TRY(rt_vector_push(&profile->locations, row));
    }
    *index = (uint32_t)profile->locations.count - 1;
    return 0;
}

int rt_locations_rename(struct rt_locations *locations, uint32_t index,
                        const struct rt_naming *naming)
{
    struct rt_profile *profile = locations->profile;
    const struct rt_location_row old =
        profile->locations.items[rt_profile_outermost(profile, index)];
    const struct rt_function_row function = profile->functions.items[old.function];
    struct rt_rename_row rename = {.from = index};
    RT_TRY(rt_locations_add(locations, function.module, function.address + old.offset, naming,
                            old.flags & RT_LOCATION_GUESSED, &rename.to));
    RT_TRY(rt_vector_push(&profile->renames, rename));
    return rt_profile_derive(profile);
}

void rt_locations_free(struct rt_locations *locations)
{
    rt_map_free(&locations->functions);
    rt_map_free(&locations->names);
}
