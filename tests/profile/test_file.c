#include "support/test.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/macros.h"
#include "profile/reader.h"
#include "profile/tree.h"
#include "profile/writer.h"
#include "support/seeds.h"

#define MUST(call) assert_succeeds(call, NULL)
#define PROFILE(name)                                  \
    RT_SCOPED(rt_profile_free) struct rt_profile name; \
    MUST(rt_profile_init(&name))

enum {
    BATCHES = 3
};

static uint32_t below(uint64_t *seed, size_t limit)
{
    return (uint32_t)(random_next(seed) % limit);
}

static void add_batch(struct rt_profile *profile, uint64_t *seed, size_t samples, bool last)
{
    char text[32];
    rt_string name;
    snprintf(text, sizeof text, "name %zu", profile->strings.count);
    MUST(rt_profile_intern(profile, text, &name));
    MUST(rt_vector_push(&profile->events, (struct rt_event_row){.name = name, .period = 1}));
    MUST(rt_vector_push(&profile->modules, (struct rt_module_row){.path = name}));
    MUST(rt_vector_push(&profile->threads, (struct rt_thread_row){-1, INT32_MAX, name}));
    for (size_t i = 0; i < samples; i++) {
        const struct rt_function_row function = {.module = below(seed, profile->modules.count),
                                                 .name = i % 2 ? name : 0,
                                                 .address = random_next(seed)};
        MUST(rt_vector_push(&profile->functions, function));
        MUST(rt_vector_push(
            &profile->locations,
            (struct rt_location_row){below(seed, profile->functions.count), .offset = i}));
        MUST(rt_vector_push(&profile->nodes,
                            (struct rt_node_row){below(seed, profile->nodes.count),
                                                 below(seed, profile->locations.count)}));
        const struct rt_sample_row sample = {
            .time = random_next(seed),
            .weight = below(seed, 1000),
            .node = below(seed, profile->nodes.count),
            .thread = below(seed, profile->threads.count),
            .cpu = (int32_t)below(seed, 4) - 1,
            .event = (uint16_t)below(seed, profile->events.count),
            .end = (uint16_t)below(seed, RT_STACK_END_COUNT + 3),
        };
        MUST(rt_vector_push(&profile->samples, sample));
    }
    MUST(rt_vector_push(&profile->totals, (struct rt_totals_row){.lost = 5, .finished = last}));
}

static rt_bytes contents_of(int fd, size_t size)
{
    rt_bytes file = {0};
    MUST(rt_vector_reserve(&file, size));
    file.count = size;
    assert_int_equal(pread(fd, file.items, file.count, 0), file.count);
    return file;
}

/* Fills `profile`, and gives the file that was written along the way. */
static rt_bytes write_batches(struct rt_profile *profile, size_t samples)
{
    RT_SCOPED(rt_writer_free) struct rt_writer writer = {0};
    RT_SCOPED_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
    uint64_t seed = 7;
    for (int batch = 1; batch <= BATCHES; batch++) {
        add_batch(profile, &seed, samples, batch == BATCHES);
        MUST(rt_writer_flush(&writer, profile, fd));
    }
    return contents_of(fd, writer.bytes_written);
}

static int read_bytes(struct rt_profile *profile, const rt_bytes *file, size_t size,
                      struct ringtail_error *error)
{
    FILE *stream = fmemopen(file->items, size, "r");
    assert_non_null(stream);
    int result = rt_profile_read(profile, stream, "test.rt", error);
    fclose(stream);
    if (profile->latest.finished)
        keep_seed("recordings", file->items, size, NULL, 0);
    return result;
}

/* Every row that was read is the one that was written. Notes are the reader's own. */
static void check_prefix(const struct rt_profile *read, const struct rt_profile *written)
{
    for (size_t table = RT_TABLE_MODULES; table < RT_TABLE_COUNT; table++) {
        const rt_rows ours = rt_table_rows(read, table);
        const rt_rows theirs = rt_table_rows(written, table);
        assert_true(ours.count <= theirs.count);
        for (size_t row = 0; row < ours.count; row++) {
            for (const struct rt_column *column = rt_tables[table].columns; column->width;
                 column++) {
                size_t at = row * rt_tables[table].row_size + column->offset;
                assert_memory_equal(ours.items + at, theirs.items + at, column->width);
            }
        }
    }
}

