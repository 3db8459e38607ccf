/* The fake kernel's events, memory and clock. */
#include "fake_kernel.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/system.h"
#include "event/cpus.h"
#include "support/test.h"

struct fake_kernel fake;

WRAP(rt_system_perf_open);
WRAP(rt_system_perf_ioctl);
WRAP(rt_system_perf_read);
WRAP(rt_system_perf_map);
WRAP(rt_system_limit_get);
WRAP(rt_system_limit_set);
WRAP(rt_system_page_size);
WRAP(rt_system_now);
WRAP(rt_file_write_all);
WRAP(close);
WRAP(munmap);
WRAP(nanosleep);
WRAP(geteuid);
WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(strdup);
WRAP(strndup);

void fake_boot(void)
{
    memset(&fake, 0, sizeof fake);
    fake.version = LINUX(7, 3);
    fake.page_size = 4096;
    fake.descriptors = (struct rlimit){4096, 4096};
    fake.lockable = UINT64_MAX;
    fake.map_errno = EPERM;
    fake.now = 1000 * RT_SECOND;
    fake_files_create();
    fake_set_online("0-1");
    fake_set_privileges(-1, 0);
    fake_file("/proc/sys/kernel/perf_event_max_sample_rate", "100000\n");
    fake_thread(TARGET, TARGET);
}

void fake_shut_down(void)
{
    /* A coverage build allocates when the program exits. */
    fake.failing_allocation = fake.failing_call = 0;
    fake_files_destroy();
}

void fake_advance(uint64_t ns)
{
    __atomic_fetch_add(&fake.now, ns, __ATOMIC_RELAXED);
    rt_vector_each(event, &fake.events) {
        if (event->enabled && !event->dead) {
            event->enabled_ns += ns;
            event->running_ns += ns;
        }
    }
}

void fake_set_online(const char *cpus)
{
    RT_SCOPED_VECTOR rt_ints online = {0};
    assert_succeeds(rt_cpus_parse(cpus, &online, NULL), NULL);
    fake_file("/sys/devices/system/cpu/online", "%s\n", cpus);
    memset(fake.offline, true, sizeof fake.offline);
    rt_vector_each(cpu, &online)
        fake.offline[*cpu] = false;
    rt_vector_each(event, &fake.events)
        event->dead |= event->pid == -1 && fake.offline[event->cpu];
}

static void write_status(void)
{
    fake_file("/proc/thread-self/status", "Name:\ttest\nCapEff:\t%016llx\nSeccomp:\t%d\n",
              (unsigned long long)fake.capabilities, fake.blocked ? 2 : 0);
}

void fake_set_privileges(int paranoid, uint64_t capabilities)
{
    fake.paranoid = paranoid;
    fake.capabilities = capabilities;
    fake_file("/proc/sys/kernel/perf_event_paranoid", "%d\n", paranoid);
    write_status();
}

void fake_set_seccomp(int code)
{
    fake.blocked = code;
    write_status();
}

size_t fake_open_count(void)
{
    size_t count = 0;
    rt_vector_each(event, &fake.events)
        count += event->fd >= 0;
    return count;
}

struct fake_event *fake_lookup(uint64_t config, int pid, int cpu)
{
    rt_vector_each(event, &fake.events)
        if (event->fd >= 0 && event->attr.config == config && event->pid == pid &&
            event->cpu == cpu)
            return event;
    return NULL;
}

static struct fake_event *required(struct fake_event *event)
{
    if (!event) {
        fail_msg("the fake kernel has no such event");
        abort();
    }
    return event;
}

struct fake_event *fake_find(uint64_t config, int pid, int cpu)
{
    return required(fake_lookup(config, pid, cpu));
}

static struct fake_event *lookup_fd(int fd)
{
    rt_vector_each(event, &fake.events)
        if (fd >= 0 && event->fd == fd)
            return event;
    return NULL;
}

struct fake_event *fake_by_fd(int fd)
{
    return required(lookup_fd(fd));
}

static bool is_too_new(const struct perf_event_attr *attr)
{
    bool inherited_values = attr->inherit && (attr->sample_type & PERF_SAMPLE_READ);
    return (fake.version < LINUX(5, 7) &&
            (attr->cgroup || (attr->sample_type & PERF_SAMPLE_CGROUP))) ||
           (fake.version < LINUX(5, 12) && attr->build_id) ||
           (fake.version < LINUX(5, 13) && attr->inherit_thread) ||
           (fake.version < LINUX(6, 0) && (attr->read_format & ABI_FORMAT_LOST)) ||
           (inherited_values &&
            (fake.version < LINUX(6, 12) || !(attr->sample_type & PERF_SAMPLE_TID)));
}

