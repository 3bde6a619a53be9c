#include "runner/machine/agent/files/file_list.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/machine/agent/files/elf_needs.h"
#include "runner/machine/agent/files/libraries.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ITEMS 100000
#define MAX_LINKS 40
#define MAX_INTERPRETERS 4
#define SHEBANG_BYTES 256

/* The guest has its own. */
static const char *const kernel_folders[] = {"/proc/", "/sys/", "/dev/"};

static void item_free(void *data)
{
    ListedFile *item = data;
    g_free(item->guest_path);
    g_free(item->source);
    g_free(item->version);
    g_free(item);
}

FileList *file_list_new(const Layout *layout)
{
    FileList *files = g_new0(FileList, 1);
    files->layout = layout;
    files->items = g_ptr_array_new_with_free_func(item_free);
    files->listed = g_hash_table_new(g_str_hash, g_str_equal);
    files->examined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return files;
}

void file_list_free(FileList *files)
{
    if (!files)
        return;
    g_hash_table_unref(files->listed);
    g_hash_table_unref(files->examined);
    g_ptr_array_unref(files->items);
    g_free(files);
}

static gboolean cannot_bring(GError **error, const char *path, const char *why)
{
    return runner_fail(error, RUNNER_ERROR_USAGE, "cannot bring %s into the guest: %s", path, why);
}

static void list(FileList *files, const char *guest_path, const struct stat *status,
                 const char *source)
{
    if (g_hash_table_contains(files->listed, guest_path))
        return;
    ListedFile *item = g_new(ListedFile, 1);
    *item = (ListedFile){
        .guest_path = g_strdup(guest_path), .mode = status->st_mode, .source = g_strdup(source)};
    if (S_ISREG(status->st_mode)) {
        item->size_bytes = status->st_size;
        item->version = g_strdup_printf("%s %ju %jd %jd.%ld", source, (uintmax_t)status->st_ino,
                                        (intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
                                        status->st_ctim.tv_nsec);
    } else {
        item->version = g_strdup(source ? source : "");
    }
    g_ptr_array_add(files->items, item);
    g_hash_table_add(files->listed, item->guest_path);
}

void file_list_add_special(FileList *files, const char *guest_path, mode_t type, const char *target)
{
    list(files, guest_path, &(struct stat){.st_mode = type}, target);
}

void file_list_add_as(FileList *files, const ListedFile *file, const char *guest_path, guint mode)
{
    ListedFile *item = g_new(ListedFile, 1);
    *item = (ListedFile){.guest_path = g_strdup(guest_path),
                         .mode = S_IFREG | mode,
                         .source = g_strdup(file->source),
                         .size_bytes = file->size_bytes,
                         .version = g_strdup(file->version)};
    g_ptr_array_add(files->items, item);
    g_hash_table_add(files->listed, item->guest_path);
}

static gboolean is_in_kernel_folder(const char *path)
{
    g_autofree char *folder = g_strconcat(path, "/", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kernel_folders); i++)
        if (g_str_has_prefix(folder, kernel_folders[i]))
            return !g_str_has_prefix(folder, "/dev/shm/");
    return FALSE;
}

/* Follows @path from @real, which has no links, as the kernel would. Lists each link on the way,
 * and each folder that is left by "..", so that the same path works in the guest. */
static gboolean follow(FileList *files, GString *real, const char *path, int *links)
{
    if (g_path_is_absolute(path))
        g_string_truncate(real, 0);
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++) {
        size_t parent_length = real->len;
        if (!**name || g_str_equal(*name, "."))
            continue;
        if (g_str_equal(*name, "..")) {
            if (real->len > 0) {
                file_list_add_special(files, real->str, S_IFDIR, NULL);
                g_string_truncate(real, strrchr(real->str, '/') - real->str);
            }
            continue;
        }
        g_string_append_printf(real, "/%s", *name);
        g_autofree char *target = g_file_read_link(real->str, NULL);
        if (!target)
            continue;
        if (++*links > MAX_LINKS || is_in_kernel_folder(real->str))
            return FALSE;
        file_list_add_special(files, real->str, S_IFLNK, target);
        g_string_truncate(real, parent_length);
        if (!follow(files, real, target, links))
            return FALSE;
    }
    return TRUE;
}

