/*
 * A file that others may delete, rewrite or truncate while we use it.
 *
 * A mapping keeps the file alive without a descriptor. That mapping is never touched, since a
 * shrunken file would answer with SIGBUS. Instead, the parts that are needed are copied out of it
 * by the kernel, to the same offsets in a private image that is otherwise empty and costs nothing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that is copied into one image. A sparse file of any size costs its maker nothing. */
#define RT_IMAGE_LOAD_LIMIT (UINT64_C(1) << 30)

struct rt_image {
    /* The private copy. */
    uint8_t *bytes;
    size_t size;
    const uint8_t *source;
    bool owns_source;
    /* Of the file's first and last bytes, to notice that it was rewritten in place. */
    uint64_t fingerprint;
    uint64_t bytes_loaded;
};

/* The descriptor is not kept. */
int rt_image_from_file(struct rt_image *image, int fd, size_t size);
/* For memory that stays mapped, such as the vdso. */
int rt_image_from_memory(struct rt_image *image, const void *memory, size_t size);

/*
 * Fills a part of the image. -ESTALE if the file has changed, -ERANGE if the part is outside it,
 * -EFBIG if that would pass the limit.
 */
int rt_image_load(struct rt_image *image, uint64_t offset, uint64_t size);

/* Copies from the file without filling the image, and without checking that it is unchanged. */
int rt_image_read(const struct rt_image *image, uint64_t offset, void *to, size_t size);

void rt_image_free(struct rt_image *image);
