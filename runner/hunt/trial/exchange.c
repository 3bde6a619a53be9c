/* Carries orders and outcomes between the hunt and its workers, as GVariants in files. */
#include "host/base/files.h"
#include "runner/hunt/trial/private.h"

#include <sys/wait.h>

/* Text travels as bytes, since a guest's need not be UTF-8. */
#define ORDER_FORMAT "(^ay^ay^aybbbbtu)"
#define ORDER_TYPE "(ayayaybbbbtu)"
#define FAILURE_FORMAT "(^ay^ay^ay^aybdd)"
#define FAILURES_TYPE "a(ayayayaybdd)"
#define OUTCOME_FORMAT "(u@" FAILURES_TYPE "^ay^ay^aybtt^aay^aay)"
#define OUTCOME_TYPE "(u" FAILURES_TYPE "ayayaybttaayaay)"

char *trial_path(const TrialSite *site, guint lane, const char *what)
{
    return g_strdup_printf("%s/%s-%u", site->scratch, what, lane);
}

static gboolean send_value(const TrialSite *site, guint lane, const char *what, GVariant *floating,
                           GError **error)
{
    g_autoptr(GVariant) value = g_variant_ref_sink(floating);
    g_autofree char *path = trial_path(site, lane, what);
    return g_file_set_contents_full(
        path, g_variant_get_data(value), (gssize)g_variant_get_size(value),
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, error);
}

static GVariant *take_value(const TrialSite *site, guint lane, const char *what, const char *type,
                            GError **error)
{
    g_autofree char *path = trial_path(site, lane, what);
    g_autoptr(GBytes) bytes = files_map(path, error);
    files_remove(path);
    return bytes ? g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE))
                 : NULL;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

gboolean trial_order(const TrialSite *site, guint lane, const TrialOrder *order, GError **error)
{
    g_autofree char *folder = trial_path(site, lane, "run");
    files_remove(folder);
    return send_value(site, lane, "order",
                      g_variant_new(ORDER_FORMAT, order->text, order->name, or_empty(order->file),
                                    order->is_made_up, order->is_exact, order->captures,
                                    order->is_control, order->patience_us, order->seed),
                      error);
}

gboolean trial_read_order(const TrialSite *site, guint lane, TrialOrder *order, GStringChunk *texts,
                          GError **error)
{
    g_autoptr(GVariant) value = take_value(site, lane, "order", ORDER_TYPE, error);
    g_autofree char *text = NULL, *name = NULL, *file = NULL;
    if (!value)
        return FALSE;
    g_variant_get(value, ORDER_FORMAT, &text, &name, &file, &order->is_made_up, &order->is_exact,
                  &order->captures, &order->is_control, &order->patience_us, &order->seed);
    order->text = g_string_chunk_insert(texts, text);
    order->name = g_string_chunk_insert(texts, name);
    order->file = *file ? g_string_chunk_insert(texts, file) : NULL;
    return TRUE;
}

TrialOutcome *trial_outcome_new(void)
{
    TrialOutcome *outcome = g_new0(TrialOutcome, 1);
    outcome->failures = g_ptr_array_new_with_free_func((GDestroyNotify)failure_free);
    return outcome;
}

void trial_outcome_free(TrialOutcome *outcome)
{
    g_ptr_array_unref(outcome->failures);
    g_free(outcome->code);
    g_free(outcome->subject);
    g_free(outcome->text);
    g_strfreev(outcome->operations);
    g_strfreev(outcome->operations_run);
    g_free(outcome->folder);
    g_free(outcome);
}

gboolean trial_write_outcome(const TrialSite *site, guint lane, const TrialOutcome *outcome,
                             GError **error)
{
    GVariantBuilder failures = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(FAILURES_TYPE));
    for (guint i = 0; i < outcome->failures->len; i++) {
        const Failure *failure = outcome->failures->pdata[i];
        g_variant_builder_add(&failures, FAILURE_FORMAT, failure->name, failure->code,
                              failure->place, failure->text, failure->ignores_timing,
                              failure->figure, failure->bound);
    }
    char *none[] = {NULL};
    return send_value(site, lane, "outcome",
                      g_variant_new(OUTCOME_FORMAT, outcome->verdict,
                                    g_variant_builder_end(&failures), or_empty(outcome->code),
                                    or_empty(outcome->subject), or_empty(outcome->text),
                                    outcome->only_late, outcome->failed_at_us, outcome->onset_us,
                                    outcome->operations ? outcome->operations : none,
                                    outcome->operations_run ? outcome->operations_run : none),
                      error);
}

static void blame_worker(TrialOutcome *outcome, const JobEnd *end)
{
    gsize size = 0;
    const char *bytes = end->output ? g_bytes_get_data(end->output, &size) : NULL;
    g_autofree char *output = g_strchomp(g_strndup(size ? bytes : "", size));
    const char *last_line = strrchr(output, '\n') ? strrchr(output, '\n') + 1 : output;
    outcome->verdict = VERDICT_BROKEN;
    outcome->code =
        g_strdup(reason_code_name(end->timed_out ? REASON_CELL_TIMEOUT : REASON_CELL_NO_RESULT));
    outcome->subject = g_strdup("");
    outcome->text = end->timed_out ? g_strdup("the run was out of time")
                    : WIFSIGNALED(end->status)
                        ? g_strdup_printf("coldread died of signal %d", WTERMSIG(end->status))
                        : g_strdup(last_line);
}

TrialOutcome *trial_collect(const TrialSite *site, guint lane, const JobEnd *end)
{
    g_autoptr(GVariant) value = take_value(site, lane, "outcome", OUTCOME_TYPE, NULL);
    TrialOutcome *outcome = trial_outcome_new();
    outcome->folder = trial_path(site, lane, "run");
    if (!value) {
        blame_worker(outcome, end);
        return outcome;
    }
    g_autoptr(GVariant) failures = NULL;
    g_variant_get(value, OUTCOME_FORMAT, &outcome->verdict, &failures, &outcome->code,
                  &outcome->subject, &outcome->text, &outcome->only_late, &outcome->failed_at_us,
                  &outcome->onset_us, &outcome->operations, &outcome->operations_run);
    for (gsize i = 0; i < g_variant_n_children(failures); i++) {
        Failure *failure = g_new(Failure, 1);
        g_variant_get_child(failures, i, FAILURE_FORMAT, &failure->name, &failure->code,
                            &failure->place, &failure->text, &failure->ignores_timing,
                            &failure->figure, &failure->bound);
        g_ptr_array_add(outcome->failures, failure);
    }
    return outcome;
}