/* Returns the path with no links in it. */
static char *resolve(FileList *files, const char *path, struct stat *status, GError **error)
{
    if (stat(path, status) < 0 || access(path, R_OK) < 0) {
        cannot_bring(error, path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GString) real = g_string_new(NULL);
    int links = 0;
    if (!follow(files, real, path, &links) || real->len == 0 || is_in_kernel_folder(real->str)) {
        cannot_bring(error, path, "the guest has its own /proc, /sys and /dev");
        return NULL;
    }
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) {
        cannot_bring(error, path, "it is neither a plain file nor a folder");
        return NULL;
    }
    return g_string_free(g_steal_pointer(&real), FALSE);
}

static char *add_file(FileList *files, const char *path, GError **error)
{
    struct stat status;
    g_autofree char *real = resolve(files, path, &status, error);
    if (!real || (S_ISDIR(status.st_mode) && !cannot_bring(error, path, "it is a folder")))
        return NULL;
    list(files, real, &status, real);
    return g_steal_pointer(&real);
}

/* The guest has neither the host's environment nor its ld.so.cache, so a library that was found
 * through those is linked into @loader_folder, which the loader searches unasked. */
static gboolean add_library(FileList *files, const Library *library, const char *loader_folder,
                            GError **error)
{
    if (library->by_host_settings && loader_folder) {
        g_autofree char *folder = g_path_get_dirname(library->path);
        g_autofree char *real_folder = realpath(folder, NULL);
        g_autofree char *link = g_build_filename(loader_folder, library->name, NULL);
        if (g_strcmp0(real_folder, loader_folder) != 0)
            file_list_add_special(files, link, S_IFLNK, library->path);
    }
    g_autofree char *real = add_file(files, library->path, error);
    return real != NULL;
}

/* A library names no loader, but its C library needs one. Returns the path without links. */
static char *find_loader_among(const GPtrArray *libraries)
{
    for (guint i = 0; i < libraries->len; i++) {
        const Library *library = libraries->pdata[i];
        if (g_str_has_prefix(library->name, "ld-"))
            return realpath(library->path, NULL);
    }
    return NULL;
}

static gboolean add_elf_needs(FileList *files, const char *path, const ElfNeeds *needs,
                              GError **error)
{
    g_autofree char *loader = needs->loader ? add_file(files, needs->loader, error) : NULL;
    if (needs->loader && !loader) {
        g_prefix_error(error, "the loader of %s: ", path);
        return FALSE;
    }
    g_autoptr(GPtrArray) libraries = g_ptr_array_new_with_free_func(library_free);
    gboolean complete = libraries_find(path, libraries, error);
    if (!loader)
        loader = find_loader_among(libraries);
    g_autofree char *loader_folder = loader ? g_path_get_dirname(loader) : NULL;
    for (guint i = 0; i < libraries->len; i++)
        if (!add_library(files, libraries->pdata[i], loader_folder, complete ? error : NULL))
            return FALSE;
    return complete;
}

/* The words after "#!", or NULL. */
static char **read_shebang(const char *path)
{
    char line[SHEBANG_BYTES];
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file || !fgets(line, sizeof line, file) || !g_str_has_prefix(line, "#!"))
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    return g_strsplit_set(g_strchug(line + 2), " \t", -1);
}

static gboolean add_program(FileList *files, const char *path, int depth, GError **error);

/* For `#!/usr/bin/env NAME`. The guest has a PATH of its own, so it gets a link there. */
static gboolean add_named_by_env(FileList *files, char **words, int depth, GError **error)
{
    while (*words && (!**words || **words == '-' || strchr(*words, '=')))
        words++;
    g_autofree char *path = *words
                                ? (strchr(*words, '/') ? g_find_program_in_path(*words)
                                                       : layout_find_on_host(files->layout, *words))
                                : NULL;
    if (!path)
        return runner_fail(error, RUNNER_ERROR_USAGE, "\"%s\" is not in PATH",
                           *words ? *words : "");
    g_autofree char *link = g_build_filename("/usr/local/bin", *words, NULL);
    if (!strchr(*words, '/') && !g_str_equal(link, path))
        file_list_add_special(files, link, S_IFLNK, path);
    return add_program(files, path, depth, error);
}

