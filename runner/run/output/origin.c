#include "runner/run/output/origin.h"

#include "host/base/files.h"
#include "runner/base/json/reader.h"

/* @what is as scenario_load() takes it. A link that names the file, such as /dev/stdin, is kept. */
static char *file_of(const char *what)
{
    if (!strchr(what, '/') && !g_file_test(what, G_FILE_TEST_IS_REGULAR) &&
        !g_str_has_suffix(what, ".yaml"))
        return g_strdup(what);
    return g_canonicalize_filename(what, NULL);
}

/* A folder with no record has only the command that reproduces its run. A relative path in that is
 * taken to start where this command does. */
static Origin read_from_result(const Inventory *inventory)
{
    static const char *const members[] = {"scenario", "reproduce", NULL};
    g_autofree char *path = g_build_filename(inventory_folder(inventory), "result.json", NULL);
    g_autoptr(JsonObject) result = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                       ? json_in_file(path, &(JsonIn){.only = members}, NULL)
                                       : NULL;
    const char *command = json_in_string(result, "reproduce");
    g_auto(GStrv) argv = NULL;
    int argc;
    if (!command || !g_shell_parse_argv(command, &argc, &argv, NULL) || argc < 3 ||
        !g_str_equal(argv[1], "run"))
        return (Origin){0};
    return (Origin){.name = g_strdup(json_in_string(result, "scenario")), .file = file_of(argv[2])};
}

Origin origin_read(const Inventory *inventory)
{
    if (!inventory_note(inventory, "scenario-file"))
        return read_from_result(inventory);
    return (Origin){.name = g_strdup(inventory_note(inventory, "scenario-name")),
                    .file = g_strdup(inventory_note(inventory, "scenario-file")),
                    .relative = g_strdup(inventory_note(inventory, "scenario-relative"))};
}

void origin_clear(Origin *origin)
{
    g_free(origin->name);
    g_free(origin->file);
    g_free(origin->relative);
}

/* Both are absolute. */
static char *way_between(const char *folder, const char *file)
{
    g_autofree char *from = g_build_filename(folder, "/", NULL);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == file[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    GString *way = g_string_new(file + shared);
    for (const char *slash = from + shared; (slash = strchr(slash, '/')); slash++)
        g_string_prepend(way, "../");
    return g_string_free(way, FALSE);
}

gboolean origin_write(Inventory *inventory, const Scenario *scenario, GError **error)
{
    g_autofree char *file = file_of(scenario->origin);
    g_autofree char *folder = g_canonicalize_filename(inventory_folder(inventory), NULL);
    g_autofree char *relative = g_path_is_absolute(file) ? way_between(folder, file) : NULL;
    return inventory_set_note(inventory, "scenario-name", scenario->name, error) &&
           inventory_set_note(inventory, "scenario-file", file, error) &&
           (!relative || inventory_set_note(inventory, "scenario-relative", relative, error));
}

static char *from_folder(const Inventory *inventory, const char *relative)
{
    g_autofree char *folder = g_canonicalize_filename(inventory_folder(inventory), NULL);
    return relative ? g_canonicalize_filename(relative, folder) : NULL;
}

static gboolean is_same_file(const char *file, const char *other)
{
    return other &&
           (g_str_equal(file, other) ||
            (g_path_is_absolute(file) && g_path_is_absolute(other) && files_are_same(file, other)));
}

gboolean origin_is_of(const Origin *origin, const Inventory *inventory, const Scenario *scenario)
{
    g_autofree char *file = file_of(scenario->origin);
    g_autofree char *moved = from_folder(inventory, origin->relative);
    g_autofree char *copy = from_folder(inventory, SCENARIO_FILE);
    return is_same_file(file, origin->file) || is_same_file(file, moved) ||
           is_same_file(file, copy);
}

gboolean origin_is_gone(const Origin *origin, const Inventory *inventory)
{
    g_autofree char *moved = from_folder(inventory, origin->relative);
    return g_path_is_absolute(origin->file) && !g_file_test(origin->file, G_FILE_TEST_EXISTS) &&
           !(moved && g_file_test(moved, G_FILE_TEST_EXISTS));
}
