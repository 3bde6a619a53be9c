#include "host/scx/queues.h"
#include "host/scx/private.h"

#define NODES_MAX 1024
#define TABLES_MAX 4 /* in the chain of a growing rhashtable */

typedef struct {
    Field list, length, id, by_vtime, hash_next;
    Field pid, name, queue, link, link_flags, slice, vtime, weight, flags, ops_state;
    Field local, rejected, rescued, own_bypass, bypass, node_queue;
    Field table, table_size, table_nested, table_next, buckets;
    Constant builtin, global_id, cursor, queued, held, state_bits;
} QueueLayout;

static const FieldSpec queue_fields[] = {
    REQUIRED(QueueLayout, list, "scx_dispatch_q", "list"),
    REQUIRED(QueueLayout, length, "scx_dispatch_q", "nr"),
    REQUIRED(QueueLayout, id, "scx_dispatch_q", "id"),
    REQUIRED(QueueLayout, by_vtime, "scx_dispatch_q", "priq.rb_node"),
    REQUIRED(QueueLayout, hash_next, "scx_dispatch_q", "hash_node.next"),
    REQUIRED(QueueLayout, pid, "task_struct", "pid"),
    REQUIRED(QueueLayout, name, "task_struct", "comm"),
    REQUIRED(QueueLayout, queue, "task_struct", "scx.dsq"),
    REQUIRED(QueueLayout, link, "task_struct", "scx.dsq_list.node"),
    REQUIRED(QueueLayout, link_flags, "task_struct", "scx.dsq_list.flags"),
    REQUIRED(QueueLayout, slice, "task_struct", "scx.slice"),
    REQUIRED(QueueLayout, vtime, "task_struct", "scx.dsq_vtime"),
    REQUIRED(QueueLayout, weight, "task_struct", "scx.weight"),
    REQUIRED(QueueLayout, flags, "task_struct", "scx.flags"),
    REQUIRED(QueueLayout, ops_state, "task_struct", "scx.ops_state.counter"),
    REQUIRED(QueueLayout, local, "rq", "scx.local_dsq"),
    OPTIONAL(QueueLayout, rejected, "rq", "scx.reject_dsq"),
    OPTIONAL(QueueLayout, rescued, "rq", "scx.rescue.dsq"),
    OPTIONAL(QueueLayout, own_bypass, "rq", "scx.bypass_dsq"),
    OPTIONAL(QueueLayout, bypass, "scx_sched_pcpu", "bypass_dsq"),
    OPTIONAL(QueueLayout, node_queue, "scx_sched_pnode", "global_dsq"),
    REQUIRED(QueueLayout, table, "rhashtable", "tbl"),
    REQUIRED(QueueLayout, table_size, "bucket_table", "size"),
    REQUIRED(QueueLayout, table_nested, "bucket_table", "nest"),
    REQUIRED(QueueLayout, table_next, "bucket_table", "future_tbl"),
    REQUIRED(QueueLayout, buckets, "bucket_table", "buckets"),
    REQUIRED_CONSTANT(QueueLayout, builtin, "SCX_DSQ_FLAG_BUILTIN"),
    REQUIRED_CONSTANT(QueueLayout, global_id, "SCX_DSQ_GLOBAL"),
    REQUIRED_CONSTANT(QueueLayout, cursor, "SCX_DSQ_LNODE_ITER_CURSOR"),
    REQUIRED_CONSTANT(QueueLayout, queued, "SCX_TASK_QUEUED"),
    REQUIRED_CONSTANT(QueueLayout, held, "SCX_OPSS_QUEUED"),
    REQUIRED_CONSTANT(QueueLayout, state_bits, "SCX_OPSS_QSEQ_SHIFT"),
};

/* A queue that has been found, and not yet read. */
typedef struct {
    VirtAddr addr;
    ScxQueueId id;
} QueueLocation;

typedef struct {
    Reader reader;
    const ScxView *view;
    const QueueLayout *layout;
    GArray *found;
} QueueWalk;

static void note_queue(QueueWalk *search, VirtAddr addr, ScxQueueKind kind, int index)
{
    QueueLocation found = {.addr = addr,
                           .id = {.kind = kind,
                                  .id = reader_uint(&search->reader, addr, search->layout->id),
                                  .index = index}};
    if (search->found->len >= SCX_QUEUES_MAX)
        reader_fail(&search->reader, HOST_ERROR_CORRUPT,
                    "the dispatch queues form a cycle, or there are more than %d", SCX_QUEUES_MAX);
    if (!search->reader.error)
        g_array_append_val(search->found, found);
}

/* Notes the queue @member in each CPU's copy of @base. */
static void find_per_cpu(QueueWalk *search, VirtAddr base, Field member, ScxQueueKind kind)
{
    const Target *target = search->view->target;
    for (guint cpu = 0; member.present && cpu < target->cpu_count; cpu++)
        note_queue(search, field_addr(target_percpu(target, base, cpu), member), kind, (int)cpu);
}

