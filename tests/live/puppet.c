#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "live/rig.h"

#define MARK_PAGES 65536
#define MOST_PUPPETS 24

struct order {
    action *act;
    long argument;
};

/* Made before the first fork, so that every puppet has the far end of each. */
static int lines[MOST_PUPPETS][2];
static struct puppet puppets[MOST_PUPPETS];
static size_t puppet_count;

static char *mark_pages;
static long page_size;
static long marks_made;

static void *obey(void *line)
{
    int fd = lines[(long)line][1];
    long result = gettid();
    struct order order;
    while (write(fd, &result, sizeof result) == sizeof result &&
           read(fd, &order, sizeof order) == sizeof order)
        result = order.act(order.argument);
    _exit(0);
}

static long start_thread(long line)
{
    pthread_t thread;
    int result = pthread_create(&thread, NULL, obey, (void *)line);
    return result ? -result : pthread_detach(thread);
}

static long start_process(long line)
{
    int pid = fork();
    if (pid != 0)
        return pid < 0 ? -errno : pid;
    /* With the near ends closed, a puppet ends when the test does, even if that is killed. */
    for (size_t i = 0; i < MOST_PUPPETS; i++)
        if (lines[i][0] >= 0)
            close(lines[i][0]);
    for (size_t i = 0; i < MOST_PUPPETS; i++)
        lines[i][0] = -1;
    /* A crash must end the puppet, not return it to the test runner. */
    const int caught[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    for (size_t i = 0; i < COUNT(caught); i++)
        signal(caught[i], SIG_DFL);
    obey((void *)line);
    return 0;
}

static void end_puppets(void *unused __attribute__((unused)))
{
    /* The test adopts orphans, so it is the one to wait for each, parents first. */
    for (size_t i = 0; i < puppet_count; i++) {
        int pid = puppets[i].pid;
        if (pid > 0 && pid == puppets[i].tid && waitpid(pid, NULL, WNOHANG) == 0) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, 0);
        }
    }
    for (size_t i = 0; i < MOST_PUPPETS; i++) {
        close(lines[i][0]);
        close(lines[i][1]);
    }
    puppet_count = 0;
}

static struct puppet *puppet_create(const struct puppet *parent, action *begin)
{
    if (puppet_count == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        for (size_t i = 0; i < MOST_PUPPETS; i++)
            assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, lines[i]), 0);
        defer(end_puppets, NULL);
    }
    assert_true(puppet_count < MOST_PUPPETS);
    long line = (long)puppet_count++;
    struct puppet *puppet = &puppets[line];
    *puppet = (struct puppet){.fd = lines[line][0]};
    fflush(NULL);
    long pid = assert_succeeds((int)(parent ? ask(parent, begin, line) : begin(line)), NULL);
    puppet->pid = parent && !pid ? parent->pid : (int)pid;
    puppet->tid = (int)answer(puppet);
    return puppet;
}

struct puppet *puppet_start(void)
{
    return puppet_create(NULL, start_process);
}

struct puppet *puppet_thread(const struct puppet *parent)
{
    return puppet_create(parent, start_thread);
}

struct puppet *puppet_child(const struct puppet *parent)
{
    return puppet_create(parent, start_process);
}

void tell(const struct puppet *puppet, action *act, long argument)
{
    const struct order order = {act, argument};
    assert_int_equal(write(puppet->fd, &order, sizeof order), sizeof order);
}

long answer(const struct puppet *puppet)
{
    long result = 0;
    assert_int_equal(poll(&(struct pollfd){.fd = puppet->fd, .events = POLLIN}, 1, PATIENCE_MS), 1);
    assert_int_equal(read(puppet->fd, &result, sizeof result), sizeof result);
    return result;
}

long ask(const struct puppet *puppet, action *act, long argument)
{
    tell(puppet, act, argument);
    return answer(puppet);
}

static void await_end(const struct puppet *puppet)
{
    until(strchr("Z", state_of(puppet->tid)))
    {
        usleep(200);
    }
}

static long exit_thread(long status)
{
    return syscall(SYS_exit, status);
}

void puppet_exit(const struct puppet *puppet)
{
    tell(puppet, exit_thread, 0);
    await_end(puppet);
}

static long exec_true(long unused __attribute__((unused)))
{
    return execl("/bin/true", "true", (char *)NULL);
}

void puppet_exec(const struct puppet *puppet)
{
    tell(puppet, exec_true, 0);
    await_end(puppet);
}

void marks_prepare(void)
{
    page_size = sysconf(_SC_PAGESIZE);
    size_t size = (size_t)(MARK_PAGES * page_size);
    mark_pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mark_pages == MAP_FAILED)
        abort();
    madvise(mark_pages, size, MADV_NOHUGEPAGE);
}

long mark_number(uint64_t address)
{
    uint64_t page = (address - (uintptr_t)mark_pages) / (uint64_t)page_size;
    return page < MARK_PAGES ? (long)page : -1;
}

/* A sanitizer's look at its shadow memory would be a second fault. */
__attribute__((noinline, no_sanitize("address", "thread", "undefined"))) long mark(long count)
{
    long number = -1;
    while (count--) {
        number = __atomic_fetch_add(&marks_made, 1, __ATOMIC_RELAXED) % MARK_PAGES;
        char *page = mark_pages + number * page_size;
        (void)*(volatile char *)page;
        syscall(SYS_madvise, page, page_size, MADV_DONTNEED);
    }
    return number;
}

void seek(int fd, long count)
{
    for (long offset = 0; offset < count; offset++)
        syscall(SYS_lseek, (long)fd, offset, (long)SEEK_SET);
}

long seek_both(long count)
{
    seek(OTHER_FD, count);
    seek(WANTED_FD, count);
    return 0;
}

long spin(long milliseconds)
{
    uint64_t end = clock_now(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)milliseconds * MILLISECOND;
    while (clock_now(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 50000; i++)
            continue;
    return 0;
}

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

long nap(long count)
{
    for (long end = voluntary_switches() + count; voluntary_switches() < end;)
        usleep(100);
    return 0;
}

long pin(long cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return sched_setaffinity(0, sizeof set, &set);
}

long take_name(long number)
{
    char name[32];
    snprintf(name, sizeof name, "name-%ld", number);
    return prctl(PR_SET_NAME, name);
}

long map_anonymous(long protection)
{
    return (long)mmap(NULL, (size_t)page_size, (int)protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

long map_program(long unused __attribute__((unused)))
{
    int fd = open("/proc/thread-self/exe", O_RDONLY | O_CLOEXEC);
    void *page = mmap(NULL, (size_t)page_size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, page_size);
    close(fd);
    return (long)page;
}
