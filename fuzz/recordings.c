/* Recordings. Each input is a real file, so a finding can be given to the program as it is. */
#include <zstd.h>

#include "fuzz.h"
#include "profile/reader.h"
#include "profile/schema.h"

#define PLAIN_LIMIT 16384

static void read_recording(struct rt_cursor input)
{
    RT_SCOPED(rt_profile_free) struct rt_profile profile;
    FILE *file = fmemopen((void *)input.at, rt_cursor_left(&input), "r");
    fuzz_require(rt_profile_init(&profile) == 0 && file);
    struct ringtail_error error = {0};
    const int result = rt_profile_read(&profile, file, "input", &error);
    fclose(file);
    if (result == 0)
        fuzz_use_profile(&profile, input);
    else
        fuzz_require(error.code == result && error.cause[0]);
}

/* The offset of one of the whole chunks, or 0. */
static size_t pick_chunk(const uint8_t *bytes, size_t size, unsigned *seed)
{
    struct rt_cursor file = rt_cursor_over(bytes, size);
    rt_cursor_bytes(&file, sizeof(struct rt_file_header));
    size_t picked = 0;
    for (int count = 1;; count++) {
        const size_t offset = (size_t)(file.at - bytes);
        struct rt_chunk_header header;
        rt_cursor_copy(&file, &header, sizeof header);
        rt_cursor_bytes(&file, header.stored_size);
        if (file.failed)
            return picked;
        if (rand_r(seed) % count == 0)
            picked = offset;
    }
}

/* A changed length spoils the sizes of the columns, so most changes keep it. */
static size_t mutate_plain(uint8_t *plain, size_t size, unsigned *seed)
{
    if (size == 0 || rand_r(seed) % 4 == 0)
        return LLVMFuzzerMutate(plain, size, PLAIN_LIMIT);
    const size_t start = (size_t)rand_r(seed) % size;
    const size_t length = RT_MIN(size - start, 8);
    LLVMFuzzerMutate(plain + start, length, length);
    return size;
}

/* Changes one chunk's contents under its compression and its checksum. Gives 0 if it cannot. */
static size_t mutate_chunk(uint8_t *bytes, size_t size, size_t room, unsigned *seed)
{
    static uint8_t plain[PLAIN_LIMIT];
    static uint8_t stored[ZSTD_COMPRESSBOUND(PLAIN_LIMIT)];
    const size_t offset = pick_chunk(bytes, size, seed);
    if (offset == 0)
        return 0;
    struct rt_chunk_header header;
    memcpy(&header, bytes + offset, sizeof header);
    uint8_t *contents = bytes + offset + sizeof header;
    const size_t old_size = header.stored_size;
    const size_t plain_size = ZSTD_decompress(plain, sizeof plain, contents, old_size);
    if (ZSTD_isError(plain_size))
        return 0;
    if (rand_r(seed) % 32 == 0)
        memcpy(header.type, rt_tables[rand_r(seed) % RT_TABLE_COUNT].type, sizeof header.type);
    header.plain_size = (uint32_t)mutate_plain(plain, plain_size, seed);
    header.stored_size =
        (uint32_t)ZSTD_compress(stored, sizeof stored, plain, header.plain_size, 1);
    header.checksum = rt_chunk_checksum(&header, stored);
    if (size - old_size + header.stored_size > room)
        return 0;
    memmove(contents + header.stored_size, contents + old_size,
            size - (size_t)(contents + old_size - bytes));
    memcpy(bytes + offset, &header, sizeof header);
    memcpy(contents, stored, header.stored_size);
    return size - old_size + header.stored_size;
}

static size_t mutate(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    const size_t changed = rand_r(&seed) % 16 ? mutate_chunk(bytes, size, room, &seed) : 0;
    return changed ? changed : LLVMFuzzerMutate(bytes, size, room);
}

FUZZ_TARGET(read_recording, "recordings", .mutate = mutate)
