/* The greeting, and single requests about files. */
#include "host/vm/vm.h"
#include "runner/machine/agent/link.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#define MAX_TEXT_BYTES (64 << 20)
#define MAX_ENTRIES 100000
#define MAX_NAME_BYTES 255
#define SEED_BYTES 32

static void take_hello(AgentCall *call, Frame *frame)
{
    AgentHello *hello = call->data;
    *hello = (AgentHello){.version = frame_number(frame)};
    if (hello->version != PROTOCOL_VERSION) {
        g_set_error(&call->error, AGENT_ERROR, AGENT_ERROR_PROTOCOL,
                    "the guest's agent speaks version %u of the protocol, not %d; rebuild or "
                    "reinstall coldread",
                    hello->version, PROTOCOL_VERSION);
        return;
    }
    g_strlcpy(hello->release, frame_string(frame), sizeof hello->release);
    g_strlcpy(hello->text_symbol, frame_string(frame), sizeof hello->text_symbol);
    hello->text = virt(frame_number(frame));
    hello->text_phys = phys(frame_number(frame));
    hello->hz = frame_number(frame);
    hello->page_size = frame_number(frame);
    hello->monotonic_ns = frame_number(frame);
}

gboolean agent_hello(Agent *agent, AgentHello *hello, GError **error)
{
    gboolean exact = agent->clock_us != NULL;
    guint64 seed[SEED_BYTES / sizeof(guint64)] = {agent->seed};
    ssize_t seed_size = exact ? (ssize_t)sizeof seed : getrandom(seed, sizeof seed, 0);
    gint64 wall_us =
        exact ? (gint64)VM_EXACT_EPOCH_S * G_USEC_PER_SEC + agent_now_us(agent) : g_get_real_time();

    AgentCall call = {.on_done = take_hello, .data = hello};
    WireQueue *request = call_begin(&call, agent, REQUEST_HELLO);
    wire_put_number(request, wall_us * 1000);
    wire_put_bytes(request, seed, MAX(seed_size, 0));
    return call_finish(&call, error);
}

gboolean agent_ping(Agent *agent, GError **error)
{
    AgentCall call = {0};
    call_begin(&call, agent, REQUEST_PING);
    return call_finish(&call, error);
}

gboolean agent_write(Agent *agent, const char *path, const char *value, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    agent_batch_write(batch, path, value);
    return agent_batch_run(agent, batch, NULL, error);
}

gboolean agent_write_aside(Agent *agent, const char *path, const char *value, GError **error)
{
    AgentCall call = {0};
    WireQueue *request = call_begin(&call, agent, REQUEST_WRITE_ASIDE);
    wire_put_string(request, path);
    wire_put_bytes(request, value, strlen(value));
    return call_finish(&call, error);
}

gboolean agent_path_exists(Agent *agent, const char *path, gboolean *exists, GError **error)
{
    g_autoptr(GError) failure = NULL;
    AgentCall call = {0};
    wire_put_string(call_begin(&call, agent, REQUEST_EXISTS), path);
    *exists = call_finish(&call, &failure);
    if (*exists || g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

gboolean agent_mkdir(Agent *agent, const char *path, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    agent_batch_mkdir(batch, path);
    return agent_batch_run(agent, batch, NULL, error);
}

gboolean agent_put(Agent *agent, const char *path, guint mode, GBytes *content, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    agent_batch_put(batch, path, mode, content);
    return agent_batch_run(agent, batch, NULL, error);
}

gboolean agent_load_module(Agent *agent, const char *name, GBytes *image, const char *parameters,
                           GError **error)
{
    g_autofree char *path = g_build_filename("/run", name, NULL);
    if (!agent_put(agent, path, 0600, image, error))
        return FALSE;
    AgentCall call = {0};
    WireQueue *request = call_begin(&call, agent, REQUEST_MODULE);
    wire_put_string(request, path);
    wire_put_string(request, parameters);
    return call_finish(&call, error);
}

typedef struct {
    guint64 room_bytes;
    AgentSink sink;
    void *data;
} FileRead;

static void take_piece(AgentCall *call, Frame *frame)
{
    FileRead *reading = call->data;
    size_t size;
    const void *bytes = frame_bytes(frame, &size);
    if (size == 0 || size > reading->room_bytes) {
        frame->bad = true;
        return;
    }
    reading->room_bytes -= size;
    reading->sink(bytes, size, reading->data, &call->error);
}

gboolean agent_read_into(Agent *agent, const char *path, guint64 limit_bytes, AgentSink sink,
                         void *data, GError **error)
{
    FileRead reading = {.room_bytes = limit_bytes, .sink = sink, .data = data};
    AgentCall call = {.on_data = take_piece, .data = &reading};
    WireQueue *request = call_begin(&call, agent, REQUEST_READ);
    wire_put_string(request, path);
    wire_put_number(request, limit_bytes);
    return call_finish(&call, error);
}

static gboolean append_piece(const void *bytes, size_t size, void *text,
                             G_GNUC_UNUSED GError **error)
{
    g_string_append_len(text, bytes, (gssize)size);
    return TRUE;
}

GBytes *agent_read(Agent *agent, const char *path, guint64 limit_bytes, GError **error)
{
    g_autoptr(GString) content = g_string_new(NULL);
    if (!agent_read_into(agent, path, limit_bytes, append_piece, content, error))
        return NULL;
    return g_string_free_to_bytes(g_steal_pointer(&content));
}

char *agent_read_text(Agent *agent, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!agent_read_into(agent, path, MAX_TEXT_BYTES, append_piece, text, error))
        return NULL;
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static void take_entry(AgentCall *call, Frame *frame)
{
    GPtrArray *entries = call->data;
    const char *name = frame_string(frame);
    size_t length = strlen(name);
    if (length == 0 || length > MAX_NAME_BYTES || strchr(name, '/') || g_str_equal(name, ".") ||
        g_str_equal(name, "..")) {
        frame->bad = true;
        return;
    }
    if (entries->len == MAX_ENTRIES) {
        call->guest_errno = EFBIG;
        g_set_error(&call->error, AGENT_ERROR, AGENT_ERROR_REFUSED,
                    "a folder of the guest has more than %d entries", MAX_ENTRIES);
        return;
    }
    AgentEntry *entry = g_malloc(sizeof *entry + length + 1);
    entry->mode = frame_number(frame);
    memcpy(entry->name, name, length + 1);
    g_ptr_array_add(entries, entry);
}

GPtrArray *agent_list(Agent *agent, const char *path, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    AgentCall call = {.on_data = take_entry, .data = entries};
    wire_put_string(call_begin(&call, agent, REQUEST_LIST), path);
    return call_finish(&call, error) ? g_steal_pointer(&entries) : NULL;
}
