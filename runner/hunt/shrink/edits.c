#include "runner/hunt/shrink/edits.h"

#include "runner/base/text.h"
#include "runner/base/units.h"

#define SHORT_DURATION_US (4 * G_USEC_PER_SEC)
#define LEAST_TO_HALVE 4 /* items of one list */

struct Edit {
    void (*change)(Draft *node, const Edit *edit); /* in a copy of the draft */
    guint id;
    guint first, count; /* of the node's children */
    char *text;
    gboolean is_bare; /* a spinner keeps nothing of the work that it replaces */
    gboolean may_orphan;
    char *key;
};

static void edit_free(void *data)
{
    Edit *edit = data;
    g_free(edit->text);
    g_free(edit->key);
    g_free(edit);
}

/* @what tells the edit from the others of @node. */
static void add(GPtrArray *edits, const Draft *node, const char *what, Edit edit)
{
    edit.id = node->id;
    edit.text = g_strdup(edit.text);
    edit.key = g_strdup_printf("%u %s %s", node->id, what, edit.text ? edit.text : "");
    g_ptr_array_add(edits, g_memdup2(&edit, sizeof edit));
}

static gboolean has_key(const Draft *node, const char *const *keys)
{
    return node && node->key && g_strv_contains(keys, node->key);
}

static gboolean is_cgroup(const Draft *node)
{
    return node->parent && has_key(node->parent, WORDS("cgroups", "create"));
}

static gboolean is_below(const Draft *node, const char *const *keys)
{
    return node->parent && (has_key(node->parent, keys) || is_below(node->parent, keys));
}

static void remove_children(Draft *node, const Edit *edit)
{
    for (guint i = 0; i < edit->count; i++)
        draft_free(draft_child(node, edit->first));
}

static void add_removal(GPtrArray *edits, const Draft *parent, guint first, guint count)
{
    const Draft *child = draft_child(parent, first);
    g_autofree char *what =
        g_strdup_printf("without %u to %u", child->id, draft_child(parent, first + count - 1)->id);
    gboolean is_step = has_key(parent, WORDS("steps")) && !parent->parent->parent;
    add(edits, parent, what,
        (Edit){.change = remove_children,
               .first = first,
               .count = count,
               .may_orphan = !has_key(child, WORDS("name")) &&
                             (is_step || !is_below(child, WORDS("steps")))});
}

/* The last child goes with its parent. What is judged, and what a command is given, stay whole. */
static void add_removals(GPtrArray *edits, const Draft *parent)
{
    const char *const *whole = WORDS("run", "scheduler", "trace", "machine");
    guint count = parent->children->len;
    if ((count == 1 && !is_cgroup(parent)) || has_key(parent, whole) || is_below(parent, whole) ||
        is_below(parent, WORDS("expect")))
        return;
    gboolean is_series = parent->kind == DRAFT_LIST || has_key(parent, WORDS("cgroups"));
    for (guint size = count / 2; is_series && count >= LEAST_TO_HALVE && size > 1; size /= 2)
        for (guint end = count; end >= size; end -= size)
            add_removal(edits, parent, end - size, size);
    for (guint i = count; i-- > 0;)
        if (is_cgroup(draft_child(parent, i)) ||
            !has_key(draft_child(parent, i), WORDS("at", "duration", "machine")))
            add_removal(edits, parent, i, 1);
}

static void replace(Draft *node, const Edit *edit)
{
    if (edit->text)
        draft_put(node->parent, node->key, draft_new("%s", edit->text));
    else
        draft_free(node);
}

/* A NULL @text takes the node away. */
static void add_replacement(GPtrArray *edits, const Draft *node, const char *text)
{
    add(edits, node, "as", (Edit){.change = replace, .text = (char *)text, .may_orphan = TRUE});
}

static gboolean read_time(const Draft *node, guint64 *time_us)
{
    return node && node->text && units_parse_duration(node->text, time_us, NULL);
}

