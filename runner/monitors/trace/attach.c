#include "runner/monitors/trace/trace.h"

#include "host/base/files.h"
#include "runner/base/process/resources.h"
#include "runner/machine/agent/payload.h"

#include <string.h>
#include <unistd.h>

#define OBJECT_PATH "/run/coldread/trace.bpf.o"
#define PLAN_PATH "/run/coldread/trace.plan"
#define OUTPUT_LIMIT_BYTES (1 << 20)
#define ERROR_TAIL_BYTES 2000
#define ERRNO_MAX 4095
#define LOADER_PRIORITY 98 /* just below the agent's */
#define PATIENCE_US (120 * G_USEC_PER_SEC)
#define PATIENCE_PER_SITE_US (G_USEC_PER_SEC / 2)

static void on_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                      void *data)
{
    TraceLoader *loader = data;
    GString *text = stream == STDOUT_FILENO ? loader->out : loader->err;
    g_string_append_len(text, bytes, (gssize)size);
    if (text->len > OUTPUT_LIMIT_BYTES)
        g_string_erase(text, 0, OUTPUT_LIMIT_BYTES / 2);
    const char *ready = strstr(loader->out->str, "ready ");
    loader->ready = ready && strchr(ready, '\n');
}

static void on_end(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    TraceLoader *loader = data;
    loader->ended = TRUE;
    loader->status = end->status;
}

static gboolean start_loader(const RunView *run, const Plan *plan, TraceLoader *loader,
                             GError **error)
{
    Agent *agent = run->agent;
    g_autoptr(GStrvBuilder) command = loader_command(run->payload, "trace", error);
    if (!command)
        return FALSE;
    g_strv_builder_add_many(command, OBJECT_PATH, PLAN_PATH, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    g_autofree char *path = resource_find("trace/trace.bpf.o", "guest/trace/trace.bpf.o", error);
    g_autoptr(GBytes) object = path ? files_map(path, error) : NULL;
    g_autoptr(GBytes) encoded = plan_encode(plan);
    /* As a real-time task it is no business of the scheduler under test. */
    SpawnSpec spec = {.argv = (const char *const *)argv,
                      .sched = {.policy = SPAWN_POLICY_FIFO, .priority = LOADER_PRIORITY},
                      .on_output = on_output,
                      .on_exit = on_end,
                      .data = loader};
    return object && agent_put(agent, OBJECT_PATH, 0644, object, error) &&
           agent_put(agent, PLAN_PATH, 0644, encoded, error) && agent_spawn(agent, &spec, error);
}

gboolean trace_attach(const RunView *run, Plan *plan, TraceLoader *loader, GError **error)
{
    if (!start_loader(run, plan, loader, error))
        return FALSE;
    gint64 patience_us =
        PATIENCE_US + (gint64)plan->header.counts[TRACE_TABLE_SITES] * PATIENCE_PER_SITE_US;
    gint64 deadline_us = g_get_monotonic_time() + patience_us;
    while (!loader->ready && !loader->ended) {
        if (g_get_monotonic_time() > deadline_us)
            return reason_fail(error, REASON_TRACE_FAILED, "loader",
                               "the trace was not attached after %d seconds",
                               (int)(patience_us / G_USEC_PER_SEC));
        if (!run_wait(run, G_USEC_PER_SEC, error))
            return FALSE;
    }
    if (loader->ended) {
        const char *tail =
            loader->err->str + loader->err->len - MIN(loader->err->len, ERROR_TAIL_BYTES);
        g_autofree char *text = g_strstrip(g_strdup(tail));
        return reason_fail(error, REASON_TRACE_FAILED, "loader",
                           "the trace's loader ended with status %d: %s", loader->status, text);
    }

    /* The lines are "refused SITE ERRNO", and at last "ready LOAD_US ATTACH_US". */
    g_auto(GStrv) lines = g_strsplit(loader->out->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        if (g_strv_length(words) != 3)
            continue;
        guint64 first = g_ascii_strtoull(words[1], NULL, 10);
        guint64 second = g_ascii_strtoull(words[2], NULL, 10);
        if (g_str_equal(words[0], "refused")) {
            plan_drop_site(plan, first, g_strerror((int)MIN(second, ERRNO_MAX)));
        } else if (g_str_equal(words[0], "ready")) {
            loader->load_us = first;
            loader->attach_us = second;
        }
    }
    return TRUE;
}
