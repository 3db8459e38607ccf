/* The public decoder: finds a record's event by its id, then decodes with that event's layout. */
#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/map.h"
#include "base/vector.h"
#include "record/decode.h"

struct ringtail_decoder {
    RT_VECTOR(struct rt_layout) layouts;
    /* From an id to its event's index + 1. */
    struct rt_map events;
    /* The last id looked up, and its event. Records come in runs from one ring. */
    uint64_t last_id;
    int last_event;
    struct rt_decoded decoded;
};

int ringtail_decoder_create(struct ringtail_decoder **decoder)
{
    *decoder = calloc(1, sizeof **decoder);
    return *decoder ? 0 : -ENOMEM;
}

void ringtail_decoder_free(struct ringtail_decoder *decoder)
{
    if (!decoder)
        return;
    rt_vector_free(&decoder->layouts);
    rt_map_free(&decoder->events);
    free(decoder);
}

static int check_ids_can_be_found(const struct rt_layout *first, const struct rt_layout *next,
                                  struct ringtail_error *error)
{
    if (first->sample_id_offset && first->sample_id_offset == next->sample_id_offset &&
        first->trailer_id_offset == next->trailer_id_offset)
        return 0;
    rt_error_set(error, -EINVAL, "the events do not have an id at the same place in their records");
    rt_error_remedy(error, "Give each PERF_SAMPLE_IDENTIFIER, and the same sample_id_all.");
    return -EINVAL;
}

/* Adds all of the ids, or none. */
static int add_ids(struct rt_map *events, const uint64_t *ids, size_t count, size_t index)
{
    size_t added = 0;
    while (added < count && rt_map_put(events, ids[added], 0, index + 1) == 0)
        added++;
    if (added == count)
        return 0;
    while (added > 0)
        rt_map_remove(events, ids[--added], 0);
    return -ENOMEM;
}

int ringtail_decoder_add(struct ringtail_decoder *decoder, const struct perf_event_attr *attr,
                         const uint64_t *ids, size_t id_count, struct ringtail_error *error)
{
    union rt_attr imported;
    struct rt_layout layout;
    RT_TRY(rt_attr_import(&imported, attr, error));
    RT_TRY(rt_layout_init(&layout, &imported.fields, error));
    size_t index = decoder->layouts.count;
    if (index > 0)
        RT_TRY(check_ids_can_be_found(&decoder->layouts.items[0], &layout, error));
    RT_TRY_MEMORY(error, rt_vector_reserve(&decoder->layouts, 1));
    RT_TRY_MEMORY(error, add_ids(&decoder->events, ids, id_count, index));
    decoder->layouts.items[decoder->layouts.count++] = layout;
    decoder->last_id = 0;
    decoder->last_event = 0;
    return (int)index;
}

/* The event's index, or -1 for an unknown id. */
static int find_event(struct ringtail_decoder *decoder, const struct perf_event_header *header,
                      const void *bytes, uint64_t *id)
{
    if (decoder->layouts.count == 1 && decoder->events.count == 0)
        return 0;
    *id = rt_decode_id(&decoder->layouts.items[0], header, bytes);
    if (*id != decoder->last_id) {
        decoder->last_id = *id;
        /* Records that tools make up carry no id, or 0. They have the first event's layout. */
        decoder->last_event = *id ? (int)rt_map_get(&decoder->events, *id, 0) - 1 : 0;
    }
    return decoder->last_event;
}

int ringtail_decoder_decode(struct ringtail_decoder *decoder, const void *bytes, size_t size,
                            const struct ringtail_record **record, struct ringtail_error *error)
{
    *record = NULL;
    if (decoder->layouts.count == 0)
        return rt_fail(error, -ENOENT, "the decoder knows no event yet");
    struct perf_event_header header;
    if (!rt_header_read(bytes, size, &header))
        return rt_fail(error, -EBADMSG, "the %zu bytes at hand hold no whole record", size);
    uint64_t id = 0;
    int event = find_event(decoder, &header, bytes, &id);
    if (event < 0)
        return rt_fail(error, -ENOENT, "a record has the id %" PRIu64 " of no known event", id);
    const char *fault = rt_decode(&decoder->layouts.items[event], bytes, size, &decoder->decoded);
    if (fault)
        return rt_fail(error, -EBADMSG, "a record of type %u and %u bytes is malformed: %s",
                       header.type, header.size, fault);
    if (id || decoder->layouts.count == 1)
        decoder->decoded.record.event = event;
    *record = &decoder->decoded.record;
    return 0;
}
