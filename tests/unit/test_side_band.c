/* Every record that is not a sample. */
#include <sys/mman.h>

#include "harness.h"

static const struct identity writer = {11, 12, 5000000007, 14, 15, 3};
static struct perf_event_attr attr;
static struct wire wire;

static void begin(uint32_t type, uint16_t misc)
{
    attr = (struct perf_event_attr){
        .sample_id_all = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
    };
    wire_begin(&wire, type, misc);
}

/* A shorter body is malformed, unless it ends in a name that only loses padding, or is opaque. */
static void check_truncations(size_t least)
{
    static struct wire cut;
    for (size_t size = sizeof(struct perf_event_header); size < least; size++) {
        memcpy(cut.bytes, wire.bytes, size);
        wire_resize(&cut, size);
        wire_trailer(&cut, &attr, writer);
        assert_int_equal(try_decode(&cut), -EBADMSG);
    }
}

/* Checks what holds for every kind: its trailer, its truncations, its text and its copy. */
static const struct ringtail_record *finish_at_least(size_t least, enum ringtail_record_kind kind,
                                                     const char *text)
{
    use_decoder(&attr);
    check_truncations(least);
    wire_trailer(&wire, &attr, writer);
    assert_ok(keep_record(decode(&wire), NULL));
    memset(wire.bytes, 0xff, wire.size);
    const struct ringtail_record *record = rig.seen[rig.seen_count - 1];
    assert_int_equal(record->kind, kind);
    if (attr.sample_id_all) {
        assert_int_equal(record->time, writer.time);
        assert_int_equal(record->id, writer.id);
        assert_int_equal(record->stream_id, writer.stream_id);
        assert_int_equal(record->cpu, writer.cpu);
    }
    char line[512];
    size_t length = ringtail_record_format(record, line, sizeof line);
    assert_int_equal(length, strlen(line));
    assert_contains(line, text);
    return record;
}

static const struct ringtail_record *finish(enum ringtail_record_kind kind, const char *text)
{
    return finish_at_least(wire.size, kind, text);
}

static const struct ringtail_record *finish_named(const char *name, enum ringtail_record_kind kind,
                                                  const char *text)
{
    size_t least = wire.size + strlen(name) + 1;
    wire_name(&wire, name);
    return finish_at_least(least, kind, text);
}

static void begin_mapping(uint32_t type, uint16_t misc)
{
    begin(type, misc);
    wire_pair(&wire, 21, 22);
    wire_u64(&wire, 0x400000);
    wire_u64(&wire, 0x2000);
    wire_u64(&wire, 0x1000);
}

static const struct ringtail_mapping *finish_mapping(const char *text)
{
    const struct ringtail_record *record = finish_named("/bin/true", RINGTAIL_RECORD_MAPPING, text);
    assert_int_equal(record->pid, 21);
    assert_int_equal(record->tid, 22);
    assert_int_equal(record->mapping->address, 0x400000);
    assert_int_equal(record->mapping->length, 0x2000);
    assert_int_equal(record->mapping->offset, 0x1000);
    assert_string_equal(record->mapping->path, "/bin/true");
    return record->mapping;
}

static void put_inode(void)
{
    wire_pair(&wire, 8, 1);
    wire_u64(&wire, 4242);
    wire_u64(&wire, 9);
    wire_pair(&wire, PROT_READ | PROT_EXEC, MAP_PRIVATE);
}

static void begin_with_build_id(uint8_t size)
{
    begin_mapping(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID);
    attr.build_id = 1;
    wire_bytes(&wire, (uint8_t[4]){size}, 4);
    wire_bytes(&wire, "ABCDEFGHIJKLMNOPQRST", 20);
    wire_pair(&wire, PROT_EXEC, MAP_SHARED);
}

TEST(a_mapping_is_executable_unless_the_data_bit_is_set)
{
    begin_mapping(PERF_RECORD_MMAP, 0);
    assert_true(finish_mapping("executable")->executable);
    begin_mapping(PERF_RECORD_MMAP, PERF_RECORD_MISC_MMAP_DATA);
    assert_false(finish_mapping(" data")->executable);
    begin_mapping(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_DATA);
    put_inode();
    assert_false(finish_mapping(" data")->executable);
}

