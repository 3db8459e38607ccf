#include "recorder/symbolize.h"

#include <ctype.h>

#include "base/error.h"
#include "base/macros.h"
#include "recorder/locations.h"
#include "symbol/namer.h"

struct job {
    struct rt_locations locations;
    struct rt_module module;
    struct rt_namer namer;
    struct rt_naming naming;
    /* The recording has offsets in the file, which these segments turn into addresses. */
    bool has_offsets;
    RT_VECTOR(GElf_Phdr) segments;
    struct rt_symbolized *result;
};

/* How much is known of an address. */
struct knowledge {
    bool named;
    bool lined;
    size_t inlined;
};

static void job_free(struct job *job)
{
    rt_locations_free(&job->locations);
    rt_namer_free(&job->namer);
    rt_naming_free(&job->naming);
    rt_vector_free(&job->segments);
    rt_object_free(job->module.object);
    free(job->module.path);
}

static struct rt_build_id parse_build_id(const char *text)
{
    struct rt_build_id id = {0};
    for (; id.size < RT_BUILD_ID_LIMIT && isxdigit((unsigned char)text[0]) &&
           isxdigit((unsigned char)text[1]);
         text += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return *text ? (struct rt_build_id){0} : id;
}

/*
 * A debug file keeps its segments' addresses and sizes, but not their offsets. Linkers put each at
 * the first offset after the one before that agrees with its address, modulo its alignment. That
 * tells them up to the first writable segment, whose size in the file is not known.
 */
static int read_segments(struct job *job, bool is_binary)
{
    uint64_t end = 0;
    rt_vector_each(original, &job->module.object->segments) {
        GElf_Phdr segment = *original;
        if (segment.p_type != PT_LOAD)
            continue;
        if (!is_binary) {
            if (segment.p_flags & PF_W)
                break;
            segment.p_offset = end + ((segment.p_vaddr - end) & (RT_MAX(segment.p_align, 1) - 1));
            segment.p_filesz = segment.p_memsz;
            end = segment.p_offset + segment.p_filesz;
        }
        if (segment.p_flags & PF_X)
            RT_TRY(rt_vector_push(&job->segments, segment));
    }
    return 0;
}

/* The binary is preferred, for its stubs and its unwind table. The namer finds its debug file. */
static int find_files(struct job *job)
{
    struct rt_module *module = &job->module;
    module->object = rt_binary_by_id(&module->build_id, rt_module_origin(module));
    const bool is_binary = module->object;
    if (!is_binary)
        module->object = rt_debug_file_by_id(&module->build_id, rt_module_origin(module));
    return module->object ? read_segments(job, is_binary) : 0;
}

/* Gives 1 if `job->naming` is now that of an address as the recording counts them. */
static int look_up(struct job *job, uint64_t recorded)
{
    uint64_t shift = 0;
    bool placed = !job->has_offsets;
    rt_vector_each(segment, &job->segments) {
        if (!placed && recorded - segment->p_offset < segment->p_filesz) {
            shift = segment->p_vaddr - segment->p_offset;
            placed = true;
        }
    }
    if (!placed || !job->module.object)
        return 0;
    RT_TRY(rt_namer_find(&job->namer, (struct rt_code_address){&job->module, recorded + shift},
                         &job->naming));
    job->naming.start -= shift;
    return 1;
}

static struct knowledge knowledge_in_naming(const struct rt_naming *naming)
{
    struct knowledge known = {naming->frames.items[0].symbol, .inlined = naming->frames.count - 1};
    known.inlined = RT_MIN(known.inlined, RT_INLINE_DEPTH_LIMIT);
    known.lined = naming->frames.items[known.inlined].file;
    return known;
}

static int improve(struct job *job, uint32_t location)
{
    const struct rt_profile *profile = job->locations.profile;
    const uint32_t innermost = profile->meanings.items[location];
    const uint32_t outermost = rt_profile_outermost(profile, innermost);
    const struct rt_location_row *row = &profile->locations.items[outermost];
    const struct rt_function_row *function = &profile->functions.items[row->function];
    const struct knowledge old = {function->name, profile->locations.items[innermost].file,
                                  innermost - outermost};
    const int found = look_up(job, function->address + row->offset);
    RT_TRY(found);
    struct knowledge new = found ? knowledge_in_naming(&job->naming) : old;
    /* The machine that recorded may have had better files than this one has. */
    if (new.named < old.named || new.lined < old.lined || new.inlined < old.inlined)
        new = old;
    struct rt_symbolized *result = job->result;
    result->addresses++;
    result->named += new.named > old.named;
    result->lined += new.lined > old.lined;
    result->inlined += new.inlined > old.inlined;
    result->unnamed += !new.named;
    result->unlined += !new.lined;
    if (new.named == old.named &&new.lined == old.lined &&new.inlined == old.inlined)
        return 0;
    return rt_locations_rename(&job->locations, location, &job->naming);
}

static int improve_all(struct job *job, uint32_t module)
{
    const struct rt_profile *profile = job->locations.profile;
    RT_SCOPED_FREE bool *seen = calloc(profile->locations.count + 1, sizeof *seen);
    if (!seen)
        return -ENOMEM;
    for (size_t node = 1; node < profile->nodes.count; node++) {
        const uint32_t location = profile->nodes.items[node].location;
        if (seen[location])
            continue;
        seen[location] = true;
        if (profile->functions.items[profile->locations.items[location].function].module == module)
            RT_TRY(improve(job, location));
    }
    return 0;
}

static int describe_source(struct job *job)
{
    const struct rt_object *source = job->module.object;
    if (job->namer.modules.count && job->namer.modules.items[0].file.debug_file)
        source = job->namer.modules.items[0].file.debug_file;
    const char *trouble = rt_namer_trouble(&job->namer, &job->module);
    if (source && job->has_offsets && job->segments.count == 0)
        trouble = "the recording has offsets in the binary, and only the binary can place them";
    if (source && source->found_at && !(job->result->source = strdup(source->found_at)))
        return -ENOMEM;
    return trouble && !(job->result->trouble = strdup(trouble)) ? -ENOMEM : 0;
}

int rt_symbolize_module(struct rt_profile *profile, uint32_t module, struct rt_debug_search *search,
                        struct rt_symbolized *result)
{
    const struct rt_module_row row = profile->modules.items[module];
    *result = (struct rt_symbolized){0};
    RT_SCOPED(job_free)
    struct job job = {
        .locations.profile = profile,
        .module.kind = RT_MODULE_FILE,
        .module.path = strdup(rt_profile_text(profile, row.path)),
        .module.build_id = parse_build_id(rt_profile_text(profile, row.build_id)),
        .module.debug_search = search,
        .has_offsets = row.flags & RT_MODULE_HAS_OFFSETS,
        .result = result,
    };
    if (!job.module.path)
        return -ENOMEM;
    if (!(row.flags & RT_MODULE_IS_KERNEL))
        RT_TRY(find_files(&job));
    RT_TRY(improve_all(&job, module));
    return describe_source(&job);
}

void rt_symbolized_free(struct rt_symbolized *result)
{
    free(RT_TAKE(result->source));
    free(RT_TAKE(result->trouble));
}
