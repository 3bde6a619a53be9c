#include "runner/commands/table.h"

#include "host/base/suggest.h"
#include "runner/base/error.h"
#include "runner/build_info.h"
#include "runner/commands/command.h"

#include <stdio.h>

extern const Command doctor_command, check_command, run_command, hunt_command, shrink_command,
    kselftest_command, exec_command, shell_command, debug_command, replay_command, inspect_command,
    matrix_command, report_command, compare_command, kernel_command;

/* In the order of --help. */
static const Command *const commands[] = {
    &doctor_command, &check_command,     &run_command,     &hunt_command,
    &shrink_command, &kselftest_command, &exec_command,    &shell_command,
    &debug_command,  &replay_command,    &inspect_command, &matrix_command,
    &report_command, &compare_command,   &kernel_command,  NULL};

static void print_help(FILE *stream)
{
    fputs("Usage: coldread COMMAND [OPTION...] [ARGUMENT...]\n\n"
          "Tests Linux kernels and schedulers in a VM, reading them from outside.\n\n"
          "Commands:\n",
          stream);
    for (const Command *const *command = commands; *command; command++)
        fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`coldread COMMAND --help` describes one. To begin: coldread run noisy-neighbour\n",
          stream);
}

static int run_named(const char *name, int argc, char **argv)
{
    const char *names[G_N_ELEMENTS(commands)] = {NULL};
    for (guint i = 0; commands[i]; i++) {
        if (g_str_equal(name, commands[i]->name))
            return commands[i]->main(argc, argv);
        names[i] = commands[i]->name;
    }
    g_autofree char *hint = suggest(name, names, "see `coldread --help`");
    g_autoptr(GError) error =
        g_error_new(RUNNER_ERROR, RUNNER_ERROR_USAGE, "unknown command \"%s\"%s", name, hint);
    return error_report(error);
}

int command_dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(argv[1], "help") && argc > 2) {
        char flag[] = "--help";
        return run_named(argv[2], 2, (char *[]){argv[2], flag, NULL});
    }
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1])) {
        print_help(stdout);
        return 0;
    }
    if (g_strv_contains((const char *[]){"version", "--version", "-V", NULL}, argv[1])) {
        puts("coldread " COLDREAD_VERSION);
        return 0;
    }
    return run_named(argv[1], argc - 1, argv + 1);
}