static bool is_denied(const struct fake_event *request)
{
    const struct perf_event_attr *attr = &request->attr;
    bool sees_kernel = !attr->exclude_kernel || ((attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
                                                 !attr->exclude_callchain_kernel);
    if (fake.capabilities >> CAP_SYS_ADMIN & 1)
        return false;
    if (fake.capabilities >> CAP_PERFMON & 1)
        return fake.paranoid > 2;
    return fake.paranoid > 2 || (fake.paranoid > 1 && sees_kernel) ||
           (fake.paranoid > 0 && request->pid == -1);
}

static bool can_share_ring(const struct fake_event *event, const struct fake_event *owner)
{
    return owner->ring.control && event->cpu == owner->cpu &&
           event->attr.clockid == owner->attr.clockid &&
           event->attr.write_backward == owner->attr.write_backward;
}

static bool fits_group(const struct fake_event *event, const struct fake_event *leader)
{
    return !leader->leader && event->pid == leader->pid && event->cpu == leader->cpu &&
           event->attr.clockid == leader->attr.clockid && !event->attr.pinned &&
           !event->attr.exclusive;
}

static int objection_to(const struct fake_event *request)
{
    uint32_t type = request->attr.type;
    if (is_too_new(&request->attr))
        return EINVAL;
    if (is_denied(request))
        return EACCES;
    if (fake_open_count() >= fake.descriptors.rlim_cur)
        return EMFILE;
    if (request->pid >= TARGET && !fake_thread_exists(request->pid))
        return ESRCH;
    if (!fake.has_counters &&
        (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW))
        return ENOENT;
    if (request->pid == -1 && fake.offline[request->cpu])
        return ENODEV;
    if ((request->leader && !fits_group(request, request->leader)) ||
        (request->output && !can_share_ring(request, request->output)))
        return EINVAL;
    return 0;
}

int wrap_rt_system_perf_open(struct perf_event_attr *attr, int pid, int cpu, int group_fd,
                             unsigned long flags)
{
    fake.open_calls++;
    RT_TRY(fake_call());
    if (fake.blocked || !attr)
        return fake.blocked ? -fake.blocked : -EFAULT;
    struct fake_event request = {
        .pid = pid, .cpu = cpu, .flags = flags, .enabled = !attr->disabled};
    assert_true(flags & PERF_FLAG_FD_CLOEXEC);
    assert_in_range(attr->size, PERF_ATTR_SIZE_VER0, sizeof request.attr_words);
    memcpy(request.attr_words, attr, attr->size);
    if (group_fd != -1 && !(flags & PERF_FLAG_FD_NO_GROUP))
        request.leader = fake_by_fd(group_fd);
    if (group_fd != -1 && (flags & PERF_FLAG_FD_OUTPUT))
        request.output = fake_by_fd(group_fd);
    int code = fake.refuse ? fake.refuse(&request) : 0;
    code = code ? code : objection_to(&request);
    if (code)
        return -code;
    assert_true(fake.events.count < RT_COUNT(fake.events.items));
    request.fd = assert_succeeds(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), NULL);
    request.id = 1000 + fake.events.count;
    fake.events.items[fake.events.count++] = request;
    return request.fd;
}

/* The only field that the fake tracepoints have is "fd". */
static int set_filter(struct fake_event *event, const char *filter)
{
    if (event->attr.type != PERF_TYPE_TRACEPOINT || !rt_after(filter, "fd "))
        return -EINVAL;
    if (event->filter[0])
        return -EEXIST;
    strncpy(event->filter, filter, sizeof event->filter - 1);
    return 0;
}

int wrap_rt_system_perf_ioctl(int fd, unsigned long request, unsigned long argument)
{
    RT_TRY(fake_call());
    struct fake_event *event = fake_by_fd(fd);
    switch (request) {
    case PERF_EVENT_IOC_ENABLE:
    case PERF_EVENT_IOC_DISABLE:
        event->enabled = request == PERF_EVENT_IOC_ENABLE;
        ++*(event->enabled ? &event->enables : &event->disables);
        return 0;
    case PERF_EVENT_IOC_RESET:
        rt_vector_each(member, &fake.events)
            if (member == event || (member->leader == event && (argument & PERF_IOC_FLAG_GROUP)))
                member->count = 0;
        return 0;
    case PERF_EVENT_IOC_ID:
        *(uint64_t *)argument = event->id;
        return 0;
    case PERF_EVENT_IOC_SET_FILTER:
        return set_filter(event, (const char *)argument);
    case PERF_EVENT_IOC_SET_OUTPUT:
        event->redirects++;
        if (!can_share_ring(event, fake_by_fd((int)argument)))
            return -EINVAL;
        event->output = fake_by_fd((int)argument);
        return 0;
    case PERF_EVENT_IOC_PAUSE_OUTPUT:
        event->ring.paused = argument;
        return event->ring.control ? 0 : -EINVAL;
    default:
        return -ENOTTY;
    }
}

