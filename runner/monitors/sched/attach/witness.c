#include "runner/base/process/resources.h"
#include "runner/machine/agent/payload.h"
#include "runner/monitors/sched/attach/private.h"
#include "runner/monitors/sched/complaint.h"

#define ERROR_BYTES_MAX 4096

typedef struct {
    gboolean attached, exited;
    GString *errors;
} WitnessState;

static void take_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                        void *data)
{
    WitnessState *witness = data;
    if (stream == STDOUT_FILENO)
        witness->attached = TRUE;
    else if (witness->errors->len < ERROR_BYTES_MAX)
        g_string_append_len(witness->errors, bytes, (gssize)size);
}

static void take_exit(G_GNUC_UNUSED guint32 spawn, G_GNUC_UNUSED const SpawnExit *end, void *data)
{
    ((WitnessState *)data)->exited = TRUE;
}

static gboolean do_without(const RunView *run, const char *why)
{
    run_warn(run,
             "if the scheduler is ejected, its exit code and the kernel's dump may be lost: %s",
             why);
    return TRUE;
}

gboolean witness_start(const RunView *run, ScxView *scx, GError **error)
{
    guint64 places[WITNESS_PLACES];
    g_autoptr(GError) unknown = NULL;
    if (!scx_witness_places(scx, places, &unknown))
        return do_without(run, unknown->message);
    g_autofree char *path = resource_find("witness.bpf.o", "guest/schedulers/witness.bpf.o", error);
    g_autofree char *guest_path = path ? payload_add_path(run->payload, path, NULL, error) : NULL;
    g_autoptr(GStrvBuilder) words =
        guest_path ? loader_command(run->payload, "witness", error) : NULL;
    if (!words)
        return FALSE;
    g_strv_builder_add(words, guest_path);
    for (guint i = 0; i < WITNESS_PLACES; i++) {
        g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, places[i]);
        g_strv_builder_add(words, number);
    }
    g_auto(GStrv) command = g_strv_builder_end(words);

    g_autoptr(GString) errors = g_string_new(NULL);
    WitnessState witness = {.errors = errors};
    SpawnSpec spec = {
        .argv = (const char *const *)command,
        .sched.policy = SPAWN_POLICY_FIFO,
        .on_output = take_output,
        .on_exit = take_exit,
        .data = &witness,
    };
    guint32 spawn = agent_spawn(run->agent, &spec, error);
    gboolean ok = spawn != 0;
    gint64 deadline_us = g_get_monotonic_time() + run->hang_timeout_us;
    while (ok && !witness.attached && !witness.exited && g_get_monotonic_time() < deadline_us)
        ok = run_wait(run, G_USEC_PER_SEC, error);
    if (spawn)
        agent_forget(run->agent, spawn);
    if (!ok || witness.attached)
        return ok;
    g_autofree char *why = scheduler_last_lines(errors->str, 2, "; ");
    return do_without(run, *why ? why : "the witness did not start");
}
