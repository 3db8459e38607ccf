/* Records that outlive their ring. */
#include "base/error.h"
#include "base/macros.h"
#include "record/decode.h"

struct copy {
    struct rt_decoded decoded;
    struct rt_layout layout;
    /* The deltas of the values, if any, then the record's bytes. */
    uint64_t words[];
};

int ringtail_record_copy(const struct ringtail_record *record, struct ringtail_record **copy)
{
    const struct rt_decoded *original = (const struct rt_decoded *)record;
    const struct ringtail_values *values =
        record->kind == RINGTAIL_RECORD_SAMPLE ? record->sample->values : NULL;
    size_t delta_count = values && values->deltas ? values->count : 0;

    *copy = NULL;
    struct copy *made = calloc(1, sizeof *made + delta_count * sizeof(uint64_t) + record->size);
    if (!made)
        return -ENOMEM;
    void *bytes = memcpy(made->words + delta_count, record->bytes, record->size);
    made->layout = *original->layout;
    /* Decoding again aims every pointer at the copy. The session's additions are then put back. */
    rt_decode(&made->layout, bytes, record->size, &made->decoded);
    const struct ringtail_payload *body = made->decoded.record.payload;
    made->decoded.record = *record;
    made->decoded.record.bytes = bytes;
    made->decoded.record.payload = body;
    if (delta_count)
        made->decoded.values.deltas =
            memcpy(made->words, values->deltas, delta_count * sizeof(uint64_t));
    *copy = &made->decoded.record;
    return 0;
}

void ringtail_record_free(struct ringtail_record *copy)
{
    free(copy);
}
