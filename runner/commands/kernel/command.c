#include "host/base/suggest.h"
#include "runner/base/error.h"
#include "runner/commands/kernel/actions.h"

#include <stdio.h>

static const Command *const actions[] = {
    &kernel_get_action,  &kernel_build_action, &kernel_list_action,
    &kernel_info_action, &kernel_rm_action,    NULL,
};

static const char *action_word(const Command *action)
{
    return strchr(action->name, ' ') + 1;
}

static void print_help(FILE *stream)
{
    fputs("Usage:\n  coldread kernel COMMAND [OPTION...] [ARGUMENT...]\n\n"
          "A KERNEL is a path (bzImage, vmlinux, build tree, .deb or .rpm), default, host,\n"
          "apt:PACKAGE, debian:SERIES, debian:stable, debian:latest, or the name of a built one.\n"
          "COLDREAD_DEBIAN_MIRROR names a Debian mirror on a host whose apt sources have none.\n\n"
          "Commands:\n",
          stream);
    for (const Command *const *action = actions; *action; action++)
        fprintf(stream, "  %-9s %s\n", action_word(*action), (*action)->summary);
}

static int kernel_main(int argc, char **argv)
{
    const char *words[G_N_ELEMENTS(actions)] = {NULL};
    g_autoptr(GError) error = NULL;

    if (argc < 2 || g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h")) {
        print_help(argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : 0;
    }
    for (guint i = 0; actions[i]; i++) {
        words[i] = action_word(actions[i]);
        if (g_str_equal(argv[1], words[i]))
            return actions[i]->main(argc - 1, argv + 1);
    }

    g_autofree char *hint = suggest(argv[1], words, "see `coldread kernel --help`");
    (void)runner_fail(&error, RUNNER_ERROR_USAGE, "unknown command \"kernel %s\"%s", argv[1], hint);
    return error_report(error);
}

const Command kernel_command = {
    .name = "kernel",
    .arguments = "get|build|list|info|rm",
    .summary = "fetch, build, list, describe and remove kernels",
    .main = kernel_main,
};
