/* Finds a policy, and parses its top level and its options. */
#include "host/base/suggest.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/base/text.h"
#include "runner/scenario/load/policy/parse.h"

#include <string.h>

#define MIN_BUFFER_BYTES (4U << 10)
#define MAX_BUFFER_BYTES (1U << 30)
#define DEFAULT_BUFFER_BYTES (8U << 20)
#define DEFAULT_MAX_EVENTS 200000

static void hook_free(void *pointer)
{
    PolicyHook *hook = pointer;
    for (guint i = 0; i < hook->filters->len; i++)
        g_array_unref(g_array_index(hook->filters, PolicyFilter, i).values);
    g_array_unref(hook->filters);
    g_free(hook->message);
    g_strfreev(hook->tags);
    g_free(hook);
}

void policy_free(Policy *policy)
{
    g_free(policy->name);
    g_ptr_array_unref(policy->hooks);
    g_clear_pointer(&policy->file, yaml_file_free);
    g_free(policy);
}

static PolicyHook *add_hook(const YamlNode *node, guint number, Policy *policy, GError **error)
{
    if (policy->hooks->len == POLICY_MAX_HOOKS) {
        yaml_set_error(node, error, "a policy may have at most %d hooks", POLICY_MAX_HOOKS);
        return NULL;
    }
    PolicyHook *hook = g_new0(PolicyHook, 1);
    hook->number = number;
    hook->filters = g_array_new(FALSE, FALSE, sizeof(PolicyFilter));
    g_ptr_array_add(policy->hooks, hook);
    return hook;
}

