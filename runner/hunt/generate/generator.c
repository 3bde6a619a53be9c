/* Builds a scenario piece by piece. Each piece is drawn blindly, and stays only if the scenario
 * then loads and its course shows nothing that the guest would refuse. */
#include "runner/base/text.h"
#include "runner/hunt/generate/private.h"
#include "runner/hunt/generate/starvation.h"
#include "runner/scenario/vocabulary.h"

/* Time for the turmoil, and then for a stall that began in it. A hunt ends a calm run early. */
#define DURATION "4s"
#define TICK_MS 100
#define LAST_TICK 8
#define REALTIME_MS 300
G_STATIC_ASSERT((LAST_TICK * TICK_MS + REALTIME_MS) * 1000 <= COURSE_TURMOIL_US + COURSE_SPARE_US);

#define BATCH_SCENARIOS 8
#define CHEAP_CPUS 7
#define TRIES 12
#define BASE_NOVELTY 0.15 /* of an option that makes no new pair */

#define NESTED "nested cgroups"
#define MANY "many cgroups"
#define OFFLINE_AT_START "a CPU offline at the start"
#define REPEATED "a repeated step"

GQuark generator_declare(Generator *generator, const char *format, ...)
{
    g_autofree char *name = TEXT_FORMAT_REST(format);
    features_add(generator->features, g_quark_from_string(name));
    return g_quark_from_string(name);
}

gboolean generator_kernel_has(const Generator *generator, const char *feature)
{
    const Kernel *kernel = generator->settings.kernel;
    return !kernel || !feature || kernel_has_feature(kernel, feature, NULL);
}

gboolean sketch_chance(Sketch *sketch, double probability)
{
    return g_rand_double(sketch->generator->random) < probability;
}

guint sketch_between(Sketch *sketch, guint least, guint most)
{
    return g_rand_int_range(sketch->generator->random, (int)least, (int)most + 1);
}

const char *sketch_one_of(Sketch *sketch, const char *const *words)
{
    return words[sketch_between(sketch, 0, g_strv_length((char **)words) - 1)];
}

const void *sketch_draw(Sketch *sketch, Menu menu)
{
    const Generator *generator = sketch->generator;
    const Option *chosen = NULL;
    double total = 0;
    for (guint i = 0; i < generator->menus[menu]->len; i++) {
        const Option *option = &g_array_index(generator->menus[menu], Option, i);
        double odds =
            option->odds * (BASE_NOVELTY + coverage_novelty(generator->coverage, option->feature,
                                                            sketch->features));
        total += odds;
        if (sketch_chance(sketch, odds / total))
            chosen = option;
    }
    if (chosen)
        features_add(sketch->features, chosen->feature);
    return chosen ? chosen->row : NULL;
}

gboolean sketch_takes(Sketch *sketch, GQuark feature, double probability)
{
    double novelty = coverage_novelty(sketch->generator->coverage, feature, sketch->features);
    if (!sketch_chance(sketch, probability * (1 + novelty / 2)))
        return FALSE;
    features_add(sketch->features, feature);
    return TRUE;
}

Draft *sketch_list(Sketch *sketch, const char *key)
{
    Draft *list = draft_get(sketch->draft, key);
    return list ? list : draft_put(sketch->draft, key, draft_new("[]"));
}

static Scenario *load(const Sketch *sketch)
{
    g_autofree char *text = draft_write(sketch->draft);
    return scenario_parse("sketch", text, NULL, NULL);
}

/* FALSE if @culprit is not one of the items that were drawn. */
static gboolean cut_short(Sketch *sketch, const Course *course, const Work *culprit)
{
    guint64 left_us = COURSE_TURMOIL_US - course_work(course, culprit->index)->last_start_us;
    guint for_ms = work_is_realtime(culprit) ? REALTIME_MS : left_us / 1000;
    g_autoptr(GPtrArray) nodes = draft_nodes(sketch->draft);
    for (guint i = 0; culprit->is_named && i < nodes->len; i++) {
        if (g_strcmp0(draft_get_text(nodes->pdata[i], "name"), culprit->name) == 0) {
            draft_put(nodes->pdata[i], "for", draft_new("%ums", for_ms));
            return TRUE;
        }
    }
    return FALSE;
}

