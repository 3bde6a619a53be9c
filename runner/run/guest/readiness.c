#include "runner/run/guest/readiness.h"

#include "runner/base/text.h"
#include "runner/machine/system/ports.h"
#include "runner/run/pace.h"
#include "runner/run/private.h"

#include <unistd.h>

/* Each look at a port or a file takes a little of the guest's time. */
#define LOOK_EVERY_US 25000
#define MAX_LINE_BYTES 4096

typedef struct {
    const Work *work;
    guint64 deadline_us;
} HeldWork;

/* The output of a command that something awaits a line of. */
typedef struct {
    GString *partial[2]; /* the unfinished lines of its two streams */
    GHashTable *matched; /* patterns */
} HeardOutput;

struct Readiness {
    Workload *workload;
    GArray *held;         /* HeldWork, in the order in which it came */
    GHashTable *patterns; /* a work's name -> (a pattern -> its GRegex) */
    GHashTable *heard;    /* WorkInstance -> HeardOutput */
    gint64 looked_us;     /* on the host's clock */
};

typedef enum { WAIT_GOES_ON, WAIT_IS_OVER, WAIT_IS_HOPELESS } WaitState;

static void heard_free(void *data)
{
    HeardOutput *heard = data;
    g_string_free(heard->partial[0], TRUE);
    g_string_free(heard->partial[1], TRUE);
    g_hash_table_unref(heard->matched);
    g_free(heard);
}

static void add_pattern(Readiness *readiness, const After *after)
{
    GHashTable *regexes = g_hash_table_lookup(readiness->patterns, after->name);
    if (!regexes) {
        regexes =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_regex_unref);
        g_hash_table_insert(readiness->patterns, (char *)after->name, regexes);
    }
    g_hash_table_insert(regexes, (char *)after->line,
                        g_regex_new(after->line, G_REGEX_RAW, 0, NULL));
}

Readiness *readiness_new(Workload *workload)
{
    Readiness *readiness = g_new(Readiness, 1);
    *readiness = (Readiness){
        .workload = workload,
        .held = g_array_new(FALSE, FALSE, sizeof(HeldWork)),
        .patterns = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                          (GDestroyNotify)g_hash_table_unref),
        .heard = g_hash_table_new_full(NULL, NULL, NULL, heard_free),
    };
    const GPtrArray *all = workload->run->scenario->work;
    for (guint i = 0; i < all->len; i++) {
        const After *after = ((const Work *)all->pdata[i])->after;
        if (after && after->line)
            add_pattern(readiness, after);
    }
    return readiness;
}

void readiness_free(Readiness *readiness)
{
    g_array_unref(readiness->held);
    g_hash_table_unref(readiness->patterns);
    g_hash_table_unref(readiness->heard);
    g_free(readiness);
}

void readiness_hold(Readiness *readiness, const Work *work)
{
    Run *run = readiness->workload->run;
    guint64 now_us = run->sampling ? pace_now_us(run) : 0;
    guint64 timeout_us = work->after->timeout_us * run->scenario->stretch;
    HeldWork held = {.work = work, .deadline_us = timeout_us ? now_us + timeout_us : RUN_NO_LIMIT};
    g_array_append_val(readiness->held, held);
}

void readiness_cancel(Readiness *readiness, const Work *work)
{
    for (guint i = readiness->held->len; i-- > 0;) {
        if (g_array_index(readiness->held, HeldWork, i).work != work)
            continue;
        run_warn(&readiness->workload->run->view,
                 "%s never started: a step stopped it while it waited for %s", work->name,
                 work->after->name);
        g_array_remove_index(readiness->held, i);
    }
}

gboolean readiness_holds(const Readiness *readiness, const Work *work)
{
    for (guint i = 0; i < readiness->held->len; i++)
        if (!work || g_array_index(readiness->held, HeldWork, i).work == work)
            return TRUE;
    return FALSE;
}

static void end_line(GHashTable *regexes, HeardOutput *heard, GString *line)
{
    GHashTableIter iterator;
    void *pattern, *regex;
    g_hash_table_iter_init(&iterator, regexes);
    while (g_hash_table_iter_next(&iterator, &pattern, &regex))
        if (g_regex_match_full(regex, line->str, (gssize)line->len, 0, 0, NULL, NULL))
            g_hash_table_add(heard->matched, pattern);
    g_string_truncate(line, 0);
}

void readiness_hear(Readiness *readiness, const WorkInstance *instance, int stream,
                    const char *bytes, size_t size)
{
    GHashTable *regexes = g_hash_table_lookup(readiness->patterns, instance->work->name);
    if (!regexes)
        return;
    HeardOutput *heard = g_hash_table_lookup(readiness->heard, instance);
    if (!heard) {
        heard = g_new(HeardOutput, 1);
        *heard = (HeardOutput){.partial = {g_string_new(NULL), g_string_new(NULL)},
                               .matched = g_hash_table_new(g_str_hash, g_str_equal)};
        g_hash_table_insert(readiness->heard, (void *)instance, heard);
    }
    GString *line = heard->partial[stream == STDERR_FILENO];
    for (size_t i = 0; i < size && g_hash_table_size(heard->matched) < g_hash_table_size(regexes);
         i++) {
        if (bytes[i] == '\n')
            end_line(regexes, heard, line);
        else if (line->len < MAX_LINE_BYTES)
            g_string_append_c(line, bytes[i]);
    }
}

