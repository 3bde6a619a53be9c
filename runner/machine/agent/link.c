#include "runner/machine/agent/link.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT_US (60 * G_USEC_PER_SEC)
#define MAX_HELD_BYTES (16 << 20)
#define RECEIVE_BYTES (1 << 17)

/* So that a guest which never stops talking cannot hold up the caller's loop. */
#define MAX_RECEIVES_PER_PUMP 8

static gboolean wait_with_deadline(int fd, short events, gint64 waiting_since_us,
                                   G_GNUC_UNUSED void *data, GError **error)
{
    gint64 left_us = waiting_since_us + DEFAULT_TIMEOUT_US - g_get_monotonic_time();
    if (left_us <= 0)
        return agent_fail(error, AGENT_ERROR_TIMEOUT, "the guest's agent did not answer in %d s",
                          DEFAULT_TIMEOUT_US / G_USEC_PER_SEC);
    poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)(left_us / 1000) + 1);
    return TRUE;
}

static void spawn_free(void *data)
{
    RemoteSpawn *spawn = data;
    g_array_unref(spawn->tasks);
    g_free(spawn);
}

Agent *agent_new(int fd)
{
    Agent *agent = g_new0(Agent, 1);
    agent->fd = fd;
    agent->wait = wait_with_deadline;
    agent->calls = g_hash_table_new(NULL, NULL);
    agent->spawns = g_hash_table_new_full(NULL, NULL, NULL, spawn_free);
    agent->heard_us = agent_now_us(agent);
    return agent;
}

gint64 agent_now_us(const Agent *agent)
{
    return agent->clock_us ? agent->clock_us(agent->clock_data) : g_get_monotonic_time();
}

void agent_make_exact(Agent *agent, gint64 (*clock_us)(const void *data), const void *data,
                      guint64 seed)
{
    agent->clock_us = clock_us;
    agent->clock_data = data;
    agent->seed = seed;
    agent->heard_us = agent_now_us(agent);
}

void agent_free(Agent *agent)
{
    if (!agent)
        return;
    close(agent->fd);
    questions_clear(&agent->questions);
    call_clear(&agent->ping);
    wire_clear(&agent->in);
    wire_clear(&agent->out);
    wire_clear(&agent->held);
    g_hash_table_unref(agent->calls);
    g_hash_table_unref(agent->spawns);
    g_clear_error(&agent->broken);
    g_free(agent);
}

void agent_set_wait(Agent *agent, AgentWait wait, void *data)
{
    agent->wait = wait ? wait : wait_with_deadline;
    agent->wait_data = data;
}

int agent_fd(const Agent *agent)
{
    return agent->fd;
}

short agent_events(const Agent *agent)
{
    return wire_size(&agent->out) > 0 ? POLLIN | POLLOUT : POLLIN;
}

int agent_errno(const Agent *agent)
{
    return agent->guest_errno;
}

gint64 agent_heard_us(const Agent *agent)
{
    return agent->heard_us;
}

guint64 agent_heard_bytes(const Agent *agent)
{
    return agent->heard_bytes;
}

static void break_link(Agent *agent, AgentError code, const char *why)
{
    if (!agent->broken)
        g_set_error(&agent->broken, AGENT_ERROR, code, "lost the guest's agent: %s", why);
}

