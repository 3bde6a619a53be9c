#include "kernels/kbuild/source.h"

#include "host/base/files.h"
#include "kernels/fetch/apt.h"
#include "kernels/spec.h"
#include "kernels/tools/unpack.h"

#include <errno.h>
#include <stdlib.h>

#define SOURCE_FORMS "a source tree, a tarball, a git URL or apt:PACKAGE"

/* Unlike --unshallow, this works on a repository that is whole already. */
#define WHOLE_HISTORY "--depth=2147483647"

static gboolean is_kernel_tree(const char *folder)
{
    return files_has(folder, "Kconfig") && files_has(folder, "Makefile");
}

/* @folder, or the one inside it that a tarball was made from. */
static char *find_top(const char *folder)
{
    g_auto(GStrv) names = files_list(folder);

    for (char **name = names; *name && !is_kernel_tree(folder); name++) {
        g_autofree char *inner = g_build_filename(folder, *name, NULL);
        if (!g_file_test(inner, G_FILE_TEST_IS_SYMLINK) && is_kernel_tree(inner))
            return g_steal_pointer(&inner);
    }
    return is_kernel_tree(folder) ? g_strdup(folder) : NULL;
}

static char *shared_tree_path(const char *key)
{
    g_autofree char *name = g_strcanon(g_strdup(key), SPEC_NAME_CHARACTERS, '-');
    return cache_path("sources", name, NULL);
}

static gboolean hold_shared(SourceTree *source, const char *key)
{
    g_autofree char *path = shared_tree_path(key);
    g_autoptr(CacheFolder) folder = cache_folder_hold(path);

    if (!folder || !is_kernel_tree(path))
        return FALSE;
    source->held = g_steal_pointer(&folder);
    source->tree = g_steal_pointer(&path);
    return TRUE;
}

/* The tree gets its name only when it is whole. */
static gboolean unpack_shared(SourceTree *source, const char *key, const char *tarball,
                              const Listener *stages, GError **error)
{
    g_autoptr(CacheLock) lock = cache_lock(key, stages, error);
    if (!lock || hold_shared(source, key))
        return lock != NULL;

    g_autofree char *path = shared_tree_path(key);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autoptr(CacheFolder) scratch = cache_folder_make_fresh("scratch", error);
    listener_tell(stages, "unpacking %s", source->origin);
    if (!scratch || !files_make_folder(parent, 0755, error) ||
        !unpack_tarball(tarball, scratch->path, error))
        return FALSE;

    g_autofree char *top = find_top(scratch->path);
    if (!top)
        return host_refuse(error, "%s does not hold a kernel's source", source->origin);
    g_autoptr(CacheFolder) unswept = cache_folder_hold(top);
    files_remove(path);
    return (g_rename(top, path) == 0 && hold_shared(source, key)) ||
           files_fail(error, "create", path);
}

static gboolean is_tarball_name(const char *base_name)
{
    return g_pattern_match_simple("linux-source-*.tar.*", base_name);
}

static gboolean download_package(SourceTree *source, const char *package, const Listener *stages,
                                 GError **error)
{
    listener_tell(stages, "looking for %s in apt's package lists", package);
    g_autoptr(Apt) apt = apt_new(NULL, error);
    g_auto(GStrv) parts = apt ? apt_resolve(apt, package, &source->origin, error) : NULL;
    if (!parts)
        return FALSE;

    listener_tell(stages, "downloading %s", parts[0]);
    g_auto(GStrv) files = apt_download(apt, ARGV(parts[0]), error);
    g_autoptr(CacheFolder) scratch = files ? cache_folder_make_fresh("scratch", error) : NULL;
    if (!scratch || (*files && !unpack_package(*files, is_tarball_name, scratch->path, error)))
        return FALSE;

    g_autoptr(GPtrArray) tarballs = files_walk(scratch->path);
    if (tarballs->len == 0)
        return host_refuse(error,
                           "%s does not hold a kernel's source; name a package such as "
                           "linux-source-6.12",
                           package);
    return unpack_shared(source, parts[0], tarballs->pdata[0], stages, error);
}

/* The newest version of @package that was unpacked before. A tree is named PACKAGE-VERSION, so a
 * name without a series, such as linux-source, would match the trees of other packages. */
static gboolean hold_earlier_download(SourceTree *source, const char *package)
{
    if (!strpbrk(package, "0123456789"))
        return FALSE;
    g_autofree char *folder = cache_path("sources", NULL);
    g_autofree char *prefix = g_strconcat(package, "-", NULL);
    g_auto(GStrv) names = files_list(folder);

    for (guint i = g_strv_length(names); i-- > 0;)
        if (g_str_has_prefix(names[i], prefix) && hold_shared(source, names[i])) {
            source->origin = g_strdup_printf("%s=%s", package, names[i] + strlen(prefix));
            return TRUE;
        }
    return FALSE;
}

static gboolean get_package(SourceTree *source, const char *package, const Listener *stages,
                            GError **error)
{
    if (!apt_check_package(package, error))
        return FALSE;
    if (strchr(package, '=') && hold_shared(source, package)) {
        source->origin = g_strdup(package);
        return TRUE;
    }

    g_autofree char *installed = g_strdup_printf("/usr/src/%s.tar.xz", package);
    g_autofree char *version = g_file_test(installed, G_FILE_TEST_EXISTS)
                                   ? tool_read(ARGV("dpkg-query", "-Wf=${Version}", package), NULL)
                                   : NULL;
    if (!version)
        return hold_earlier_download(source, package) ||
               download_package(source, package, stages, error);
    source->origin = g_strdup_printf("%s=%s", package, version);
    return unpack_shared(source, source->origin, installed, stages, error);
}

