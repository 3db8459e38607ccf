#include "live/rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* With its control page, this is what any user may lock on each CPU. */
#define ROOMY_RING (512 * KIB)

struct rig rig;

static struct CMUnitTest tests[64];
static size_t test_count;
static struct deferred {
    void (*release)(void *);
    void *object;
} deferred[64];
static size_t deferred_count;
static size_t descriptors_before;
static cpu_set_t allowed;

void defer(void (*release)(void *), void *object)
{
    assert_true(deferred_count < COUNT(deferred));
    deferred[deferred_count++] = (struct deferred){release, object};
}

void forget_records(void)
{
    while (rig.record_count)
        ringtail_record_free(rig.records[--rig.record_count]);
    free(rig.records);
    rig.records = NULL;
}

void close_session(void)
{
    int command = rig.session ? session_stats().command_pid : 0;
    ringtail_session_close(rig.session);
    rig.session = NULL;
    if (command && waitpid(command, NULL, WNOHANG) == 0) {
        kill(command, SIGKILL);
        waitpid(command, NULL, 0);
    }
}

void rig_reset(void)
{
    close_session();
    forget_records();
    ringtail_config_free(rig.config);
    assert_int_equal(ringtail_config_create(&rig.config), 0);
}

static int set_up(void **state __attribute__((unused)))
{
    descriptors_before = count_descriptors(getpid(), "");
    rig = (struct rig){.error.size = sizeof rig.error};
    return ringtail_config_create(&rig.config);
}

static int tear_down(void **state __attribute__((unused)))
{
    rig_reset();
    ringtail_config_free(rig.config);
    while (deferred_count) {
        const struct deferred *last = &deferred[--deferred_count];
        last->release(last->object);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    assert_int_equal(count_descriptors(getpid(), ""), descriptors_before);
    assert_null(strstr(read_text("/proc/self/maps"), "[perf_event]"));
    return 0;
}

void rig_register(const char *name, CMUnitTestFunction test)
{
    if (test_count == COUNT(tests))
        abort();
    tests[test_count++] = (struct CMUnitTest){name, test, set_up, tear_down, NULL};
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    sched_getaffinity(0, sizeof allowed, &allowed);
    marks_prepare();
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);
}

void require_event(const char *name)
{
    struct ringtail_event *event;
    int result = ringtail_event_open(EVENT(.name = name), 0, -1, NULL, &event, &rig.error);
    ringtail_event_close(event);
    if (result == -EACCES || result == -EPERM || result == -ENOENT || result == -ENOSYS ||
        result == -ENODEV || result == -EOPNOTSUPP || result == -ENOSPC)
        skip_because("%s", rig.error.cause);
    assert_ok(result);
}

void require_perf(void)
{
    static bool works;
    if (!works)
        require_event("dummy:u");
    works = true;
}

void require_kernel_access(void)
{
    require_event("dummy:k");
}

void require_two_cpus(void)
{
    if (allowed_cpu_count() < 2)
        skip_because("there is only one CPU to run on");
}

void require_no_fallback(uint32_t fallback)
{
    if (session_stats().fallbacks & fallback)
        skip_because("%s", ringtail_fallback_describe(fallback));
}

int rig_open(struct ringtail_session_options *options)
{
    require_perf();
    options->ring_bytes = options->ring_bytes ? options->ring_bytes : ROOMY_RING;
    return ringtail_session_open(rig.config, options, &rig.session, &rig.error);
}

void start(void)
{
    assert_ok(ringtail_session_start(rig.session, &rig.error));
}

static void release_event(void *event)
{
    ringtail_event_close(event);
}

struct ringtail_event *open_event(const struct ringtail_event_options *options, int pid, int cpu,
                                  const struct ringtail_open_options *how)
{
    require_perf();
    struct ringtail_event *event;
    assert_ok(ringtail_event_open(options, pid, cpu, how, &event, &rig.error));
    defer(release_event, event);
    return event;
}

