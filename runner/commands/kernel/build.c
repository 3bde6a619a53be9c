#include "kernels/kbuild/build.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/base/ui.h"
#include "runner/commands/kernel/actions.h"

#define MAX_JOBS 4096

typedef struct {
    char *name, *ref, *base;
    GStrv configs, variables;
    int jobs;
    Ui ui;
} BuildOptions;

static void build_options_clear(BuildOptions *options)
{
    g_free(options->name);
    g_free(options->ref);
    g_free(options->base);
    g_strfreev(options->configs);
    g_strfreev(options->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BuildOptions, build_options_clear)

static gboolean parse_options(BuildOptions *options, int *argc, char ***argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"name", 'n', 0, G_OPTION_ARG_FILENAME, &options->name,
         "What to call it in -k (default: after the source)", "NAME"},
        {"config", 'c', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->configs,
         "Add options from a file, or the shipped small or lockdep", "FRAGMENT"},
        {"base", 0, 0, G_OPTION_ARG_FILENAME, &options->base,
         "Start from a config file or a target such as defconfig (default: tinyconfig and small)",
         "CONFIG"},
        {"ref", 0, 0, G_OPTION_ARG_FILENAME, &options->ref,
         "Build this branch, tag or commit of a git repository", "REF"},
        {"make", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->variables,
         "Pass a variable, such as LLVM=1, to make", "NAME=VALUE"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &options->jobs,
         "Compile N files at once (default: one for each CPU)", "N"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &options->ui.quiet, "Show no progress"},
        {NULL},
    };

    return action_parse(&kernel_build_action, entries, 1, 1, argc, argv, error) &&
           ((options->jobs >= 0 && options->jobs <= MAX_JOBS) ||
            runner_fail(error, RUNNER_ERROR_USAGE, "--jobs must be from 1 to %d", MAX_JOBS));
}

static char *find_shipped(const char *name, GError **error)
{
    g_autofree char *installed = g_strdup_printf("configs/%s.config", name);
    g_autofree char *in_tree = g_strconcat("kernels/", installed, NULL);

    return resource_find(installed, in_tree, error);
}

static GStrv find_fragments(const BuildOptions *options, GError **error)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    if (!options->base) {
        g_autofree char *small = find_shipped("small", error);
        if (!small)
            return NULL;
        g_strv_builder_add(paths, small);
    }
    for (char **name = options->configs; name && *name; name++) {
        gboolean is_path = strchr(*name, '/') || g_file_test(*name, G_FILE_TEST_IS_REGULAR);
        g_autofree char *path = is_path ? g_strdup(*name) : find_shipped(*name, NULL);
        if (!path) {
            (void)runner_fail(error, RUNNER_ERROR_USAGE,
                              "no fragment \"%s\": expected a file, small or lockdep", *name);
            return NULL;
        }
        g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

static void show_file(const char *line, void *ui)
{
    ui_tick(ui, "%s", line);
}

static void show_warning(const char *line, void *ui)
{
    ui_note(ui, "warning: %s", line);
}

static int build_main(int argc, char **argv)
{
    g_auto(BuildOptions) options = {0};
    g_autoptr(GError) error = NULL;

    if (!parse_options(&options, &argc, &argv, &error))
        return error_report(error);
    g_auto(GStrv) fragments = find_fragments(&options, &error);
    if (!fragments)
        return error_report(error);

    KernelBuild request = {
        .source = argv[1],
        .ref = options.ref,
        .name = options.name,
        .base = options.base ? options.base : "tinyconfig",
        .fragments = (const char *const *)fragments,
        .variables = (const char *const *)options.variables,
        .jobs = options.jobs,
        .stages = {.function = ui_progress_line, .data = &options.ui},
        .files = {.function = show_file, .data = &options.ui},
        .warnings = {.function = show_warning, .data = &options.ui},
    };
    g_autoptr(Kernel) kernel = kernel_build(&request, &error);
    ui_clear(&options.ui);
    if (!kernel)
        return error_report(error);
    printf("built Linux %s; use it with -k %s\n", kernel->release, kernel->spec);
    return 0;
}

const Command kernel_build_action = {
    .name = "kernel build",
    .arguments = "SOURCE",
    .summary = "build a kernel from a tree, a tarball, a git URL or apt:PACKAGE",
    .main = build_main};
