/* Processes in the guest. */
#include "runner/machine/agent/link.h"

#include <unistd.h>

#define DEFAULT_RUNTIME_US 10000
#define DEFAULT_PERIOD_US 100000
#define MAX_CAPTURE_BYTES (64 << 20)

static void put_strings(WireQueue *request, const char *const *strings)
{
    wire_put_number(request, strings ? g_strv_length((char **)strings) : 0);
    for (; strings && *strings; strings++)
        wire_put_string(request, *strings);
}

static void put_numbers(WireQueue *request, const GArray *numbers)
{
    wire_put_number(request, numbers ? numbers->len : 0);
    for (guint i = 0; numbers && i < numbers->len; i++)
        wire_put_number(request, g_array_index(numbers, guint, i));
}

static void put_sched(WireQueue *request, const SpawnSched *sched)
{
    gboolean realtime = sched->policy == SPAWN_POLICY_FIFO || sched->policy == SPAWN_POLICY_RR;
    gboolean deadline = sched->policy == SPAWN_POLICY_DEADLINE;
    guint64 runtime_us = sched->runtime_us ? sched->runtime_us : DEFAULT_RUNTIME_US;
    guint64 period_us = sched->period_us ? sched->period_us : DEFAULT_PERIOD_US;
    guint64 deadline_us = sched->deadline_us ? sched->deadline_us : period_us;

    wire_put_number(request, sched->policy);
    wire_put_number(request, (guint64)sched->nice);
    wire_put_number(request, realtime ? MAX(sched->priority, 1) : 0);
    wire_put_number(request, deadline ? runtime_us : 0);
    wire_put_number(request, deadline ? deadline_us : 0);
    wire_put_number(request, deadline ? period_us : 0);
}

/* Returns the number of tasks. */
static guint put_work(WireQueue *request, const SpawnSpec *spec)
{
    uint64_t defaults[WORK_MAX_PARAMS], values[WORK_MAX_PARAMS] = {0};
    work_kind_defaults(spec->kind, defaults);
    for (guint i = 0; i < WORK_MAX_PARAMS && spec->kind->params[i].name; i++)
        values[i] = spec->values ? spec->values[i] : defaults[i];

    wire_put_string(request, spec->kind->name);
    wire_put_number(request, MAX(spec->count, 1));
    for (guint i = 0; i < WORK_MAX_PARAMS; i++)
        wire_put_number(request, values[i]);
    wire_put_number(request, spec->threads);
    wire_put_string(request, spec->comm);
    return MAX(spec->count, 1) * work_team_size(spec->kind, values);
}

static guint put_command(WireQueue *request, const SpawnSpec *spec)
{
    wire_put_string(request, NULL);
    put_strings(request, spec->argv);
    put_strings(request, spec->env);
    wire_put_string(request, spec->cwd);
    wire_put_number(request, spec->input);
    wire_put_number(request, spec->pty);
    wire_put_number(request, spec->rows);
    wire_put_number(request, spec->columns);
    wire_put_string(request, spec->user ? spec->user->name : NULL);
    if (spec->user) {
        wire_put_string(request, spec->user->home);
        wire_put_number(request, spec->user->uid);
        wire_put_number(request, spec->user->gid);
        put_numbers(request, spec->user->groups);
    }
    return 1;
}

/* That the frame came is all that it says. */
static void take_progress(G_GNUC_UNUSED AgentCall *call, G_GNUC_UNUSED Frame *frame)
{
}

static void take_tasks(AgentCall *call, Frame *frame)
{
    RemoteSpawn *spawn = call->data;
    frame->bad |= frame_count(frame) != spawn->task_count;
    for (guint i = 0; i < spawn->task_count && !frame->bad; i++) {
        SpawnTask task = {.pid = frame_number(frame)};
        task.record = phys(frame_number(frame));
        g_array_append_val(spawn->tasks, task);
    }
}

guint32 agent_spawn(Agent *agent, const SpawnSpec *spec, GError **error)
{
    g_return_val_if_fail(spec->kind || (spec->argv && spec->argv[0]), 0);
    AgentCall call = {.on_data = take_progress, .on_done = take_tasks};
    WireQueue *request = call_begin(&call, agent, REQUEST_SPAWN);
    RemoteSpawn *spawn = call.data = link_add_spawn(agent, call.id, spec);
    wire_put_string(request, spec->cgroup ? spec->cgroup : AGENT_CGROUP_MOUNT);
    wire_put_number(request, spec->held);
    wire_put_number(request, spec->lifetime_us);
    put_sched(request, &spec->sched);
    put_numbers(request, spec->affinity);
    spawn->task_count = spec->kind ? put_work(request, spec) : put_command(request, spec);
    if (call_finish(&call, error))
        return call.id;
    g_hash_table_remove(agent->spawns, GUINT_TO_POINTER(call.id));
    return 0;
}

const GArray *agent_spawn_tasks(const Agent *agent, guint32 spawn)
{
    const RemoteSpawn *found = link_find_spawn(agent, spawn);
    return found ? found->tasks : NULL;
}

typedef struct {
    GString *out, *err;
    int status;
    const Agent *agent;
    gint64 progress_us;
} CapturedOutput;

static void capture_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                           void *data)
{
    CapturedOutput *capture = data;
    GString *text = stream == STDOUT_FILENO ? capture->out : capture->err;
    if (!text || text->len >= MAX_CAPTURE_BYTES)
        return;
    g_string_append_len(text, bytes, (gssize)size);
    capture->progress_us = agent_now_us(capture->agent);
}

