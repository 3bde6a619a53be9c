/* The walk, the read and the fold together, as a run drives them. */
#include "runner/run/sampler.h"
#include "tests/host/psi/world.h"
#include "tests/support/test.h"

#define MS G_GUINT64_CONSTANT(1000000)

typedef struct {
    World *world;
    Sampler *sampler;
    Ledger *ledger;
} Bench;

static Bench start(World *world)
{
    g_autoptr(GError) error = NULL;
    Sampler *sampler = test_keep(sampler_new(fake_target(world->fake), "nested/workload", &error));
    assert_no_error(error);
    Ledger *ledger = test_keep(ledger_new());
    sampler_declare_absent(sampler, ledger);
    return (Bench){world, sampler, ledger};
}

/* Returns the error's message, or NULL. */
static const char *freeze(Bench *bench, guint64 now_ms)
{
    World *world = bench->world;
    fake_set(world->fake, fake_percpu(world->fake, world->runqueues, 1), "rq", "clock",
             now_ms * MS);
    fake_target(world->fake);
    guint64 previous_ns = bench->ledger->now_us * 1000;
    g_autoptr(GError) error = NULL;
    if (!sampler_read(bench->sampler, 0, &error))
        return test_format("%s", error->message);
    ledger_begin_freeze(bench->ledger, bench->sampler->clock_ns / 1000);
    sampler_fold(bench->sampler, bench->ledger, previous_ns, G_USEC_PER_SEC);
    return NULL;
}

static char *paths(const Bench *bench)
{
    char *text = test_format("%s", "");
    for (guint i = 0; i < bench->ledger->live->len; i++) {
        const Subject *subject = bench->ledger->live->pdata[i];
        text = test_format("%s %s%s", text, subject->path, subject->leaf ? "" : "+");
    }
    return text;
}

static const Series *cpu_some(const Bench *bench, guint index)
{
    return ledger_series(bench->ledger->cgroups->pdata[index],
                         ledger_metric(bench->ledger, "cpu.some"));
}

TEST(finds_the_online_cgroups_under_a_nested_root)
{
    World *world = world_new(TRUE);
    world_add_cgroup(world, world_add_cgroup(world, world->workload, "batch"), "a");
    VirtAddr web = world_add_cgroup(world, world->workload, "web");
    fake_set(world->fake, world_add_cgroup(world, web, "dying"), "cgroup", "self.flags", 0);
    Bench bench = start(world);
    ck_assert_pstr_eq(freeze(&bench, 0), NULL);
    ck_assert_str_eq(paths(&bench), " .+ batch+ batch/a web");
}

TEST_EACH(a_reused_address_is_a_new_cgroup_that_counts_from_zero, "old layout", "new layout")
{
    World *world = world_new(param[0] == 'n');
    VirtAddr web = world_add_cgroup(world, world->workload, "web");
    world_stall(world, web, 0);
    Bench bench = start(world);
    freeze(&bench, 0);
    freeze(&bench, 300);
    world_reuse_cgroup(world, web, "web");
    world_stall(world, web, 350 * MS);
    freeze(&bench, 400);

    ck_assert_uint_eq(bench.ledger->cgroups->len, 3);
    const Subject *first = bench.ledger->cgroups->pdata[1],
                  *second = bench.ledger->cgroups->pdata[2];
    ck_assert(!first->alive && !first->complete && second->alive && second->complete);
    ck_assert_ptr_eq(ledger_find_path(bench.ledger, "web"), second);
    ck_assert_double_eq(cpu_some(&bench, 1)->value, 300000);
    ck_assert_double_eq(cpu_some(&bench, 2)->value, 50000);
    ck_assert_int_eq(ledger_metric(bench.ledger, "irq.full")->absent == NULL, param[0] == 'n');
}

