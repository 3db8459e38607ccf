#include "input.h"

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

struct ringtail_recording *input_open(const char *path, const struct input_options *options)
{
    (void)options;
    struct ringtail_error error = {.size = sizeof error};
    struct ringtail_recording *recording;
    if (ringtail_recording_open(rt_equal(path, "-") ? "/dev/stdin" : path, &recording, &error) == 0)
        return recording;
    if (error.code == -ENOENT && rt_equal(path, RT_DEFAULT_RECORDING))
        rt_error_remedy(&error, "Make one with: ringtail record -- COMMAND");
    if (error.code == -EACCES)
        rt_error_remedy(&error, "A recording is readable only by the user who made it.");
    say_error(&error);
    return NULL;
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
    *event = 0;
    if (name)
        say_events(profile, name);
    return !name;
}
