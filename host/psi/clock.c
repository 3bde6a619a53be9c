#include "host/psi/clock.h"

static const FieldSpec clock_fields[] = {REQUIRED(GuestClock, clock, "rq", "clock")};

gboolean guest_clock_init(GuestClock *clock, Target *target, GError **error)
{
    clock->target = target;
    return LAYOUT_RESOLVE(target->types, clock_fields, clock, error) &&
           symbols_lookup(target->symbols, "runqueues", &clock->runqueues, error);
}

gboolean guest_clock_read(const GuestClock *clock, guint64 *now_ns, GError **error)
{
    g_auto(Reader) reader = {.target = clock->target};
    *now_ns = 0;
    for (guint cpu = 0; cpu < clock->target->cpu_count; cpu++) {
        VirtAddr runqueue = target_percpu(clock->target, clock->runqueues, cpu);
        guint64 cpu_ns = reader_uint(&reader, runqueue, clock->clock);
        *now_ns = MAX(*now_ns, cpu_ns);
    }
    return reader_check(&reader, error);
}