void link_flush(Agent *agent)
{
    while (wire_size(&agent->out) > 0) {
        ssize_t sent = send(agent->fd, wire_head(&agent->out), wire_size(&agent->out),
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        /* If the other end has gone, reading finds that out, after whatever it said last. */
        wire_consume(&agent->out, sent < 0 ? wire_size(&agent->out) : (size_t)sent);
    }
}

static void handle_reply(Agent *agent, Frame *frame)
{
    AgentCall *call = g_hash_table_lookup(agent->calls, GUINT_TO_POINTER(frame->id));
    if (!call || call->answered)
        return;
    call->progress_us = agent->heard_us;
    if (frame->type == REPLY_DATA && !call->on_data) {
        frame->bad = true;
    } else if (frame->type == REPLY_DATA) {
        call->on_data(call, frame);
    } else if (frame->type == REPLY_REFUSED) {
        call->guest_errno = (int)frame_number(frame);
        g_set_error_literal(&call->error, AGENT_ERROR, AGENT_ERROR_REFUSED, frame_string(frame));
    } else if (call->on_done) {
        call->on_done(call, frame);
    }
    call->answered = !frame->bad && (frame->type != REPLY_DATA || call->error);
}

RemoteSpawn *link_add_spawn(Agent *agent, guint32 id, const SpawnSpec *spec)
{
    RemoteSpawn *spawn = g_new(RemoteSpawn, 1);
    *spawn = (RemoteSpawn){.on_output = spec->on_output,
                           .on_exit = spec->on_exit,
                           .data = spec->data,
                           .tasks = g_array_new(FALSE, FALSE, sizeof(SpawnTask))};
    g_hash_table_insert(agent->spawns, GUINT_TO_POINTER(id), spawn);
    return spawn;
}

RemoteSpawn *link_find_spawn(const Agent *agent, guint32 id)
{
    return g_hash_table_lookup(agent->spawns, GUINT_TO_POINTER(id));
}

void agent_forget(Agent *agent, guint32 spawn)
{
    RemoteSpawn *found = link_find_spawn(agent, spawn);
    if (found) {
        found->on_output = NULL;
        found->on_exit = NULL;
    }
}

void agent_forget_all(Agent *agent)
{
    g_autoptr(GList) ids = g_hash_table_get_keys(agent->spawns);
    for (GList *id = ids; id; id = id->next)
        agent_forget(agent, GPOINTER_TO_UINT(id->data));
}

void link_handle_event(Agent *agent, Frame *frame)
{
    RemoteSpawn *spawn = link_find_spawn(agent, frame->id);
    if (!spawn && frame->id <= agent->held_up_to && wire_size(&agent->held) < MAX_HELD_BYTES) {
        wire_begin(&agent->held, frame->type, frame->id);
        wire_append(&agent->held, frame->next, frame->left);
        wire_end(&agent->held);
    }
    if (!spawn)
        return;
    if (frame->type == EVENT_EXIT) {
        int status = (int)frame_number(frame);
        SpawnExit end = {.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
        end.status = end.signal ? 128 + end.signal : WEXITSTATUS(status);
        end.stopped = frame_number(frame) != 0;
        const char *problem = frame_string(frame);
        end.problem = *problem ? problem : NULL;
        end.elapsed_us = frame_number(frame) / 1000;

        RemoteSpawn last = *spawn;
        agent_forget(agent, frame->id);
        if (last.on_exit && !frame->bad)
            last.on_exit(frame->id, &end, last.data);
    } else if (frame->type == EVENT_TAKEN) {
        guint64 taken = frame_number(frame);
        spawn->input_in_flight -= MIN(taken, spawn->input_in_flight);
    } else {
        guint64 stream = frame_number(frame);
        size_t size;
        const void *bytes = frame_bytes(frame, &size);
        frame->bad |= size == 0 || (stream != STDOUT_FILENO && stream != STDERR_FILENO);
        if (spawn->on_output && !frame->bad)
            spawn->on_output(frame->id, (int)stream, bytes, size, spawn->data);
    }
}

static void dispatch(Agent *agent)
{
    Frame frame = {0};
    while (!agent->broken) {
        WireResult result = wire_take(&agent->in, &frame);
        if (result == WIRE_INCOMPLETE)
            return;
        if (result == WIRE_GARBAGE || frame.type < REPLY_DATA || frame.id > agent->last_id)
            frame.bad = true;
        else if (frame.type < EVENT_OUTPUT)
            handle_reply(agent, &frame);
        else if (frame.type == EVENT_QUESTION)
            questions_take(&agent->questions, &frame);
        else
            link_handle_event(agent, &frame);
        if (frame.bad)
            break_link(agent, AGENT_ERROR_PROTOCOL, "it sent a malformed message");
    }
}

static gboolean receive(Agent *agent)
{
    ssize_t size =
        recv(agent->fd, wire_reserve(&agent->in, RECEIVE_BYTES), RECEIVE_BYTES, MSG_DONTWAIT);
    if (size > 0) {
        agent->in.end += size;
        agent->heard_bytes += size;
        agent->heard_us = agent_now_us(agent);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        break_link(agent, AGENT_ERROR_LOST, size ? g_strerror(errno) : "the VM closed the link");
    }
    return size > 0;
}

gboolean agent_pump(Agent *agent, GError **error)
{
    for (int i = 0; i < MAX_RECEIVES_PER_PUMP && !agent->broken && receive(agent); i++)
        dispatch(agent);
    if (agent->broken) {
        g_propagate_error(error, g_error_copy(agent->broken));
        return FALSE;
    }
    questions_answer(&agent->questions, &agent->out);
    link_flush(agent);
    return TRUE;
}

gboolean link_wait(Agent *agent, gint64 since_us, GError **error)
{
    link_flush(agent);
    return (agent->broken ||
            agent->wait(agent->fd, agent_events(agent), since_us, agent->wait_data, error)) &&
           agent_pump(agent, error);
}

WireQueue *call_begin(AgentCall *call, Agent *agent, FrameType type)
{
    call->agent = agent;
    call->id = ++agent->last_id;
    call->answered = FALSE;
    call->progress_us = agent_now_us(agent);
    g_hash_table_insert(agent->calls, GUINT_TO_POINTER(call->id), call);
    wire_begin(&agent->out, type, call->id);
    return &agent->out;
}

void call_send(AgentCall *call)
{
    if (wire_end(&call->agent->out))
        return;
    call->answered = TRUE;
    call->guest_errno = E2BIG;
    g_set_error(&call->error, AGENT_ERROR, AGENT_ERROR_REFUSED,
                "a request to the guest is longer than %d KiB", PROTOCOL_MAX_PAYLOAD >> 10);
}

gboolean call_wait(AgentCall *call, GError **error)
{
    g_autoptr(GError) failure = NULL;
    while (!call->answered && link_wait(call->agent, call->progress_us, &failure))
        continue;
    /* The link may have closed just after the answer. Any other failure must not be lost. */
    if (failure && !(call->answered && g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_LOST))) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (!call->error)
        return TRUE;
    call->agent->guest_errno = call->guest_errno;
    g_propagate_error(error, g_error_copy(call->error));
    return FALSE;
}

gboolean call_finish(AgentCall *call, GError **error)
{
    call_send(call);
    gboolean done = call_wait(call, error);
    call_clear(call);
    return done;
}

void call_clear(AgentCall *call)
{
    if (call->agent)
        g_hash_table_remove(call->agent->calls, GUINT_TO_POINTER(call->id));
    call->agent = NULL;
    g_clear_error(&call->error);
}

void agent_ping_start(Agent *agent)
{
    if (agent_ping_sent_us(agent))
        return;
    call_clear(&agent->ping);
    call_begin(&agent->ping, agent, REQUEST_PING);
    call_send(&agent->ping);
    agent->ping_sent_us = agent_now_us(agent);
    link_flush(agent);
}

gint64 agent_ping_sent_us(const Agent *agent)
{
    return agent->ping.answered ? 0 : agent->ping_sent_us;
}
