/* Keeps a window of requests in flight. */
#include "runner/machine/agent/link.h"

#include <string.h>

#define WINDOW_CALLS 512
#define WINDOW_BYTES (1 << 20)
#define MAX_READ_BYTES (1 << 20)

typedef struct {
    FrameType type;
    char *path;
    char *value; /* a link's target, or a mount's source */
    char *file_system, *options;
    guint64 mode; /* or a mount's flags */
    guint64 device;
    GBytes *content;
    gboolean may_be_refused, refused;
    GString *text;
} BatchItem;

struct AgentBatch {
    GArray *items;
};

/* A file takes a call for each of its chunks; any other item takes one. */
typedef struct {
    AgentCall call;
    guint item;
} BatchCall;

typedef struct {
    Agent *agent;
    GArray *items;
    guint next_item;
    size_t next_offset;
    BatchCall slots[WINDOW_CALLS];
    guint64 sent, settled;
} BatchWindow;

static void item_clear(void *data)
{
    BatchItem *item = data;
    g_free(item->path);
    g_free(item->value);
    g_free(item->file_system);
    g_free(item->options);
    g_bytes_unref(item->content);
    if (item->text)
        g_string_free(item->text, TRUE);
}

AgentBatch *agent_batch_new(void)
{
    AgentBatch *batch = g_new(AgentBatch, 1);
    batch->items = g_array_new(FALSE, FALSE, sizeof(BatchItem));
    g_array_set_clear_func(batch->items, item_clear);
    return batch;
}

void agent_batch_free(AgentBatch *batch)
{
    if (batch)
        g_array_unref(batch->items);
    g_free(batch);
}

static guint add(AgentBatch *batch, const char *path, BatchItem item)
{
    item.path = g_strdup(path);
    g_array_append_val(batch->items, item);
    return batch->items->len - 1;
}

guint agent_batch_mkdir(AgentBatch *batch, const char *path)
{
    return agent_batch_mkdir_mode(batch, path, 0);
}

guint agent_batch_mkdir_mode(AgentBatch *batch, const char *path, guint mode)
{
    return add(batch, path, (BatchItem){.type = REQUEST_MKDIR, .mode = mode});
}

guint agent_batch_mount(AgentBatch *batch, const char *path, const GuestMount *mount)
{
    return add(batch, path,
               (BatchItem){.type = REQUEST_MOUNT,
                           .value = g_strdup(mount->source ? mount->source : ""),
                           .file_system = g_strdup(mount->type ? mount->type : ""),
                           .options = g_strdup(mount->options ? mount->options : ""),
                           .mode = mount->flags});
}

guint agent_batch_rmdir(AgentBatch *batch, const char *path)
{
    return add(batch, path, (BatchItem){.type = REQUEST_RMDIR});
}

guint agent_batch_write(AgentBatch *batch, const char *path, const char *value)
{
    g_autoptr(GBytes) bytes = g_bytes_new(value, strlen(value));
    return agent_batch_write_bytes(batch, path, bytes);
}

guint agent_batch_write_bytes(AgentBatch *batch, const char *path, GBytes *value)
{
    return add(batch, path, (BatchItem){.type = REQUEST_WRITE, .content = g_bytes_ref(value)});
}

guint agent_batch_read(AgentBatch *batch, const char *path)
{
    return add(batch, path, (BatchItem){.type = REQUEST_READ, .text = g_string_new(NULL)});
}

guint agent_batch_put(AgentBatch *batch, const char *path, guint mode, GBytes *content)
{
    return add(batch, path,
               (BatchItem){.type = REQUEST_PUT, .mode = mode, .content = g_bytes_ref(content)});
}

guint agent_batch_symlink(AgentBatch *batch, const char *path, const char *target)
{
    return add(batch, path, (BatchItem){.type = REQUEST_SYMLINK, .value = g_strdup(target)});
}

guint agent_batch_mknod(AgentBatch *batch, const char *path, guint mode, guint64 device)
{
    return add(batch, path, (BatchItem){.type = REQUEST_MKNOD, .mode = mode, .device = device});
}

void agent_batch_allow_refusal(AgentBatch *batch)
{
    g_array_index(batch->items, BatchItem, batch->items->len - 1).may_be_refused = TRUE;
}