static void append_chunk(rt_bytes *file, const char *type, uint32_t flags, const void *plain,
                         size_t size)
{
    uint8_t stored[4096];
    size_t stored_size = ZSTD_compress(stored, sizeof stored, plain, size, 1);
    assert_false(ZSTD_isError(stored_size));
    struct rt_chunk_header header = {
        .flags = flags, .stored_size = (uint32_t)stored_size, .plain_size = (uint32_t)size};
    memcpy(header.type, type, sizeof header.type);
    header.checksum = rt_chunk_checksum(&header, stored);
    MUST(rt_bytes_append(file, &header, sizeof header));
    MUST(rt_bytes_append(file, stored, stored_size));
}

static void every_row_comes_back_also_from_tables_larger_than_a_chunk(void **state)
{
    (void)state;
    PROFILE(written);
    PROFILE(read);
    RT_SCOPED_VECTOR rt_bytes file = write_batches(&written, RT_CHUNK_ROWS + 10);
    MUST(read_bytes(&read, &file, file.count, NULL));
    check_prefix(&read, &written);
    assert_int_equal(read.summary.samples, written.samples.count);
    assert_memory_equal(read.text.items, written.text.items, written.text.count);
    assert_true(read.summary.finished);
    assert_int_equal(read.summary.lost, 5);
    assert_int_equal(read.summary.note_count, 0);
}

static void columns_that_never_change_or_only_in_the_last_row_come_back(void **state)
{
    (void)state;
    static const uint32_t values[] = {0, 1, 63, 64, 127, 128, UINT32_MAX};
    PROFILE(written);
    PROFILE(read);
    RT_SCOPED(rt_writer_free) struct rt_writer writer = {0};
    RT_SCOPED_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
    add_batch(&written, &(uint64_t){7}, 1, true);
    for (size_t chunk = 0; chunk < 2 * RT_COUNT(values); chunk++) {
        for (size_t row = 0; row < 5; row++) {
            const uint32_t value = values[chunk / 2] ^ (chunk % 2 && row == 4);
            MUST(rt_vector_push(
                &written.samples,
                (struct rt_sample_row){.time = value, .weight = value, .cpu = (int32_t)value}));
        }
        MUST(rt_writer_flush(&writer, &written, fd));
    }
    RT_SCOPED_VECTOR rt_bytes file = contents_of(fd, writer.bytes_written);
    MUST(read_bytes(&read, &file, file.count, NULL));
    assert_int_equal(read.samples.count, written.samples.count);
    check_prefix(&read, &written);
}

static void a_file_cut_anywhere_reads_up_to_its_last_whole_chunk_with_a_warning(void **state)
{
    (void)state;
    PROFILE(written);
    RT_SCOPED_VECTOR rt_bytes file = write_batches(&written, 8);
    size_t samples = 0;
    for (size_t size = sizeof(struct rt_file_header); size < file.count; size++) {
        PROFILE(read);
        MUST(read_bytes(&read, &file, size, NULL));
        check_prefix(&read, &written);
        assert_false(read.summary.finished);
        assert_int_equal(read.summary.note_count, 1);
        assert_true(read.samples.count >= samples);
        samples = read.samples.count;
    }
    assert_int_equal(samples, written.samples.count);
}

static void a_changed_bit_is_noticed_and_nothing_wrong_is_read(void **state)
{
    (void)state;
    PROFILE(written);
    RT_SCOPED_VECTOR rt_bytes file = write_batches(&written, 8);
    for (size_t at = sizeof(struct rt_file_header); at < file.count; at++) {
        PROFILE(read);
        file.items[at] ^= 1 << at % 8;
        MUST(read_bytes(&read, &file, file.count, NULL));
        file.items[at] ^= 1 << at % 8;
        check_prefix(&read, &written);
        assert_false(read.summary.finished);
    }
}

static void an_unknown_chunk_is_skipped_unless_it_is_essential(void **state)
{
    (void)state;
    PROFILE(written);
    PROFILE(skipping);
    PROFILE(refusing);
    RT_SCOPED_VECTOR rt_bytes file = write_batches(&written, 2);
    append_chunk(&file, "XTRA", 0, "later", 5);
    MUST(read_bytes(&skipping, &file, file.count, NULL));
    assert_int_equal(skipping.summary.note_count, 0);

    struct ringtail_error error = {0};
    append_chunk(&file, "MUST", RT_CHUNK_ESSENTIAL, "later", 5);
    assert_int_equal(read_bytes(&refusing, &file, file.count, &error), -EOPNOTSUPP);
    assert_contains(error.cause, "'MUST'");
}