int refusal_of(const struct ringtail_event_options *options, int pid, int cpu,
               const struct ringtail_open_options *how)
{
    require_perf();
    struct ringtail_event *event;
    int result = ringtail_event_open(options, pid, cpu, how, &event, &rig.error);
    ringtail_event_close(event);
    assert_null(event);
    assert_int_equal(rig.error.code, result);
    return result;
}

static void release_ring(void *ring)
{
    ringtail_ring_free(ring);
}

struct ringtail_ring *map_ring(struct ringtail_event *event, size_t bytes)
{
    struct ringtail_ring *ring;
    assert_ok(ringtail_event_map(event, bytes, &ring, &rig.error));
    defer(release_ring, ring);
    return ring;
}

struct ringtail_count count_of(struct ringtail_event *event)
{
    struct ringtail_count count = {.size = sizeof count};
    assert_succeeds(ringtail_event_read(event, &count), NULL);
    return count;
}

struct ringtail_count value_at(const struct ringtail_values *values, size_t index)
{
    struct ringtail_count count = {.size = sizeof count};
    assert_non_null(values);
    assert_succeeds(ringtail_values_get(values, index, &count), NULL);
    return count;
}

int keep(const struct ringtail_record *record, void *context __attribute__((unused)))
{
    /* The list doubles whenever its length is a power of two. */
    if ((rig.record_count & (rig.record_count - 1)) == 0) {
        void *grown = reallocarray(rig.records, 2 * rig.record_count + 1, sizeof *rig.records);
        if (!grown)
            return -ENOMEM;
        rig.records = grown;
    }
    int result = ringtail_record_copy(record, &rig.records[rig.record_count]);
    rig.record_count += result == 0;
    return result;
}

int poll_once(int timeout_ms)
{
    return assert_ok(ringtail_session_poll(rig.session, timeout_ms, keep, NULL, &rig.error));
}

uint64_t clock_now(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void check_patience(uint64_t begun, const char *condition)
{
    if (clock_now(CLOCK_MONOTONIC) - begun > PATIENCE_MS * MILLISECOND)
        fail_msg("waited in vain for %s", condition);
}

void run_to_end(void)
{
    poll_until(ringtail_session_finished(rig.session));
    assert_int_equal(session_stats().malformed, 0);
    assert_int_equal(session_stats().unknown, 0);
}

void finish(void)
{
    assert_succeeds(ringtail_session_stop(rig.session), NULL);
    run_to_end();
}

struct ringtail_session_stats session_stats(void)
{
    struct ringtail_session_stats stats = {.size = sizeof stats};
    assert_succeeds(ringtail_session_stats(rig.session, &stats), NULL);
    return stats;
}

struct ringtail_event_stats event_stats(size_t event)
{
    struct ringtail_event_stats stats = {.size = sizeof stats};
    assert_succeeds(ringtail_session_event_stats(rig.session, event, &stats), NULL);
    return stats;
}

bool is_attached(int tid)
{
    int tids[256];
    size_t count = ringtail_session_threads(rig.session, tids, COUNT(tids));
    assert_true(count <= COUNT(tids));
    while (count && tids[count - 1] != tid)
        count--;
    return count;
}

const struct ringtail_record *next_record(enum ringtail_record_kind kind, size_t *at)
{
    while (*at < rig.record_count)
        if (rig.records[(*at)++]->kind == kind)
            return rig.records[*at - 1];
    return NULL;
}

bool is_mark_sample(const struct ringtail_record *record)
{
    return record->kind == RINGTAIL_RECORD_SAMPLE && mark_number(record->sample->address) >= 0;
}

const struct ringtail_record *next_mark(size_t *at)
{
    while (*at < rig.record_count)
        if (is_mark_sample(rig.records[(*at)++]))
            return rig.records[*at - 1];
    return NULL;
}

static bool matches(int value, int wanted)
{
    return wanted == ANY || value == wanted;
}

size_t count_records(enum ringtail_record_kind kind, int tid)
{
    size_t count = 0;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(kind, &at));)
        count += matches(record->tid, tid);
    return count;
}

