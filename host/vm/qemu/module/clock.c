#include "host/vm/qemu/module/clock.h"

#include "host/vm/qemu/module/internals.h"

#define BEFORE_DEVICES (-1)

typedef struct {
    void (*on_state_change)(QemuStateHandler *handler, void *data, int priority);
    bool (*is_running)(void);
    QemuCpu *(*get_cpu)(int index);
    void (*queue_work)(QemuCpu *cpu, void (*work)(QemuCpu *, void *), void *data);
    void (*start_clock)(void);
    void (*stop_clock)(void);
} LateClock;

#define AT(member) offsetof(LateClock, member)

static const QemuFunction functions[] = {
    {.slot = AT(on_state_change), .name = "qemu_add_vm_change_state_handler_prio"},
    {.slot = AT(is_running), .name = "runstate_is_running"},
    {.slot = AT(get_cpu), .name = "qemu_get_cpu"},
    {.slot = AT(queue_work), .name = "async_run_on_cpu"},
    {.slot = AT(start_clock), .name = "cpu_enable_ticks"},
    {.slot = AT(stop_clock), .name = "cpu_disable_ticks"},
};

/* The guest may have been stopped again by now. */
static void start_clock(G_GNUC_UNUSED QemuCpu *cpu, void *data)
{
    const LateClock *clock = data;
    if (clock->is_running())
        clock->start_clock();
}

static void hold_clock(void *data, bool running, G_GNUC_UNUSED int state)
{
    const LateClock *clock = data;
    if (!running)
        return;
    clock->stop_clock();
    clock->queue_work(clock->get_cpu(0), start_clock, data);
}

void late_clock_start(void)
{
    LateClock clock;
    if (qemu_try_functions(&clock, functions, G_N_ELEMENTS(functions)))
        clock.on_state_change(hold_clock, g_memdup2(&clock, sizeof clock), BEFORE_DEVICES);
}