static Draft *time_new(guint64 time_us)
{
    if (time_us % G_USEC_PER_SEC == 0)
        return draft_new("%" G_GUINT64_FORMAT "s", time_us / G_USEC_PER_SEC);
    return draft_new("%" G_GUINT64_FORMAT "ms", MAX(1, time_us / 1000));
}

static void halve_times(Draft *root, G_GNUC_UNUSED const Edit *edit)
{
    g_autoptr(GPtrArray) nodes = draft_nodes(root);
    for (guint i = 0; i < nodes->len; i++) {
        Draft *node = nodes->pdata[i];
        guint64 time_us;
        if (has_key(node, WORDS("duration", "at", "every", "for")) && read_time(node, &time_us))
            draft_put(node->parent, node->key, time_new(time_us / 2));
    }
}

/* These come first, since they make every later run quicker. */
static void add_long_times(GPtrArray *edits, const Draft *root)
{
    const Draft *duration = draft_get(root, "duration");
    guint64 time_us;
    if (!read_time(duration, &time_us) || time_us <= SHORT_DURATION_US)
        return;
    add_replacement(edits, duration, NULL);
    add(edits, root, "halved from", (Edit){.change = halve_times, .text = duration->text});
    g_autoptr(Draft) half = time_new(time_us / 2);
    add_replacement(edits, duration, half->text);
}

static void add_short_times(GPtrArray *edits, const Draft *root)
{
    const Draft *duration = draft_get(root, "duration");
    guint64 time_us;
    if (!read_time(duration, &time_us))
        return;
    if (time_us > G_USEC_PER_SEC)
        add_replacement(edits, duration, "1s");
    if (time_us >= 3 * (guint64)G_USEC_PER_SEC)
        add_replacement(edits, duration, NULL);
}

static void make_spinner(Draft *item, const Edit *edit)
{
    const char *const *placing =
        WORDS("count", "for", "nice", "policy", "priority", "affinity", "pin", "threads", "start");
    for (guint i = item->children->len; i-- > 0;) {
        Draft *child = draft_child(item, i);
        if (!has_key(child, WORDS("name")) && (edit->is_bare || !has_key(child, placing)))
            draft_free(child);
    }
    draft_insert(item, draft_get(item, "name") ? 1 : 0, draft_put(item, "kind", draft_new("spin")));
}

static gboolean is_work_item(const Draft *node)
{
    return node->kind == DRAFT_MAP && !draft_get(node, "at") &&
           !has_key(node->parent, WORDS("steps")) &&
           (draft_get_text(node, "kind") || draft_get(node, "run")) &&
           !has_key(node, WORDS("scheduler", "swap"));
}

static void run_once(Draft *step, G_GNUC_UNUSED const Edit *edit)
{
    draft_remove(step, "every");
    draft_remove(step, "repeat");
}

/* Puts a step's nested steps in its place. */
static void unwrap(Draft *step, G_GNUC_UNUSED const Edit *edit)
{
    Draft *inner = draft_get(step, "steps");
    guint64 base_us = 0, offset_us = 0;
    guint index = 0;
    read_time(draft_get(step, "at"), &base_us);
    g_ptr_array_find(step->parent->children, step, &index);
    while (inner->children->len) {
        Draft *child = draft_insert(step->parent, (int)index++, draft_child(inner, 0));
        read_time(draft_get(child, "at"), &offset_us);
        if (child->kind == DRAFT_MAP)
            draft_insert(child, 0, draft_put(child, "at", time_new(base_us + offset_us)));
    }
    draft_free(step);
}

