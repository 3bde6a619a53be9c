#include "runner/machine/agent/files/libraries.h"

#include "runner/base/error.h"
#include "runner/machine/agent/files/elf_needs.h"

#include <glob.h>
#include <string.h>

#define MAX_CONF_DEPTH 8
#define LOADER_FOLDERS "/lib64:/usr/lib64:/lib:/usr/lib"

/* glibc opens these itself: the unwinder, for pthread_exit(), pthread_cancel() and backtrace();
 * and, before 2.34, the readers of /etc/passwd and /etc/hosts. */
#define GLIBC "libc.so.6"
static const char *const opened_by_glibc[] = {"libgcc_s.so.1", "libnss_files.so.2"};

typedef struct {
    GPtrArray *libraries;
    GHashTable *names; /* the loader takes each once, whoever else needs it */
    GPtrArray *environment_folders, *system_folders;
    GError *missing; /* the first library that is */
    GQueue pending;  /* ElfObject, breadth first like the loader */
} LibrarySearch;

/* A program or library whose needs are yet to be found. */
typedef struct {
    const char *path;
    GPtrArray *rpaths; /* folders from the DT_RPATH of those that led to it */
} ElfObject;

void library_free(void *library)
{
    g_free(((Library *)library)->name);
    g_free(((Library *)library)->path);
    g_free(library);
}

static GPtrArray *folders_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

/* Adds the folders of a colon-separated @list, which may be NULL, with $ORIGIN filled in. */
static void add_folders(GPtrArray *folders, const char *list, const char *origin)
{
    g_auto(GStrv) items = g_strsplit(list ? list : "", ":", -1);
    for (char **item = items; *item; item++) {
        GString *folder = g_string_new(*item);
        g_string_replace(folder, "${ORIGIN}", origin, 0);
        g_string_replace(folder, "$ORIGIN", origin, 0);
        if (!g_path_is_absolute(folder->str)) {
            g_autofree char *cwd = g_get_current_dir();
            g_string_prepend(g_string_prepend_c(folder, '/'), cwd);
        }
        g_ptr_array_add(folders, g_string_free(folder, FALSE));
    }
}

static void read_conf(GPtrArray *folders, const char *path, int depth)
{
    g_autofree char *text = NULL;
    if (depth > MAX_CONF_DEPTH || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        g_strstrip(*line);
        if (g_str_has_prefix(*line, "include")) {
            g_autofree char *base = g_path_get_dirname(path);
            g_autofree char *pattern =
                g_canonicalize_filename(g_strchug(*line + strlen("include")), base);
            glob_t matches = {0};
            if (glob(pattern, 0, NULL, &matches) == 0)
                for (size_t i = 0; i < matches.gl_pathc; i++)
                    read_conf(folders, matches.gl_pathv[i], depth + 1);
            globfree(&matches);
        } else if (g_path_is_absolute(*line)) {
            g_ptr_array_add(folders, g_strdup(*line));
        }
    }
}

void libraries_add_system_folders(GPtrArray *folders, const char *conf_path)
{
    read_conf(folders, conf_path, 0);
    add_folders(folders, LOADER_FOLDERS, "");
}

/* The first library called @name in @folders that suits @user, or NULL. */
static char *find_in(const GPtrArray *folders, const char *name, const ElfNeeds *user)
{
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *path = g_build_filename(folders->pdata[i], name, NULL);
        g_autoptr(ElfNeeds) library = elf_needs_read(path);
        if (library && library->machine == user->machine && library->class == user->class)
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* In the loader's order. A DT_RUNPATH puts every DT_RPATH out of use. */
static Library locate(const LibrarySearch *search, const ElfObject *user, const ElfNeeds *needs,
                      const char *name)
{
    if (strchr(name, '/'))
        return (Library){.name = g_strdup(name), .path = g_canonicalize_filename(name, NULL)};
    g_autofree char *origin = g_path_get_dirname(user->path);
    g_autoptr(GPtrArray) runpaths = folders_new();
    add_folders(runpaths, needs->runpath, origin);
    const struct {
        const GPtrArray *folders;
        gboolean by_host_settings;
    } places[] = {
        {needs->runpath ? NULL : user->rpaths, FALSE},
        {search->environment_folders, TRUE},
        {runpaths, FALSE},
        {search->system_folders, TRUE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        char *path = places[i].folders ? find_in(places[i].folders, name, needs) : NULL;
        if (path)
            return (Library){.name = g_strdup(name),
                             .path = path,
                             .by_host_settings = places[i].by_host_settings};
    }
    return (Library){0};
}

static void enqueue(LibrarySearch *search, const char *path, const GPtrArray *rpaths)
{
    ElfObject *object = g_new(ElfObject, 1);
    *object = (ElfObject){.path = path, .rpaths = folders_new()};
    for (guint i = 0; rpaths && i < rpaths->len; i++)
        g_ptr_array_add(object->rpaths, g_strdup(rpaths->pdata[i]));
    g_queue_push_tail(&search->pending, object);
}

/* Returns FALSE if there is no such library. */
static gboolean take(LibrarySearch *search, const ElfObject *user, const ElfNeeds *needs,
                     const char *name)
{
    if (g_hash_table_contains(search->names, name))
        return TRUE;
    Library library = locate(search, user, needs, name);
    if (!library.path)
        return FALSE;
    g_hash_table_add(search->names, g_strdup(name));
    g_ptr_array_add(search->libraries, g_memdup2(&library, sizeof library));
    enqueue(search, library.path, user->rpaths);
    return TRUE;
}

static void find_needs(LibrarySearch *search, ElfObject *object)
{
    g_autoptr(ElfNeeds) needs = elf_needs_read(object->path);
    if (!needs && !search->missing)
        g_set_error(&search->missing, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "the library %s cannot be read, or is not an ELF file", object->path);
    if (!needs)
        return;
    g_autofree char *origin = g_path_get_dirname(object->path);
    add_folders(object->rpaths, needs->runpath ? NULL : needs->rpath, origin);

    for (guint i = 0; i < needs->libraries->len; i++) {
        const char *name = needs->libraries->pdata[i];
        if (!take(search, object, needs, name) && !search->missing)
            g_set_error(&search->missing, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                        "%s needs the library %s, which this host lacks; install it, or name its "
                        "folder in LD_LIBRARY_PATH",
                        object->path, name);
    }
    if (g_str_has_suffix(object->path, "/" GLIBC))
        for (size_t i = 0; i < G_N_ELEMENTS(opened_by_glibc); i++)
            take(search, object, needs, opened_by_glibc[i]);
}

gboolean libraries_find(const char *path, GPtrArray *libraries, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) environment_folders = folders_new();
    g_autoptr(GPtrArray) system_folders = folders_new();
    g_autofree char *origin = g_path_get_dirname(path);
    add_folders(environment_folders, g_getenv("LD_LIBRARY_PATH"), origin);
    libraries_add_system_folders(system_folders, "/etc/ld.so.conf");
    LibrarySearch search = {.libraries = libraries,
                            .names = names,
                            .environment_folders = environment_folders,
                            .system_folders = system_folders};
    enqueue(&search, path, NULL);

    while (!g_queue_is_empty(&search.pending)) {
        g_autofree ElfObject *object = g_queue_pop_head(&search.pending);
        find_needs(&search, object);
        g_ptr_array_unref(object->rpaths);
    }
    if (search.missing)
        g_propagate_error(error, search.missing);
    return !search.missing;
}
