#include "runner/commands/command.h"

#include "runner/base/error.h"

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
