#include "kernels/kbuild/build.h"

#include "host/arch/table.h"
#include "host/base/files.h"
#include "kernels/cache/store.h"
#include "kernels/image/config.h"
#include "kernels/kbuild/configure.h"
#include "kernels/kbuild/source.h"
#include "kernels/spec.h"

static gboolean check_path(const char *path, const char *remedy, GError **error)
{
    return !strpbrk(path, " \t\n:$'\"`;&|<>()\\*?#%") ||
           host_refuse(error,
                       "the kernel's makefiles cannot work in %s, as it has a space, a colon or "
                       "a shell's special character; %s",
                       path, remedy);
}

static gboolean copy_out(const Make *make, const char *from, const CacheFolder *contents,
                         const char *to, GError **error)
{
    g_autofree char *source = g_build_filename(make->objects, from, NULL);
    g_autofree char *target = g_build_filename(contents->path, to, NULL);
    g_autofree char *parent = g_path_get_dirname(target);

    return files_make_folder(parent, 0755, error) && files_copy(source, target, error);
}

static gboolean compile_and_install(Make *make, GPtrArray *fragments, const CacheFolder *contents,
                                    GError **error)
{
    listener_tell(&make->request->stages, "configuring");
    g_autoptr(GHashTable) config = configure(make, fragments, error);
    if (!config)
        return FALSE;

    gboolean has_modules = g_str_equal(config_get(config, "CONFIG_MODULES"), "y");
    listener_tell(&make->request->stages, "building in %s", make->objects);
    if (!make_run(make, ARGV(make->image->name, has_modules ? "modules" : NULL), error))
        return FALSE;

    /* Lay the kernel out as a package would, apart from the objects, so that the name stays whole
     * through the next build. */
    g_autofree char *destination = g_strconcat("INSTALL_MOD_PATH=", contents->path, NULL);
    g_autofree char *path = g_build_filename(make->objects, "include/config/kernel.release", NULL);
    g_autofree char *release = NULL;

    if (!g_file_get_contents(path, &release, NULL, NULL))
        return files_fail(error, "read", path);

    g_autofree char *config_name = g_strconcat("boot/config-", g_strstrip(release), NULL);
    g_autofree char *image = g_build_filename("boot", make->image->name, NULL);
    g_autofree char *built = g_build_filename(make->image->source_folder, image, NULL);
    return copy_out(make, built, contents, image, error) &&
           copy_out(make, ".config", contents, config_name, error) &&
           (!has_modules ||
            make_run(make,
                     ARGV(destination, "INSTALL_MOD_STRIP=1", "DEPMOD=true", "modules_install"),
                     error));
}

static gboolean compile_with_log(const KernelBuild *request, const SourceTree *source,
                                 const CacheFolder *home, GPtrArray *fragments,
                                 const CacheFolder *contents, GError **error)
{
    g_autofree char *objects = g_build_filename(home->path, "objects", NULL);
    g_autofree char *log_path = g_build_filename(home->path, "build.log", NULL);
    g_autoptr(GError) cause = NULL;

    if (!files_make_folder(objects, 0755, error))
        return FALSE;
    Make make = {.request = request,
                 .image = arch_default()->image,
                 .tree = source->tree,
                 .objects = objects,
                 .log = fopen(log_path, "we")};
    if (!make.log)
        return files_fail(error, "create", log_path);
    gboolean built = compile_and_install(&make, fragments, contents, &cause);
    fclose(make.log);

    if (g_error_matches(cause, HOST_ERROR, HOST_ERROR_FAILED))
        return host_fail(error, HOST_ERROR_FAILED, "%s\nThe whole log is in %s", cause->message,
                         log_path);
    if (!built)
        g_propagate_error(error, g_steal_pointer(&cause));
    return built;
}

static Kernel *build_in(const KernelBuild *request, char *name, const CacheFolder *home,
                        GPtrArray *fragments, GError **error)
{
    g_autoptr(SourceTree) source = source_get(request, home->path, error);
    if (source && files_has(source->tree, ".config"))
        return host_fail_null(error, HOST_ERROR_INVALID,
                              "%s has been configured in place, which rules out a build elsewhere; "
                              "build it there and use it with -k, or run `make mrproper` in it",
                              source->tree);
    if (!source || !check_path(source->tree, "move the source", error))
        return NULL;

    make_warn_of_missing_tools(&request->warnings);
    g_autoptr(CacheFolder) contents = cache_folder_make_fresh("contents", error);
    if (!contents || !compile_with_log(request, source, home, fragments, contents, error))
        return NULL;

    char no_stamp[] = "";
    CacheEntry entry = {.key = name, .stamp = no_stamp, .origin = source->origin};
    return store_add(&entry, NULL, contents, &request->stages, error);
}

Kernel *kernel_build(const KernelBuild *request, GError **error)
{
    g_autofree char *name =
        request->name ? g_strdup(request->name) : source_default_name(request->source);
    g_autofree char *path = cache_path("builds", name, NULL);

    if (!spec_check_name(name, error))
        return NULL;
    for (const char *const *variable = request->variables; variable && *variable; variable++)
        if (!g_regex_match_simple("^(?!O=|KBUILD_OUTPUT=|KCONFIG_CONFIG=)\\w+=", *variable,
                                  G_REGEX_RAW, 0))
            return host_fail_null(error, HOST_ERROR_INVALID,
                                  "cannot pass \"%s\" to make: expected NAME=VALUE, and coldread "
                                  "places the output itself",
                                  *variable);
    if (!check_path(path, "set XDG_CACHE_HOME to another folder", error))
        return NULL;

    g_autoptr(GPtrArray) fragments = configure_read_fragments(request, error);
    g_autoptr(CacheLock) lock = fragments ? cache_lock(name, &request->stages, error) : NULL;
    g_autoptr(CacheFolder) home = lock ? cache_folder_make(path, error) : NULL;
    if (!home)
        return NULL;

    Kernel *kernel = build_in(request, name, home, fragments, error);
    /* Succeeds only if the request was refused before anything was put there. */
    (void)g_rmdir(path);
    cache_entry_sweep();
    source_sweep();
    return kernel;
}