static gboolean add_interpreter(FileList *files, char **words, int depth, GError **error)
{
    if (!words[0] || !g_path_is_absolute(words[0]))
        return runner_fail(error, RUNNER_ERROR_USAGE, "its #! line has no absolute path");
    if (g_str_has_suffix(words[g_strv_length(words) - 1], "\r"))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "its #! line ends in a carriage return; save it with LF line ends");
    if (depth > MAX_INTERPRETERS)
        return runner_fail(error, RUNNER_ERROR_USAGE, "too many levels of interpreters");
    return add_program(files, words[0], depth, error) &&
           (!g_str_has_suffix(words[0], "/env") ||
            add_named_by_env(files, words + 1, depth, error));
}

static gboolean add_needs(FileList *files, const char *real, int depth, GError **error)
{
    if (!g_hash_table_add(files->examined, g_strdup(real)))
        return TRUE;
    g_autoptr(ElfNeeds) needs = elf_needs_read(real);
    if (needs)
        return add_elf_needs(files, real, needs, error);
    g_auto(GStrv) words = read_shebang(real);
    if (!words || add_interpreter(files, words, depth + 1, error))
        return TRUE;
    g_prefix_error(error, "the interpreter of %s: ", real);
    return FALSE;
}

static gboolean add_program(FileList *files, const char *path, int depth, GError **error)
{
    g_autofree char *real = add_file(files, path, error);
    if (!real)
        return FALSE;
    if (access(real, X_OK) < 0)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s is not executable; chmod +x it", path);
    return add_needs(files, real, depth, error);
}

gboolean file_list_add_program(FileList *files, const char *path, GError **error)
{
    return add_program(files, path, 0, error);
}

gboolean file_list_add_libraries(FileList *files, const char *path, GError **error)
{
    g_autoptr(ElfNeeds) needs = elf_needs_read(path);
    return !needs || add_elf_needs(files, path, needs, error);
}

static gboolean needs_libraries(const char *path)
{
    g_autoptr(ElfNeeds) needs = elf_needs_read(path);
    return needs && needs->libraries->len > 0;
}

/* Links stay links. Sockets, pipes and devices are left out. */
static gboolean add_tree(FileList *files, const char *path, const char *guest_path, GError **error)
{
    struct stat status;
    if (files->items->len >= MAX_ITEMS)
        return cannot_bring(error, path, "there are more than " G_STRINGIFY(MAX_ITEMS) " files");
    if (lstat(path, &status) < 0 || (S_ISREG(status.st_mode) && access(path, R_OK) < 0))
        return cannot_bring(error, path, g_strerror(errno));
    if (S_ISDIR(status.st_mode)) {
        if (access(path, R_OK) < 0)
            return cannot_bring(error, path, g_strerror(errno));
        g_auto(GStrv) names = files_list(path);
        file_list_add_special(files, guest_path, S_IFDIR, NULL);
        for (char **name = names; *name; name++) {
            g_autofree char *child = g_build_filename(path, *name, NULL);
            g_autofree char *guest_child = g_build_filename(guest_path, *name, NULL);
            if (!add_tree(files, child, guest_child, error))
                return FALSE;
        }
        return TRUE;
    }

    g_autofree char *target = S_ISLNK(status.st_mode) ? g_file_read_link(path, NULL) : NULL;
    if (target || S_ISREG(status.st_mode))
        list(files, guest_path, &status, target ? target : path);
    /* It may never be run or loaded, so what it lacks is no error. */
    if (S_ISREG(status.st_mode) && ((status.st_mode & S_IXUSR) || needs_libraries(path)))
        add_needs(files, path, 0, NULL);
    return TRUE;
}

gboolean file_list_add_path(FileList *files, const char *path, const char *guest_path,
                            GError **error)
{
    struct stat status;
    g_autofree char *real = resolve(files, path, &status, error);
    return real && add_tree(files, real, guest_path ? guest_path : real, error);
}
