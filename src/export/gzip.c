#include "export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/macros.h"

/* zlib's way to ask for the gzip wrapper. */
#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

struct gzip {
    z_stream stream;
    FILE *file;
};

static void compress_pending(struct gzip *gzip, int flush)
{
    do {
        uint8_t output[16384];
        gzip->stream.next_out = output;
        gzip->stream.avail_out = sizeof output;
        deflate(&gzip->stream, flush);
        fwrite(output, 1, sizeof output - gzip->stream.avail_out, gzip->file);
    } while (gzip->stream.avail_out == 0);
}

static ssize_t write_compressed(void *cookie, const char *bytes, size_t size)
{
    struct gzip *gzip = cookie;
    gzip->stream.next_in = (const uint8_t *)bytes;
    for (size_t left = size, part; left; left -= part) {
        part = RT_MIN(left, UINT32_MAX);
        gzip->stream.avail_in = (uInt)part;
        compress_pending(gzip, Z_NO_FLUSH);
    }
    return ferror(gzip->file) ? 0 : (ssize_t)size;
}

int rt_export_gzipped(rt_exporter *exporter, const struct rt_export *export, FILE *file)
{
    struct gzip gzip = {.file = file};
    if (deflateInit2(&gzip.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return -ENOMEM;
    FILE *plain = fopencookie(&gzip, "w", (cookie_io_functions_t){.write = write_compressed});
    const int result = plain ? exporter(export, plain) : -ENOMEM;
    if (plain)
        fclose(plain);
    /* Without its trailer, a reader can tell that a failed export is not whole. */
    if (result == 0)
        compress_pending(&gzip, Z_FINISH);
    deflateEnd(&gzip.stream);
    return result;
}