static void capture_exit(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    ((CapturedOutput *)data)->status = end->status;
}

int agent_run(Agent *agent, const SpawnSpec *spec, GString *out, GString *err, GError **error)
{
    CapturedOutput capture = {
        .out = out, .err = err, .status = -1, .agent = agent, .progress_us = agent_now_us(agent)};
    SpawnSpec captured = *spec;
    captured.on_output = capture_output;
    captured.on_exit = capture_exit;
    captured.data = &capture;

    guint32 spawn = agent_spawn(agent, &captured, error);
    gboolean good = spawn != 0;
    while (good && capture.status < 0)
        good = link_wait(agent, capture.progress_us, error);
    agent_forget(agent, spawn);
    return good ? capture.status : -1;
}

static void take_number(AgentCall *call, Frame *frame)
{
    *(guint64 *)call->data = frame_number(frame);
}

gboolean agent_gather(Agent *agent, GError **error)
{
    guint64 late = G_MAXUINT64, before;
    do {
        before = late;
        AgentCall call = {.on_done = take_number, .data = &late};
        call_begin(&call, agent, REQUEST_GATHER);
        if (!call_finish(&call, error))
            return FALSE;
    } while (late > 0 && late < before);
    return TRUE;
}

gboolean agent_release(Agent *agent, GError **error)
{
    AgentCall call = {0};
    call_begin(&call, agent, REQUEST_RELEASE);
    return call_finish(&call, error);
}

static gboolean ask_of_spawn(Agent *agent, FrameType type, guint32 spawn, guint64 value,
                             GError **error)
{
    AgentCall call = {0};
    WireQueue *request = call_begin(&call, agent, type);
    wire_put_number(request, spawn);
    wire_put_number(request, value);
    return call_finish(&call, error);
}

gboolean agent_signal(Agent *agent, guint32 spawn, int signal, GError **error)
{
    return ask_of_spawn(agent, REQUEST_SIGNAL, spawn, signal, error);
}

gboolean agent_stop(Agent *agent, guint32 spawn, guint64 grace_us, GError **error)
{
    return ask_of_spawn(agent, REQUEST_STOP, spawn, grace_us, error);
}

static WireQueue *begin_on_tasks(AgentCall *call, Agent *agent, FrameType type, guint32 spawn,
                                 const char *cgroup)
{
    WireQueue *request = call_begin(call, agent, type);
    wire_put_number(request, spawn);
    wire_put_string(request, spawn ? NULL : cgroup);
    return request;
}

gboolean agent_move(Agent *agent, guint32 spawn, const char *cgroup, const char *destination,
                    GError **error)
{
    AgentCall call = {.on_data = take_progress};
    wire_put_string(begin_on_tasks(&call, agent, REQUEST_MOVE, spawn, cgroup), destination);
    return call_finish(&call, error);
}

gboolean agent_set_affinity(Agent *agent, guint32 spawn, const char *cgroup, const GArray *cpus,
                            GError **error)
{
    AgentCall call = {0};
    put_numbers(begin_on_tasks(&call, agent, REQUEST_AFFINITY, spawn, cgroup), cpus);
    return call_finish(&call, error);
}

gboolean agent_kill_cgroup(Agent *agent, const char *cgroup, guint64 timeout_us, GError **error)
{
    AgentCall call = {.on_data = take_progress};
    WireQueue *request = call_begin(&call, agent, REQUEST_KILL);
    wire_put_string(request, cgroup);
    wire_put_number(request, timeout_us);
    return call_finish(&call, error);
}

size_t agent_input_room(const Agent *agent, guint32 spawn)
{
    const RemoteSpawn *found = link_find_spawn(agent, spawn);
    if (!found || wire_size(&agent->out) > PROTOCOL_INPUT_WINDOW)
        return 0;
    return PROTOCOL_INPUT_WINDOW - MIN(found->input_in_flight, PROTOCOL_INPUT_WINDOW);
}

static void send_notice(Agent *agent)
{
    wire_end(&agent->out);
    link_flush(agent);
}

static void send_input_chunk(Agent *agent, guint32 spawn, const void *bytes, size_t size)
{
    wire_begin(&agent->out, NOTICE_INPUT, spawn);
    wire_put_bytes(&agent->out, bytes, size);
    send_notice(agent);
}

void agent_send_input(Agent *agent, guint32 spawn, const void *bytes, size_t size)
{
    RemoteSpawn *found = link_find_spawn(agent, spawn);
    g_return_if_fail(found);
    found->input_in_flight += size;
    for (size_t at = 0; at < size; at += PROTOCOL_CHUNK)
        send_input_chunk(agent, spawn, (const char *)bytes + at, MIN(size - at, PROTOCOL_CHUNK));
}

void agent_end_input(Agent *agent, guint32 spawn)
{
    send_input_chunk(agent, spawn, "", 0);
}

void agent_resize(Agent *agent, guint32 spawn, guint rows, guint columns)
{
    wire_begin(&agent->out, NOTICE_RESIZE, spawn);
    wire_put_number(&agent->out, rows);
    wire_put_number(&agent->out, columns);
    send_notice(agent);
}

void agent_pause_output(Agent *agent, guint32 spawn, gboolean paused)
{
    wire_begin(&agent->out, NOTICE_PAUSE, spawn);
    wire_put_number(&agent->out, paused);
    send_notice(agent);
}
