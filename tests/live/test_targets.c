/* Processes, single threads and the caller as targets. */
#include <signal.h>
#include <sys/wait.h>

#include "live/rig.h"

static void *mark_five(void *unused)
{
    mark(5);
    return unused;
}

LIVE_TEST(a_process_is_attached_with_all_its_threads_and_no_earlier_child)
{
    struct puppet *puppet = puppet_start();
    struct puppet *child = puppet_child(puppet);
    struct puppet *threads[] = {puppet, puppet_thread(puppet), puppet_thread(puppet)};
    add_event(MARKS);
    start_session(ON(puppet));
    for (size_t i = 0; i < COUNT(threads); i++)
        ask(threads[i], mark, 10 + (long)i);
    ask(child, mark, 100);
    finish();
    for (size_t i = 0; i < COUNT(threads); i++) {
        assert_true(is_attached(threads[i]->tid));
        assert_int_equal(count_marks(0, threads[i]->tid), 10 + i);
    }
    assert_int_equal(count_marks(0, child->tid), 0);
    assert_int_equal(session_stats().unsettled_attaches, 0);
}

LIVE_TEST(a_single_thread_is_watched_without_its_siblings)
{
    struct puppet *puppet = puppet_start();
    struct puppet *thread = puppet_thread(puppet);
    add_event(MARKS);
    start_session(ON_THREAD(thread), .tick_ns = 5 * MILLISECOND);
    ask(puppet, mark, 100);
    ask(thread, mark, 8);
    assert_int_equal(ringtail_session_threads(rig.session, NULL, 0), 1);
    puppet_exit(thread);
    run_to_end();
    assert_int_equal(count_marks(0, ANY), 8);
}

LIVE_TEST(with_no_target_the_caller_is_watched_with_the_threads_that_it_starts)
{
    add_event(MARKS);
    start_session();
    pthread_t thread;
    mark(30);
    assert_int_equal(pthread_create(&thread, NULL, mark_five, NULL), 0);
    pthread_join(thread, NULL);
    finish();
    assert_int_equal(count_marks(0, gettid()), 30);
    assert_int_equal(count_marks(0, ANY), 35);
}

LIVE_TEST(thread_0_is_the_calling_thread)
{
    add_event(MARKS);
    start_session(.tids = (const int[]){0}, .tid_count = 1);
    mark(3);
    finish();
    assert_true(is_attached(gettid()));
    assert_int_equal(count_marks(0, gettid()), 3);
}

LIVE_TEST(a_target_named_twice_is_attached_once)
{
    struct puppet *puppet = puppet_start();
    struct puppet *thread = puppet_thread(puppet);
    add_event(MARKS);
    start_session(.pids = (const int[]){puppet->pid, thread->tid, puppet->pid}, .pid_count = 3,
                  ON_THREAD(thread));
    ask(thread, mark, 12);
    finish();
    assert_int_equal(count_marks(0, ANY), 12);
    assert_int_equal(session_stats().duplicates, 0);
}

LIVE_TEST(a_session_ends_when_the_last_of_its_processes_does)
{
    struct puppet *first = puppet_start();
    struct puppet *second = puppet_start();
    add_event(MARKS);
    /* With so slow a tick, only the exit itself can end the wait. */
    start_session(.pids = (const int[]){first->pid, second->pid}, .pid_count = 2,
                  .tick_ns = 1000 * SECOND);
    ask(first, mark, 4);
    puppet_exec(first);
    poll_once(0);
    assert_false(ringtail_session_finished(rig.session));
    ask(second, mark, 6);
    kill(second->pid, SIGKILL);
    run_to_end();
    assert_int_equal(count_marks(0, ANY), 10);
}

LIVE_TEST(records_keep_coming_after_the_first_thread_attached_has_exited)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet));
    struct puppet *thread = puppet_thread(puppet);
    puppet_exit(puppet);
    for (int round = 0; round < 10; round++) {
        ask(thread, mark, 1000);
        poll_once(0);
    }
    assert_false(ringtail_session_finished(rig.session));
    kill(puppet->pid, SIGKILL);
    run_to_end();
    assert_int_equal(count_marks(0, thread->tid), 10000);
}

LIVE_TEST(a_process_whose_main_thread_has_exited_is_attached_and_described)
{
    struct puppet *puppet = puppet_start();
    struct puppet *thread = puppet_thread(puppet);
    puppet_exit(puppet);
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_MAPPINGS);
    start_session(ON(puppet));
    ask(thread, mark, 14);
    finish();
    assert_int_equal(count_marks(0, thread->tid), 14);
    assert_false(is_attached(puppet->tid));
    assert_non_null(find_mapping(first_mark(0)->sample->ip));
}

LIVE_TEST(a_process_that_has_exited_is_refused_by_its_pid)
{
    struct puppet *puppet = puppet_start();
    char pid[16];
    snprintf(pid, sizeof pid, "process %d", puppet->pid);
    add_event(MARKS);
    kill(puppet->pid, SIGKILL);
    assert_int_equal(waitid(P_PID, (id_t)puppet->pid, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_int_equal(try_session(ON(puppet)), -ESRCH);
    assert_contains(rig.error.cause, pid);
    waitpid(puppet->pid, NULL, 0);
    assert_int_equal(try_session(ON(puppet)), -ESRCH);
    assert_contains(rig.error.cause, pid);
}
