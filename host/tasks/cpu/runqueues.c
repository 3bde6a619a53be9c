#include "host/tasks/cpu/runqueues.h"

typedef struct {
    Field length, clock, switches, current, idle, pid, name;
} RunqueueLayout;

static const FieldSpec runqueue_fields[] = {
    REQUIRED(RunqueueLayout, length, "rq", "nr_running"),
    REQUIRED(RunqueueLayout, clock, "rq", "clock"),
    REQUIRED(RunqueueLayout, switches, "rq", "nr_switches"),
    REQUIRED(RunqueueLayout, current, "rq", "curr"),
    REQUIRED(RunqueueLayout, idle, "rq", "idle"),
    REQUIRED(RunqueueLayout, pid, "task_struct", "pid"),
    REQUIRED(RunqueueLayout, name, "task_struct", "comm"),
};

struct RunqueueReader {
    Target *target;
    RunqueueLayout layout;
    VirtAddr runqueues, online_mask;
    VirtAddr dying_mask; /* or 0 */
    GArray *latest;
};

RunqueueReader *runqueue_reader_new(Target *target, GError **error)
{
    g_autoptr(RunqueueReader) reader = g_new0(RunqueueReader, 1);
    reader->target = target;
    reader->latest = g_array_new(FALSE, TRUE, sizeof(Runqueue));
    g_array_set_size(reader->latest, target->cpu_count);
    if (!LAYOUT_RESOLVE(target->types, runqueue_fields, &reader->layout, error) ||
        !symbols_lookup(target->symbols, "runqueues", &reader->runqueues, error) ||
        !symbols_lookup(target->symbols, "__cpu_online_mask", &reader->online_mask, error))
        return NULL;
    symbols_lookup(target->symbols, "__cpu_dying_mask", &reader->dying_mask, NULL);
    return g_steal_pointer(&reader);
}

void runqueue_reader_free(RunqueueReader *reader)
{
    g_array_unref(reader->latest);
    g_free(reader);
}

static gboolean is_in_mask(Reader *guest, VirtAddr mask, guint cpu)
{
    return mask.value &&
           reader_u64(guest, virt_add(mask, cpu / 64 * sizeof(guint64))) >> cpu % 64 & 1;
}

static Runqueue read_runqueue(const RunqueueReader *reader, Reader *guest, guint cpu)
{
    const RunqueueLayout *layout = &reader->layout;
    Runqueue rq = {.cpu = cpu, .addr = target_percpu(reader->target, reader->runqueues, cpu)};
    rq.online = is_in_mask(guest, reader->online_mask, cpu);
    rq.going_offline = rq.online && is_in_mask(guest, reader->dying_mask, cpu);
    rq.length = reader_uint(guest, rq.addr, layout->length);
    rq.clock_ns = reader_uint(guest, rq.addr, layout->clock);
    rq.switches = reader_uint(guest, rq.addr, layout->switches);
    rq.current = reader_pointer(guest, rq.addr, layout->current);
    rq.idle = rq.current.value == reader_pointer(guest, rq.addr, layout->idle).value;
    /* A CPU that has never been up may have no idle task yet. */
    if (!rq.online && !rq.current.value)
        return rq;
    rq.current_pid = reader_int(guest, rq.current, layout->pid);
    reader_bytes(guest, field_addr(rq.current, layout->name), rq.current_name,
                 MIN(layout->name.size, sizeof rq.current_name - 1));
    return rq;
}

const GArray *runqueue_reader_read(RunqueueReader *reader, GError **error)
{
    g_auto(Reader) guest = {.target = reader->target};
    for (guint cpu = 0; cpu < reader->latest->len; cpu++) {
        g_array_index(reader->latest, Runqueue, cpu) = read_runqueue(reader, &guest, cpu);
        if (!reader_check(&guest, error)) {
            g_prefix_error(error, "the runqueue of CPU %u: ", cpu);
            return NULL;
        }
    }
    return reader->latest;
}

guint64 runqueues_clock_ns(const GArray *runqueues)
{
    guint64 latest_ns = 0;
    for (guint cpu = 0; cpu < runqueues->len; cpu++)
        latest_ns = MAX(latest_ns, g_array_index(runqueues, Runqueue, cpu).clock_ns);
    return latest_ns;
}
