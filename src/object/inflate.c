#include "object/inflate.h"

#include <dlfcn.h>
#include <zlib.h>

#include "base/error.h"
#include "base/macros.h"

struct rt_inflater {
    /* If NULL, zlib does the work. */
    struct isal *isal;
    z_stream zlib;
};

static uint32_t room_between(const uint8_t *out, const uint8_t *out_end)
{
    return (uint32_t)RT_MIN((size_t)(out_end - out), UINT32_MAX);
}

#if __has_include(<isa-l/igzip_lib.h>)
#include <isa-l/igzip_lib.h>

struct isal {
    __typeof__(isal_inflate) *inflate;
    struct inflate_state state;
};

static struct isal *isal_new(void)
{
    /* It stays loaded, as the next file will want it too. */
    void *library = dlopen("libisal.so.2", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return NULL;
    __typeof__(isal_inflate_init) *init = dlsym(library, "isal_inflate_init");
    __typeof__(isal_inflate) *inflate = dlsym(library, "isal_inflate");
    dlclose(library);
    struct isal *isal = init && inflate ? malloc(sizeof *isal) : NULL;
    if (!isal)
        return NULL;
    isal->inflate = inflate;
    init(&isal->state);
    isal->state.crc_flag = ISAL_ZLIB;
    return isal;
}

static int by_isal(struct isal *isal, uint8_t *packed, uint32_t size, uint8_t **out,
                   const uint8_t *out_end)
{
    struct inflate_state *state = &isal->state;
    state->next_in = packed;
    state->avail_in = size;
    state->next_out = *out;
    state->avail_out = room_between(*out, out_end);
    const int result = isal->inflate(state);
    *out = state->next_out;
    return result == ISAL_DECOMP_OK ? 0 : -EBADMSG;
}
#else
#define isal_new() NULL
#define by_isal(...) (-ENOSYS)
#endif

struct rt_inflater *rt_inflater_new(bool only_zlib)
{
    RT_SCOPED_FREE struct rt_inflater *inflater = calloc(1, sizeof *inflater);
    if (!inflater)
        return NULL;
    inflater->isal = only_zlib ? NULL : isal_new();
    return inflater->isal || inflateInit(&inflater->zlib) == Z_OK ? RT_TAKE(inflater) : NULL;
}

void rt_inflater_free(struct rt_inflater *inflater)
{
    if (inflater && inflater->isal)
        free(inflater->isal);
    else if (inflater)
        inflateEnd(&inflater->zlib);
    free(inflater);
}

const char *rt_inflater_name(const struct rt_inflater *inflater)
{
    return inflater->isal ? "ISA-L" : "zlib";
}

int rt_inflate(struct rt_inflater *inflater, uint8_t *packed, uint32_t size, uint8_t **out,
               const uint8_t *out_end)
{
    if (inflater->isal)
        return by_isal(inflater->isal, packed, size, out, out_end);
    z_stream *stream = &inflater->zlib;
    stream->next_in = packed;
    stream->avail_in = size;
    stream->next_out = *out;
    stream->avail_out = room_between(*out, out_end);
    const int state = inflate(stream, Z_SYNC_FLUSH);
    *out = stream->next_out;
    return state == Z_OK || state == Z_STREAM_END ? 0 : state == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
}