TEST_EACH(a_freeze_inside_an_update_is_torn, "group seqcount", "shared seqcount", "aggregator")
{
    World *world = world_new(param[0] == 's');
    Bench bench = start(world);
    freeze(&bench, 0);
    ck_assert(!bench.sampler->torn);
    if (param[0] == 'g')
        fake_set(world->fake, world_group_cpu(world, world->workload, 1), "psi_group_cpu", "seq",
                 7);
    else if (param[0] == 's')
        fake_set(world->fake, fake_percpu(world->fake, world->psi_seq, 1), "seqcount", "sequence",
                 7);
    else
        fake_set(world->fake, world_group(world, world->workload), "psi_group", "avgs_lock",
                 0x1000);
    freeze(&bench, 100);
    ck_assert(bench.sampler->torn);
    ck_assert(!((Subject *)bench.ledger->live->pdata[0])->psi->kernel_is_fresh);
}

TEST_EACH(a_cycle_is_an_error, "sibling", "dying sibling", "child")
{
    World *world = world_new(TRUE);
    VirtAddr a = world_add_cgroup(world, world->workload, "a");
    VirtAddr looped = param[0] == 'c' ? world->workload : a;
    fake_set(world->fake, a, "cgroup", param[0] == 'c' ? "self.children.next" : "self.sibling.next",
             fake_member(world->fake, looped, "cgroup", "self.sibling").value);
    if (param[0] == 'd')
        fake_set(world->fake, a, "cgroup", "self.flags", 0);
    Bench bench = start(world);
    assert_contains(freeze(&bench, 0), "cycle");
}

TEST_EACH(a_wild_pointer_is_an_error, "self.children.next", "self.sibling.next", "kn", "psi")
{
    World *world = world_new(TRUE);
    fake_set(world->fake, world_add_cgroup(world, world->workload, "a"), "cgroup", param,
             0xdead000000000100);
    Bench bench = start(world);
    assert_contains(freeze(&bench, 0), "is not mapped");
}

TEST(irq_pressure_is_withdrawn_when_the_kernel_stops_counting_it)
{
    World *world = world_new(TRUE);
    VirtAddr accounting = fake_symbol(world->fake, "sched_clock_irqtime", 4);
    fake_write(world->fake, accounting, &(guint32){1}, 4);
    VirtAddr gone = world_add_cgroup(world, world->workload, "gone");
    Bench bench = start(world);
    const Metric *irq = ledger_metric(bench.ledger, "irq.full");
    freeze(&bench, 0);
    freeze(&bench, 100);
    fake_set(world->fake, gone, "cgroup", "self.flags", 0);
    freeze(&bench, 200);
    const Subject *subjects[] = {bench.ledger->machine, bench.ledger->cgroups->pdata[0],
                                 bench.ledger->cgroups->pdata[1]};
    for (guint i = 0; i < G_N_ELEMENTS(subjects); i++)
        ck_assert_ptr_nonnull(series_summary(ledger_series(subjects[i], irq), WHOLE_RUN));

    fake_write(world->fake, accounting, &(guint32){0}, 4);
    freeze(&bench, 300);
    assert_contains(irq->absent, "IRQ time accounting off");
    for (guint i = 0; i < G_N_ELEMENTS(subjects); i++)
        ck_assert_ptr_null(series_summary(ledger_series(subjects[i], irq), WHOLE_RUN));
    ck_assert_ptr_nonnull(series_summary(cpu_some(&bench, 0), WHOLE_RUN));
}

TEST(pressure_that_is_switched_off_is_absent)
{
    World *world = world_new(TRUE);
    fake_set(world->fake, world_group(world, world->workload), "psi_group", "enabled", 0);
    Bench bench = start(world);
    freeze(&bench, 0);
    freeze(&bench, 100);
    assert_contains(cpu_some(&bench, 0)->absent, "cgroup.pressure");
    ck_assert_ptr_null(series_summary(cpu_some(&bench, 0), WHOLE_RUN));

    fake_write(world->fake, world->psi_disabled, &(guint32){1}, 4);
    assert_contains(ledger_metric(start(world).ledger, "io.full")->absent, "psi=0");
}
