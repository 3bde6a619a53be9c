/* Fills the holes in the examples of the loader's tables. */
#include "runner/base/text.h"
#include "runner/hunt/generate/private.h"
#include "runner/scenario/vocabulary.h"

#define FOCUS_CHANCE 0.45

void pieces_declare(Generator *generator)
{
    for (const CgroupFile *file = cgroup_files; file->name; file++) {
        if (!file->examples[0] || !generator_kernel_has(generator, file->feature))
            continue;
        Option option = {.feature = generator_declare(generator, "step set %s", file->name),
                         .odds = file->odds,
                         .row = file};
        g_array_append_val(generator->menus[MENU_CHANGES], option);
        if (file->is_event)
            continue;
        option.feature = generator_declare(generator, "cgroup with %s", file->name);
        g_array_append_val(generator->menus[MENU_SETTINGS], option);
    }
    for (const StepAction *action = step_actions; action->key; action++) {
        for (const StepExample *example = action->examples; example->text; example++) {
            if ((action->acts_on_scheduler && !generator->settings.has_scheduler) ||
                !generator_kernel_has(generator, example->feature))
                continue;
            const char *name = example->name ? example->name : action->key;
            Option option = {.feature = generator_declare(generator, "step %s", name),
                             .odds = example->odds,
                             .row = example};
            g_array_append_val(generator->menus[MENU_STEPS], option);
        }
    }
}

static char *one_name(Sketch *sketch, const GPtrArray *names)
{
    if (names->len == 0)
        return g_strdup("nothing");
    guint index =
        sketch_chance(sketch, FOCUS_CHANCE) ? 0 : sketch_between(sketch, 0, names->len - 1);
    return g_strdup(names->pdata[index]);
}

static char *fill_leaf(Sketch *sketch)
{
    return one_name(sketch, sketch->leaves);
}

static char *fill_cgroup(Sketch *sketch)
{
    return one_name(sketch, sketch->cgroups);
}

static char *fill_name(Sketch *sketch)
{
    return one_name(sketch, sketch->work);
}

static char *fill_target(Sketch *sketch)
{
    return sketch_chance(sketch, 0.5) ? fill_name(sketch) : fill_leaf(sketch);
}

/* Beside a leaf, since a cgroup with tasks cannot hand controllers down. */
static char *fill_new(Sketch *sketch)
{
    g_autofree char *leaf = fill_leaf(sketch);
    const char *slash = strrchr(leaf, '/');
    char *path = g_strdup_printf("%.*snew%u", slash ? (int)(slash + 1 - leaf) : 0, leaf,
                                 sketch->leaves->len);
    g_ptr_array_add(sketch->cgroups, g_strdup(path));
    g_ptr_array_add(sketch->leaves, g_strdup(path));
    return path;
}

static char *fill_body(Sketch *sketch)
{
    return pieces_fill(sketch, sketch_one_of(sketch, WORDS("{}", "{work: [<work>]}",
                                                           "{set: {<setting>}, work: [<work>]}")));
}

/* These terms mean something on most machines, so that a failure can be shrunk to a smaller one. */
static char *fill_cpus(Sketch *sketch)
{
    const VmShape *shape = sketch->shape;
    g_autoptr(GPtrArray) terms = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    const struct {
        const char *term;
        gboolean applies;
    } all[] = {
        {"0", TRUE},
        {"last", TRUE},
        {"all", TRUE},
        {"1", vm_shape_cpus(shape) > 1},
        {"not 0", vm_shape_cpus(shape) > 2},
        {"0-1", vm_shape_cpus(shape) > 2},
        {"'0,last'", vm_shape_cpus(shape) > 2},
        {"thread 1", shape->threads > 1},
        {"llc last", shape->llcs > 1},
        {"node last", shape->nodes > 1},
    };
    for (guint i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].applies)
            g_ptr_array_add(terms, (char *)all[i].term);
    return g_strdup(sketch_one_of(sketch, (const char *const *)terms->pdata));
}

static char *fill_cpu(Sketch *sketch)
{
    const char *offline = draft_get_text(sketch->draft, "offline");
    return g_strdup(offline && sketch_chance(sketch, 0.5)
                        ? offline
                        : sketch_one_of(sketch, WORDS("1", "last")));
}

static char *fill_file(Sketch *sketch, Menu menu)
{
    /* The rounds of a repeated step write to one file. */
    const char *name = g_hash_table_lookup(sketch->holes, "file");
    const CgroupFile *file = cgroup_files;
    while (name && !g_str_equal(file->name, name))
        file++;
    file = name ? file : sketch_draw(sketch, menu);
    if (!file)
        return g_strdup("");
    g_hash_table_insert(sketch->holes, (char *)"file", g_strdup(file->name));
    g_autofree char *value = pieces_fill(sketch, sketch_one_of(sketch, file->examples));
    return g_strdup_printf("%s: %s", file->name, value);
}

static char *fill_setting(Sketch *sketch)
{
    return fill_file(sketch, MENU_SETTINGS);
}

static char *fill_change(Sketch *sketch)
{
    return fill_file(sketch, MENU_CHANGES);
}

static const struct {
    const char *name;
    char *(*fill)(Sketch *sketch);
    gboolean sticks; /* a step's undoing, and its next round, have the same */
} holes[] = {
    {.name = "cgroup", .fill = fill_cgroup, .sticks = TRUE},
    {.name = "leaf", .fill = fill_leaf},                     /* a cgroup that may hold tasks */
    {.name = "new", .fill = fill_new, .sticks = TRUE},       /* the path of a cgroup to come */
    {.name = "body", .fill = fill_body},                     /* of that cgroup */
    {.name = "name", .fill = fill_name, .sticks = TRUE},     /* of a work item */
    {.name = "target", .fill = fill_target, .sticks = TRUE}, /* that, or a leaf */
    {.name = "work", .fill = work_make_up},
    {.name = "cpus", .fill = fill_cpus},
    {.name = "cpu", .fill = fill_cpu, .sticks = TRUE}, /* that can go offline */
    {.name = "setting", .fill = fill_setting},         /* FILE: VALUE */
    {.name = "change", .fill = fill_change},           /* the same, in a step */
};

static char *fill_hole(Sketch *sketch, const char *name)
{
    const char *earlier = g_hash_table_lookup(sketch->holes, name);
    if (earlier)
        return g_strdup(earlier);
    for (guint i = 0; i < G_N_ELEMENTS(holes); i++) {
        if (!g_str_equal(holes[i].name, name))
            continue;
        char *text = holes[i].fill(sketch);
        if (holes[i].sticks)
            g_hash_table_insert(sketch->holes, (char *)holes[i].name, g_strdup(text));
        return text;
    }
    g_error("an example has the unknown hole <%s>", name);
}

char *pieces_fill(Sketch *sketch, const char *pattern)
{
    g_auto(GStrv) parts = g_strsplit_set(pattern, "<>", -1);
    GString *text = g_string_new(NULL);
    for (guint i = 0; parts[i]; i++) {
        g_autofree char *filling = i % 2 ? fill_hole(sketch, parts[i]) : NULL;
        g_string_append(text, filling ? filling : parts[i]);
    }
    return g_string_free(text, FALSE);
}
