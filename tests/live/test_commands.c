/* A command as the target. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "live/rig.h"

static const char *script(const char *text, mode_t mode)
{
    const char *path = scratch_path("script");
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
    return path;
}

static void assert_exit_status(int expected)
{
    int status = session_stats().command_status;
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), expected);
}

static void assert_no_children(void)
{
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static bool signal_is_in(int pid, const char *field, int number)
{
    const char *line = strstr(read_text("/proc/%d/status", pid), field);
    return line && (strtoull(line + strlen(field), NULL, 16) >> (number - 1) & 1);
}

static void do_nothing(int number __attribute__((unused)))
{
}

static void restore_signal(void *number)
{
    signal((int)(long)number, SIG_DFL);
}

static void set_disposition(long number, void (*handler)(int))
{
    signal((int)number, handler);
    defer(restore_signal, (void *)number);
}

LIVE_TEST(a_command_is_held_until_the_session_starts)
{
    const char *path = scratch_path("made");
    add_event(MARKS);
    open_session(COMMAND("touch", path));
    int pid = session_stats().command_pid;
    poll_until(state_of(pid) == 'S');
    assert_int_equal(access(path, F_OK), -1);
    assert_int_equal(session_stats().command_status, -1);
    start();
    run_to_end();
    assert_int_equal(access(path, F_OK), 0);
    assert_exit_status(0);
    assert_no_children();
}

LIVE_TEST(a_command_is_seen_from_its_exec_to_its_exit)
{
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_MAPPINGS);
    start_session(COMMAND("true"));
    run_to_end();
    const struct ringtail_record *first = rig.records[0];
    assert_int_equal(first->kind, RINGTAIL_RECORD_NAME);
    assert_true(first->name->exec && !first->synthetic);
    assert_string_equal(first->name->text, "true");
    assert_int_equal(first->pid, session_stats().command_pid);
    assert_int_equal(rig.records[rig.record_count - 1]->kind, RINGTAIL_RECORD_EXIT);
    assert_true(event_stats(0).samples > 0);
    assert_int_equal(event_stats(0).samples, event_stats(0).count);
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(RINGTAIL_RECORD_SAMPLE, &at));)
        assert_true(record->level != RINGTAIL_LEVEL_USER || find_mapping(record->sample->ip));
}

LIVE_TEST(a_commands_children_are_followed_and_its_status_is_kept)
{
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(COMMAND("sh", "-c", "/bin/true; exit 42"));
    run_to_end();
    assert_exit_status(42);
    const struct ringtail_record *child = find_name("true");
    assert_true(child && child->pid != session_stats().command_pid &&
                count_records(RINGTAIL_RECORD_SAMPLE, child->tid) > 0);
}

LIVE_TEST(a_command_ended_by_a_signal_says_so)
{
    start_session(COMMAND("sh", "-c", "kill -KILL $$"));
    run_to_end();
    int status = session_stats().command_status;
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

LIVE_TEST(a_missing_command_fails_the_start_with_status_127)
{
    open_session(COMMAND("ringtail-no-such-program"));
    int result = ringtail_session_start(rig.session, &rig.error);
    if (result == -EACCES)
        skip_because("a folder on PATH cannot be searched");
    assert_int_equal(result, -ENOENT);
    assert_contains(rig.error.cause, "ringtail-no-such-program: command not found");
    assert_exit_status(127);
    run_to_end();
}

LIVE_TEST(a_file_that_is_not_executable_fails_the_start_with_status_126)
{
    open_session(COMMAND(script("#!/bin/sh\n", 0600)));
    assert_int_equal(ringtail_session_start(rig.session, &rig.error), -EACCES);
    assert_exit_status(126);
}

LIVE_TEST(a_missing_interpreter_is_named_as_the_cause)
{
    const char *path = script("#!/no/such/shell\n", 0700);
    if (access(path, X_OK) < 0)
        skip_because("nothing in /tmp can be run");
    open_session(COMMAND(path));
    assert_int_equal(ringtail_session_start(rig.session, &rig.error), -ENOENT);
    assert_contains(rig.error.cause, "interpreter");
}

LIVE_TEST(a_command_never_runs_if_the_set_up_fails)
{
    const char *path = scratch_path("made");
    add_event(MARKS, .filter = "fd == 3");
    assert_int_equal(try_session(COMMAND("touch", path)), -EINVAL);
    assert_no_children();
    assert_int_equal(access(path, F_OK), -1);
}

LIVE_TEST(a_command_never_runs_if_the_session_closes_unstarted)
{
    const char *path = scratch_path("made");
    open_session(COMMAND("touch", path));
    ringtail_session_close(rig.session);
    rig.session = NULL;
    assert_no_children();
    assert_int_equal(access(path, F_OK), -1);
}

LIVE_TEST(a_command_killed_while_held_fails_the_start)
{
    open_session(COMMAND("true"));
    int pid = session_stats().command_pid;
    kill(pid, SIGKILL);
    assert_int_equal(waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_int_equal(ringtail_session_start(rig.session, &rig.error), -ESRCH);
    assert_true(WIFSIGNALED(session_stats().command_status));
}

LIVE_TEST(a_running_command_outlives_its_session)
{
    start_session(COMMAND("sleep", "100"));
    int pid = session_stats().command_pid;
    finish();
    ringtail_session_close(rig.session);
    rig.session = NULL;
    int status = 0;
    kill(pid, SIGTERM);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

LIVE_TEST(a_command_keeps_the_callers_signal_mask_and_ignored_signals)
{
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    set_disposition(SIGUSR2, SIG_IGN);
    set_disposition(SIGHUP, do_nothing);
    require_perf();
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int opened = try_session(COMMAND("sleep", "100"));
    pthread_sigmask(SIG_SETMASK, &before, &blocked);
    assert_ok(opened);
    assert_true(sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGHUP));
    start();
    int pid = session_stats().command_pid;
    assert_true(signal_is_in(pid, "SigBlk:", SIGUSR1) && signal_is_in(pid, "SigIgn:", SIGUSR2));
    assert_false(signal_is_in(pid, "SigBlk:", SIGHUP) || signal_is_in(pid, "SigIgn:", SIGHUP));
}

LIVE_TEST(the_callers_handlers_do_not_run_in_a_held_command)
{
    set_disposition(SIGHUP, do_nothing);
    open_session(COMMAND("true"));
    kill(session_stats().command_pid, SIGHUP);
    run_to_end();
    int status = session_stats().command_status;
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGHUP);
}

LIVE_TEST(a_session_ends_with_its_command_even_if_the_caller_ignores_sigchld)
{
    set_disposition(SIGCHLD, SIG_IGN);
    start_session(COMMAND("true"));
    run_to_end();
    assert_int_equal(session_stats().command_status, -1);
}

LIVE_TEST(a_command_keeps_the_descriptor_limit_that_the_session_raises)
{
    const uint64_t soft = count_descriptors(getpid(), "") + 16;
    for (int i = 0; i < 20; i++)
        add_event(MARKS);
    set_limit(RLIMIT_NOFILE, soft);
    start_session(COMMAND("sleep", "100"), .flags = RINGTAIL_OPEN_RAISE_LIMIT);
    assert_true(session_stats().fallbacks & RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT);
    struct rlimit limit;
    assert_int_equal(prlimit(session_stats().command_pid, RLIMIT_NOFILE, NULL, &limit), 0);
    assert_int_equal(limit.rlim_cur, soft);
}

LIVE_TEST(a_command_keeps_the_callers_descriptors_and_gets_none_of_the_librarys)
{
    int ends[2];
    open_event(EVENT(MARKS), 0, -1, NULL);
    assert_int_equal(pipe(ends), 0);
    size_t pipes = count_descriptors(getpid(), "pipe:");
    start_session(COMMAND("sleep", "100"));
    close(ends[0]);
    close(ends[1]);
    int pid = session_stats().command_pid;
    poll_until(state_of(pid) == 'S');
    assert_int_equal(count_descriptors(pid, "pipe:"), pipes);
    assert_int_equal(count_descriptors(pid, "[perf_event]"), 0);
}

LIVE_TEST(a_command_beside_a_target_only_times_the_session)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), COMMAND("sleep", "100"));
    ask(puppet, mark, 9);
    kill(session_stats().command_pid, SIGKILL);
    run_to_end();
    assert_int_equal(count_marks(0, puppet->tid), 9);
    assert_int_equal(count_records(RINGTAIL_RECORD_SAMPLE, session_stats().command_pid), 0);
}