/* Whether the sketch is a sound scenario, once work that would starve others has been cut short. */
static gboolean settle(Sketch *sketch)
{
    for (;;) {
        g_autoptr(Scenario) scenario = load(sketch);
        g_autoptr(Course) course = scenario ? course_new(scenario) : NULL;
        if (!course || course->refusal || course->has_idle_step)
            return FALSE;
        /* The scheduler that is swapped in has claimed nothing. */
        if (scenario->needs && course->swaps_scheduler)
            return FALSE;
        guint tasks = 0;
        for (guint i = 0; i < course->work->len; i++)
            tasks += course_work(course, i)->tasks;
        if (tasks > 16 + 6 * vm_shape_cpus(sketch->shape))
            return FALSE;
        const Work *culprit = starvation_find_culprit(course);
        if (!culprit || !cut_short(sketch, course, culprit))
            return !culprit;
    }
}

/* Adds a piece, or returns FALSE to add none. */
typedef gboolean (*Proposal)(Sketch *sketch);

static void add_piece(Sketch *sketch, Proposal propose, guint tries)
{
    GPtrArray *names[] = {sketch->cgroups, sketch->leaves, sketch->work};
    guint counts[] = {sketch->cgroups->len, sketch->leaves->len, sketch->work->len};
    guint features = sketch->features->len;
    while (tries-- > 0) {
        g_autoptr(Draft) before = draft_copy(sketch->draft);
        g_hash_table_remove_all(sketch->holes);
        if (!propose(sketch) || settle(sketch))
            return;
        draft_free(sketch->draft);
        sketch->draft = g_steal_pointer(&before);
        for (guint i = 0; i < G_N_ELEMENTS(names); i++)
            g_ptr_array_set_size(names[i], (int)counts[i]);
        while (sketch->features->len > features) {
            GQuark feature = g_array_index(sketch->features, GQuark, sketch->features->len - 1);
            g_array_set_size(sketch->features, sketch->features->len - 1);
            coverage_refuse(sketch->generator->coverage, feature, sketch->features);
        }
    }
}

static void add_tree(Sketch *sketch)
{
    static const char *const flat[] = {"a", "a b", "a b", "a b", "a b c", NULL};
    static const char *const nested[] = {"p/a p/b",   "p/a b",           "p/a p/b c", "p/a q/b",
                                         "p/q/a p/b", "p/q/r/s/a p/q/b", NULL};
    gboolean nests = sketch_takes(sketch, g_quark_from_string(NESTED), 0.35);
    g_auto(GStrv) leaves = g_strsplit(sketch_one_of(sketch, nests ? nested : flat), " ", -1);
    Draft *cgroups = draft_get(sketch->draft, "cgroups");
    for (char **leaf = leaves; *leaf; leaf++) {
        g_ptr_array_add(sketch->leaves, g_strdup(*leaf));
        g_ptr_array_add(sketch->cgroups, g_strdup(*leaf));
        for (const char *slash = *leaf; (slash = strchr(slash, '/')); slash++) {
            g_autofree char *parent = g_strndup(*leaf, slash - *leaf);
            if (draft_get(cgroups, parent))
                continue;
            draft_put(cgroups, parent, draft_new("{}"));
            g_ptr_array_add(sketch->cgroups, g_steal_pointer(&parent));
        }
        draft_put(cgroups, *leaf, draft_new("{}"));
    }
}

static gboolean propose_crowd(Sketch *sketch)
{
    if (!sketch_takes(sketch, g_quark_from_string(MANY), 0.04))
        return FALSE;
    draft_put(draft_get(sketch->draft, "cgroups"), "crowd",
              draft_new("%s", sketch_one_of(sketch, WORDS("{count: 70}",
                                                          "{count: 12, work: [{kind: bursty}]}"))));
    return TRUE;
}

