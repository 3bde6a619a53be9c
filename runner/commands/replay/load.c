/* Finds the inputs of a recorded run where they are now. */
#include "runner/base/text.h"
#include "runner/commands/replay/private.h"
#include "runner/monitors/table.h"

#include <errno.h>
#include <unistd.h>

/* A path below the recorded directory is looked for below the one that stands for it. */
static char *relocate(const Replay *replay, const char *path)
{
    const char *rest = layout_path_below(path, replay->record->directory);
    return rest ? g_build_filename(replay->directory, rest, NULL) : g_strdup(path);
}

static void make_absolute_if_there(char **path)
{
    g_autofree char *given = g_steal_pointer(path);
    if (given)
        *path = g_file_test(given, G_FILE_TEST_EXISTS) ? g_canonicalize_filename(given, NULL)
                                                       : g_strdup(given);
}

/* The recorded options have paths that start there. */
static gboolean enter_directory(Replay *replay, GError **error)
{
    ReplayFlags *flags = &replay->flags;
    make_absolute_if_there(&flags->kernel);
    make_absolute_if_there(&flags->scheduler);
    make_absolute_if_there(&flags->trace);
    g_autofree char *output = g_steal_pointer(&flags->output);
    flags->output = output ? g_canonicalize_filename(output, NULL) : NULL;
    const char *recorded = replay->record->directory;
    replay->directory = g_canonicalize_filename(flags->from                          ? flags->from
                                                : access(recorded, R_OK | X_OK) == 0 ? recorded
                                                                                     : ".",
                                                NULL);
    return chdir(replay->directory) == 0 ||
           runner_fail(error, RUNNER_ERROR_USAGE, "cannot enter %s: %s", replay->directory,
                       g_strerror(errno));
}

static void add_override(GStrvBuilder *words, const char *option, const char *value)
{
    if (value)
        g_strv_builder_add_many(words, option, value, NULL);
}

static gboolean read_options(Replay *replay, GError **error)
{
    const ReplayFlags *flags = &replay->flags;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "run");
    for (guint i = 0; i < replay->record->arguments->len; i++) {
        g_auto(GStrv) pair = g_strsplit(replay->record->arguments->pdata[i], "=", 2);
        gboolean is_path =
            pair[0] && g_strv_contains(WORDS("--scheduler", "--trace", "--include"), pair[0]);
        g_autofree char *value = is_path && pair[1] ? relocate(replay, pair[1]) : NULL;
        if (value)
            add_override(words, pair[0], value);
        else
            g_strv_builder_add(words, replay->record->arguments->pdata[i]);
    }
    add_override(words, "--scheduler", flags->scheduler);
    add_override(words, "--trace", flags->trace);
    add_override(words, "--freeze-every", flags->freeze_every);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    RunOptions *options = &replay->options;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    run_options_add(options, context);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &argv, &cause) || !options->machine.seeded)
        return runner_fail(error, RUNNER_ERROR_USAGE, "the recorded options are of no use: %s",
                           cause ? cause->message : "they have no seed");
    options->recorded_inputs = replay->record->inputs;
    options->machine.cold = FALSE;
    options->snapshot = flags->snapshot;
    options->quiet = flags->quiet;
    return TRUE;
}

gboolean replay_load(Replay *replay, GError **error)
{
    if (!enter_directory(replay, error) || !read_options(replay, error))
        return FALSE;
    const ReplayRecord *record = replay->record;
    g_autofree char *folder = relocate(replay, record->scenario_folder);
    replay->scenario = scenario_parse_in(folder, record->scenario_file, record->scenario_text,
                                         &replay->options.overrides, error);
    if (replay->scenario)
        replay->scenario->in_suite = record->in_suite;
    if (!replay->scenario || !run_check(&(RunSpec){.scenario = replay->scenario,
                                                   .options = &replay->options,
                                                   .monitors = all_monitors},
                                        error))
        return error_prefix(error, "an input of the run cannot be had (see --from)");
    g_autofree char *spec =
        replay->flags.kernel ? g_strdup(replay->flags.kernel) : relocate(replay, record->kernel);
    replay->kernel = kernel_open(spec, ui_progress_line, &replay->ui, error);
    ui_clear(&replay->ui);
    return replay->kernel != NULL;
}