/* Moves a cgroup from the path of its key to the top. */
static void hoist(Draft *cgroup, G_GNUC_UNUSED const Edit *edit)
{
    g_autofree char *path = g_strdup(cgroup->key);
    Draft *root = cgroup;
    while (root->parent)
        root = root->parent;
    g_autoptr(GPtrArray) nodes = draft_nodes(root);
    for (guint i = 0; i < nodes->len; i++) {
        Draft *node = nodes->pdata[i];
        char **words[] = {&node->key, &node->text};
        for (guint w = 0; w < G_N_ELEMENTS(words); w++) {
            if (g_strcmp0(*words[w], path) == 0) {
                g_free(*words[w]);
                *words[w] = g_path_get_basename(path);
            }
        }
    }
}

static void add_smaller_numbers(GPtrArray *edits, const Draft *node)
{
    guint64 number = G_MAXUINT64; /* for `per-cpu` and its like */
    g_ascii_string_to_unsigned(node->text, 10, 1, G_MAXUINT, &number, NULL);
    g_autofree char *half = g_strdup_printf("%" G_GUINT64_FORMAT, (number + 1) / 2);
    if (number > 2)
        add_replacement(edits, node, "2");
    if (number > 4 && number != G_MAXUINT64)
        add_replacement(edits, node, half);
}

static void add_rewrites(GPtrArray *edits, const Draft *node)
{
    if (is_work_item(node)) {
        add(edits, node, "bare spinner", (Edit){.change = make_spinner, .is_bare = TRUE});
        add(edits, node, "spinner", (Edit){.change = make_spinner});
    }
    if (has_key(node->parent, WORDS("steps")) && draft_get(node, "every"))
        add(edits, node, "once", (Edit){.change = run_once, .may_orphan = TRUE});
    else if (has_key(node->parent, WORDS("steps")) && node->parent->kind == DRAFT_LIST &&
             node->children->len == 2 && draft_get(node, "at") && draft_get(node, "steps") &&
             draft_get(node, "steps")->kind == DRAFT_LIST)
        add(edits, node, "unwrapped", (Edit){.change = unwrap});
    if (is_cgroup(node) && node->key && strchr(node->key, '/'))
        add(edits, node, "hoisted", (Edit){.change = hoist});
}

/* Each other machine costs a boot, so these come when the rest is small. */
static void add_machines(GPtrArray *edits, const Draft *root)
{
    const Draft *machine = draft_get(root, "machine");
    if (!machine)
        return;
    add_replacement(edits, machine, NULL);
    if (machine->text &&
        g_strv_contains(WORDS("1", "uni-1", "2", "3", "4", "smp-4"), machine->text))
        return;
    add_replacement(edits, machine, "4");
    for (guint i = machine->children->len; machine->children->len > 1 && i-- > 0;)
        add_removal(edits, machine, i, 1);
}

GPtrArray *edits_list(const Draft *draft)
{
    GPtrArray *edits = g_ptr_array_new_with_free_func(edit_free);
    g_autoptr(GPtrArray) nodes = draft_nodes(draft);
    add_long_times(edits, draft);
    for (guint i = 0; i < nodes->len; i++) {
        add_rewrites(edits, nodes->pdata[i]);
        add_removals(edits, nodes->pdata[i]);
    }
    for (guint i = 0; i < nodes->len; i++) {
        const Draft *node = nodes->pdata[i];
        if (node->text && has_key(node, WORDS("count", "repeat")))
            add_smaller_numbers(edits, node);
    }
    add_machines(edits, draft);
    add_short_times(edits, draft);
    return edits;
}

const char *edit_key(const Edit *edit)
{
    return edit->key;
}

gboolean edit_may_orphan(const Edit *edit)
{
    return edit->may_orphan;
}

Draft *edit_apply(const Edit *edit, const Draft *draft)
{
    Draft *copy = draft_copy(draft);
    g_autoptr(GPtrArray) nodes = draft_nodes(copy);
    guint index = 0;
    while (((Draft *)nodes->pdata[index])->id != edit->id)
        index++;
    edit->change(nodes->pdata[index], edit);
    draft_number(copy);
    return copy;
}
