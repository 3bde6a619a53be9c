/* `coldread kernel get`, `list` and `rm`. */
#include "kernels/cached.h"
#include "runner/base/error.h"
#include "runner/base/json/writer.h"
#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/commands/kernel/actions.h"

static int get_one(const char *spec, gboolean update, Ui *ui)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Kernel) kernel =
        (update ? kernel_update : kernel_open)(spec, ui_progress_line, ui, &error);

    ui_clear(ui);
    if (!kernel)
        return error_report(error);

    g_autofree char *safe = text_safe(spec);
    printf("%s is Linux %s\n", safe, kernel->release);
    return 0;
}

static int get_main(int argc, char **argv)
{
    Ui ui = {0};
    gboolean update = FALSE;
    const GOptionEntry entries[] = {
        {"update", 'u', 0, G_OPTION_ARG_NONE, &update,
         "Replace a cached package if apt has a newer one"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &ui.quiet, "Show no progress"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    gboolean skipped = FALSE;
    int worst = 0;

    if (!action_parse(&kernel_get_action, entries, 0, G_MAXINT, &argc, &argv, &error))
        return error_report(error);
    if (argc == 1) {
        g_autofree char *spec = kernel_default_spec();
        return get_one(spec, update, &ui);
    }
    for (int i = 1; i < argc; i++) {
        int status = get_one(argv[i], update, &ui);
        /* A kernel that is not available must not hide a failure. */
        if (status != verdict_exit_code(VERDICT_SKIP))
            worst = MAX(worst, status);
        else
            skipped = TRUE;
    }
    return worst || !skipped ? worst : verdict_exit_code(VERDICT_SKIP);
}

static void list_as_json(GPtrArray *rows)
{
    g_autoptr(JsonOut) out = json_out_new(stdout, 2);

    json_out_object(out, NULL);
    json_out_int(out, "format", 1);
    json_out_array(out, "kernels");
    for (guint i = 0; i < rows->len; i++) {
        const CachedKernel *row = rows->pdata[i];
        json_out_object(out, NULL);
        json_out_string(out, "spec", row->spec);
        json_out_string(out, "release", row->release);
        json_out_string(out, "origin", row->origin);
        json_out_uint(out, "size_bytes", row->size_bytes);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
}

static void list_as_table(GPtrArray *rows)
{
    static const char unfinished[] = "(not built yet)";
    /* The spec comes last, as it may be a long path. */
    g_autoptr(TextTable) table = table_new("%-*s  %9s  %s");

    table_limit_width(table, 0, strlen(unfinished), G_MAXUINT);
    table_row(table, STYLE_BOLD, "RELEASE", "SIZE", "KERNEL", NULL);
    for (guint i = 0; i < rows->len; i++) {
        const CachedKernel *row = rows->pdata[i];
        g_autofree char *size = text_size(row->size_bytes);
        table_row(table, STYLE_PLAIN, row->release ? row->release : unfinished, size, row->spec,
                  NULL);
    }
    table_print(table, stdout);
}

static int list_main(int argc, char **argv)
{
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;

    if (!action_parse(&kernel_list_action, entries, 0, 0, &argc, &argv, &error))
        return error_report(error);

    g_autoptr(GPtrArray) rows = cached_kernels_list();
    if (json)
        list_as_json(rows);
    else if (rows->len)
        list_as_table(rows);
    else
        fputs("No kernel is cached yet; `coldread kernel get` fetches the default one.\n", stderr);
    return 0;
}

static int remove_one(const char *spec, gboolean may_be_gone)
{
    Ui ui = {0};
    g_autoptr(GError) error = NULL;
    gboolean removed = cached_kernels_remove(spec, ui_progress_line, &ui, &error);

    ui_clear(&ui);
    if (removed || (may_be_gone && g_error_matches(error, HOST_ERROR, HOST_ERROR_INVALID)))
        return 0;
    return error_report(error);
}

static int remove_all(void)
{
    g_autoptr(GPtrArray) rows = cached_kernels_list();
    int worst = 0;

    for (guint i = 0; i < rows->len; i++) {
        /* Removing one kernel also drops those whose files are gone. */
        int status = remove_one(((const CachedKernel *)rows->pdata[i])->spec, TRUE);
        worst = MAX(worst, status);
    }
    return worst;
}

static int rm_main(int argc, char **argv)
{
    gboolean all = FALSE;
    const GOptionEntry entries[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Remove every kernel, built ones included"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    int worst = 0;

    if (!action_parse(&kernel_rm_action, entries, 0, G_MAXINT, &argc, &argv, &error))
        return error_report(error);
    if (all == (argc > 1)) {
        (void)runner_fail(&error, RUNNER_ERROR_USAGE, "name the kernels to remove, or give --all");
        return error_report(error);
    }

    if (all)
        return remove_all();
    for (int i = 1; i < argc; i++) {
        int status = remove_one(argv[i], FALSE);
        worst = MAX(worst, status);
    }
    return worst;
}

const Command kernel_get_action = {.name = "kernel get",
                                   .arguments = "[KERNEL]...",
                                   .summary = "fetch kernels into the cache ahead of a run",
                                   .main = get_main};
const Command kernel_list_action = {.name = "kernel list",
                                    .arguments = "",
                                    .summary = "list the cached and built kernels",
                                    .main = list_main};
const Command kernel_rm_action = {.name = "kernel rm",
                                  .arguments = "KERNEL...",
                                  .summary = "remove kernels from the cache",
                                  .main = rm_main};
