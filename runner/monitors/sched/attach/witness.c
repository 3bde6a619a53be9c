#include "runner/monitors/sched/attach/witness.h"
#include "runner/base/process/resources.h"
#include "runner/machine/agent/mark.h"
#include "runner/machine/agent/payload.h"
#include "runner/monitors/sched/complaint.h"

#define OUTPUT_BYTES_MAX (1 << 20)

struct Witness {
    guint32 spawn; /* or 0 */
    gboolean exited;
    GString *output, *errors;
};

Witness *witness_new(void)
{
    Witness *witness = g_new(Witness, 1);
    *witness = (Witness){.output = g_string_new(NULL), .errors = g_string_new(NULL)};
    return witness;
}

void witness_free(Witness *witness)
{
    g_string_free(witness->output, TRUE);
    g_string_free(witness->errors, TRUE);
    g_free(witness);
}

guint64 witness_accepted_ns(const Witness *witness, guint32 program_id)
{
    g_autofree char *start = g_strdup_printf("\n%u ", program_id);
    const char *line = strstr(witness->output->str, start);
    char *end = NULL;
    guint64 ns = line ? g_ascii_strtoull(line + strlen(start), &end, 10) : 0;
    return end && *end == '\n' ? ns : 0;
}

static void take_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                        void *data)
{
    Witness *witness = data;
    GString *kept = stream == STDOUT_FILENO ? witness->output : witness->errors;
    if (kept->len < OUTPUT_BYTES_MAX)
        g_string_append_len(kept, bytes, (gssize)size);
}

static void take_exit(G_GNUC_UNUSED guint32 spawn, G_GNUC_UNUSED const SpawnExit *end, void *data)
{
    ((Witness *)data)->exited = TRUE;
}

void witness_copy(Witness *to, const Witness *from)
{
    to->spawn = from->spawn;
    to->exited = from->exited;
    g_string_assign(to->output, from->output->str);
}

void witness_adopt(Witness *witness, Agent *agent)
{
    if (witness->spawn)
        agent_adopt(agent, witness->spawn,
                    &(SpawnSpec){.on_output = take_output, .on_exit = take_exit, .data = witness});
}

static gboolean do_without(const RunView *run, const char *why)
{
    run_warn(run,
             "if the scheduler is ejected, its exit code and the kernel's dump may be lost: %s",
             why);
    return TRUE;
}

gboolean witness_start(Witness *witness, const RunView *run, ScxView *scx, GError **error)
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

    SpawnSpec spec = {
        .argv = (const char *const *)command,
        .sched.policy = SPAWN_POLICY_FIFO,
        .on_output = take_output,
        .on_exit = take_exit,
        .data = witness,
    };
    witness->spawn = agent_spawn(run->agent, &spec, error);
    gboolean ok = witness->spawn != 0;
    gint64 deadline_us = agent_now_us(run->agent) + run->hang_timeout_us;
    while (ok && !witness->output->len && !witness->exited &&
           agent_now_us(run->agent) < deadline_us)
        ok = run_wait(run, G_USEC_PER_SEC, error);
    if (!ok || witness->output->len)
        return ok;
    g_autofree char *why = scheduler_last_lines(witness->errors->str, 2, "; ");
    return do_without(run, *why ? why : "the witness did not start");
}
