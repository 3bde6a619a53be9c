/* Writes out the steps' repeats, and puts their actions in order of time. */
#include "runner/scenario/load/loader.h"

#include "runner/base/text.h"

#define STEP_EFFORT 32
#define RUN_KEYS "in", "name", COMMAND_KEYS

typedef struct {
    guint64 at_us;
    const StepAction *action;
    const YamlNode *value, *step;
    gboolean open;
} TimedAction;

typedef struct {
    ScenarioLoader *loader;
    GArray *events;
    GPtrArray *keys; /* that a step may have */
} Expansion;

static const StepAction *find_action(const char *key)
{
    for (const StepAction *action = step_actions; action->key; action++)
        if (g_str_equal(action->key, key))
            return action;
    return NULL;
}

/* A duration, or a share of the run's. */
static gboolean load_time(const ScenarioLoader *loader, const YamlNode *node, guint64 *out_us,
                          GError **error)
{
    double share = 0;

    if (!node || !g_str_has_suffix(node->text, "%"))
        return yaml_duration(node, out_us, error);
    if (loader->scenario->until_done)
        return yaml_fail(node, error, "an until-done run has no length to take a share of");
    if (!yaml_share(node, &share, error))
        return FALSE;
    *out_us = (guint64)(share * (double)loader->scenario->duration_us + 0.5);
    return TRUE;
}

static gboolean check_step(const Expansion *expansion, const YamlNode *step, GError **error)
{
    gboolean acts = yaml_length(yaml_get(step, "steps")) > 0;

    if (!yaml_check_map(step, (const char *const *)expansion->keys->pdata, error))
        return FALSE;
    for (guint i = 0; i < step->count; i++) {
        const char *key = step->keys[i]->text;
        acts |= find_action(key) != NULL;
        if (g_strv_contains(WORDS(RUN_KEYS), key) && !yaml_get(step, "run"))
            return yaml_fail(step->keys[i], error, "\"%s\" goes with \"run\"", key);
    }
    if (yaml_get(step, "repeat") && !yaml_get(step, "every"))
        return yaml_fail(step, error, "\"repeat\" needs \"every\", the time between the rounds");
    return acts || yaml_fail(step, error, "this step does nothing");
}

static gboolean add_steps(Expansion *expansion, const YamlNode *list, guint64 base_us,
                          gboolean open, GError **error);

/* What an @open repeat would do after the end is left out. Anywhere else that is a mistake. */
static gboolean add_round(Expansion *expansion, const YamlNode *step, guint64 at_us, gboolean open,
                          GError **error)
{
    ScenarioLoader *loader = expansion->loader;
    guint64 end_us = MAX(loader->written_duration_us, loader->scenario->duration_us);

    if (at_us >= end_us) {
        g_autofree char *at = text_duration((double)at_us);
        g_autofree char *end = text_duration((double)end_us);
        return open ||
               yaml_fail(step, error, "this step falls at %s, and the run ends at %s", at, end);
    }
    for (guint i = 0; i < step->count; i++) {
        TimedAction event = {.at_us = at_us,
                             .action = find_action(step->keys[i]->text),
                             .value = step->items[i],
                             .step = step,
                             .open = open};
        if (event.action)
            g_array_append_val(expansion->events, event);
    }
    if (expansion->events->len > SCENARIO_MAX_STEPS)
        return yaml_fail(step, error, "the steps come to more than %d actions", SCENARIO_MAX_STEPS);
    return add_steps(expansion, yaml_get(step, "steps"), at_us, open, error);
}

static gboolean add_rounds(Expansion *expansion, const YamlNode *step, guint64 at_us, gboolean open,
                           GError **error)
{
    const YamlNode *every = yaml_get(step, "every");
    guint64 every_us = 0;
    guint rounds = 1;

    if (!load_time(expansion->loader, every, &every_us, error) ||
        !yaml_uint(yaml_get(step, "repeat"), 1, SCENARIO_MAX_STEPS, &rounds, error))
        return FALSE;
    if (every && every_us == 0)
        return yaml_fail(every, error, "\"every\" cannot be zero");

    gboolean until_end = every && !yaml_get(step, "repeat");
    for (guint round = 0; until_end || round < rounds; round++, at_us += every_us) {
        gboolean may_cut = open || (until_end && round > 0);
        if (may_cut && at_us >= expansion->loader->scenario->duration_us)
            break;
        if (!loader_spend(expansion->loader, step, STEP_EFFORT, error) ||
            !add_round(expansion, step, at_us, may_cut, error))
            return FALSE;
    }
    return TRUE;
}

/* A step with no time of its own has that of the step before it. */
static gboolean add_steps(Expansion *expansion, const YamlNode *list, guint64 base_us,
                          gboolean open, GError **error)
{
    guint64 offset_us = 0;

    for (guint i = 0; i < yaml_length(list); i++) {
        const YamlNode *step = yaml_item(list, i);
        if (!check_step(expansion, step, error) ||
            !loader_spend(expansion->loader, step, STEP_EFFORT, error) ||
            !load_time(expansion->loader, yaml_get(step, "at"), &offset_us, error) ||
            !add_rounds(expansion, step, base_us + offset_us, open, error))
            return FALSE;
    }
    return TRUE;
}

static int compare_events(const void *a, const void *b)
{
    const TimedAction *first = a, *second = b;
    return (first->at_us > second->at_us) - (first->at_us < second->at_us);
}

gboolean load_steps(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(TimedAction));
    g_autoptr(GPtrArray) keys = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    const char *const *modifiers = WORDS("at", "every", "repeat", "steps", RUN_KEYS);
    Expansion expansion = {.loader = loader, .events = events, .keys = keys};

    for (const StepAction *action = step_actions; action->key; action++)
        g_ptr_array_add(keys, (void *)action->key);
    for (; *modifiers; modifiers++)
        g_ptr_array_add(keys, (void *)*modifiers);
    if (!add_steps(&expansion, node, 0, FALSE, error))
        return FALSE;

    g_array_sort(events, compare_events); /* stable */
    loader->in_steps = TRUE;
    for (guint i = 0; i < events->len; i++) {
        const TimedAction *event = &g_array_index(events, TimedAction, i);
        loader->now_us = event->at_us;
        loader->in_open_repeat = event->open;
        if (event->value->kind == YAML_NULL)
            return yaml_fail(event->value, error, "\"%s\" needs a value", event->action->key);
        if (!event->action->load(loader, event->action->takes_step ? event->step : event->value,
                                 error))
            return FALSE;
    }
    return TRUE;
}