/* Returns the commit. A server gives out only whole names, so anything else, such as a short hash
 * or v6.12~3, needs the history. */
static char *fetch_commit(const char *tree, const char *url, const char *ref, GError **error)
{
    gboolean shallow =
        tool_run(ARGV("git", "-C", tree, "fetch", "-q", "--depth=1", "--", url, ref), NULL, NULL);
    if (!shallow && !tool_run(ARGV("git", "-C", tree, "fetch", "-qfu", WHOLE_HISTORY, "--tags",
                                   "--", url, "refs/heads/*:refs/heads/*"),
                              NULL, error))
        return NULL;

    g_autofree char *name = g_strconcat(shallow ? "FETCH_HEAD" : ref, "^{commit}", NULL);
    char *commit = tool_read(ARGV("git", "-C", tree, "rev-parse", "--verify", name), NULL);
    if (!commit)
        (void)host_refuse(error, "the repository has no branch, tag or commit \"%s\"", ref);
    return commit ? g_strstrip(commit) : NULL;
}

/* Fetches the ref of @request, checks it out below @build_folder, and fills in @source. */
static gboolean git_checkout(SourceTree *source, const KernelBuild *request,
                             const char *build_folder, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(request->source, "#", request->ref ? 1 : 2);
    const char *ref = request->ref ? request->ref : parts[1] ? parts[1] : "HEAD";
    g_autofree char *url = g_file_test(parts[0], G_FILE_TEST_EXISTS)
                               ? g_canonicalize_filename(parts[0], NULL)
                               : g_strdup(parts[0]);
    /* The address may have a password in it. */
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_PARSE_RELAXED, NULL);
    g_autofree char *shown = uri && g_uri_get_userinfo(uri)
                                 ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO)
                                 : g_strdup(url);

    if (!*ref || strchr("-+", *ref) || strchr(ref, ':'))
        return host_refuse(error, "\"%s\" is not a git branch, tag or commit", ref);
    listener_tell(&request->stages, "fetching %s from %s", ref, shown);
    source->tree = g_build_filename(build_folder, "checkout", NULL);
    if (!tool_run(ARGV("git", "init", "-q", source->tree), NULL, error))
        return FALSE;

    g_autofree char *commit = fetch_commit(source->tree, url, ref, error);
    if (!commit)
        return FALSE;
    source->origin = g_strdup_printf("%s at %.12s", shown, commit);
    return tool_run(ARGV("git", "-C", source->tree, "checkout", "-qf", "--detach", commit), NULL,
                    error);
}

static gboolean get(SourceTree *source, const KernelBuild *request, const char *build_folder,
                    GError **error)
{
    const char *text = request->source;

    if (!*text)
        return host_refuse(error, "the source is empty; expected " SOURCE_FORMS);
    if (g_str_has_prefix(text, "apt:") && request->ref)
        return host_refuse(error, "a ref is for a git repository, not for %s", text);
    if (g_str_has_prefix(text, "apt:"))
        return get_package(source, strchr(text, ':') + 1, &request->stages, error);
    gboolean is_url =
        !g_file_test(text, G_FILE_TEST_EXISTS) &&
        (strstr(text, "://") || strchr(text, '#') || g_pattern_match_simple("?*@?*:?*", text));
    if (request->ref || is_url)
        return git_checkout(source, request, build_folder, error);

    g_autofree char *path = realpath(text, NULL);
    if (!path)
        return host_refuse(error, "cannot read %s: %s; expected " SOURCE_FORMS, text,
                           g_strerror(errno));
    source->origin = g_strdup(path);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autofree char *sha256 = files_sha256(path, error);
        g_autofree char *key = sha256 ? g_strdup_printf("tarball-%.16s", sha256) : NULL;
        return key && unpack_shared(source, key, path, &request->stages, error);
    }
    source->tree = g_steal_pointer(&path);
    return TRUE;
}

SourceTree *source_get(const KernelBuild *request, const char *build_folder, GError **error)
{
    g_autoptr(SourceTree) source = g_new0(SourceTree, 1);

    if (!get(source, request, build_folder, error))
        return NULL;
    if (is_kernel_tree(source->tree))
        return g_steal_pointer(&source);
    (void)host_refuse(error, "%s is not a kernel's source: it has no Kconfig and Makefile",
                      source->origin);
    return NULL;
}

void source_free(SourceTree *source)
{
    g_clear_pointer(&source->held, cache_folder_release);
    g_free(source->tree);
    g_free(source->origin);
    g_free(source);
}

char *source_default_name(const char *source)
{
    g_autofree char *path = g_canonicalize_filename(source, NULL);
    const char *last = strrchr(path, '/') + 1;
    char *name = g_strdup(strchr(last, ':') ? strrchr(last, ':') + 1 : last);

    name[strcspn(name, "#=")] = '\0';
    for (const char *const *ending = ARGV(".tar", ".tgz", ".git"); *ending; ending++)
        if (strstr(name, *ending))
            *strstr(name, *ending) = '\0';
    return g_strcanon(name, SPEC_NAME_CHARACTERS, '-');
}

/* kbuild leaves a link to the source in each object folder. */
static gboolean is_used(const char *tree_name)
{
    g_autofree char *builds = cache_path("builds", NULL);
    g_autofree char *ending = g_strconcat("/sources/", tree_name, NULL);
    g_auto(GStrv) names = files_list(builds);

    for (char **name = names; *name; name++) {
        g_autofree char *link = g_build_filename(builds, *name, "objects", "source", NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target && g_str_has_suffix(target, ending))
            return TRUE;
    }
    return FALSE;
}

void source_sweep(void)
{
    cache_folder_sweep("sources", is_used);
}