TEST(mmap2_gives_device_and_inode_when_the_kernel_has_no_build_id)
{
    begin_mapping(PERF_RECORD_MMAP2, 0);
    attr.build_id = 1;
    put_inode();
    const struct ringtail_mapping *mapping = finish_mapping("device=8:1 inode=4242");
    assert_null(mapping->build_id);
    assert_int_equal(mapping->inode_generation, 9);
    assert_int_equal(mapping->protection, PROT_READ | PROT_EXEC);
    assert_int_equal(mapping->flags, MAP_PRIVATE);
}

TEST(a_build_id_of_any_size_takes_a_field_of_24_bytes)
{
    for (uint8_t size = 4; size <= 20; size += 8) {
        begin_with_build_id(size);
        const struct ringtail_mapping *mapping = finish_mapping("build_id=41424344");
        assert_int_equal(mapping->build_id_size, size);
        assert_memory_equal(mapping->build_id, "ABCDEFGHIJKLMNOPQRST", size);
        assert_int_equal(mapping->inode, 0);
        assert_int_equal(mapping->flags, MAP_SHARED);
    }
}

TEST(a_build_id_longer_than_20_bytes_is_malformed)
{
    begin_with_build_id(21);
    wire_name(&wire, "x");
    wire_trailer(&wire, &attr, writer);
    use_decoder(&attr);
    assert_fails(try_decode(&wire), EBADMSG, "longer than 20");
}

TEST(the_build_id_bit_is_ignored_on_an_event_that_did_not_ask)
{
    begin_mapping(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID);
    put_inode();
    assert_null(finish_mapping("inode=4242")->build_id);
}

TEST(a_name_does_not_run_into_the_trailer)
{
    begin_mapping(PERF_RECORD_MMAP, 0);
    wire_bytes(&wire, "no-nul!!", 8);
    wire_trailer(&wire, &attr, writer);
    use_decoder(&attr);
    assert_fails(try_decode(&wire), EBADMSG, "malformed");
}

TEST(a_record_shorter_than_its_trailer_is_malformed)
{
    begin(PERF_RECORD_SWITCH, 0);
    wire_u64(&wire, 0);
    use_decoder(&attr);
    assert_fails(try_decode(&wire), EBADMSG, "malformed");
}