const char *agent_batch_text(const AgentBatch *batch, guint index)
{
    const BatchItem *item = &g_array_index(batch->items, BatchItem, index);
    return item->text && !item->refused ? item->text->str : NULL;
}

static void take_text(AgentCall *call, Frame *frame)
{
    GString *text = call->data;
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (size == 0 || text->len + size > MAX_READ_BYTES)
        frame->bad = true;
    else
        g_string_append_len(text, bytes, (gssize)size);
}

/* Returns the offset of the next chunk, or 0 after the last. */
static size_t put_chunk(WireQueue *request, const BatchItem *item, size_t offset)
{
    size_t total;
    const char *bytes = g_bytes_get_data(item->content, &total);
    size_t size = MIN(total - offset, PROTOCOL_CHUNK);
    wire_put_number(request, item->mode);
    wire_put_number(request, offset);
    wire_put_bytes(request, size ? bytes + offset : "", size);
    return offset + size < total ? offset + size : 0;
}

static void put_mount(WireQueue *request, const BatchItem *item)
{
    wire_put_string(request, item->value);
    wire_put_string(request, item->file_system);
    wire_put_number(request, item->mode);
    wire_put_string(request, item->options);
}

static void send_next(BatchWindow *window)
{
    const BatchItem *item = &g_array_index(window->items, BatchItem, window->next_item);
    BatchCall *slot = &window->slots[window->sent++ % WINDOW_CALLS];
    slot->call = (AgentCall){.on_data = item->text ? take_text : NULL, .data = item->text};
    slot->item = window->next_item;

    WireQueue *request = call_begin(&slot->call, window->agent, item->type);
    wire_put_string(request, item->path);
    if (item->type == REQUEST_WRITE)
        wire_put_bytes(request, g_bytes_get_data(item->content, NULL),
                       g_bytes_get_size(item->content));
    else if (item->type == REQUEST_SYMLINK)
        wire_put_string(request, item->value);
    else if (item->type == REQUEST_MKDIR)
        wire_put_number(request, item->mode);
    else if (item->type == REQUEST_MOUNT)
        put_mount(request, item);
    else if (item->type == REQUEST_READ)
        wire_put_number(request, MAX_READ_BYTES);
    else if (item->type == REQUEST_PUT)
        window->next_offset = put_chunk(request, item, window->next_offset);
    if (item->type == REQUEST_MKNOD) {
        wire_put_number(request, item->mode);
        wire_put_number(request, item->device);
    }
    call_send(&slot->call);
    window->next_item += window->next_offset == 0;
}

static gboolean can_send(const BatchWindow *window)
{
    return window->next_item < window->items->len &&
           window->sent - window->settled < WINDOW_CALLS &&
           (window->sent == window->settled || wire_size(&window->agent->out) < WINDOW_BYTES);
}

static gboolean settle_oldest(BatchWindow *window, guint *failed, GError **error)
{
    BatchCall *slot = &window->slots[window->settled++ % WINDOW_CALLS];
    BatchItem *item = &g_array_index(window->items, BatchItem, slot->item);
    g_autoptr(GError) failure = NULL;
    /* The wait counts from the answer before, not from when this one joined the queue. */
    slot->call.progress_us = agent_now_us(window->agent);
    gboolean done = call_wait(&slot->call, &failure);
    call_clear(&slot->call);
    if (done)
        return TRUE;

    gboolean refused = g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED);
    item->refused |= refused;
    if (refused && item->may_be_refused)
        return TRUE;
    if (refused && failed)
        *failed = slot->item;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

gboolean agent_batch_run(Agent *agent, AgentBatch *batch, guint *failed, GError **error)
{
    g_autofree BatchWindow *window = g_new0(BatchWindow, 1);
    window->agent = agent;
    window->items = batch->items;
    if (failed)
        *failed = G_MAXUINT;

    gboolean good = TRUE;
    while (good && (can_send(window) || window->settled < window->sent)) {
        if (can_send(window))
            send_next(window);
        else
            good = settle_oldest(window, failed, error);
    }
    while (window->settled < window->sent)
        call_clear(&window->slots[window->settled++ % WINDOW_CALLS].call);
    return good;
}
