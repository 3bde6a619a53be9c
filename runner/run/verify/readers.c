#include "runner/run/verify/checks.h"

static gboolean same_reading(const PsiReading *a, const PsiReading *b)
{
    gboolean same = a->state == b->state &&
                    memcmp(a->total_ns, b->total_ns, sizeof(a->total_ns)) == 0 &&
                    memcmp(a->averages, b->averages, sizeof(a->averages)) == 0;
    for (guint cpu = 0; same && cpu < a->cpu_count; cpu++) {
        const PsiCpuReading *left = &a->cpus[cpu], *right = &b->cpus[cpu];
        same = left->active == right->active && left->state_start_ns == right->state_start_ns &&
               memcmp(left->times_ns, right->times_ns, sizeof(left->times_ns)) == 0 &&
               memcmp(left->aggregated_ns, right->aggregated_ns, sizeof(left->aggregated_ns)) == 0;
    }
    return same;
}

static void compare_samplers(const Sampler *ours, const Sampler *other, GPtrArray *differences)
{
    if (ours->walk->len != other->walk->len) {
        g_ptr_array_add(differences, g_strdup_printf("one reader finds %u cgroups, the other %u",
                                                     ours->walk->len, other->walk->len));
        return;
    }
    if (ours->clock_ns != other->clock_ns || !same_reading(ours->machine, other->machine))
        g_ptr_array_add(differences, g_strdup("map and peek read the whole machine differently"));
    for (guint i = 0; i < ours->walk->len; i++) {
        const Cgroup *a = ours->walk->pdata[i], *b = other->walk->pdata[i];
        if (a->serial != b->serial || !g_str_equal(a->path, b->path) ||
            (i < other->readings->len &&
             !same_reading(ours->readings->pdata[i], other->readings->pdata[i])))
            g_ptr_array_add(differences,
                            g_strdup_printf("map and peek read %s differently", a->path));
    }
}

gboolean verify_readers(Run *run, Verification *verification, GError **error)
{
    gboolean mapped = g_str_equal(memory_name(run->view.target->memory), "map");
    g_autoptr(GError) failure = NULL;
    g_autoptr(Target) target = machine_new_target(run->machine, mapped ? READER_PEEK : READER_MAP,
                                                  mapped ? error : &failure);
    if (failure)
        run_warn(&run->view, "the readers were not compared: %s", failure->message);
    if (!target)
        return !mapped;
    g_autoptr(Sampler) other = sampler_new(target, run->scenario->root, error);
    if (!other || !sampler_read(other, run->freeze.clock_ns, error))
        return FALSE;
    compare_samplers(run->sampler, other, verification->differences);
    verification->readers_compared = TRUE;
    return TRUE;
}