static gboolean propose_offline(Sketch *sketch)
{
    if (!generator_kernel_has(sketch->generator, "cpu_hotplug") ||
        !sketch_takes(sketch, g_quark_from_string(OFFLINE_AT_START), 0.07))
        return FALSE;
    draft_put(sketch->draft, "offline", draft_new("1"));
    return TRUE;
}

/* The map or list under @key in the cgroup that fills @hole. It is made from @empty if need be. */
static Draft *part_of_cgroup(Sketch *sketch, const char *hole, const char *key, const char *empty)
{
    g_autofree char *path = pieces_fill(sketch, hole);
    Draft *cgroup = draft_get(draft_get(sketch->draft, "cgroups"), path);
    Draft *part = draft_get(cgroup, key);
    return part ? part : draft_put(cgroup, key, draft_new("%s", empty));
}

static gboolean propose_setting(Sketch *sketch)
{
    g_autofree char *text = pieces_fill(sketch, "{<setting>}");
    g_autoptr(Draft) drawn = draft_new("%s", text);
    if (drawn->children->len == 0)
        return FALSE;
    Draft *setting = draft_child(drawn, 0);
    draft_put(part_of_cgroup(sketch, "<cgroup>", "set", "{}"), setting->key, setting);
    return TRUE;
}

/* The first item goes into the first leaf, since those two are what most steps act on. */
static gboolean propose_work(Sketch *sketch)
{
    const char *leaf = sketch->work->len ? "<leaf>" : sketch->leaves->pdata[0];
    g_autofree char *text = work_make_up(sketch);
    draft_insert(part_of_cgroup(sketch, leaf, "work", "[]"), -1, draft_new("%s", text));
    return TRUE;
}

static guint time_of_step(const Draft *step)
{
    return g_ascii_strtoull(draft_get_text(step, "at"), NULL, 10);
}

static void insert_step(Sketch *sketch, guint tick, const char *text)
{
    Draft *steps = sketch_list(sketch, "steps");
    Draft *step = draft_new("{at: %ums, %s}", tick * TICK_MS, text);
    guint index = steps->children->len;
    while (index > 0 && time_of_step(draft_child(steps, index - 1)) > time_of_step(step))
        index--;
    draft_insert(steps, (int)index, step);
}

/* Times are whole ticks, as is each `for`, so that things often happen at once. */
static gboolean propose_step(Sketch *sketch)
{
    const StepExample *example = sketch_draw(sketch, MENU_STEPS);
    g_autofree char *first = pieces_fill(sketch, example->text);
    /* Only what is drawn often is quick enough to repeat. */
    if (example->odds >= 2 && sketch_takes(sketch, g_quark_from_string(REPEATED), 0.2)) {
        g_autofree char *second =
            pieces_fill(sketch, example->undo ? example->undo : example->text);
        g_autofree char *rounds =
            g_strdup_printf("every: %ums, repeat: 3, steps: [{%s}, {at: %ums, %s}]", 2 * TICK_MS,
                            first, TICK_MS, second);
        insert_step(sketch, sketch_between(sketch, 1, LAST_TICK - 5), rounds);
        return TRUE;
    }
    gboolean undoes = example->undo && (example->must_undo || sketch_chance(sketch, 0.75));
    guint tick = sketch_between(sketch, 1, undoes ? LAST_TICK - 2 : LAST_TICK);
    insert_step(sketch, tick, first);
    if (undoes) {
        g_autofree char *undo = pieces_fill(sketch, example->undo);
        insert_step(sketch, sketch_between(sketch, tick + 1, LAST_TICK), undo);
    }
    return TRUE;
}

static void add_pieces(Sketch *sketch, Proposal propose, guint least, guint most)
{
    for (guint count = sketch_between(sketch, least, most); count > 0; count--)
        add_piece(sketch, propose, TRIES);
}

