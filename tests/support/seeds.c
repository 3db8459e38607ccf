#include "support/seeds.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/macros.h"
#include "support/test.h"

/* A test that tries thousands of inputs gives its first few, and large ones slow a fuzzer. */
#define COUNT_LIMIT 400
#define SIZE_LIMIT 16384

void keep_seed(const char *target, const void *head, size_t head_size, const void *rest,
               size_t rest_size)
{
    static unsigned count;
    const char *folder = getenv("RINGTAIL_SEEDS");
    if (!folder || head_size + rest_size > SIZE_LIMIT || count == COUNT_LIMIT)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, target);
    mkdir(path, 0777);
    snprintf(path, sizeof path, "%s/%s/%s-%03u", folder, target, program_invocation_short_name,
             count++);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fwrite(head, 1, head_size, file);
    if (rest_size)
        fwrite(rest, 1, rest_size, file);
    assert_int_equal(fclose(file), 0);
}
