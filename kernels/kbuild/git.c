#include "kernels/kbuild/git.h"

#include "host/base/files.h"

/* Unlike --unshallow, this works on a repository that is whole already. */
#define WHOLE_HISTORY "--depth=2147483647"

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

static char *without_password(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_PARSE_RELAXED, NULL);

    return uri && g_uri_get_userinfo(uri) ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO)
                                          : g_strdup(url);
}

gboolean git_checkout(SourceTree *source, const KernelBuild *request, const char *build_folder,
                      GError **error)
{
    g_auto(GStrv) parts = g_strsplit(request->source, "#", request->ref ? 1 : 2);
    const char *ref = request->ref ? request->ref : parts[1] ? parts[1] : "HEAD";
    g_autofree char *url = g_file_test(parts[0], G_FILE_TEST_EXISTS)
                               ? g_canonicalize_filename(parts[0], NULL)
                               : g_strdup(parts[0]);
    g_autofree char *shown = without_password(url);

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

gboolean git_is_url(const char *text)
{
    return !g_file_test(text, G_FILE_TEST_EXISTS) &&
           (strstr(text, "://") || strchr(text, '#') || g_pattern_match_simple("?*@?*:?*", text));
}