static Generated *make_up(Generator *generator, const MachineOption *machine)
{
    g_autoptr(GPtrArray) cgroups = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) leaves = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) work = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) holes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Sketch sketch = {
        .generator = generator,
        .shape = &machine->shape,
        .draft = draft_new("machine: %s\nduration: " DURATION "\n%scgroups: {}", machine->text,
                           vm_shape_cpus(&machine->shape) > CHEAP_CPUS ? "stretch: true\n" : ""),
        .features = g_array_copy(machine->features),
        .cgroups = cgroups,
        .leaves = leaves,
        .work = work,
        .holes = holes};

    add_piece(&sketch, propose_offline, 1);
    add_tree(&sketch);
    add_piece(&sketch, propose_crowd, 1);
    add_piece(&sketch, oracles_add_contest, 1);
    add_pieces(&sketch, propose_setting, 1, 3);
    add_pieces(&sketch, propose_work, 2, 4);
    add_pieces(&sketch, propose_step, 2, 6);
    g_autoptr(Scenario) scenario = load(&sketch);
    g_autoptr(Course) course = course_new(scenario);
    oracles_add_checks(&sketch, course);
    for (const char *const *key = WORDS("cgroups", "steps", "expect"); *key; key++)
        if (draft_get(sketch.draft, *key))
            draft_insert(sketch.draft, -1, draft_get(sketch.draft, *key));

    coverage_add(generator->coverage, sketch.features);
    Generated generated = {
        .draft = sketch.draft, .features = sketch.features, .number = ++generator->count};
    return g_memdup2(&generated, sizeof generated);
}

void generated_free(Generated *generated)
{
    draft_free(generated->draft);
    g_array_unref(generated->features);
    g_free(generated);
}

void generator_add_batch(Generator *generator, GQueue *batch)
{
    const MachineOption *machine = machines_draw(generator);
    guint count = BATCH_SCENARIOS / (vm_shape_cpus(&machine->shape) > CHEAP_CPUS ? 2 : 1);
    while (count-- > 0)
        g_queue_push_tail(batch, make_up(generator, machine));
}

Generator *generator_new(const GeneratorSettings *settings)
{
    const guint32 seeds[] = {settings->seed, settings->seed >> 32, settings->shard};
    Generator *generator = g_new(Generator, 1);
    *generator = (Generator){.settings = *settings,
                             .random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds)),
                             .coverage = coverage_new(),
                             .features = features_new()};
    for (Menu menu = 0; menu < MENU_COUNT; menu++)
        generator->menus[menu] = g_array_new(FALSE, FALSE, sizeof(Option));
    machines_declare(generator);
    for (const char *const *name = WORDS(NESTED, MANY, REPEATED); *name; name++)
        generator_declare(generator, "%s", *name);
    if (generator_kernel_has(generator, "cpu_hotplug"))
        generator_declare(generator, OFFLINE_AT_START);
    work_declare(generator);
    pieces_declare(generator);
    oracles_declare(generator);
    return generator;
}

void generator_free(Generator *generator)
{
    for (Menu menu = 0; menu < MENU_COUNT; menu++)
        g_array_unref(generator->menus[menu]);
    g_array_unref(generator->machines);
    g_array_unref(generator->features);
    coverage_free(generator->coverage);
    g_rand_free(generator->random);
    g_free(generator);
}

const GArray *generator_features(const Generator *generator)
{
    return generator->features;
}

/* Two traits of machines can occur together only if one of the machines has both. */
guint generator_pair_count(const Generator *generator)
{
    g_autoptr(Coverage) machines = coverage_new();
    for (guint i = 0; i < generator->machines->len; i++)
        coverage_add(machines, g_array_index(generator->machines, MachineOption, i).features);
    guint all = generator->features->len, traits = 0;
    for (guint i = 0; i < all; i++) {
        GQuark feature = g_array_index(generator->features, GQuark, i);
        traits += coverage_count(machines, feature, feature) > 0;
    }
    return all * (all - 1) / 2 - traits * (traits - 1) / 2 + coverage_pairs(machines);
}
