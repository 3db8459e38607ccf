#include "cli.h"

#include <malloc.h>

static const struct command *const commands[] = {
    &record_command, &report_command, &info_command,      &export_command,
    &diff_command,   &top_command,    &symbolize_command, &trace_command,
    &stat_command,   &list_command,   &doctor_command,
};

static void print_help(FILE *file)
{
    fputs("Ringtail shows where a Linux program's time goes.\n"
          "\n"
          "Usage: ringtail COMMAND [OPTIONS]\n"
          "\n"
          "Commands:\n",
          file);
    for (size_t i = 0; i < RT_COUNT(commands); i++)
        fprintf(file, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n"
          "Options:\n"
          "  -h, --help     show this help; 'ringtail COMMAND --help' shows a command's\n"
          "  -V, --version  show the version\n"
          "\n"
          "Examples:\n"
          "  ringtail record -- ./program arguments\n"
          "  ringtail report\n",
          file);
}

static const struct command *find_command(const char *name)
{
    struct suggestion suggestion = {0};
    for (size_t i = 0; i < RT_COUNT(commands); i++) {
        if (rt_equal(name, commands[i]->name))
            return commands[i];
        suggestion_consider(&suggestion, name, commands[i]->name);
    }
    if (suggestion.best)
        exit_usage(NULL, "there is no command '%s'. Did you mean '%s'?", name, suggestion.best);
    exit_usage(NULL, "there is no %s '%s'", name[0] == '-' ? "option" : "command", name);
}

int main(int argc, char **argv)
{
    /* Each message is then one write, and does not mix with a command's own output. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
#ifdef M_MMAP_THRESHOLD
    /* glibc would raise this as it goes, and then copy the large tables each time they grow. */
    mallopt(M_MMAP_THRESHOLD, 512 * 1024);
#endif
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    const char *word = argv[1];
    if (rt_equal(word, "--version") || rt_equal(word, "-V"))
        printf("ringtail %s\n", ringtail_version());
    else if (rt_equal(word, "help") && argc > 2)
        fputs(find_command(argv[2])->help, stdout);
    else if (rt_equal(word, "help") || rt_equal(word, "--help") || rt_equal(word, "-h"))
        print_help(stdout);
    else
        return find_command(word)->run(argc - 1, argv + 1);
    return output_close(stdout, NULL);
}
