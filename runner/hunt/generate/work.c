/* Makes up a work item, from the table of kinds and the ranges of their parameters. */
#include "guest/workloads/kinds.h"
#include "runner/base/text.h"
#include "runner/hunt/generate/private.h"
#include "runner/scenario/vocabulary.h"

#define PARAM_CHANCE 0.4
#define LARGEST_TEAM 8
#define LARGEST_EDGE 20
#define SLICE_US 20000

#define COMMAND "run: 'while :; do /bin/true; done', status: any"

/* What sets a kind apart. One that is not here has odds of 1, and any values in its ranges. */
static const struct {
    const char *kind;
    double odds;
    const char *fixed; /* parameters that are not drawn, since others could starve every task */
    const char *feature;
} kind_notes[] = {
    {.kind = "spin", .odds = 6},
    {.kind = "bursty", .odds = 3},
    {.kind = "fork", .odds = 2},
    {.kind = "affinity-churn", .odds = 2},
    {.kind = "cgroup-churn", .odds = 2},
    {.kind = "policy-churn", .odds = 1, .fixed = "busy: 1ms"},
    {.kind = "interrupts", .odds = 0.5, .fixed = "period: 20ms, waiters: 10"},
    {.kind = "cache", .odds = 0.3, .fixed = "size: 1M"},
    {.kind = "page-fault", .odds = 0.5},
    {.kind = "memory", .odds = 0.3, .fixed = "size: 8M, swap: false", .feature = "virtio_blk"},
    {.kind = "io", .odds = 0.5, .feature = "virtio_blk"},
};

/* A key that any work item may have. */
typedef struct {
    const char *name, *key;
    double probability;
    const char *values[8];
    gboolean is_for_workers; /* a command cannot have it */
} WorkTrait;

static const WorkTrait traits[] = {
    {.name = "several copies",
     .key = "count",
     .probability = 0.5,
     .values = {"2", "2", "3", "per-cpu", "per-cpu", "2 per cpu"}},
    {.name = "a nice value below 0",
     .key = "nice",
     .probability = 0.12,
     .values = {"-20", "-10", "-5", "-1"}},
    {.name = "a nice value above 0",
     .key = "nice",
     .probability = 0.14,
     .values = {"19", "10", "5", "1"}},
    {.name = "an affinity", .key = "affinity", .probability = 0.2, .values = {"<cpus>"}},
    {.name = "pinned tasks", .key = "pin", .probability = 0.08, .values = {"true"}},
    {.name = "threads",
     .key = "threads",
     .probability = 0.2,
     .values = {"true"},
     .is_for_workers = TRUE},
    {.name = "a name of its own",
     .key = "comm",
     .probability = 0.02,
     .values = {"x", "fifteen-letters"},
     .is_for_workers = TRUE},
    {.name = "an early end",
     .key = "for",
     .probability = 0.15,
     .values = {"1ms", "100ms", "200ms", "300ms", "400ms", "500ms", "700ms"}},
};

static int find_notes(const WorkKind *kind)
{
    for (guint i = 0; i < G_N_ELEMENTS(kind_notes); i++)
        if (g_str_equal(kind_notes[i].kind, kind->name))
            return (int)i;
    return -1;
}

static void offer(Generator *generator, Menu menu, Option option)
{
    g_array_append_val(generator->menus[menu], option);
}

void work_declare(Generator *generator)
{
    for (const WorkKind *kind = work_kinds; kind->name; kind++) {
        int notes = find_notes(kind);
        if (notes < 0 || generator_kernel_has(generator, kind_notes[notes].feature))
            offer(generator, MENU_KINDS,
                  (Option){.feature = generator_declare(generator, "kind %s", kind->name),
                           .odds = notes < 0 ? 1 : kind_notes[notes].odds,
                           .row = kind});
    }
    offer(generator, MENU_KINDS,
          (Option){.feature = generator_declare(generator, "a command"), .odds = 1});
    for (guint policy = 0; policy_names[policy]; policy++)
        if (policy != SPAWN_POLICY_EXT || generator_kernel_has(generator, "sched_ext"))
            offer(
                generator, MENU_POLICIES,
                (Option){.feature = generator_declare(generator, "policy %s", policy_names[policy]),
                         .odds = policy == SPAWN_POLICY_OTHER ? 20 : 1,
                         .row = policy_names[policy]});
    for (const WorkTrait *trait = traits; trait < traits + G_N_ELEMENTS(traits); trait++)
        offer(generator, MENU_TRAITS,
              (Option){.feature = generator_declare(generator, "work with %s", trait->name),
                       .odds = trait->probability,
                       .row = trait});
}