static gboolean has_printed(Readiness *readiness, const WorkInstance *instance, const char *pattern)
{
    HeardOutput *heard = g_hash_table_lookup(readiness->heard, instance);
    for (size_t i = 0; heard && instance->ended && i < G_N_ELEMENTS(heard->partial); i++)
        if (heard->partial[i]->len > 0)
            end_line(g_hash_table_lookup(readiness->patterns, instance->work->name), heard,
                     heard->partial[i]);
    return heard && g_hash_table_contains(heard->matched, pattern);
}

/* The WorkInstances of the latest start of each command called @name. */
static GPtrArray *latest_instances(const Readiness *readiness, const char *name)
{
    const GPtrArray *all = readiness->workload->instances;
    g_autofree guint *taken = g_new0(guint, readiness->workload->run->scenario->work->len);
    GPtrArray *latest = g_ptr_array_new();
    for (guint i = all->len; i-- > 0;) {
        const Work *work = ((const WorkInstance *)all->pdata[i])->work;
        if (work->is_named && g_str_equal(work->name, name) && taken[work->index]++ < work->count)
            g_ptr_array_add(latest, all->pdata[i]);
    }
    return latest;
}

static gboolean holds_name(const Readiness *readiness, const char *name)
{
    for (guint i = 0; i < readiness->held->len; i++) {
        const Work *work = g_array_index(readiness->held, HeldWork, i).work;
        if (work->is_named && g_str_equal(work->name, name))
            return TRUE;
    }
    return FALSE;
}

/* The ends are counted before the guest is asked, so that work which makes its file and exits in
 * between is not taken to have exited first. */
static gboolean examine(Readiness *readiness, const After *after, WaitState *state, GError **error)
{
    g_autoptr(GPtrArray) awaited = latest_instances(readiness, after->name);
    gboolean ended = awaited->len > 0 && !holds_name(readiness, after->name);
    gboolean succeeded = TRUE, ready = FALSE;
    for (guint i = 0; i < awaited->len; i++) {
        const WorkInstance *instance = awaited->pdata[i];
        int wanted = instance->work->status;
        ended &= instance->ended;
        succeeded &= instance->stopped || wanted == WORK_ANY_STATUS || instance->status == wanted ||
                     (instance->tests && !instance->failed);
        ready |= after->line && has_printed(readiness, instance, after->line);
    }

    Agent *agent = readiness->workload->run->view.agent;
    if (!after->port && !after->file && !after->line)
        ready = ended && succeeded;
    else if (awaited->len > 0 &&
             ((after->port && !port_is_open(agent, after->port, &ready, error)) ||
              (after->file && !agent_path_exists(agent, after->file, &ready, error))))
        return FALSE;
    *state = ready ? WAIT_IS_OVER : ended ? WAIT_IS_HOPELESS : WAIT_GOES_ON;
    return TRUE;
}

/* "client never started: it waited for server to open port 80" */
static char *describe_wait(const Work *work)
{
    const After *after = work->after;
    g_autofree char *event = after->port   ? g_strdup_printf("open port %u", after->port)
                             : after->file ? g_strconcat("make ", after->file, NULL)
                             : after->line
                                 ? g_strdup_printf("print a line that matches \"%s\"", after->line)
                                 : g_strdup("succeed");
    return g_strdup_printf("%s never started: it waited for %s to %s", work->name, after->name,
                           event);
}

static gboolean fail_wait(const Readiness *readiness, const Work *work, WaitState state,
                          GError **error)
{
    const After *after = work->after;
    g_autofree char *wait = describe_wait(work);
    g_autofree char *limit =
        text_duration((double)after->timeout_us * readiness->workload->run->scenario->stretch);
    if (state != WAIT_IS_HOPELESS)
        return reason_fail(error, REASON_WORK_NOT_READY, after->name,
                           "%s, and that did not happen within %s", wait, limit);
    g_autoptr(GPtrArray) awaited = latest_instances(readiness, after->name);
    const WorkInstance *last = awaited->pdata[0];
    if (last->stopped)
        return reason_fail(error, REASON_WORK_ENDED_EARLY, after->name,
                           "%s, but %s was stopped first", wait, after->name);
    return reason_fail(error, REASON_WORK_ENDED_EARLY, after->name,
                       "%s, but %s exited first, with status %d", wait, after->name, last->status);
}

gboolean readiness_advance(Readiness *readiness, GError **error)
{
    Run *run = readiness->workload->run;
    if (!readiness->held->len ||
        machine_now_us(run->machine) - readiness->looked_us < LOOK_EVERY_US)
        return TRUE;
    guint64 now_us = pace_now_us(run);
    for (guint i = 0; i < readiness->held->len && !run->status.over;) {
        HeldWork held = g_array_index(readiness->held, HeldWork, i);
        WaitState state;
        if (!examine(readiness, held.work->after, &state, error))
            return FALSE;
        if (state == WAIT_GOES_ON && now_us < held.deadline_us) {
            i++;
            continue;
        }
        g_array_remove_index(readiness->held, i);
        if (state != WAIT_IS_OVER)
            return fail_wait(readiness, held.work, state, error);
        if (!work_launch_now(readiness->workload, held.work, FALSE, error))
            return FALSE;
    }
    readiness->looked_us = machine_now_us(run->machine);
    return TRUE;
}

void readiness_judge(const Readiness *readiness)
{
    Run *run = readiness->workload->run;
    for (guint i = 0; i < readiness->held->len && !run->status.cut_short; i++) {
        const Work *work = g_array_index(readiness->held, HeldWork, i).work;
        g_autofree char *wait = describe_wait(work);
        run_give_reason(&run->view, REASON_WORK_NOT_READY, work->after->name,
                        "%s, and the run ended first", wait);
    }
}