static void an_unknown_column_is_skipped_and_a_missing_one_is_zero(void **state)
{
    (void)state;
    PROFILE(written);
    PROFILE(read);
    RT_SCOPED_VECTOR rt_bytes file = write_batches(&written, 2);
    const uint8_t one_gap[] = {1, 99, 2, 0xff, 0xff, 3, 1, 42};
    append_chunk(&file, "GAPS", RT_CHUNK_ESSENTIAL, one_gap, sizeof one_gap);
    MUST(read_bytes(&read, &file, file.count, NULL));
    assert_int_equal(read.gaps.count, 1);
    assert_int_equal(read.gaps.items[0].count, 42);
    assert_int_equal(read.gaps.items[0].time, 0);
}

static void rows_that_refer_to_nothing_are_damage_even_with_a_good_checksum(void **state)
{
    (void)state;
    static const struct {
        const char *type;
        uint8_t plain[4];
    } chunks[] = {
        {"NODE", {1, 1, 1, 0}},   /* its own parent */
        {"NODE", {1, 1, 1, 100}}, /* a parent before the first */
        {"SMPL", {1, 6, 1, 50}},  /* no such event */
        {"THRD", {1, 3, 1, 99}},  /* no such string */
        {"GAPS", {2, 3, 1, 1}},   /* fewer values than rows */
        {"STRS", {'n', 'o', 'n', 'e'}},
    };
    for (size_t i = 0; i < RT_COUNT(chunks); i++) {
        PROFILE(written);
        PROFILE(read);
        RT_SCOPED_VECTOR rt_bytes file = write_batches(&written, 2);
        append_chunk(&file, chunks[i].type, 0, chunks[i].plain, sizeof chunks[i].plain);
        MUST(read_bytes(&read, &file, file.count, NULL));
        check_prefix(&read, &written);
        assert_int_equal(read.summary.note_count, 1);
        assert_contains(read.summary.notes[0], "damaged");
    }
}

static bool has_function(const struct rt_profile *profile, uint32_t node, const char *name)
{
    for (; node; node = profile->nodes.items[node].parent) {
        const struct rt_location_row *location =
            &profile->locations.items[profile->nodes.items[node].location];
        if (rt_equal(rt_profile_label(profile, location->function), name))
            return true;
    }
    return false;
}

static void a_trees_totals_are_those_of_a_plain_count(void **state)
{
    (void)state;
    PROFILE(profile);
    RT_SCOPED_VECTOR rt_bytes file = write_batches(&profile, 200);
    assert_true(file.count > 0);
    MUST(rt_profile_derive(&profile));
    RT_SCOPED(rt_tree_free) struct rt_tree tree = {0};
    MUST(rt_tree_build(&tree, &profile, &(struct rt_selection){.by_thread_name = true}));
    assert_true(tree.branches.items[0].total > 0);
    rt_vector_each(entry, &tree.entries) {
        uint64_t total = 0;
        rt_vector_each(sample, &profile.samples)
            if (sample->event == 0 && has_function(&profile, sample->node, entry->name))
                total += sample->weight;
        if (entry->is_function)
            assert_int_equal(entry->total, total);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_comes_back_also_from_tables_larger_than_a_chunk),
        cmocka_unit_test(columns_that_never_change_or_only_in_the_last_row_come_back),
        cmocka_unit_test(a_file_cut_anywhere_reads_up_to_its_last_whole_chunk_with_a_warning),
        cmocka_unit_test(a_changed_bit_is_noticed_and_nothing_wrong_is_read),
        cmocka_unit_test(an_unknown_chunk_is_skipped_unless_it_is_essential),
        cmocka_unit_test(an_unknown_column_is_skipped_and_a_missing_one_is_zero),
        cmocka_unit_test(rows_that_refer_to_nothing_are_damage_even_with_a_good_checksum),
        cmocka_unit_test(a_trees_totals_are_those_of_a_plain_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