static void find_global(QueueWalk *search)
{
    Reader *reader = &search->reader;
    VirtAddr variable =
        scx_variable_addr(search->view, reader, &search->view->variables.global_queues);
    VirtAddr by_node = virt(variable.value ? reader_u64(reader, variable) : 0);
    VirtAddr count_addr = scx_symbol(reader->target, "nr_node_ids", NULL);
    guint nodes = count_addr.value ? reader_u32(reader, count_addr) : 1;
    for (guint node = 0; by_node.value && node < MIN(nodes, NODES_MAX); node++) {
        VirtAddr holder = virt(reader_u64(reader, virt_add(by_node, node * sizeof(guint64))));
        if (holder.value)
            note_queue(search, field_addr(holder, search->layout->node_queue), SCX_QUEUE_GLOBAL,
                       nodes > 1 ? (int)node : -1);
    }
}

static void find_builtin(QueueWalk *search)
{
    const QueueLayout *layout = search->layout;
    VirtAddr runqueues = reader_symbol(&search->reader, "runqueues");
    VirtAddr root = scx_root(search->view, &search->reader);
    find_per_cpu(search, runqueues, layout->local, SCX_QUEUE_LOCAL);
    find_global(search);
    find_per_cpu(search, runqueues, layout->own_bypass, SCX_QUEUE_BYPASS);
    find_per_cpu(search, runqueues, layout->rejected, SCX_QUEUE_BYPASS);
    find_per_cpu(search, runqueues, layout->rescued, SCX_QUEUE_BYPASS);
    if (root.value)
        find_per_cpu(search, reader_pointer(&search->reader, root, search->view->layout.percpu),
                     layout->bypass, SCX_QUEUE_BYPASS);
}

/* In an rhashtable, a bucket's lowest bit is its lock, and a chain ends in an odd number. */
static void find_in_table(QueueWalk *search, VirtAddr table)
{
    Reader *reader = &search->reader;
    const QueueLayout *layout = search->layout;
    guint64 size = reader_uint(reader, table, layout->table_size);
    if (size > 4 * SCX_QUEUES_MAX || reader_uint(reader, table, layout->table_nested)) {
        reader_fail(reader, HOST_ERROR_CORRUPT, "the table of dispatch queues cannot be walked");
        return;
    }
    g_autofree guint64 *buckets = g_new(guint64, size + 1);
    reader_bytes(reader, field_addr(table, layout->buckets), buckets, size * sizeof *buckets);
    for (guint64 i = 0; i < size; i++) {
        for (guint64 link = buckets[i] & ~1ULL; link && !(link & 1);) {
            VirtAddr queue = field_container(virt(link), layout->hash_next);
            note_queue(search, queue, SCX_QUEUE_CUSTOM, -1);
            link = reader_uint(reader, queue, layout->hash_next);
        }
    }
}

static int compare_ids(const void *a, const void *b)
{
    guint64 first = ((const QueueLocation *)a)->id.id, second = ((const QueueLocation *)b)->id.id;
    return (first > second) - (first < second);
}

/* A table that is growing has a successor, and a queue may be in both. */
static void find_custom(QueueWalk *search)
{
    Reader *reader = &search->reader;
    guint first = search->found->len;
    VirtAddr variable =
        scx_variable_addr(search->view, reader, &search->view->variables.queue_table);
    VirtAddr table =
        variable.value ? reader_pointer(reader, variable, search->layout->table) : variable;
    for (guint i = 0; i < TABLES_MAX && table.value; i++) {
        find_in_table(search, table);
        table = reader_pointer(reader, table, search->layout->table_next);
    }
    if (search->found->len > first)
        qsort(&g_array_index(search->found, QueueLocation, first), search->found->len - first,
              sizeof(QueueLocation), compare_ids);
}

/* All of a task but its queue. */
static ScxTask read_task(Reader *reader, const QueueLayout *layout, VirtAddr addr)
{
    guint64 state_mask = (1U << (layout->state_bits.value & 15)) - 1;
    ScxTask task = {
        .addr = addr,
        .pid = (gint32)reader_int(reader, addr, layout->pid),
        .slice_ns = reader_uint(reader, addr, layout->slice),
        .vtime = reader_uint(reader, addr, layout->vtime),
        .weight = reader_uint(reader, addr, layout->weight),
        .runnable = (reader_uint(reader, addr, layout->flags) & layout->queued.value) != 0,
        .held = (reader_uint(reader, addr, layout->ops_state) & state_mask) ==
                (guint64)layout->held.value,
    };
    reader_bytes(reader, field_addr(addr, layout->name), task.name,
                 MIN(layout->name.size, sizeof task.name - 1));
    return task;
}

static void queue_free(void *pointer)
{
    ScxQueue *queue = pointer;
    g_array_unref(queue->tasks);
    g_free(queue->problem);
    g_free(queue);
}

