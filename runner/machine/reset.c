/* Takes a guest back to an earlier moment in the same QEMU: to the end of its start, or to a state
 * that a borrower has had kept. */
#include "host/vm/checkpoint.h"
#include "runner/base/error.h"
#include "runner/machine/agent/mark.h"
#include "runner/machine/private.h"

/* With the first. Each holds a copy of the guest's RAM. */
#define MAX_POINTS 4

#define CLOCK_SLACK_US 20000

typedef struct {
    char *key; /* NULL for the first */
    VmCheckpoint *checkpoint;
    AgentMark *mark;
    char *console;
    gint64 clock_bound_us; /* the guest's clock was at most this */
    GData *notes;
} ResetPoint;

static void point_free(void *data)
{
    ResetPoint *point = data;
    g_datalist_clear(&point->notes);
    g_clear_pointer(&point->mark, agent_mark_free);
    g_free(point->console);
    g_free(point->key);
    g_free(point);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResetPoint, point_free)

void resets_clear(Resets *resets)
{
    g_free(resets->identity);
    boot_record_clear(&resets->boot);
    g_queue_clear_full(&resets->points, point_free);
    *resets = (Resets){0};
}

static BootRecord copy_start(const BootRecord *record)
{
    return (BootRecord){.accel = record->accel,
                        .warm = TRUE,
                        .release = g_strdup(record->release),
                        .cmdline = g_strdup(record->cmdline),
                        .topology = topology_copy(&record->topology)};
}

/* That can have passed since @since_us on the host. Under icount a fast host outruns its clock. */
static gint64 most_guest_time_us(gint64 since_us)
{
    return 2 * (g_get_monotonic_time() - since_us) + CLOCK_SLACK_US;
}

/* Not getting a point is no failure: a later start only takes longer. @note may be NULL. */
static gboolean add_point(Machine *machine, const char *key, StateNoter note, void *data,
                          GError **error)
{
    /* Once the greeting is answered, QEMU has passed on all that was sent before it. */
    if (!machine_greet(machine, FALSE, error) || !machine_freeze(machine, error) ||
        !agent_pump(machine->agent, error))
        return FALSE;
    console_follow(machine->console, vm_console_fd(machine->vm));
    g_autoptr(ResetPoint) point = g_new(ResetPoint, 1);
    *point = (ResetPoint){.key = g_strdup(key),
                          .mark = agent_mark_new(machine->agent),
                          .clock_bound_us =
                              machine->guest_clock_us + most_guest_time_us(machine->greeted_at_us),
                          .console = console_tail(machine->console, SAVED_CONSOLE_LINES)};
    g_autoptr(GError) failure = NULL;
    if (point->mark && !vm_is_trapped(machine->vm) && (!note || note(&point->notes, data)))
        point->checkpoint = vm_checkpoint(machine->vm, &failure);
    if (failure)
        ui_progress(machine->ui, "Later runs cannot start from here: %s", failure->message);
    if (point->checkpoint)
        g_queue_push_head(&machine->resets.points, g_steal_pointer(&point));
    return machine_resume(machine, error);
}

gboolean machine_allow_resets(Machine *machine, const char *identity, GError **error)
{
    const MachineOptions *options = &machine->options;
    /* A user's gdb leaves breakpoints behind, QEMU is given 9p's folders as it starts, another
     * boot may well start every CPU, and a seeded guest can tell a used QEMU from a new one. */
    const VmShare *share = machine->config.share;
    if (!options->reused || options->cold || options->gdb || options->seeded ||
        (share && share->ninep_folders) ||
        topology_lost_cpus(&machine->boot.topology, &machine->config.shape))
        return TRUE;
    if (!add_point(machine, NULL, NULL, NULL, error))
        return FALSE;
    if (machine->resets.points.length) {
        machine->resets.identity = g_strdup(identity);
        machine->resets.boot = copy_start(&machine->boot);
    }
    return TRUE;
}

static gboolean drop_oldest(Machine *machine, GError **error)
{
    GQueue *points = &machine->resets.points;
    GList *oldest = ((ResetPoint *)points->tail->data)->key ? points->tail : points->tail->prev;
    g_autoptr(ResetPoint) point = oldest->data;
    g_queue_delete_link(points, oldest);
    return vm_drop_checkpoint(machine->vm, point->checkpoint, error);
}

gboolean machine_keep_state(Machine *machine, const char *key, StateNoter note, void *data,
                            GError **error)
{
    if (!machine->resets.identity || !machine->options.reused || machine->shares)
        return TRUE;
    return add_point(machine, key, note, data, error) &&
           (machine->resets.points.length <= MAX_POINTS || drop_oldest(machine, error));
}

gboolean machine_prepare_reset(Machine *machine)
{
    Resets *resets = &machine->resets;
    if (resets->identity && !resets->ready && !machine->ended && !machine->signal &&
        !vm_is_watching(machine->vm)) {
        const ResetPoint *latest = resets->points.head->data;
        resets->ready = vm_abandon_guest(machine->vm, latest->checkpoint, NULL);
    }
    return resets->ready;
}

/* The one for @state if there is one, and otherwise the first. */
static ResetPoint *choose_point(Resets *resets, const char *state)
{
    GList *chosen = NULL;
    for (GList *link = resets->points.head; link; link = link->next) {
        const char *key = ((ResetPoint *)link->data)->key;
        if (key ? g_strcmp0(key, state) == 0 : !chosen)
            chosen = link;
    }
    g_queue_unlink(&resets->points, chosen);
    g_queue_push_head_link(&resets->points, chosen);
    return resets->points.head->data;
}

static gboolean reset(Machine *machine, const char *state, GError **error)
{
    Resets *resets = &machine->resets;
    ResetPoint *point = choose_point(resets, state);
    resets->ready = FALSE;
    int fd = vm_rewind(machine->vm, point->checkpoint, error);
    if (fd < 0)
        return FALSE;
    address_space_invalidate(machine->target->space);
    machine->boot = copy_start(&resets->boot);
    machine_open_agent(machine, fd);
    agent_go_on_from(machine->agent, point->mark);
    console_feed(machine->console, point->console, strlen(point->console));
    gint64 resumed_us = g_get_monotonic_time();
    if (!vm_resume(machine->vm, error) || !machine_greet(machine, FALSE, error))
        return FALSE;
    if (machine->guest_clock_us > point->clock_bound_us + most_guest_time_us(resumed_us))
        return runner_fail(error, RUNNER_ERROR_BROKEN, "the guest's clock did not go back");
    machine->boot.reset = TRUE;
    machine->boot.state = point->key ? &point->notes : NULL;
    return TRUE;
}

gboolean machine_try_reset(Machine *machine, const char *identity, const char *state,
                           GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!machine->resets.ready)
        return TRUE;
    if (!machine->options.cold && g_str_equal(identity, machine->resets.identity) &&
        reset(machine, state, &failure))
        return TRUE;
    if (machine->signal) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    if (failure)
        ui_progress(machine->ui, "The VM cannot be reset (%s)", failure->message);
    machine_end_guest(machine);
    console_forget(machine->console);
    return TRUE;
}
