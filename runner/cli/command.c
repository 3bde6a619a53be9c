#include "runner/cli/command.h"

#include "runner/build_info.h"
#include "runner/tables.h"
#include "runner/util/error.h"
#include "runner/util/text.h"

#include <stdio.h>

#define DECLARE(name) extern const Command name##_command;
COMMANDS(DECLARE)

#define ROW(name) &name##_command,
static const Command *const commands[] = {COMMANDS(ROW) NULL};

GOptionContext *command_context_new(const Command *command, const GOptionEntry *entries)
{
    g_autofree char *program = g_strconcat("coldread ", command->name, NULL);
    g_set_prgname(program);
    g_autofree char *summary =
        g_strdup_printf("%c%s.", g_ascii_toupper(command->summary[0]), command->summary + 1);
    GOptionContext *context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, summary);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    return context;
}

/* GLib shows a context's options only as help, where one with a value reads "-k, --kernel=SPEC". */
static gboolean takes_value(GOptionContext *context, const char *word)
{
    if (word[0] != '-')
        return FALSE;
    g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);
    g_autofree char *option = g_regex_escape_string(word, -1);
    g_autofree char *pattern = g_strdup_printf("^  (?:(?:-., )?%s|%s, --[\\w-]+)=", option, option);
    return g_regex_match_simple(pattern, help, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* GLib takes "-j4" for two flags, but people have it from make. */
static void spell_out_jobs(GOptionContext *context, char **argv)
{
    for (char **word = argv + 1; *word && !g_str_equal(*word, "--"); word++) {
        if (!g_regex_match_simple("^-j[0-9]+$", *word, G_REGEX_RAW, 0) ||
            takes_value(context, word[-1]))
            continue;
        g_autofree char *spelt = g_strconcat("--jobs=", *word + strlen("-j"), NULL);
        *word = (char *)g_intern_string(spelt);
    }
}

gboolean command_parse(GOptionContext *context, int *argc, char ***argv, GError **error)
{
    /* GLib's own --help would leave out the groups of shared options. */
    gboolean help = FALSE;
    const GOptionEntry entries[] = {{"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help"},
                                    {NULL}};
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    /* In a strict context, what follows the options is another program's command line. */
    if (!g_option_context_get_strict_posix(context))
        spell_out_jobs(context, *argv);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse(context, argc, argv, &failure))
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s; see `%s --help`", failure->message,
                           g_get_prgname());
    if (help) {
        g_autofree char *text = g_option_context_get_help(context, FALSE, NULL);
        return runner_fail(error, RUNNER_ERROR_HELP, "%s", text);
    }
    if (*argc > 1 && g_str_equal((*argv)[1], "--")) {
        memmove(*argv + 1, *argv + 2, (*argc - 2) * sizeof(char *));
        --*argc;
    }
    (*argv)[*argc] = NULL;
    return TRUE;
}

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
    const char *near = text_nearest(name, names);
    g_autofree char *hint =
        near ? g_strdup_printf("did you mean \"%s\"?", near) : g_strdup("see `coldread --help`");
    g_autoptr(GError) error =
        g_error_new(RUNNER_ERROR, RUNNER_ERROR_USAGE, "unknown command \"%s\"; %s", name, hint);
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
