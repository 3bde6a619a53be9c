#include "runner/hunt/shrink/shrinker.h"

#include "runner/hunt/generate/starvation.h"
#include "runner/hunt/shrink/edits.h"

/* Each one that is put back costs a load of the whole scenario. */
#define MOST_ORPHANS_TO_SORT 200

struct Shrinker {
    ShrinkRules rules;
    gboolean keeps_fair, keeps_acceptable;
    GPtrArray *history;
    GHashTable *tried; /* the keys of this pass's edits */
    GHashTable *seen;  /* the text of every candidate that has been proposed */
    guint pending;
    gboolean pass_has_shrunk;
};

void candidate_free(Candidate *candidate)
{
    g_clear_pointer(&candidate->draft, draft_free);
    g_free(candidate->text);
    g_free(candidate->key);
    g_free(candidate);
}

static Scenario *load(const Shrinker *shrinker, const Draft *draft)
{
    g_autofree char *text = draft_write(draft);
    return scenario_parse_in(shrinker->rules.folder, "candidate", text, shrinker->rules.overrides,
                             NULL);
}

static gboolean loads(const Shrinker *shrinker, const Draft *draft)
{
    g_autoptr(Scenario) scenario = load(shrinker, draft);
    return scenario != NULL;
}

/* Takes out all the steps and expectations, and puts back each one that the loader accepts. */
static void drop_orphans(const Shrinker *shrinker, Draft *draft)
{
    Draft *lists[] = {draft_get(draft, "steps"), draft_get(draft, "expect")};
    g_autoptr(Draft) taken = draft_new("[[], []]");
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (lists[i] &&
            (lists[i]->kind != DRAFT_LIST || lists[i]->children->len > MOST_ORPHANS_TO_SORT))
            lists[i] = NULL;
        while (lists[i] && lists[i]->children->len)
            draft_insert(draft_child(taken, i), -1, draft_child(lists[i], 0));
    }
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (Draft *items = draft_child(taken, i); items->children->len;) {
            Draft *item = draft_insert(lists[i], -1, draft_child(items, 0));
            if (!loads(shrinker, draft))
                draft_free(item);
        }
        if (lists[i] && lists[i]->children->len == 0)
            draft_free(lists[i]);
    }
}

static void drop_unused_names(Draft *draft)
{
    g_autoptr(GPtrArray) nodes = draft_nodes(draft), unused = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        Draft *name = nodes->pdata[i];
        gboolean is_used = g_strcmp0(name->key, "name") != 0;
        for (guint j = 0; !is_used && j < nodes->len; j++) {
            const Draft *other = nodes->pdata[j];
            is_used = other != name && (g_strcmp0(other->text, name->text) == 0 ||
                                        g_strcmp0(other->key, name->text) == 0);
        }
        if (!is_used)
            g_ptr_array_add(unused, name);
    }
    for (guint i = 0; i < unused->len; i++)
        draft_free(unused->pdata[i]);
}

static gboolean is_admissible(const Shrinker *shrinker, const Draft *draft)
{
    g_autoptr(Scenario) scenario = load(shrinker, draft);
    if (!scenario || scenario->duration_us < shrinker->rules.least_duration_us)
        return FALSE;
    g_autoptr(Course) course = course_new(scenario);
    return !(shrinker->keeps_acceptable && course->refusal) &&
           !(shrinker->keeps_fair && starvation_find_culprit(course));
}

Shrinker *shrinker_new(const Draft *draft, const ShrinkRules *rules)
{
    Shrinker *shrinker = g_new(Shrinker, 1);
    *shrinker = (Shrinker){.rules = *rules,
                           .history = g_ptr_array_new_with_free_func((GDestroyNotify)draft_free),
                           .tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    shrinker->rules.folder = g_strdup(rules->folder);
    Draft *first = draft_copy(draft);
    if (rules->drops_names)
        drop_unused_names(first);
    draft_number(first);
    g_ptr_array_add(shrinker->history, first);
    g_hash_table_add(shrinker->seen, draft_write(first));

    g_autoptr(Scenario) scenario = load(shrinker, first);
    g_autoptr(Course) course = scenario ? course_new(scenario) : NULL;
    shrinker->keeps_acceptable = course && !course->refusal;
    shrinker->keeps_fair = course && !starvation_find_culprit(course);
    if (scenario)
        shrinker->rules.least_duration_us = MIN(rules->least_duration_us, scenario->duration_us);
    return shrinker;
}

void shrinker_free(Shrinker *shrinker)
{
    g_free((char *)shrinker->rules.folder);
    g_ptr_array_unref(shrinker->history);
    g_hash_table_unref(shrinker->tried);
    g_hash_table_unref(shrinker->seen);
    g_free(shrinker);
}

static Candidate *next_of_pass(Shrinker *shrinker)
{
    const Draft *best = shrinker->history->pdata[shrinker->history->len - 1];
    g_autoptr(GPtrArray) edits = edits_list(best);
    for (guint i = 0; i < edits->len; i++) {
        const Edit *edit = edits->pdata[i];
        if (!g_hash_table_add(shrinker->tried, g_strdup(edit_key(edit))))
            continue;
        g_autoptr(Draft) draft = edit_apply(edit, best);
        if (edit_may_orphan(edit) && !loads(shrinker, draft))
            drop_orphans(shrinker, draft);
        if (shrinker->rules.drops_names)
            drop_unused_names(draft);
        if (!g_hash_table_add(shrinker->seen, draft_write(draft)) ||
            !is_admissible(shrinker, draft))
            continue;
        Candidate candidate = {.draft = draft,
                               .text = draft_write(draft),
                               .key = g_strdup(edit_key(edit)),
                               .generation = shrinker->history->len};
        draft = NULL;
        shrinker->pending++;
        return g_memdup2(&candidate, sizeof candidate);
    }
    return NULL;
}

/* What was needed once may not be after later edits, so a pass that shrank is followed by another.
 */
Candidate *shrinker_propose(Shrinker *shrinker)
{
    Candidate *candidate = next_of_pass(shrinker);
    if (candidate || shrinker->pending || !shrinker->pass_has_shrunk)
        return candidate;
    shrinker->pass_has_shrunk = FALSE;
    g_hash_table_remove_all(shrinker->tried);
    return next_of_pass(shrinker);
}

gboolean shrinker_is_stale(const Shrinker *shrinker, const Candidate *candidate)
{
    return candidate->generation != shrinker->history->len;
}

gboolean shrinker_report(Shrinker *shrinker, Candidate *candidate, gboolean may_fail)
{
    gboolean is_best = may_fail && !shrinker_is_stale(shrinker, candidate);
    shrinker->pending--;
    if (is_best) {
        g_ptr_array_add(shrinker->history, g_steal_pointer(&candidate->draft));
        shrinker->pass_has_shrunk = TRUE;
    } else if (may_fail) {
        g_hash_table_remove(shrinker->tried, candidate->key);
        g_hash_table_remove(shrinker->seen, candidate->text);
    }
    candidate_free(candidate);
    return is_best;
}

const GPtrArray *shrinker_history(const Shrinker *shrinker)
{
    return shrinker->history;
}