/* The list is in the order of dispatch for both kinds of queue. BPF iterators keep their cursors
 * on it too. Takes all that it walks, cursors included, off @room. */
static void read_tasks(Target *target, const QueueLayout *layout, guint *room, ScxQueue *queue)
{
    g_auto(Reader) list_reader = {.target = target};
    g_auto(Reader) reader = {.target = target};
    g_autoptr(GArray) tasks =
        reader_list(&list_reader, field_addr(queue->addr, layout->list), layout->link, *room);
    *room -= MIN(*room, tasks->len);
    for (guint i = 0; i < tasks->len && !reader.error; i++) {
        VirtAddr addr = g_array_index(tasks, VirtAddr, i);
        if (reader_uint(&reader, addr, layout->link_flags) & layout->cursor.value)
            continue;
        ScxTask task = read_task(&reader, layout, addr);
        task.in_queue = TRUE;
        task.queue = queue->id;
        if (!reader.error)
            g_array_append_val(queue->tasks, task);
    }
    const GError *problem = list_reader.error ? list_reader.error : reader.error;
    queue->problem = problem ? g_strdup(problem->message) : NULL;
}

GPtrArray *scx_read_queues(ScxView *view, GError **error)
{
    QueueLayout layout;
    if (!LAYOUT_RESOLVE(view->target->types, queue_fields, &layout, error))
        return NULL;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(QueueLocation));
    QueueWalk search = {
        .reader = {.target = view->target}, .view = view, .layout = &layout, .found = found};
    find_builtin(&search);
    find_custom(&search);

    g_autoptr(GPtrArray) queues = g_ptr_array_new_with_free_func(queue_free);
    guint room = SCX_QUEUE_TASKS_MAX; /* shared, as a task can be in only one queue */
    for (guint i = 0; i < found->len; i++) {
        const QueueLocation *place = &g_array_index(found, QueueLocation, i);
        guint32 length = reader_uint(&search.reader, place->addr, layout.length);
        if ((place->id.kind == SCX_QUEUE_BYPASS && length == 0) ||
            (i > 0 && place[-1].addr.value == place->addr.value))
            continue;
        ScxQueue *queue = g_new(ScxQueue, 1);
        *queue =
            (ScxQueue){.addr = place->addr,
                       .id = place->id,
                       .length = length,
                       .by_vtime = reader_uint(&search.reader, place->addr, layout.by_vtime) != 0,
                       .tasks = g_array_new(FALSE, FALSE, sizeof(ScxTask))};
        read_tasks(view->target, &layout, &room, queue);
        g_ptr_array_add(queues, queue);
    }
    return reader_check(&search.reader, error) ? g_steal_pointer(&queues) : NULL;
}

/* The kernel's own queues share their ids, and are told apart by where they lie. */
static ScxQueueId identify(QueueWalk *search, VirtAddr queue)
{
    const QueueLayout *layout = search->layout;
    ScxQueueId id = {.kind = SCX_QUEUE_CUSTOM,
                     .id = reader_uint(&search->reader, queue, layout->id),
                     .index = -1};
    if (!(id.id & (guint64)layout->builtin.value))
        return id;

    find_builtin(search);
    for (guint i = 0; i < search->found->len; i++) {
        if (g_array_index(search->found, QueueLocation, i).addr.value == queue.value)
            return g_array_index(search->found, QueueLocation, i).id;
    }
    id.kind = id.id == (guint64)layout->global_id.value ? SCX_QUEUE_GLOBAL : SCX_QUEUE_BYPASS;
    return id;
}

gboolean scx_read_task(ScxView *view, VirtAddr task, ScxTask *out, GError **error)
{
    QueueLayout layout;
    if (!LAYOUT_RESOLVE(view->target->types, queue_fields, &layout, error))
        return FALSE;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(QueueLocation));
    QueueWalk search = {
        .reader = {.target = view->target}, .view = view, .layout = &layout, .found = found};
    *out = read_task(&search.reader, &layout, task);
    VirtAddr queue = reader_pointer(&search.reader, task, layout.queue);
    out->in_queue = queue.value != 0;
    if (out->in_queue)
        out->queue = identify(&search, queue);
    return reader_check(&search.reader, error);
}

const char *scx_queue_kind_name(ScxQueueKind kind)
{
    static const char *const names[] = {"local", "global", "bypass", "custom"};
    return names[kind];
}

char *scx_queue_name(const ScxQueueId *id)
{
    const char *kind = scx_queue_kind_name(id->kind);
    if (id->kind == SCX_QUEUE_CUSTOM)
        return g_strdup_printf("queue 0x%" G_GINT64_MODIFIER "x", id->id);
    if (id->index < 0)
        return g_strdup_printf("the %s queue", kind);
    return g_strdup_printf("the %s queue of %s %d", kind,
                           id->kind == SCX_QUEUE_GLOBAL ? "node" : "CPU", id->index);
}