static gboolean add_kprobe(const YamlNode *node, guint number, const YamlNode *lists,
                           Policy *policy, GError **error)
{
    const YamlNode *call = yaml_get(node, "call");
    g_autoptr(GArray) entries = NULL;
    if (call && g_str_has_prefix(call->text, LIST_PREFIX) &&
        !(entries = parse_list_entries(lists, call, error)))
        return FALSE;
    for (guint i = 0; i < (entries ? entries->len : 1); i++) {
        PolicyHook *hook = add_hook(node, number, policy, error);
        if (!hook || !parse_kprobe(node, entries ? &g_array_index(entries, ListEntry, i) : NULL,
                                   hook, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_hooks(const YamlNode *spec, Policy *policy, GError **error)
{
    const YamlNode *kprobes = spec->kind == YAML_LIST ? spec : yaml_get(spec, "kprobes");
    const YamlNode *tracepoints = yaml_get(spec, "tracepoints"), *lists = yaml_get(spec, "lists");
    if (!parse_check_lists(lists, error))
        return FALSE;
    for (guint i = 0; i < yaml_length(kprobes); i++)
        if (!add_kprobe(yaml_item(kprobes, i), i, lists, policy, error))
            return FALSE;
    for (guint i = 0; i < yaml_length(tracepoints); i++) {
        const YamlNode *node = yaml_item(tracepoints, i);
        PolicyHook *hook = add_hook(node, yaml_length(kprobes) + i, policy, error);
        if (!hook || !parse_tracepoint(node, hook, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_option(const YamlNode *node, Policy *policy, GError **error)
{
    enum { DISABLE_MULTI, FLIGHT_RECORDER, BUFFER_SIZE, MAX_EVENTS, SCHEDULER_CALLS };
    const YamlNode *name, *value;
    guint option = 0;
    if (!yaml_check_map(node, WORDS("name", "value"), error) ||
        !(name = yaml_require(node, "name", error)) ||
        !parse_choice(name, "option",
                      WORDS("disable-kprobe-multi", "flight-recorder", "buffer-size", "max-events",
                            "scheduler-calls"),
                      WORDS("disable-uprobe-multi", "policy-mode", "override-method"), &option,
                      error) ||
        !(value = yaml_require(node, "value", error)))
        return FALSE;
    if (option == BUFFER_SIZE) {
        if (!yaml_size(value, &policy->buffer_bytes, error))
            return FALSE;
        if (policy->buffer_bytes < MIN_BUFFER_BYTES || policy->buffer_bytes > MAX_BUFFER_BYTES)
            return yaml_fail(value, error, "buffer-size must be from 4 KiB to 1 GiB");
        return TRUE;
    }
    if (option == MAX_EVENTS)
        return yaml_uint(value, 0, G_MAXINT, &policy->max_events, error);

    gboolean *flag = option == FLIGHT_RECORDER   ? &policy->flight_recorder
                     : option == SCHEDULER_CALLS ? &policy->scheduler_calls
                                                 : &policy->single_kprobes;
    *flag = g_str_equal(value->text, "1");
    return *flag || g_str_equal(value->text, "0") || yaml_bool(value, flag, error);
}

static gboolean parse_spec(const YamlNode *spec, Policy *policy, GError **error)
{
    const YamlNode *options = yaml_get(spec, "options");
    if (spec->kind != YAML_LIST &&
        !parse_check_keys(spec, WORDS("kprobes", "tracepoints", "lists", "options"),
                          WORDS("uprobes", "lsmhooks", "usdts", "fentries", "enforcers", "loader",
                                "podSelector", "containerSelector", "hostSelector",
                                "selectorsMacros"),
                          error))
        return FALSE;
    for (guint i = 0; i < yaml_length(options); i++)
        if (!parse_option(yaml_item(options, i), policy, error))
            return FALSE;
    if (!parse_hooks(spec, policy, error))
        return FALSE;
    if (policy->hooks->len == 0 &&
        !(yaml_length(options) && (policy->flight_recorder || policy->scheduler_calls)))
        return yaml_fail(spec, error, "the policy has no kprobes and no tracepoints");

    guint filters = 0, values = 0;
    for (guint i = 0; i < policy->hooks->len; i++) {
        const PolicyHook *hook = policy->hooks->pdata[i];
        filters += hook->filters->len;
        for (guint j = 0; j < hook->filters->len; j++)
            values += g_array_index(hook->filters, PolicyFilter, j).values->len;
    }
    if (filters > POLICY_MAX_FILTERS || values > POLICY_MAX_VALUES)
        return yaml_fail(spec, error,
                         "the policy has %u filters with %u values; the limits are %d and %d",
                         filters, values, POLICY_MAX_FILTERS, POLICY_MAX_VALUES);
    return TRUE;
}

static gboolean parse_document(const YamlNode *root, Policy *policy, GError **error)
{
    const YamlNode *metadata = yaml_get(root, "metadata"), *spec;
    const char *name = NULL;
    guint unused;
    if (!yaml_check_map(root, WORDS("apiVersion", "kind", "metadata", "spec"), error) ||
        !yaml_choice(yaml_get(root, "apiVersion"), "apiVersion", WORDS("cilium.io/v1alpha1"),
                     &unused, error) ||
        !parse_choice(yaml_get(root, "kind"), "kind", WORDS("TracingPolicy"),
                      WORDS("TracingPolicyNamespaced"), &unused, error) ||
        !parse_check_keys(metadata, WORDS("name", "labels", "annotations", "creationTimestamp"),
                          WORDS("namespace"), error) ||
        !yaml_string(yaml_get(metadata, "name"), &name, error) ||
        !(spec = yaml_require(root, "spec", error)))
        return FALSE;
    if (name) {
        g_free(policy->name);
        policy->name = g_strdup(name);
    }
    return parse_spec(spec, policy, error);
}

Policy *parse_policy(const YamlNode *node, const char *name, GError **error)
{
    g_autoptr(Policy) policy = g_new0(Policy, 1);
    policy->name = g_strdup(name);
    policy->hooks = g_ptr_array_new_with_free_func(hook_free);
    policy->flight_recorder = TRUE;
    policy->buffer_bytes = DEFAULT_BUFFER_BYTES;
    policy->max_events = DEFAULT_MAX_EVENTS;
    gboolean whole =
        yaml_get(node, "spec") || yaml_get(node, "apiVersion") || yaml_get(node, "kind");
    if (!(whole ? parse_document : parse_spec)(node, policy, error))
        return NULL;
    return g_steal_pointer(&policy);
}

/* Takes @file, which may be NULL with @error set. */
static Policy *parse_file(YamlFile *file, const char *name, GError **error)
{
    Policy *policy = file ? parse_policy(yaml_file_root(file), name, error) : NULL;
    if (policy)
        policy->file = file;
    else
        yaml_file_free(file);
    return policy;
}

Policy *policy_parse(const char *name, const char *text, GError **error)
{
    return parse_file(yaml_file_parse(name, text, -1, error), name, error);
}

static char *find_shipped(const char *name, GError **error)
{
    g_autofree char *folder = resource_find("policies", "runner/scenario/policies", error);
    g_autoptr(GDir) listing = folder ? g_dir_open(folder, 0, error) : NULL;
    if (!listing)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(8, g_free, TRUE);
    for (const char *file; (file = g_dir_read_name(listing));)
        if (g_str_has_suffix(file, ".yaml"))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(".yaml")));
    if (g_strv_contains((const char **)names->pdata, name))
        return g_strdup_printf("%s/%s.yaml", folder, name);
    text_sort((char **)names->pdata, names->len);
    g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
    g_autofree char *list = g_strconcat("the shipped ones are ", all, NULL);
    g_autofree char *hint = suggest(name, (const char **)names->pdata, list);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                "there is no file or shipped trace policy \"%s\"%s", name, hint);
    return NULL;
}

Policy *policy_load(const char *what, const char *folder, GError **error)
{
    g_autofree char *path = folder ? g_canonicalize_filename(what, folder) : g_strdup(what);
    gboolean is_file =
        g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!is_file && !strchr(what, '/')) {
        g_free(path);
        path = find_shipped(what, error);
    }
    return path ? parse_file(yaml_file_load(path, error), what, error) : NULL;
}
