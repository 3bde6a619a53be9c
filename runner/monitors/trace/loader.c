#include "runner/monitors/trace/loader.h"

#include "host/base/files.h"
#include "runner/base/process/resources.h"
#include "runner/machine/agent/mark.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define GUEST_FOLDER "/run/coldread/"
#define OUTPUT_LIMIT_BYTES (1 << 20)
#define ERROR_TAIL_BYTES 2000
#define LOADER_PRIORITY 98 /* just below the agent's */
#define PATIENCE_US (120 * G_USEC_PER_SEC)
#define PATIENCE_PER_SITE_US (G_USEC_PER_SEC / 2)

/* The last line is "ready LOAD_US ATTACH_US". */
static void on_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                      void *data)
{
    TraceLoader *loader = data;
    GString *text = stream == STDOUT_FILENO ? loader->out : loader->err;
    g_string_append_len(text, bytes, (gssize)size);
    if (text->len > OUTPUT_LIMIT_BYTES)
        g_string_erase(text, 0, OUTPUT_LIMIT_BYTES / 2);
    char *ready = strstr(loader->out->str, "ready ");
    if (!ready || !strchr(ready, '\n'))
        return;
    loader->ready = TRUE;
    loader->load_us = g_ascii_strtoull(ready + strlen("ready "), &ready, 10);
    loader->attach_us = g_ascii_strtoull(ready, NULL, 10);
}

static void on_end(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    TraceLoader *loader = data;
    loader->ended = TRUE;
    loader->status = end->status;
}

void trace_loader_clear(TraceLoader *loader)
{
    if (loader->out) {
        g_string_free(loader->out, TRUE);
        g_string_free(loader->err, TRUE);
    }
    *loader = (TraceLoader){0};
}

static SpawnSpec listen_to(TraceLoader *loader)
{
    trace_loader_clear(loader);
    *loader = (TraceLoader){.out = g_string_new(NULL), .err = g_string_new(NULL)};
    return (SpawnSpec){.on_output = on_output, .on_exit = on_end, .data = loader};
}

gboolean trace_loader_start(TraceLoader *loader, const RunView *run, const char *tool, GBytes *plan,
                            GError **error)
{
    Agent *agent = run->agent;
    if (loader->spawn && !loader->ended) {
        if (!agent_signal(agent, loader->spawn, SIGKILL, error))
            return FALSE;
        agent_forget(agent, loader->spawn);
    }
    g_autoptr(GStrvBuilder) command = loader_command(run->payload, tool, error);
    if (!command)
        return FALSE;
    g_autofree char *built = g_strconcat("guest/trace/", tool, ".bpf.o", NULL);
    g_autofree char *object_path = g_strconcat(GUEST_FOLDER, tool, ".bpf.o", NULL);
    g_autofree char *plan_path = g_strconcat(GUEST_FOLDER, tool, ".plan", NULL);
    g_strv_builder_add_many(command, object_path, plan_path, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    g_autofree char *path = resource_find(built + strlen("guest/"), built, error);
    g_autoptr(GBytes) object = path ? files_map(path, error) : NULL;
    g_autofree char *object_name = g_strconcat("coldread's program for ", tool, NULL);
    g_autofree char *plan_name = g_strconcat("the trace policy's plan for ", tool, NULL);
    if (!object || !payload_note(run->payload, object_name, object, error) ||
        !payload_note(run->payload, plan_name, plan, error) ||
        !agent_put(agent, object_path, 0644, object, error) ||
        !agent_put(agent, plan_path, 0644, plan, error))
        return FALSE;
    SpawnSpec spec = listen_to(loader);
    spec.argv = (const char *const *)argv;
    /* As a real-time task it is no business of the scheduler under test. */
    spec.sched = (SpawnSched){.policy = SPAWN_POLICY_FIFO, .priority = LOADER_PRIORITY};
    loader->spawn = agent_spawn(agent, &spec, error);
    return loader->spawn != 0;
}

void trace_loader_adopt(TraceLoader *loader, const RunView *run, guint32 spawn)
{
    SpawnSpec spec = listen_to(loader);
    loader->spawn = spawn;
    loader->ready = TRUE;
    agent_adopt(run->agent, spawn, &spec);
}

gboolean trace_loader_wait(TraceLoader *loader, const RunView *run, guint sites, GError **error)
{
    gint64 patience_us = PATIENCE_US + (gint64)sites * PATIENCE_PER_SITE_US;
    gint64 deadline_us = agent_now_us(run->agent) + patience_us;
    while (!loader->ready && !loader->ended) {
        if (agent_now_us(run->agent) > deadline_us)
            return reason_fail(error, REASON_TRACE_FAILED, "loader",
                               "the trace was not attached after %d seconds",
                               (int)(patience_us / G_USEC_PER_SEC));
        if (!run_wait(run, G_USEC_PER_SEC, error))
            return FALSE;
    }
    return TRUE;
}

gboolean trace_loader_check(const TraceLoader *loader, GError **error)
{
    if (!loader->ended)
        return TRUE;
    const char *tail =
        loader->err->str + loader->err->len - MIN(loader->err->len, ERROR_TAIL_BYTES);
    g_autofree char *text = g_strstrip(g_strdup(tail));
    return reason_fail(error, REASON_TRACE_FAILED, "loader",
                       "the trace's loader ended with status %d%s%s", loader->status,
                       *text ? ": " : "", text);
}
