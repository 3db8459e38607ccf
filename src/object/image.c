#include "object/image.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/pages.h"

#define FINGERPRINT_BYTES 4096

/* For sandboxes that forbid process_vm_readv. This too fails where a load would raise SIGBUS. */
static ssize_t read_through_proc(const void *from, void *to, size_t size)
{
    RT_SCOPED_CLOSE int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : pread(fd, to, size, (off_t)(uintptr_t)from);
}

int rt_image_read(const struct rt_image *image, uint64_t offset, void *to, size_t size)
{
    if (offset > image->size || size > image->size - offset)
        return -ERANGE;
    for (size_t done = 0; done < size;) {
        const struct iovec local = {(uint8_t *)to + done, size - done};
        const struct iovec remote = {(void *)(image->source + offset + done), size - done};
        /* By tid, because the process's main thread may have exited. */
        ssize_t got = process_vm_readv(gettid(), &local, 1, &remote, 1, 0);
        if (got < 0 && errno != EFAULT)
            got = read_through_proc(remote.iov_base, local.iov_base, local.iov_len);
        if (got <= 0)
            return -ESTALE;
        done += (size_t)got;
    }
    return 0;
}

/* An ELF file has its build id near the start and its section headers at the end. */
static int take_fingerprint(const struct rt_image *image, uint64_t *fingerprint)
{
    uint8_t ends[2 * FINGERPRINT_BYTES];
    size_t each = RT_MIN(image->size, FINGERPRINT_BYTES);
    RT_TRY(rt_image_read(image, 0, ends, each));
    RT_TRY(rt_image_read(image, image->size - each, ends + each, each));
    *fingerprint = XXH3_64bits(ends, 2 * each);
    return 0;
}

int rt_image_from_memory(struct rt_image *image, const void *memory, size_t size)
{
    *image = (struct rt_image){.size = size, .source = memory};
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return rt_errno();
    image->bytes = bytes;
    /* One huge page for each touched header would cost far more than the file's useful parts. */
    madvise(bytes, size, MADV_NOHUGEPAGE);
    return take_fingerprint(image, &image->fingerprint);
}

int rt_image_from_file(struct rt_image *image, int fd, size_t size)
{
    *image = (struct rt_image){0};
    void *source = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (source == MAP_FAILED)
        return rt_errno();
    int result = rt_image_from_memory(image, source, size);
    image->owns_source = true;
    return result;
}

int rt_image_load(struct rt_image *image, uint64_t offset, uint64_t size)
{
    if (offset > image->size || size > image->size - offset)
        return -ERANGE;
    if (size > RT_IMAGE_LOAD_LIMIT - image->bytes_loaded)
        return -EFBIG;
    image->bytes_loaded += size;
    /* Checked before, so that a changed file cannot spoil what is loaded, and after, for a race. */
    uint64_t before;
    uint64_t after;
    RT_TRY(take_fingerprint(image, &before));
    if (before != image->fingerprint)
        return -ESTALE;
    rt_pages_prepare(image->bytes + offset, size);
    RT_TRY(rt_image_read(image, offset, image->bytes + offset, size));
    RT_TRY(take_fingerprint(image, &after));
    return after == image->fingerprint ? 0 : -ESTALE;
}

void rt_image_free(struct rt_image *image)
{
    if (image->bytes)
        munmap(image->bytes, image->size);
    if (image->owns_source)
        munmap((void *)image->source, image->size);
    *image = (struct rt_image){0};
}