TEST(a_thread_name_says_whether_it_comes_from_an_exec)
{
    for (int exec = 0; exec < 2; exec++) {
        begin(PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
        wire_pair(&wire, 21, 22);
        const struct ringtail_record *record = finish_named("gcc", RINGTAIL_RECORD_NAME, "\"gcc\"");
        assert_int_equal(record->tid, 22);
        assert_string_equal(record->name->text, "gcc");
        assert_int_equal(record->name->exec, exec);
    }
}

TEST(fork_and_exit_name_the_thread_and_its_parent_and_have_their_own_time)
{
    for (int i = 0; i < 4; i++) {
        begin(i & 1 ? PERF_RECORD_EXIT : PERF_RECORD_FORK, 0);
        attr.sample_id_all = i >> 1;
        wire_pair(&wire, 21, 31);
        wire_pair(&wire, 22, 32);
        wire_u64(&wire, 777);
        const struct ringtail_record *record =
            finish(i & 1 ? RINGTAIL_RECORD_EXIT : RINGTAIL_RECORD_FORK,
                   "pid=21 tid=22 event=0 parent_pid");
        assert_int_equal(record->task->parent_pid, 31);
        assert_int_equal(record->task->parent_tid, 32);
        assert_int_equal(record->time, attr.sample_id_all ? writer.time : 777);
    }
}

TEST(throttle_and_unthrottle_name_the_event_and_have_their_own_time)
{
    for (int i = 0; i < 4; i++) {
        begin(i & 1 ? PERF_RECORD_UNTHROTTLE : PERF_RECORD_THROTTLE, 0);
        attr.sample_id_all = i >> 1;
        wire_u64(&wire, 777);
        wire_u64(&wire, 41);
        wire_u64(&wire, 42);
        const struct ringtail_record *record =
            finish(i & 1 ? RINGTAIL_RECORD_UNTHROTTLE : RINGTAIL_RECORD_THROTTLE, " id=41");
        assert_int_equal(record->throttle->stream_id, 42);
        assert_int_equal(record->time, attr.sample_id_all ? writer.time : 777);
    }
}

TEST(both_kinds_of_loss_give_their_count)
{
    begin(PERF_RECORD_LOST, 0);
    wire_u64(&wire, 41);
    wire_u64(&wire, 1234);
    assert_int_equal(finish(RINGTAIL_RECORD_LOST, "count=1234")->lost->id, 41);
    begin(PERF_RECORD_LOST_SAMPLES, 0);
    wire_u64(&wire, 56);
    assert_int_equal(finish(RINGTAIL_RECORD_LOST_SAMPLES, "count=56")->lost->id, writer.id);
}

TEST(a_lost_record_from_a_user_memory_ring_needs_no_trailer)
{
    begin(PERF_RECORD_LOST, 0);
    wire_u64(&wire, 0);
    wire_u64(&wire, 3);
    use_decoder(&attr);
    assert_int_equal(decode(&wire)->lost->count, 3);
}

TEST(a_read_record_decodes_under_every_read_format)
{
    const struct counters counters = {2, 90, 90, {{5, 6, 7}, {8, 9, 10}}};
    for (uint64_t format = 0; format < 32; format++) {
        begin(PERF_RECORD_READ, 0);
        attr.read_format = format;
        wire_pair(&wire, 21, 22);
        wire_counters(&wire, format, &counters);
        const char *text = format & PERF_FORMAT_GROUP ? "values=[5,8]" : "values=[5]";
        assert_int_equal(finish(RINGTAIL_RECORD_READ, text)->tid, 22);
    }
}

TEST(a_context_switch_gives_its_direction_and_the_other_thread_if_known)
{
    begin(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    const struct ringtail_record *record = finish(RINGTAIL_RECORD_SWITCH, "out preempted");
    assert_int_equal(record->tid, writer.tid);
    assert_int_equal(record->context_switch->other_tid, -1);
    begin(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT);
    assert_false(finish(RINGTAIL_RECORD_SWITCH, " out")->context_switch->preempted);
    begin(PERF_RECORD_SWITCH_CPU_WIDE, 0);
    wire_pair(&wire, 21, 22);
    assert_false(finish(RINGTAIL_RECORD_SWITCH, "other_pid=21 other_tid=22")->context_switch->out);
}

TEST(namespaces_decode)
{
    begin(PERF_RECORD_NAMESPACES, 0);
    wire_pair(&wire, 21, 22);
    wire_bytes(&wire, (uint64_t[]){2, 3, 4, 5, 6}, 40);
    assert_int_equal(finish(RINGTAIL_RECORD_NAMESPACES, "[0x3,0x4,0x5,0x6]")->namespaces->count, 2);
}

TEST(kernel_symbols_and_bpf_programs_decode)
{
    begin(PERF_RECORD_KSYMBOL, 0);
    wire_u64(&wire, 0xffff0000);
    wire_bytes(&wire, &(uint32_t){64}, 4);
    wire_u16(&wire, PERF_RECORD_KSYMBOL_TYPE_OOL);
    wire_u16(&wire, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
    const struct ringtail_record *record =
        finish_named("bpf_prog_1", RINGTAIL_RECORD_KERNEL_SYMBOL,
                     "address=0xffff0000 length=64 flags=0x1 name=\"bpf_prog_1\"");
    assert_int_equal(record->kernel_symbol->type, PERF_RECORD_KSYMBOL_TYPE_OOL);

    begin(PERF_RECORD_BPF_EVENT, 0);
    wire_u16(&wire, PERF_BPF_EVENT_PROG_UNLOAD);
    wire_u16(&wire, 5);
    wire_bytes(&wire, &(uint32_t){99}, 4);
    wire_bytes(&wire, "ABCDEFGH", 8);
    record = finish(RINGTAIL_RECORD_BPF_PROGRAM, "type=2 id=99 tag=4142434445464748");
    assert_int_equal(record->bpf_program->flags, 5);
}

TEST(a_cgroup_decodes)
{
    begin(PERF_RECORD_CGROUP, 0);
    wire_u64(&wire, 88);
    assert_int_equal(finish_named("/a/b", RINGTAIL_RECORD_CGROUP, "path=\"/a/b\"")->cgroup->id, 88);
}

TEST(a_text_poke_decodes_with_any_padding)
{
    for (uint16_t size = 1; size <= 8; size++) {
        begin(PERF_RECORD_TEXT_POKE, 0);
        wire_u64(&wire, 0xabc);
        wire_u16(&wire, 2);
        wire_u16(&wire, size);
        wire_bytes(&wire, "abCDEFGHIJ", 2 + size);
        wire_pad(&wire);
        const struct ringtail_record *record =
            finish(RINGTAIL_RECORD_TEXT_POKE, "address=0xabc old=6162 new=43");
        assert_int_equal(record->text_poke->new_size, size);
    }
}

TEST(hardware_trace_records_decode)
{
    begin(PERF_RECORD_AUX, 0);
    wire_bytes(&wire, (uint64_t[]){0x10, 20, 0x3}, 24);
    assert_int_equal(finish(RINGTAIL_RECORD_AUX, "offset=0x10 size=20 flags=0x3")->aux->size, 20);
    begin(ABI_RECORD_AUX_OUTPUT_HW_ID, 0);
    wire_u64(&wire, 7);
    assert_int_equal(finish(RINGTAIL_RECORD_AUX_HARDWARE_ID, "=0x7")->aux->hardware_id, 7);
    begin(PERF_RECORD_ITRACE_START, 0);
    wire_pair(&wire, 21, 22);
    assert_int_equal(finish(RINGTAIL_RECORD_TRACE_START, "trace_start")->tid, 22);
}

TEST(a_deferred_callchain_decodes)
{
    begin(ABI_RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER);
    wire_bytes(&wire, (uint64_t[]){0xb00000006, 2, 0x10, 0x20}, 32);
    const struct ringtail_record *record =
        finish(RINGTAIL_RECORD_DEFERRED_CALLCHAIN, "[0x10,0x20]");
    assert_int_equal(record->deferred_callchain->cookie, 0xb00000006);
}

TEST(bytes_left_over_after_a_fixed_body_are_malformed)
{
    begin(PERF_RECORD_ITRACE_START, 0);
    wire_pair(&wire, 21, 22);
    wire_u64(&wire, 0);
    wire_trailer(&wire, &attr, writer);
    use_decoder(&attr);
    assert_fails(try_decode(&wire), EBADMSG, "left over");
}

TEST(an_unknown_type_comes_back_as_raw_bytes)
{
    begin(40, 0);
    wire_bytes(&wire, "ABCDEFGH", 8);
    assert_int_equal(finish_at_least(0, RINGTAIL_RECORD_UNKNOWN, "type=40")->payload->size, 8);
    begin(RINGTAIL_FIRST_USER_TYPE, 0);
    wire_bytes(&wire, "ABCDEFGH", 8);
    assert_memory_equal(finish_at_least(0, RINGTAIL_RECORD_USER, "payload=41")->payload->bytes,
                        "ABCDEFGH", 8);
}

TEST(a_record_of_the_perf_tool_has_no_trailer)
{
    begin(68, 0);
    use_decoder(&attr);
    assert_int_equal(decode(&wire)->kind, RINGTAIL_RECORD_UNKNOWN);
    assert_int_equal(decode(&wire)->payload->size, 0);
}

TEST(text_is_one_line_of_ascii_whatever_a_name_holds)
{
    begin(PERF_RECORD_COMM, 0);
    wire_pair(&wire, 21, 22);
    finish_named("a\n\"%s\xff", RINGTAIL_RECORD_NAME, "name=\"a\\x0a\\x22%s\\xff\"");
}

TEST(text_is_cut_to_any_buffer_as_by_snprintf)
{
    begin_mapping(PERF_RECORD_MMAP, 0);
    finish_mapping("time=5.000000007");
    char whole[256];
    size_t length = ringtail_record_format(rig.seen[0], whole, sizeof whole);
    for (size_t size = 1; size <= length + 1; size++) {
        RT_SCOPED_FREE char *part = malloc(size);
        assert_int_equal(ringtail_record_format(rig.seen[0], part, size), length);
        assert_int_equal(strlen(part), size - 1);
        assert_memory_equal(part, whole, size - 1);
    }
}
