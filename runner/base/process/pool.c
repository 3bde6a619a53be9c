#include "runner/base/process/pool.h"

#include "runner/base/process/worker.h"

#include <poll.h>

#define GRACE_US (10 * G_USEC_PER_SEC)
#define TICK_MS 200
#define NO_JOB G_MAXUINT

/* Each may hold a VM, and so a few hundred MiB. */
#define MAX_WAITING_WORKERS 4

typedef enum { SLOT_BUSY, SLOT_WAITING, SLOT_LEAVING } SlotState;

typedef struct {
    Worker worker;
    SlotState state;
    guint job; /* the current one, or the latest */
    gint64 started_us;
    gint64 deadline_us;
    gboolean told; /* to end */
    gboolean timed_out;
} Slot;

typedef struct {
    const Pool *pool;
    Signals signals;
    GArray *slots;
    guint *next_alike; /* for each job: the next of its kind, or NO_JOB */
    guint next;        /* the first job that has not started */
    gboolean stopped;  /* no more will */
} Dispatcher;

static guint *link_alike(const Pool *pool)
{
    guint *next = g_new(guint, pool->job_count);
    g_autoptr(GHashTable) first = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint job = pool->job_count; job-- > 0;) {
        next[job] = NO_JOB;
        if (!pool->kind)
            continue;
        char *kind = pool->kind(job, pool->data);
        void *later;
        if (g_hash_table_lookup_extended(first, kind, NULL, &later))
            next[job] = GPOINTER_TO_UINT(later);
        g_hash_table_replace(first, kind, GUINT_TO_POINTER(job));
    }
    return next;
}

static Slot *slot_at(const Dispatcher *dispatcher, guint index)
{
    return &g_array_index(dispatcher->slots, Slot, index);
}

static guint count_slots(const Dispatcher *dispatcher, SlotState state)
{
    guint count = 0;
    for (guint i = 0; i < dispatcher->slots->len; i++)
        count += slot_at(dispatcher, i)->state == state;
    return count;
}

/* The first job to come that @slot could take, or NO_JOB. */
static guint next_use(const Dispatcher *dispatcher, const Slot *slot)
{
    guint job = slot->job;
    while (job < dispatcher->next)
        job = dispatcher->next_alike[job];
    return job;
}

/* Gives @order to the waiting @slot, or to a new worker if that is NULL or has died. */
static void start_job(Dispatcher *dispatcher, Slot *slot, const PoolJob *order)
{
    const Pool *pool = dispatcher->pool;
    if (pool->starting)
        pool->starting(order->index, pool->data);
    if (slot && !worker_give(&slot->worker, order)) {
        slot->state = SLOT_LEAVING;
        slot = NULL;
    }
    Worker worker = slot ? slot->worker : worker_start(pool, order, &dispatcher->signals);
    if (!slot) {
        g_array_set_size(dispatcher->slots, dispatcher->slots->len + 1);
        slot = slot_at(dispatcher, dispatcher->slots->len - 1);
    }
    gint64 now_us = g_get_monotonic_time();
    gint64 timeout_us = pool->timeout_us ? pool->timeout_us(order->index, pool->data) : 0;
    *slot = (Slot){.worker = worker,
                   .state = SLOT_BUSY,
                   .job = order->index,
                   .started_us = now_us,
                   .deadline_us = timeout_us > 0 ? now_us + timeout_us : G_MAXINT64};
}

static void start_next(Dispatcher *dispatcher)
{
    guint job = dispatcher->next;
    Slot *slot = NULL;
    for (guint i = 0; !slot && i < dispatcher->slots->len; i++) {
        Slot *other = slot_at(dispatcher, i);
        if (other->state == SLOT_WAITING && next_use(dispatcher, other) == job)
            slot = other;
    }
    start_job(dispatcher, slot,
              &(PoolJob){.index = job, .may_recur = dispatcher->next_alike[job] != NO_JOB});
    dispatcher->next++;
}

static void tell(Slot *slot, int number)
{
    worker_signal(&slot->worker, number);
    slot->told = TRUE;
    slot->deadline_us = g_get_monotonic_time() + GRACE_US;
}

static void dismiss(Slot *slot)
{
    worker_dismiss(&slot->worker);
    slot->state = SLOT_LEAVING;
    slot->told = TRUE;
    slot->deadline_us = g_get_monotonic_time() + GRACE_US;
}

/* Those go that no job will want, and then those that would wait longest. */
static void dismiss_spare(Dispatcher *dispatcher)
{
    for (;;) {
        Slot *spare = NULL;
        for (guint i = 0; i < dispatcher->slots->len; i++) {
            Slot *slot = slot_at(dispatcher, i);
            if (slot->state == SLOT_WAITING &&
                (!spare || next_use(dispatcher, slot) > next_use(dispatcher, spare)))
                spare = slot;
        }
        if (!spare || (next_use(dispatcher, spare) != NO_JOB &&
                       count_slots(dispatcher, SLOT_WAITING) <= MAX_WAITING_WORKERS))
            return;
        dismiss(spare);
    }
}

