#include "runner/base/units.h"
#include "runner/commands/command.h"
#include "runner/commands/compare/sides.h"
#include "runner/commands/matrix/matrix.h"
#include "runner/commands/summary.h"
#include "runner/results/compare/print.h"

#define DEFAULT_REPEAT 5

extern const Command compare_command;

typedef struct {
    SidesRequest request;
    CompareOptions options;
    char *confidence, *min_share, *min_change, *format;
    gboolean all;
} CompareFlags;

static void flags_clear(CompareFlags *flags)
{
    g_free(flags->request.dir);
    g_free(flags->request.kernel);
    g_strfreev(flags->request.scenarios);
    g_strfreev(flags->options.metrics);
    g_strfreev(flags->options.cgroups);
    g_free(flags->confidence);
    g_free(flags->min_share);
    g_free(flags->min_change);
    g_free(flags->format);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CompareFlags, flags_clear)

static gboolean read_share(const char *option, const char *text, double *out, GError **error)
{
    return !text || units_parse_share(text, out, error) || error_prefix(error, option);
}

static gboolean parse_flags(CompareFlags *flags, int argc, char **argv, GError **error)
{
    SidesRequest *request = &flags->request;
    const GOptionEntry entries[] = {
        {"in", 0, 0, G_OPTION_ARG_FILENAME, &request->dir,
         "OLD and NEW are kernel=NAME or scheduler=NAME among these results", "DIR"},
        {"run", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->scenarios,
         "OLD and NEW are kernels, or scheduler=PATH: first run this on both", "SCENARIO"},
        {"repeat", 0, 0, G_OPTION_ARG_INT, &request->repeat,
         "With --run: runs on each side (default: " G_STRINGIFY(DEFAULT_REPEAT) ")", "N"},
        {"kernel", 'k', 0, G_OPTION_ARG_FILENAME, &request->kernel,
         "With --run: the kernel under two schedulers", "KERNEL"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &request->parallel, "With --run: runs at a time", "N"},
        {"metric", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->options.metrics,
         "Compare only these metrics", "GLOB"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->options.cgroups,
         "Compare only these cgroups; / is the whole machine", "GLOB"},
        {"confidence", 0, 0, G_OPTION_ARG_STRING, &flags->confidence,
         "That all intervals hold together (default: 95%)", "PERCENT"},
        {"min-share", 0, 0, G_OPTION_ARG_STRING, &flags->min_share,
         "The least change that counts in a share (default: 2%)", "PERCENT"},
        {"min-change", 0, 0, G_OPTION_ARG_STRING, &flags->min_change,
         "The least relative change that counts in another figure (default: 10%)", "PERCENT"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &flags->all, "Show every figure", NULL},
        {"format", 0, 0, G_OPTION_ARG_STRING, &flags->format, "text, markdown or json", "NAME"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = command_context_new(&compare_command, entries);
    if (!command_parse(context, &argc, &argv, error))
        return FALSE;
    if (argc != 3)
        return runner_fail(error, RUNNER_ERROR_USAGE, "name two sides, OLD and NEW");
    request->operands[SIDE_OLD] = argv[1];
    request->operands[SIDE_NEW] = argv[2];

    double confidence = 1 - flags->options.alpha;
    if (!read_share("--confidence", flags->confidence, &confidence, error) ||
        !read_share("--min-share", flags->min_share, &flags->options.min_share, error) ||
        !read_share("--min-change", flags->min_change, &flags->options.min_ratio, error))
        return FALSE;
    flags->options.alpha = 1 - confidence;
    if (confidence < 0.5 || confidence > 0.999999)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "--confidence must be from 50%% to 99.9999%%");
    if (flags->request.repeat < 1 || flags->request.repeat > MATRIX_MAX_REPEAT)
        return runner_fail(error, RUNNER_ERROR_USAGE, "--repeat must be from 1 to %d",
                           MATRIX_MAX_REPEAT);
    if (flags->request.parallel < 0)
        return runner_fail(error, RUNNER_ERROR_USAGE, "-j cannot be negative");
    return TRUE;
}

typedef void (*ComparePrint)(const Printout *printout, FILE *stream);

static ComparePrint find_printer(const char *format, GError **error)
{
    if (!format || g_ascii_strcasecmp(format, "text") == 0)
        return compare_print_text;
    if (g_ascii_strcasecmp(format, "markdown") == 0)
        return compare_print_markdown;
    if (g_ascii_strcasecmp(format, "json") == 0)
        return compare_print_json;
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                "there is no format \"%s\"; choose from text, markdown, json", format);
    return NULL;
}

static int compare_main(int argc, char **argv)
{
    g_auto(CompareFlags) flags = {.request.repeat = DEFAULT_REPEAT, .options = COMPARE_DEFAULTS};
    g_auto(Sides) sides = {0};
    g_autoptr(GError) error = NULL;
    if (!parse_flags(&flags, argc, argv, &error))
        return error_report(error);
    ComparePrint print = find_printer(flags.format, &error);
    if (!print || !sides_find(&sides, &flags.request, &error))
        return error_report(error);
    g_autoptr(Comparison) comparison = comparison_new(sides.cells, &flags.options, &error);
    if (!comparison)
        return error_report(error);

    const char *const *names = flags.request.operands;
    print(&(Printout){.comparison = comparison,
                      .options = &flags.options,
                      .names = {names[SIDE_OLD], names[SIDE_NEW]},
                      .all = flags.all},
          stdout);
    return summary_flush(verdict_exit_code(comparison_verdict(comparison)));
}

const Command compare_command = {.name = "compare",
                                 .arguments = "OLD NEW",
                                 .summary =
                                     "find regressions between two kernels, schedulers or nights",
                                 .main = compare_main};
