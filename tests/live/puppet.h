/*
 * Targets that do exactly what a test says, when it says so. A puppet is a fork of the test, so
 * functions and variables have the same addresses in both.
 */
#pragma once

#include <stdint.h>

/* Something for a puppet to do. A test may also call it itself. */
typedef long action(long argument);

struct puppet {
    int pid;
    int tid;
    int fd;
};

/* Starts a process, which is killed when the test ends. */
struct puppet *puppet_start(void);
/* Has the puppet start a thread or a child process, which is then a puppet too. */
struct puppet *puppet_thread(const struct puppet *parent);
struct puppet *puppet_child(const struct puppet *parent);

/* Has the puppet act, and gives the result. */
long ask(const struct puppet *puppet, action *act, long argument);
/* The two halves of that. */
void tell(const struct puppet *puppet, action *act, long argument);
long answer(const struct puppet *puppet);

/* Ends the puppet's thread alone, and waits until it has gone. */
void puppet_exit(const struct puppet *puppet);
/* Has the puppet become /bin/true, and waits until that has ended. */
void puppet_exec(const struct puppet *puppet);

/*
 * A mark is one page fault at an address that nothing else touches, so any user can count marks
 * exactly, whatever else faults. Each process numbers its marks in order.
 */
void marks_prepare(void);
/* The number of the mark at an address, or -1. */
long mark_number(uint64_t address);
/* Makes `count` marks, and gives the number of the last. */
long mark(long count);

/* Calls lseek(fd, offset), which fails harmlessly, with each offset from 0 to `count` - 1. */
void seek(int fd, long count);
enum {
    WANTED_FD = 70001,
    OTHER_FD = 70002
};
/* Makes `count` seeks on each of those two. */
long seek_both(long count);

/* Uses this many milliseconds of CPU time, nearly all in user space. */
long spin(long milliseconds);
/* Sleeps until it has been switched out `count` times. */
long nap(long count);
/* Moves the calling thread to a CPU, for good. */
long pin(long cpu);
/* Names the calling thread "name-NUMBER". */
long take_name(long number);
/* Maps a page with these PROT_* bits, and gives its address. */
long map_anonymous(long protection);
/* Maps the second page of the test's own program as code, and gives its address. */
long map_program(long unused);
