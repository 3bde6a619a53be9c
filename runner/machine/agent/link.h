/* What the files behind agent.h share: the connection, and calls in flight on it. */
#pragma once

#include "guest/wire.h"
#include "runner/machine/agent/agent.h"

#define agent_fail(error, code, ...) (g_set_error(error, AGENT_ERROR, code, __VA_ARGS__), FALSE)

/* A request that awaits its answer. Clear it before it goes out of scope. */
typedef struct Call {
    /* Optional. They get each REPLY_DATA, and the REPLY_DONE. Marking a frame bad ends the link. */
    void (*on_data)(struct Call *call, Frame *frame);
    void (*on_done)(struct Call *call, Frame *frame);
    void *data;

    Agent *agent;
    guint32 id;
    gboolean answered;
    GError *error; /* a refusal, or a failure of one of the functions above */
    int guest_errno;
    gint64 progress_us; /* when it was sent, or last got data */
} Call;

struct Agent {
    int fd;
    WireQueue in, out;
    AgentWait wait;
    void *wait_data;
    GError *broken; /* why the link is of no more use */
    guint32 last_id;
    GHashTable *calls;  /* Call, by id */
    GHashTable *spawns; /* by id */
    int guest_errno;
    Call ping;
    gint64 ping_sent_us, heard_us;
};

/* Begins a request. Add its fields to the queue that is returned. */
WireQueue *call_begin(Call *call, Agent *agent, FrameType type);

/* Ends the request, without waiting. */
void call_send(Call *call);

/* Waits for the answer, and fails with it if it is a refusal. */
G_GNUC_WARN_UNUSED_RESULT gboolean call_wait(Call *call, GError **error);

/* Both of those, and then call_clear(). */
G_GNUC_WARN_UNUSED_RESULT gboolean call_finish(Call *call, GError **error);

/* An answer that comes after this is dropped. */
void call_clear(Call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_clear)

/* Sends what the socket will take at once. A failure shows at the next pump. */
void link_flush(Agent *agent);

/* Waits through the agent's hook, once, and pumps. */
G_GNUC_WARN_UNUSED_RESULT gboolean link_wait(Agent *agent, gint64 since_us, GError **error);

/* From spawn.c. */
GHashTable *spawn_table_new(void);
void spawn_handle_event(Agent *agent, Frame *frame);
