/* Event names, modifiers, lists and groups, and the PMUs of sysfs. */
#include <linux/hw_breakpoint.h>
#include <stdio.h>

#include "harness.h"

#define CORE PERF_TYPE_RAW
#define ATOM 10
#define UNCORE 20

static const struct perf_event_attr *named(const char *name)
{
    fake.has_counters = true;
    return attr_of(WHAT(.name = name));
}

static void expect(const char *name, uint32_t type, uint64_t config)
{
    const struct perf_event_attr *attr = named(name);
    if (attr->type != type || attr->config != config)
        fail_msg("%s is type %u, config %#llx", name, attr->type, (unsigned long long)attr->config);
}

static void add_pmus(void)
{
    fake_file(PMUS "/cpu/type", "%d\n", CORE);
    fake_file(PMUS "/cpu/format/event", "config:0-7,32-35\n");
    fake_file(PMUS "/cpu/format/umask", "config:8-15\n");
    fake_file(PMUS "/cpu/format/edge", "config:18\n");
    fake_file(PMUS "/cpu/format/ldlat", "config1:0-15\n");
    fake_file(PMUS "/cpu/format/wide", "config2:0-63\n");
    fake_file(PMUS "/cpu/format/third", "config3:4-7\n");
    fake_file(PMUS "/cpu/format/odd", "config9:0\n");
    fake_file(PMUS "/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    fake_file(PMUS "/cpu/events/slots", "event=0x4\n");
    fake_file(PMUS "/cpu/events/by-mask", "event=0x5,umask=?\n");
    fake_file(PMUS "/cpu_atom/type", "%d\n", ATOM);
    fake_file(PMUS "/cpu_atom/cpus", "1\n");
    fake_file(PMUS "/cpu_atom/events/slots", "config=0x5\n");
    fake_file(PMUS "/power/type", "%d\n", UNCORE);
    fake_file(PMUS "/power/cpumask", "0\n");
    fake_file(PMUS "/power/format/event", "config:0-7\n");
    fake_file(PMUS "/power/events/energy-pkg", "event=0x02\n");
    fake_file(PMUS "/power/events/energy-pkg.unit", "Joules\n");
}

TEST(every_software_event_has_its_name)
{
    const char *const names[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
    };
    for (size_t config = 0; config < RT_COUNT(names); config++)
        expect(names[config], PERF_TYPE_SOFTWARE, config);
    expect("cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    expect("faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
}

TEST(every_hardware_event_has_its_name)
{
    const char *const names[PERF_COUNT_HW_MAX] = {
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches",
        "branch-misses",
        "bus-cycles",
        "stalled-cycles-frontend",
        "stalled-cycles-backend",
        "ref-cycles",
    };
    for (size_t config = 0; config < RT_COUNT(names); config++)
        expect(names[config], PERF_TYPE_HARDWARE, config);
    expect("cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

TEST(a_cache_event_is_a_cache_an_operation_and_a_result)
{
    expect("L1-dcache-loads", PERF_TYPE_HW_CACHE, 0x00000);
    expect("L1-icache-load-misses", PERF_TYPE_HW_CACHE, 0x10001);
    expect("LLC-store-misses", PERF_TYPE_HW_CACHE, 0x10102);
    expect("dtlb-prefetches", PERF_TYPE_HW_CACHE, 0x00203);
    expect("iTLB-misses", PERF_TYPE_HW_CACHE, 0x10004);
    expect("branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005);
    expect("node-stores", PERF_TYPE_HW_CACHE, 0x00106);
}

TEST(a_raw_event_is_r_and_a_hexadecimal_code)
{
    expect("r1a8", PERF_TYPE_RAW, 0x1a8);
    expect("r0x1A8:u", PERF_TYPE_RAW, 0x1a8);
    expect("rffffffffffffffff", PERF_TYPE_RAW, UINT64_MAX);
}

TEST(an_unknown_name_is_an_error_that_names_it)
{
    const char *const names[] = {"nonsense", "r", "r1g", "r10000000000000000", "LLC-", "LLC-x"};
    for (size_t i = 0; i < RT_COUNT(names); i++)
        assert_fails(try_open(WHAT(.name = names[i])), ENOENT, names[i]);
}

TEST(level_modifiers_exclude_the_levels_not_named)
{
    const struct perf_event_attr *attr = named("cycles:u");
    assert_true(!attr->exclude_user && attr->exclude_kernel && attr->exclude_hv);
    attr = named("cycles:k");
    assert_true(attr->exclude_user && !attr->exclude_kernel && attr->exclude_hv);
    attr = named("cycles:hu");
    assert_true(!attr->exclude_user && attr->exclude_kernel && !attr->exclude_hv);
    attr = named("cycles:p");
    assert_false(attr->exclude_user || attr->exclude_kernel || attr->exclude_hv);
}

TEST(the_other_modifiers_mean_what_they_do_in_perf)
{
    assert_int_equal(named("cycles:p")->precise_ip, 1);
    assert_int_equal(named("cycles:pupp")->precise_ip, 3);
    assert_true(named("cycles:I")->exclude_idle);
    assert_true(named("cycles:D")->pinned);
    assert_true(named("cycles:e")->exclusive);
    assert_true(named("cycles:S")->sample_type & PERF_SAMPLE_READ);
    assert_true(named("cycles:G")->exclude_host && !named("cycles:G")->exclude_guest);
    assert_true(named("cycles:H")->exclude_guest && !named("cycles:H")->exclude_host);
}

TEST(wrong_modifiers_are_named)
{
    assert_fails(try_open(WHAT(.name = "cycles:z")), EINVAL, "'z' are not event modifiers");
    assert_fails(try_open(WHAT(.name = "cycles:pppp")), EINVAL, "'pppp'");
    assert_fails(try_open(WHAT(.name = "cycles:")), EINVAL, "modifiers");
    assert_fails(try_open(WHAT(.name = "{cycles}:z")), EINVAL, "'z'");
}

static int refuse_high_precision(const struct fake_event *request)
{
    return request->attr.precise_ip > 1 ? EOPNOTSUPP : 0;
}

TEST(the_capital_p_takes_the_most_precision_there_is_and_is_no_fallback)
{
    fake.refuse = refuse_high_precision;
    assert_int_equal(named("cycles:P")->precise_ip, 1);
    assert_int_equal(ringtail_event_info(rig.event)->fallbacks, 0);
}

TEST(a_breakpoint_has_an_address_a_length_and_an_access)
{
    const struct {
        const char *name;
        uint64_t length;
        uint32_t access;
    } cases[] = {
        {"mem:0x1000", 4, HW_BREAKPOINT_RW},
        {"mem:4096/8:w", 8, HW_BREAKPOINT_W},
        {"mem:0x1000:x", sizeof(long), HW_BREAKPOINT_X},
        {"mem:0x1000/1:r:u", 1, HW_BREAKPOINT_R},
    };
    for (size_t i = 0; i < RT_COUNT(cases); i++) {
        const struct perf_event_attr *attr = named(cases[i].name);
        assert_int_equal(attr->type, PERF_TYPE_BREAKPOINT);
        assert_int_equal(attr->bp_addr, 0x1000);
        assert_int_equal(attr->bp_len, cases[i].length);
        assert_int_equal(attr->bp_type, cases[i].access);
    }
    assert_true(named("mem:0x1000:u")->exclude_kernel);
    const char *const bad[] = {"mem:", "mem:zz", "mem:1/0", "mem:1:q", "mem:1:"};
    for (size_t i = 0; i < RT_COUNT(bad); i++)
        assert_fails(try_open(WHAT(.name = bad[i])), EINVAL, "mem:ADDRESS");
}

TEST(terms_fill_the_bits_that_sysfs_gives_them)
{
    add_pmus();
    expect("cpu/event=0x3c,umask=2,edge/", CORE, 0x4023c);
    expect("cpu/event=0xabc/", CORE, 0xa000000bc);
    expect("cpu/config=0xffff,umask=0/", CORE, 0xff);
    assert_int_equal(named("cpu/ldlat=30/")->config1, 30);
    assert_int_equal(named("cpu/wide=0xffffffffffffffff/")->config2, UINT64_MAX);
    assert_int_equal(open_with(WHAT(.name = "cpu/third=3/"), NULL)->attr_words[16], 0x30);
    assert_true(named("cpu/event=1/u")->exclude_kernel);
}

TEST(wrong_terms_are_named)
{
    add_pmus();
    assert_fails(try_open(WHAT(.name = "cpu/umask=256/")), EINVAL, "only 8 bits");
    assert_fails(try_open(WHAT(.name = "cpu/event=x/")), EINVAL, "needs a number");
    assert_fails(try_open(WHAT(.name = "cpu/colour=1/")), ENOENT, "'colour'");
    assert_fails(try_open(WHAT(.name = "cpu/event=1")), EINVAL, "slash");
    assert_fails(try_open(WHAT(.name = "cpu/odd=1/")), EOPNOTSUPP, "format");
    assert_fails(try_open(WHAT(.name = "gpu/event=1/")), ENOENT, "'gpu'");
    assert_fails(try_open(WHAT(.name = "power/energy-pkg.unit/")), ENOENT, "energy-pkg.unit");
}

TEST(an_alias_stands_for_terms_that_later_terms_override)
{
    add_pmus();
    expect("cpu/mem-loads/", CORE, 0x1cd);
    expect("mem-loads:p", CORE, 0x1cd);
    expect("energy-pkg", UNCORE, 2);
    expect("cpu/by-mask,umask=7/", CORE, 0x705);
    assert_int_equal(named("cpu/mem-loads,ldlat=50/")->config1, 50);
}

TEST(an_alias_without_its_pmu_takes_that_pmu_s_terms)
{
    add_pmus();
    assert_int_equal(named("mem-loads/ldlat=50/")->config1, 50);
    expect("mem-loads/ldlat=50/", CORE, 0x1cd);
}

TEST(an_alias_that_two_pmus_have_needs_its_pmu)
{
    add_pmus();
    assert_fails(try_open(WHAT(.name = "slots")), EINVAL, "both cpu and cpu_atom");
    expect("cpu_atom/slots/", ATOM, 5);
}

TEST(an_alias_cannot_be_opened_without_its_parameter)
{
    add_pmus();
    assert_fails(try_open(WHAT(.name = "cpu/by-mask/")), EINVAL, "needs a value for 'umask'");
    assert_fails(try_open(WHAT(.name = "by-mask:u")), EINVAL, "needs a value for 'umask'");
    assert_fails(try_open(WHAT(.name = "cpu/by-mask,name=umask/")), EINVAL, "'umask'");
    expect("cpu/umask=7,by-mask/", CORE, 0x705);
    expect("by-mask/umask=7/", CORE, 0x705);
}

TEST(a_generic_event_can_be_put_on_one_kind_of_core)
{
    add_pmus();
    expect("cpu/instructions/", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    expect("cpu_atom/instructions/", PERF_TYPE_HARDWARE,
           (uint64_t)ATOM << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    expect("cpu_atom/r1a8/", ATOM, 0x1a8);
}

TEST(a_rate_or_a_name_among_the_terms_wins)
{
    const struct perf_event_attr *attr = attr_of(WHAT(.name = "cpu-clock/freq=99/", .period = 5));
    assert_true(attr->freq && attr->sample_freq == 99);
    attr = attr_of(WHAT(.name = "faults/period=7,name=seventh/", .frequency = 5));
    assert_true(!attr->freq && attr->sample_period == 7);
    assert_string_equal(ringtail_event_info(rig.event)->name, "seventh");
}

TEST(a_session_opens_an_event_only_where_its_pmu_counts)
{
    add_pmus();
    add_event(WHAT(.name = "cpu_atom/slots/,energy-pkg"));
    start_session(NULL);
    assert_true(fake_lookup(5, TARGET, 1) && !fake_lookup(5, TARGET, 0));
    assert_true(fake_lookup(2, -1, 0) && !fake_lookup(2, -1, 1));
    assert_false(fake_find(2, -1, 0)->attr.inherit);
}

/* The configuration's names with spaces between them, and "+" before each follower. */
static const char *split(const char *list)
{
    static char text[256];
    size_t length = 0;
    struct ringtail_event_options options = {.size = sizeof options};
    for (size_t i = add_event(WHAT(.name = list));
         ringtail_config_get(rig.config, i, &options) == 0; i++)
        length += snprintf(text + length, sizeof text - length, "%s%s%s", length ? " " : "",
                           options.flags & RINGTAIL_EVENT_FOLLOWER ? "+" : "", options.name);
    return text;
}

TEST(a_list_splits_at_commas_outside_terms)
{
    add_pmus();
    assert_string_equal(split("cs, cpu/event=1,umask=2/u ,mem:0x10/8:w,faults"),
                        "cs cpu/event=1,umask=2/u mem:0x10/8:w faults");
    assert_string_equal(split("{cycles,faults},cs,{ dummy, branches }"),
                        "cycles +faults cs dummy +branches");
}

TEST(spaces_may_follow_a_group)
{
    assert_string_equal(split("{cycles,faults} , {dummy}:u , cs"), "cycles +faults dummy:u cs");
}

TEST(the_modifiers_of_a_group_go_to_each_member)
{
    add_pmus();
    assert_string_equal(split("{cycles,faults:k,cpu/edge/,cpu/edge/p,mem:0x10/8:w}:u"),
                        "cycles:u +faults:ku +cpu/edge/u +cpu/edge/pu +mem:0x10/8:w:u");
    assert_string_equal(split("{cpu/edge/:p}:u"), "cpu/edge/:pu");
}

TEST(a_malformed_list_is_an_error)
{
    const char *const lists[] = {"", "cs,", ",cs", "{}", "{cs", "cs}", "{cs,{faults}}", "{cs}x"};
    add_event(NULL);
    for (size_t i = 0; i < RT_COUNT(lists); i++)
        assert_fails(ringtail_config_add(rig.config, WHAT(.name = lists[i]), &rig.error), EINVAL,
                     lists[i]);
}

TEST(any_string_of_the_syntax_s_pieces_is_added_or_refused_with_a_cause)
{
    const char *const pieces[] = {"{",       "}",       ",",     ":",     "/",  "=",    " ",
                                  "u",       "cpu",     "event", "1",     "*",  "mem:", "r",
                                  "kprobe:", "uprobe:", "name",  "slots", "cs", "+",    "cpu/"};
    uint64_t seed = 1;
    size_t accepted = 0;
    add_pmus();
    fake_tracepoint("cs", "event", 5);
    add_event(NULL);
    for (int i = 0; i < 5000; i++) {
        char name[128];
        char *end = name;
        for (uint64_t count = 1 + random_next(&seed) % 6; count > 0; count--)
            end = stpcpy(end, pieces[random_next(&seed) % RT_COUNT(pieces)]);
        rig.error = (struct ringtail_error){0};
        int result = ringtail_config_add(rig.config, WHAT(.name = name), &rig.error);
        accepted += result >= 0;
        assert_int_equal(rig.error.code, RT_MIN(result, 0));
        assert_int_equal(rig.error.cause[0] != '\0', result < 0);
    }
    assert_true(accepted > 0);
}
