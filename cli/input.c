#include "input.h"

#include <fcntl.h>

#include "perfdata/open.h"

const char *input_path(const struct command *command, const char *given, char **rest)
{
    if (rest[0] && (given || rest[1]))
        exit_usage(command, "%s reads one recording; '%s' is one too many", command->name,
                   given ? rest[0] : rest[1]);
    return given ? given : rest[0] ? rest[0] : RT_DEFAULT_RECORDING;
}

bool input_take_option(struct input_options *options, int option)
{
    if (option == OPTION_SYMFS)
        options->symfs = optarg;
    return option == OPTION_SYMFS;
}

void input_options_free(struct input_options *options)
{
    *options = (struct input_options){0};
}

const char *input_name(const char *path)
{
    return rt_equal(path, "-") ? "standard input" : path;
}

static bool check_symfs(const char *symfs)
{
    RT_SCOPED_CLOSE int fd = open(symfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        say("cannot look for binaries in %s: %s", symfs, rt_strerror(rt_errno()));
    return fd >= 0;
}

int input_open_file(const char *path, const struct input_options *options)
{
    if (options->symfs && !check_symfs(options->symfs))
        return -1;
    struct ringtail_error error = {.size = sizeof error};
    /* Opening it again by name would fail for a socket, and for another user's pipe. */
    int fd = rt_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd < 0)
        fd = rt_recording_open_path(rt_equal(path, "-") ? "/dev/stdin" : path, &error);
    if (fd >= 0)
        return fd;
    if (fd == -ENOENT && rt_equal(path, RT_DEFAULT_RECORDING))
        rt_error_remedy(&error, access("perf.data", F_OK) == 0
                                    ? "To read the perf.data that is here, give its name."
                                    : "Make one with: ringtail record -- COMMAND");
    if (fd == -EACCES)
        rt_error_remedy(&error, "A recording is readable only by the user who made it.");
    say_error(&error);
    return -1;
}

struct ringtail_recording *input_open(const char *path, const struct input_options *options)
{
    RT_SCOPED_CLOSE int fd = input_open_file(path, options);
    if (fd < 0)
        return NULL;
    const struct rt_open_options how = {options->symfs, .folded = true, .condense = true};
    struct ringtail_error error = {.size = sizeof error};
    struct ringtail_recording *recording;
    if (rt_recording_read(fd, input_name(path), &how, &recording, &error) < 0)
        say_error(&error);
    return recording;
}

void input_close(struct ringtail_recording **recording)
{
    ringtail_recording_close(RT_TAKE(*recording));
}

bool input_event_has_stacks(const struct rt_profile *profile, uint32_t event)
{
    uint32_t leader = profile->events.items[event].leader;
    uint32_t sampled = leader && leader <= profile->events.count ? leader - 1 : event;
    return profile->tallies.items[sampled].samples > 0;
}

static void say_events(const struct rt_profile *profile, const char *name)
{
    char list[1024] = "";
    size_t length = 0;
    rt_vector_each(event, &profile->events)
        if (length < sizeof list)
            length += (size_t)snprintf(list + length, sizeof list - length, "%s%s",
                                       length ? ", " : "", rt_profile_text(profile, event->name));
    say("the recording has no event '%s'; it has %s", name, list);
}

/* With waits it is the clock, which the wall view needs, even if the target never ran. */
static bool is_worth_showing(const struct rt_profile *profile, uint32_t event)
{
    const struct rt_event_row *row = &profile->events.items[event];
    if (rt_profile_has_waits(profile))
        return row->unit == RT_UNIT_NANOSECONDS && (row->frequency || row->period);
    return profile->tallies.items[event].samples > 0;
}

bool input_event_is_called(const char *name, const char *given)
{
    const char *rest = rt_after(name, given);
    return rest && (!*rest || *rest == '/' ||
                    (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWe")]));
}

bool input_choose_event(const struct rt_profile *profile, const char *name, uint32_t *event)
{
    if (profile->events.count == 0) {
        say("the recording ends before its first event");
        return false;
    }
    for (*event = 0; *event < profile->events.count; ++*event) {
        const char *its = rt_profile_text(profile, profile->events.items[*event].name);
        if (name ? rt_equal(name, its) : is_worth_showing(profile, *event))
            return true;
    }
    for (*event = 0; name && *event < profile->events.count; ++*event)
        if (input_event_is_called(rt_profile_text(profile, profile->events.items[*event].name),
                                  name))
            return true;
    *event = 0;
    if (name)
        say_events(profile, name);
    return !name;
}
