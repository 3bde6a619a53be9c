/* What the files behind agent.h share: the connection, and the calls and spawns on it. */
#pragma once

#include "runner/machine/agent/questions.h"

#define agent_fail(error, code, ...) (g_set_error(error, AGENT_ERROR, code, __VA_ARGS__), FALSE)

/* A request that awaits its answer. Clear it before it goes out of scope. */
typedef struct AgentCall {
    /* Optional. They get each REPLY_DATA, and the REPLY_DONE. Marking a frame bad ends the link. */
    void (*on_data)(struct AgentCall *call, Frame *frame);
    void (*on_done)(struct AgentCall *call, Frame *frame);
    void *data;

    Agent *agent;
    guint32 id;
    gboolean answered;
    GError *error; /* a refusal, or a failure of one of the functions above */
    int guest_errno;
    gint64 progress_us; /* when it was sent, or last got data */
} AgentCall;

/* The host's record of a spawn, to which its events go. */
typedef struct {
    void (*on_output)(guint32 spawn, int stream, const void *bytes, size_t size, void *data);
    void (*on_exit)(guint32 spawn, const SpawnExit *end, void *data);
    void *data;
    GArray *tasks;
    guint task_count; /* that were asked for */
    size_t input_in_flight;
} RemoteSpawn;

typedef struct {
    AgentAnswerer answerer;
    void *data;
    GDestroyNotify free_data;
    QuestionKind kind;
    char *name; /* of the question that awaits its answer, or NULL */
} Questions;

struct Agent {
    int fd;
    WireQueue in, out;
    gint64 (*clock_us)(const void *data); /* NULL unless it is exact */
    const void *clock_data;
    guint64 seed;
    guint64 heard_bytes;
    AgentWait wait;
    void *wait_data;
    GError *broken; /* why the link is of no more use */
    guint32 last_id;
    GHashTable *calls;  /* AgentCall, by id */
    GHashTable *spawns; /* RemoteSpawn, by id */
    guint32 held_up_to; /* the events of spawns up to this go to @held: see mark.h */
    WireQueue held;
    int guest_errno;
    Questions questions;
    AgentCall ping;
    gint64 ping_sent_us, heard_us;
};

/* Begins a request. Add its fields to the queue that is returned. */
WireQueue *call_begin(AgentCall *call, Agent *agent, FrameType type);

/* Ends the request, without waiting. */
void call_send(AgentCall *call);

/* Waits for the answer, and fails with it if it is a refusal. */
G_GNUC_WARN_UNUSED_RESULT gboolean call_wait(AgentCall *call, GError **error);

/* Both of those, and then call_clear(). */
G_GNUC_WARN_UNUSED_RESULT gboolean call_finish(AgentCall *call, GError **error);

/* An answer that comes after this is dropped. */
void call_clear(AgentCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AgentCall, call_clear)

/* Sends what the socket will take at once. A failure shows at the next pump. */
void link_flush(Agent *agent);

/* Waits through the agent's hook, once, and pumps. */
G_GNUC_WARN_UNUSED_RESULT gboolean link_wait(Agent *agent, gint64 since_us, GError **error);

/* From now on, the events of @id go to the callbacks of @spec. */
RemoteSpawn *link_add_spawn(Agent *agent, guint32 id, const SpawnSpec *spec);
void link_handle_event(Agent *agent, Frame *frame);

/* NULL if there is none. */
RemoteSpawn *link_find_spawn(const Agent *agent, guint32 id);

/* questions.c. The first takes an EVENT_QUESTION, and the second adds its answer to @out. */
void questions_take(Questions *questions, Frame *frame);
void questions_answer(Questions *questions, WireQueue *out);
void questions_clear(Questions *questions);
