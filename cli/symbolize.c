/* ringtail symbolize */
#include "recorder/symbolize.h"

#include <signal.h>
#include <sys/stat.h>

#include "debug_options.h"
#include "input.h"
#include "profile/writer.h"
#include "quality.h"
#include "recorder/output.h"
#include "text.h"

static const struct option options[] = {
    {"input", required_argument, NULL, 'i'},
    {"output", required_argument, NULL, 'o'},
    DEBUG_OPTIONS,
    {0},
};

struct request {
    const char *path;
    /* NULL to replace the recording. */
    const char *output;
};

static struct request parse(int argc, char **argv, struct debug_options *debug)
{
    const struct command *command = &symbolize_command;
    struct request request = {0};
    for (int option; (option = next_option(command, argc, argv, "i:o:", options)) != -1;) {
        if (option == 'i')
            request.path = optarg;
        else if (option == 'o')
            request.output = optarg;
        else
            debug_options_take(debug, option);
    }
    request.path = input_path(command, request.path, argv + optind);
    if (request.output && rt_equal(request.output, "-"))
        exit_usage(command, "a recording does not go to standard output; give -o a file or a pipe");
    struct stat status;
    if (!request.output && (rt_equal(request.path, "-") ||
                            (stat(request.path, &status) == 0 && S_ISFIFO(status.st_mode))))
        exit_usage(command, "a recording from a pipe cannot be replaced; give -o");
    return request;
}

static bool has_gained(const struct rt_symbolized *result)
{
    return result->named || result->inlined || result->lined;
}

static void print_outcome(const struct rt_symbolized *result, const char *build_id)
{
    if (has_gained(result)) {
        fprintf(stderr, "of %s address%s, %s gained a name, %s inlined frames and %s a line, from ",
                grouped(result->addresses).text, result->addresses == 1 ? "" : "es",
                grouped(result->named).text, grouped(result->inlined).text,
                grouped(result->lined).text);
        print_name(stderr, result->source ? result->source : "its debug file");
    } else if (!result->unnamed && !result->unlined) {
        fputs("has its names and lines already", stderr);
    } else if (!*build_id) {
        fputs("has no build id, so no file can be matched to it", stderr);
    } else if (result->source) {
        fputs("nothing new in ", stderr);
        print_name(stderr, result->source);
    } else {
        fputs("found no file with build id ", stderr);
        print_name(stderr, build_id);
    }
}

static void print_module(const struct rt_profile *profile, uint32_t module,
                         const struct rt_symbolized *result)
{
    print_name(stderr, rt_profile_module_name(profile, module));
    fputs(": ", stderr);
    print_outcome(result, rt_profile_text(profile, profile->modules.items[module].build_id));
    if (result->unnamed)
        fprintf(stderr, "; %s still without a name", grouped(result->unnamed).text);
    if (result->trouble) {
        fputs("; ", stderr);
        print_name(stderr, result->trouble);
    }
    putc('\n', stderr);
}

/* Gives whether anything was gained. */
static bool symbolize(struct rt_profile *profile, struct rt_debug_search *search)
{
    bool gained = false;
    for (uint32_t module = 0; module < profile->modules.count; module++) {
        const struct rt_module_row *row = &profile->modules.items[module];
        /* The kernel and code that was made at run time have no file to look for. */
        if ((row->flags & RT_MODULE_IS_KERNEL) ||
            (!row->build_id && rt_profile_text(profile, row->path)[0] != '/'))
            continue;
        RT_SCOPED(rt_symbolized_free) struct rt_symbolized result = {0};
        require_memory(rt_symbolize_module(profile, module, search, &result));
        print_module(profile, module, &result);
        gained |= has_gained(&result);
    }
    return gained;
}

/* The reader says this of any file without its last totals, and will say it of the new one. */
static void drop_unfinished_note(struct rt_profile *profile)
{
    const size_t count = profile->notes.count;
    if (count &&
        rt_equal(rt_profile_text(profile, profile->notes.items[count - 1].name), "unfinished"))
        profile->notes.count--;
}

/* The new file is whole and on the disk before the old one moves. */
static int save(struct rt_profile *profile, const char *path)
{
    struct ringtail_error error = {.size = sizeof error};
    RT_SCOPED(rt_output_free) struct rt_output output = {.fd = -1};
    RT_SCOPED(rt_writer_free) struct rt_writer writer = {0};
    signal(SIGXFSZ, SIG_IGN);
    if (rt_output_open(&output, path, &error) < 0)
        return say_error(&error);
    drop_unfinished_note(profile);
    int result = rt_writer_flush(&writer, profile, output.fd);
    if (result == 0 && output.temporary && fsync(output.fd) < 0)
        result = rt_errno();
    if (result == 0 && (result = rt_output_commit(&output)) < 0) {
        say("the result stays at %s, as it could not be renamed: %s", output.path,
            rt_strerror(result));
        return STATUS_FAILURE;
    }
    if (result < 0 || (result = rt_output_close(&output)) < 0) {
        say("cannot write %s: %s", path, rt_strerror(result));
        return STATUS_FAILURE;
    }
    say("wrote %s, %s%s", path, as_size(writer.bytes_written).text,
        profile->latest.finished ? "" : "; the recording is still marked as unfinished");
    return 0;
}

static int run_symbolize(int argc, char **argv)
{
    RT_SCOPED(debug_options_free) struct debug_options debug = {0};
    const struct request request = parse(argc, argv, &debug);
    struct ringtail_error error = {.size = sizeof error};
    RT_SCOPED(rt_debug_search_free) struct rt_debug_search search = {0};
    if (rt_debug_search_init(&search, debug.folders.items, debug.debuginfod, &error) < 0)
        return say_error(&error);
    RT_SCOPED(input_close)
    struct ringtail_recording *recording = input_open(request.path, &(struct input_options){0});
    if (!recording)
        return STATUS_FAILURE;
    if (recording->imported && !request.output)
        exit_usage(&symbolize_command,
                   "%s is not Ringtail's own file, and is not replaced; give -o", request.path);
    int status = 0;
    if (symbolize(&recording->profile, &search) || request.output)
        status = save(&recording->profile, request.output ? request.output : request.path);
    else
        say("nothing was gained, so %s is unchanged", request.path);
    if (!search.download_failure)
        return status;
    say("a download from debuginfod failed, and no more were tried: %s",
        rt_strerror(search.download_failure));
    return STATUS_FAILURE;
}

const struct command symbolize_command = {
    .name = "symbolize",
    .summary = "add names, inlined frames and lines to a recording",
    .run = run_symbolize,
    .help =
        "Usage: ringtail symbolize [OPTIONS] [FILE]\n"
        "\n"
        "Adds names, inlined frames and lines to a recording (default ringtail.rt) that was made\n"
        "without them, from debug files or unstripped binaries with the same build ids. It says\n"
        "what each module gained. Nothing that the recording has is taken away.\n"
        "\n"
        "Options:\n"
        "  -i, --input FILE        another way to give FILE\n"
        "  -o, --output OUT        where to write (default FILE); an earlier file there becomes\n"
        "                          OUT.old\n" DEBUG_HELP "\n"
        "Examples:\n"
        "  ringtail symbolize server.rt --debug-dir build/\n"
        "  ringtail symbolize --debuginfod -o named.rt\n",
};