/* One of the ends of its range, or where that is far away, a large value that is still quick. */
static char *edge_value(Sketch *sketch, const WorkParam *param)
{
    gboolean low = sketch_chance(sketch, 0.5);
    guint64 high = param->type == WORK_PARAM_DURATION ? SLICE_US
                   : param->type == WORK_PARAM_SIZE   ? 2 * param->fallback
                   : param->max <= LARGEST_EDGE       ? param->max
                                                      : LARGEST_TEAM;
    guint64 value = CLAMP(low ? 0 : high, param->min, param->max);
    switch (param->type) {
    case WORK_PARAM_FLAG:
        return g_strdup(param->fallback ? "false" : "true");
    case WORK_PARAM_DURATION:
        return value % 1000 ? g_strdup_printf("%" G_GUINT64_FORMAT "us", value)
                            : g_strdup_printf("%" G_GUINT64_FORMAT "ms", value / 1000);
    default:
        return g_strdup_printf("%" G_GUINT64_FORMAT, value);
    }
}

static void append_kind(Sketch *sketch, const WorkKind *kind, GString *text)
{
    int notes = find_notes(kind);
    const char *fixed = notes < 0 ? NULL : kind_notes[notes].fixed;
    g_string_append_printf(text, "kind: %s%s%s", kind->name, fixed ? ", " : "", fixed ? fixed : "");
    for (const WorkParam *param = kind->params; param->name; param++) {
        if ((fixed && strstr(fixed, param->name)) || !sketch_chance(sketch, PARAM_CHANCE))
            continue;
        g_autofree char *value = edge_value(sketch, param);
        g_string_append_printf(text, ", %s: %s", param->name, value);
    }
}

static void append_traits(Sketch *sketch, const WorkKind *kind, GString *text)
{
    const GArray *menu = sketch->generator->menus[MENU_TRAITS];
    const char *latest_key = "";
    for (guint i = 0; i < menu->len; i++) {
        const Option *option = &g_array_index(menu, Option, i);
        const WorkTrait *trait = option->row;
        if ((trait->is_for_workers && !kind) || g_str_equal(trait->key, latest_key) ||
            !sketch_takes(sketch, option->feature, option->odds))
            continue;
        g_autofree char *value = pieces_fill(sketch, sketch_one_of(sketch, trait->values));
        g_string_append_printf(text, ", %s: %s", trait->key, value);
        latest_key = trait->key;
    }
}

char *work_make_up(Sketch *sketch)
{
    char *name = g_strdup_printf("w%u", sketch->work->len + 1);
    g_ptr_array_add(sketch->work, name);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "{name: %s, ", name);

    const WorkKind *kind = sketch_draw(sketch, MENU_KINDS);
    if (kind)
        append_kind(sketch, kind, text);
    else
        g_string_append(text, COMMAND);
    const char *policy = sketch_draw(sketch, MENU_POLICIES);
    if (policy != policy_names[SPAWN_POLICY_OTHER])
        g_string_append_printf(text, ", policy: %s", policy);
    /* At 99 it would keep the agent from stopping it. */
    if ((policy == policy_names[SPAWN_POLICY_FIFO] || policy == policy_names[SPAWN_POLICY_RR]) &&
        sketch_chance(sketch, PARAM_CHANCE))
        g_string_append(text, ", priority: 98");
    append_traits(sketch, kind, text);
    return g_string_free(g_string_append_c(text, '}'), FALSE);
}
