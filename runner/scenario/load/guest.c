/* The keys that shape the guest: its kernel's options and modules, and its files. */
#include "kernels/modules/set.h"
#include "runner/scenario/load/loader.h"

#define KERNEL_ARGS_MAX 1024 /* half of the kernel's command line; the runner needs some too */
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

static gboolean load_kernel_args(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const char *const *lines;
    if (!loader_strings(loader, node, &lines, error))
        return FALSE;

    char *text = loader_keep(loader, g_strjoinv(" ", (char **)lines));
    if (strlen(text) > KERNEL_ARGS_MAX)
        return yaml_fail(node, error, "the kernel arguments are longer than %d bytes",
                         KERNEL_ARGS_MAX);

    const char **words = loader_keep(loader, g_new0(const char *, strlen(text) + 1));
    char *rest = NULL;
    loader->scenario->kernel_args = words;
    for (const char *word; (word = strtok_r(text, " \t\r\n", &rest)); text = NULL)
        *words++ = word;
    return TRUE;
}

static gboolean load_sysctls(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    if (!yaml_check_map(node, NULL, error))
        return FALSE;
    for (guint i = 0; node && i < node->count; i++) {
        char *name = loader_keep(loader, g_strdelimit(g_strdup(node->keys[i]->text), "/", '.'));
        Setting setting = {.name = name, .location = node->items[i]->location};
        if (name[strspn(name, NAME_CHARACTERS ".")] || !strchr(name, '.') || strstr(name, "..") ||
            *name == '.')
            return yaml_fail(node->keys[i], error,
                             "\"%.80s\" is not a sysctl's name, such as kernel.sched_rt_runtime_us",
                             name);
        if (!yaml_string(node->items[i], &setting.value, error))
            return FALSE;
        g_array_append_val(loader->scenario->sysctls, setting);
    }
    return TRUE;
}

/* Each is a name, or the path of a file. */
static gboolean load_modules(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    if (!loader_strings(loader, node, &loader->scenario->modules, error))
        return FALSE;
    const char **names = (const char **)loader->scenario->modules;
    for (guint i = 0; i < yaml_length(node); i++) {
        const YamlNode *item = yaml_item(node, i);
        if (strchr(names[i], '/') || strstr(names[i], ".ko")) {
            names[i] = loader_host_path(loader, item, error);
            if (!names[i] || !(module_check_file(names[i], error) || yaml_locate(item, error)))
                return FALSE;
        } else if (!*names[i] || names[i][strspn(names[i], NAME_CHARACTERS)]) {
            return yaml_fail(item, error, "\"%.80s\" is not a module's name", names[i]);
        }
    }
    return TRUE;
}

const char *loader_guest_path(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const char *text = "";

    if (!yaml_string(node, &text, error))
        return NULL;
    const char *path = loader_keep(loader, g_canonicalize_filename(text, "/"));
    if (*text == '/' && path[strspn(path, "/")])
        return path;
    yaml_set_error(node, error, "a path in the guest must be absolute, and below /");
    return NULL;
}

static gboolean load_include(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const YamlNode *from = node, *to = yaml_get(node, "to");

    if (node->kind == YAML_MAP && !(yaml_check_map(node, WORDS("from", "to"), error) &&
                                    (from = yaml_require(node, "from", error))))
        return FALSE;
    Include include = {.host_path = loader_host_path(loader, from, error)};
    if (!include.host_path)
        return FALSE;
    include.guest_path = to ? loader_guest_path(loader, to, error) : include.host_path;
    g_array_append_val(loader->scenario->includes, include);
    return include.guest_path != NULL;
}

gboolean load_guest(ScenarioLoader *loader, const YamlNode *root, GError **error)
{
    const YamlNode *include = yaml_get(root, "include"), *collect = yaml_get(root, "collect");
    const char **paths = loader_keep(loader, g_new0(const char *, yaml_length(collect) + 1));

    if (!load_kernel_args(loader, yaml_get(root, "kernel_args"), error) ||
        !load_sysctls(loader, yaml_get(root, "sysctls"), error) ||
        !load_modules(loader, yaml_get(root, "modules"), error))
        return FALSE;
    for (guint i = 0; i < yaml_length(include); i++)
        if (!load_include(loader, yaml_item(include, i), error))
            return FALSE;
    for (guint i = 0; i < yaml_length(collect); i++)
        if (!(paths[i] = loader_guest_path(loader, yaml_item(collect, i), error)))
            return FALSE;
    loader->scenario->collect = paths;
    return TRUE;
}
