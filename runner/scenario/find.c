/* Where scenarios lie. */
#include "runner/scenario/scenario.h"

#include "host/base/suggest.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/base/text.h"

static gboolean is_scenario_file(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return *name != '.' && (g_str_has_suffix(lower, ".yaml") || g_str_has_suffix(lower, ".yml"));
}

char *scenario_name_of_file(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);

    if (is_scenario_file(name))
        *strrchr(name, '.') = '\0';
    return g_utf8_make_valid(name, -1);
}

/* Adds the scenarios of @folder to @found, as paths or as bare names. */
static gboolean list_folder(const char *folder, gboolean bare, GPtrArray *found, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) dir = g_dir_open(folder, 0, &failure);
    guint first = found->len;

    if (!dir)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s", failure->message);
    for (const char *name; (name = g_dir_read_name(dir));)
        if (is_scenario_file(name))
            g_ptr_array_add(found, bare ? scenario_name_of_file(name)
                                        : g_build_filename(folder, name, NULL));
    if (found->len == first)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s holds no scenario (*.yaml)", folder);
    text_sort((char **)found->pdata + first, found->len - first);
    return TRUE;
}

static char *shipped_folder(GError **error)
{
    return resource_find("scenarios", "tests/scenarios", error);
}

/* Recipes need a scheduler, or programs that a host may lack, so `all` leaves them out. */
static char *find_shipped(const char *name, GError **error)
{
    g_autofree char *suite = shipped_folder(error);
    g_autofree char *recipes =
        suite ? resource_find("recipes", "runner/scenario/recipes", error) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, TRUE);

    if (!recipes)
        return NULL;
    for (const char *const *folder = WORDS(suite, recipes); *folder; folder++) {
        if (!list_folder(*folder, TRUE, names, error))
            return NULL;
        if (g_strv_contains((const char *const *)names->pdata, name))
            return g_strdup_printf("%s/%s.yaml", *folder, name);
    }

    g_autofree char *advice = suggest(name, (const char *const *)names->pdata,
                                      "`coldread check all` lists those that ship");
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                "\"%s\" is neither a file nor a shipped scenario%s", name, advice);
    return NULL;
}

char *scenario_find_file(const char *what, GError **error)
{
    gboolean is_file =
        strchr(what, '/') || is_scenario_file(what) || g_file_test(what, G_FILE_TEST_IS_REGULAR);

    return is_file ? g_strdup(what) : find_shipped(what, error);
}

gboolean scenario_is_suite(const char *what)
{
    /* A folder of results may bear a shipped scenario's name. */
    g_autofree char *shipped = strchr(what, '/') ? NULL : find_shipped(what, NULL);
    return g_str_equal(what, "all") || (!shipped && g_file_test(what, G_FILE_TEST_IS_DIR));
}

gboolean scenario_expand(const char *what, GPtrArray *found, GError **error)
{
    if (g_str_equal(what, "all")) {
        g_autofree char *folder = shipped_folder(error);
        return folder && list_folder(folder, TRUE, found, error);
    }
    if (scenario_is_suite(what))
        return list_folder(what, FALSE, found, error);
    g_ptr_array_add(found, g_strdup(what));
    return TRUE;
}