size_t count_marks(int event, int tid)
{
    size_t count = 0;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_mark(&at));)
        count += matches(record->event, event) && matches(record->tid, tid);
    return count;
}

const struct ringtail_record *first_record(enum ringtail_record_kind kind, int tid)
{
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(kind, &at));)
        if (matches(record->tid, tid))
            return record;
    fail_msg("there is no record of kind %d for thread %d", kind, tid);
    abort();
}

const struct ringtail_record *first_mark(int event)
{
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_mark(&at));)
        if (record->event == event)
            return record;
    fail_msg("event %d has no sample of a mark", event);
    abort();
}

const struct ringtail_record *find_mapping(uint64_t address)
{
    for (size_t i = rig.record_count; i > 0; i--) {
        const struct ringtail_record *record = rig.records[i - 1];
        if (record->kind == RINGTAIL_RECORD_MAPPING &&
            address - record->mapping->address < record->mapping->length)
            return record;
    }
    return NULL;
}

const struct ringtail_record *find_name(const char *text)
{
    for (size_t i = rig.record_count; i > 0; i--) {
        const struct ringtail_record *record = rig.records[i - 1];
        if (record->kind == RINGTAIL_RECORD_NAME && strcmp(record->name->text, text) == 0)
            return record;
    }
    return NULL;
}

uint64_t seek_argument(const struct ringtail_record *record, size_t index)
{
    /* The fields that every tracepoint has, and the system call's number, take two words. */
    assert_true(record->sample->raw_size >= 8 * (3 + index));
    return ((const ringtail_word *)record->sample->raw)[2 + index];
}

const char *read_text(const char *format, ...)
{
    static char text[256 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    for (ssize_t got; fd >= 0 && (got = read(fd, text + size, sizeof text - 1 - size)) > 0;)
        size += (size_t)got;
    text[size] = '\0';
    if (fd >= 0)
        close(fd);
    return text;
}

size_t count_descriptors(int pid, const char *part)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder) {
        fail_msg("cannot list %s", path);
        abort();
    }
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char link[256] = "";
        count += readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1) > 0 &&
                 strstr(link, part);
    }
    closedir(folder);
    return count;
}

char state_of(int tid)
{
    const char *name_end = strrchr(read_text("/proc/%d/task/%d/stat", tid, tid), ')');
    return name_end ? name_end[2] : 0;
}

static void remove_scratch(void *path)
{
    unlink(path);
    *strrchr(path, '/') = '\0';
    rmdir(path);
    free(path);
}

const char *scratch_path(const char *name)
{
    char folder[] = "/tmp/ringtail-live-XXXXXX";
    char *path = NULL;
    assert_true(mkdtemp(folder) && asprintf(&path, "%s/%s", folder, name) > 0);
    defer(remove_scratch, path);
    return path;
}

static struct rlimit limits_before[RLIM_NLIMITS];

static void restore_limit(void *limit)
{
    setrlimit((int)((struct rlimit *)limit - limits_before), limit);
}

void set_limit(int resource, uint64_t soft)
{
    struct rlimit *before = &limits_before[resource];
    bool saved = false;
    for (size_t i = 0; i < deferred_count; i++)
        saved |= deferred[i].object == before;
    if (!saved) {
        assert_int_equal(getrlimit(resource, before), 0);
        defer(restore_limit, before);
    }
    if (soft > before->rlim_max)
        skip_because("the hard limit %d is below %llu", resource, (unsigned long long)soft);
    assert_int_equal(setrlimit(resource, &(struct rlimit){soft, before->rlim_max}), 0);
}

int allowed_cpu(size_t index)
{
    index %= allowed_cpu_count();
    int cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || index--)
        cpu++;
    return cpu;
}

size_t allowed_cpu_count(void)
{
    return (size_t)CPU_COUNT(&allowed);
}
