#include "base/sized.h"

#include <string.h>

#include "base/error.h"
#include "base/macros.h"

/* No struct of ours comes near this, so a larger size was never initialised. */
#define LARGEST_SIZE 4096

static size_t size_of(const void *theirs, size_t first_size)
{
    size_t size;
    memcpy(&size, theirs, sizeof size);
    return size ? size : first_size;
}

int rt_sized_import(void *ours, size_t our_size, const void *theirs, size_t first_size,
                    struct ringtail_error *error)
{
    memset(ours, 0, our_size);
    if (theirs) {
        size_t size = size_of(theirs, first_size);
        if (size < first_size || size > LARGEST_SIZE) {
            rt_error_set(error, -EINVAL, "the options give their size as %zu bytes", size);
            rt_error_remedy(error, "Set the size field to the sizeof of the struct.");
            return -EINVAL;
        }
        for (size_t i = our_size; i < size; i++)
            if (((const uint8_t *)theirs)[i])
                return rt_fail(error, -E2BIG,
                               "the options use a field that is newer than Ringtail %s",
                               RINGTAIL_VERSION);
        memcpy(ours, theirs, RT_MIN(size, our_size));
    }
    memcpy(ours, &our_size, sizeof our_size);
    return 0;
}

int rt_sized_export(void *theirs, const void *ours, size_t our_size, size_t first_size)
{
    size_t size = size_of(theirs, first_size);
    if (size < first_size || size > LARGEST_SIZE)
        return -EINVAL;
    size_t shared = RT_MIN(size, our_size);
    memcpy((char *)theirs + sizeof size, (const char *)ours + sizeof size, shared - sizeof size);
    memset((char *)theirs + shared, 0, size - shared);
    return 0;
}

int rt_flags_check(uint32_t flags, uint32_t known, const char *field, struct ringtail_error *error)
{
    if (flags & ~known)
        return rt_fail(error, -E2BIG, "%s has the bits %#x, which Ringtail %s does not know there",
                       field, flags & ~known, RINGTAIL_VERSION);
    return 0;
}