static void start_offered(Dispatcher *dispatcher)
{
    const Pool *pool = dispatcher->pool;
    for (guint lane = 0; !dispatcher->stopped && lane < MAX(pool->parallel, 1); lane++) {
        Slot *own = NULL;
        for (guint i = 0; i < dispatcher->slots->len; i++)
            if (slot_at(dispatcher, i)->job == lane &&
                slot_at(dispatcher, i)->state != SLOT_LEAVING)
                own = slot_at(dispatcher, i);
        if ((!own || own->state == SLOT_WAITING) && pool->offer(lane, pool->data))
            start_job(dispatcher, own, &(PoolJob){.index = lane, .may_recur = TRUE});
    }
    dispatcher->stopped |= count_slots(dispatcher, SLOT_BUSY) == 0;
    for (guint i = 0; dispatcher->stopped && i < dispatcher->slots->len; i++)
        if (slot_at(dispatcher, i)->state == SLOT_WAITING)
            dismiss(slot_at(dispatcher, i));
}

static void start_listed(Dispatcher *dispatcher)
{
    const Pool *pool = dispatcher->pool;
    if (dispatcher->stopped)
        dispatcher->next = pool->job_count;
    while (dispatcher->next < pool->job_count &&
           count_slots(dispatcher, SLOT_BUSY) < MAX(pool->parallel, 1))
        start_next(dispatcher);
    dispatcher->stopped = dispatcher->next == pool->job_count;
    dismiss_spare(dispatcher);
}

static void end_job(Dispatcher *dispatcher, Slot *slot, int status)
{
    const Pool *pool = dispatcher->pool;
    g_autoptr(GBytes) output = worker_take_output(&slot->worker);
    JobEnd end = {.status = status,
                  .timed_out = slot->timed_out,
                  .elapsed_us = g_get_monotonic_time() - slot->started_us,
                  .output = output};
    if (pool->ended && !pool->ended(slot->job, &end, pool->data))
        dispatcher->stopped = TRUE;
}

/* Takes in what has become of @slot, and enforces its deadline. FALSE once its process is gone. */
static gboolean attend(Dispatcher *dispatcher, Slot *slot)
{
    int status;
    if (slot->state == SLOT_BUSY && worker_has_finished(&slot->worker, &status)) {
        end_job(dispatcher, slot, status);
        slot->state = SLOT_WAITING;
        slot->deadline_us = G_MAXINT64;
        if (slot->told)
            dismiss(slot);
    }
    if (worker_has_exited(&slot->worker, &status)) {
        if (slot->state == SLOT_BUSY)
            end_job(dispatcher, slot, status);
        worker_clear(&slot->worker);
        return FALSE;
    }
    if (g_get_monotonic_time() >= slot->deadline_us) {
        slot->timed_out |= !slot->told;
        tell(slot, slot->told ? SIGKILL : SIGTERM);
    }
    return TRUE;
}

/* Returns a signal that interrupts the pool, or 0. */
static int wait_for_news(Dispatcher *dispatcher)
{
    guint count = dispatcher->slots->len;
    g_autofree struct pollfd *fds = g_new(struct pollfd, count + 1);
    for (guint i = 0; i < count; i++) {
        const Slot *slot = slot_at(dispatcher, i);
        fds[i] = (struct pollfd){.fd = slot->state == SLOT_BUSY ? slot->worker.link : -1,
                                 .events = POLLIN};
    }
    fds[count] = (struct pollfd){.fd = dispatcher->signals.fd, .events = POLLIN};
    poll(fds, count + 1, TICK_MS);

    int interrupt = 0;
    for (int number; (number = signals_take(&dispatcher->signals));) {
        if (number == SIGCHLD)
            continue;
        interrupt = number;
        dispatcher->stopped = TRUE;
        for (guint i = 0; i < count; i++)
            if (slot_at(dispatcher, i)->state == SLOT_BUSY)
                tell(slot_at(dispatcher, i), number);
    }
    return interrupt;
}

int pool_run(const Pool *pool)
{
    g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(Slot));
    g_autofree guint *next_alike = link_alike(pool);
    Dispatcher dispatcher = {.pool = pool, .slots = slots, .next_alike = next_alike};
    signals_catch(&dispatcher.signals, SIGCHLD);
    int interrupt = 0;
    while (!dispatcher.stopped || slots->len > 0) {
        (pool->offer ? start_offered : start_listed)(&dispatcher);
        if (slots->len == 0)
            break;
        int number = wait_for_news(&dispatcher);
        interrupt = number ? number : interrupt;
        for (guint i = slots->len; i-- > 0;)
            if (!attend(&dispatcher, slot_at(&dispatcher, i)))
                g_array_remove_index(slots, i);
        if (pool->tick)
            pool->tick(pool->data);
    }
    signals_release(&dispatcher.signals);
    return interrupt;
}