struct counters fake_counters(const struct fake_event *event)
{
    bool group = event->attr.read_format & PERF_FORMAT_GROUP;
    const struct fake_event *first = group && event->leader ? event->leader : event;
    struct counters counters = {.enabled_ns = first->enabled_ns, .running_ns = first->running_ns};
    rt_vector_each(member, &fake.events) {
        if (member == first || (group && member->fd >= 0 && member->leader == first)) {
            assert_true(counters.count < RT_COUNT(counters.each));
            counters.each[counters.count++] =
                (struct counter){member->count, member->id, member->lost};
        }
    }
    return counters;
}

long wrap_rt_system_perf_read(int fd, void *buffer, size_t size)
{
    RT_TRY(fake_call());
    const struct fake_event *event = fake_by_fd(fd);
    const struct counters counters = fake_counters(event);
    struct wire wire;
    wire_begin(&wire, 0, 0);
    const size_t start = wire.size;
    wire_counters(&wire, event->attr.read_format, &counters);
    if (wire.size - start > size)
        return -ENOSPC;
    memcpy(buffer, wire.bytes + start, wire.size - start);
    return (long)(wire.size - start);
}

int wrap_rt_system_perf_map(int fd, size_t size, int protection, void **mapping)
{
    RT_TRY(fake_call());
    struct fake_event *event = fake_by_fd(fd);
    uint64_t data_size = size - fake.page_size;
    if (data_size % fake.page_size || __builtin_popcountll(data_size) != 1 || event->output ||
        (event->attr.inherit && event->cpu == -1))
        return -EINVAL;
    if (fake.locked + size > fake.lockable)
        return -fake.map_errno;
    *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(*mapping != MAP_FAILED);
    fake.locked += size;
    event->ring =
        (struct fake_ring){*mapping, (uint8_t *)*mapping + fake.page_size, data_size, protection};
    event->ring.control->data_offset = fake.page_size + fake.data_offset_skew;
    event->ring.control->data_size = data_size + fake.data_size_skew;
    return 0;
}

int wrap_munmap(void *address, size_t size)
{
    rt_vector_each(event, &fake.events) {
        if (event->ring.control == address) {
            event->ring.control = NULL;
            fake.locked -= size;
        }
    }
    return real_munmap(address, size);
}

/* The core library writes only to tracefs. */
int wrap_rt_file_write_all(int fd, const void *bytes, size_t size)
{
    return fake.now < fake.probes_busy_until ? -EBUSY : real_rt_file_write_all(fd, bytes, size);
}

int wrap_close(int fd)
{
    struct fake_event *event = lookup_fd(fd);
    if (event)
        event->fd = -1;
    fake_files_closed(fd);
    return real_close(fd);
}

int wrap_rt_system_limit_get(int resource, struct rlimit *limit)
{
    RT_TRY(fake_call());
    *limit = resource == RLIMIT_NOFILE ? fake.descriptors : (struct rlimit){65536, 65536};
    return 0;
}

int wrap_rt_system_limit_set(int resource, const struct rlimit *limit)
{
    RT_TRY(fake_call());
    assert_int_equal(resource, RLIMIT_NOFILE);
    if (limit->rlim_cur > limit->rlim_max || limit->rlim_max > fake.descriptors.rlim_max)
        return -EPERM;
    fake.descriptors = *limit;
    return fake.sets_real_limit ? real_rt_system_limit_set(resource, limit) : 0;
}

size_t wrap_rt_system_page_size(void)
{
    return fake.page_size;
}

/* An offset tells the wall clock from the others. */
uint64_t wrap_rt_system_now(clockid_t clock)
{
    return __atomic_load_n(&fake.now, __ATOMIC_RELAXED) + (clock == CLOCK_REALTIME ? RT_SECOND : 0);
}

/* Sleeping moves the clock and takes no real time. */
int wrap_nanosleep(const struct timespec *duration, struct timespec *left)
{
    (void)left;
    if (!fake.clock_stands_still)
        __atomic_fetch_add(&fake.now, duration->tv_sec * RT_SECOND + duration->tv_nsec,
                           __ATOMIC_RELAXED);
    return sched_yield();
}

uid_t wrap_geteuid(void)
{
    return real_geteuid() + fake.other_user;
}

static bool may_allocate(void)
{
    if (__atomic_add_fetch(&fake.allocations, 1, __ATOMIC_RELAXED) != fake.failing_allocation)
        return true;
    errno = ENOMEM;
    return false;
}

void *wrap_malloc(size_t size)
{
    return may_allocate() ? real_malloc(size) : NULL;
}

void *wrap_calloc(size_t count, size_t size)
{
    return may_allocate() ? real_calloc(count, size) : NULL;
}

void *wrap_realloc(void *memory, size_t size)
{
    return may_allocate() ? real_realloc(memory, size) : NULL;
}

char *wrap_strdup(const char *text)
{
    return may_allocate() ? real_strdup(text) : NULL;
}

char *wrap_strndup(const char *text, size_t length)
{
    return may_allocate() ? real_strndup(text, length) : NULL;
}
