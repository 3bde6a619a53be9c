/* The keys and options that show the guest folders of the host: `userland` and `shares`. */
#include "runner/base/error.h"
#include "runner/scenario/load/loader.h"

static gboolean check_share(const Scenario *scenario, const ShareSpec *share, GError **error)
{
    if (scenario->shares->len == SCENARIO_MAX_SHARES)
        return runner_fail(error, RUNNER_ERROR_USAGE, "at most %d folders can be shared",
                           SCENARIO_MAX_SHARES);
    if (!g_file_test(share->host_path, G_FILE_TEST_IS_DIR))
        return runner_fail(error, RUNNER_ERROR_USAGE, "cannot share %s: %s", share->host_path,
                           g_file_test(share->host_path, G_FILE_TEST_EXISTS)
                               ? "it is not a folder; include a file instead"
                               : "there is no such folder");
    if (g_strv_contains(WORDS("/", "/bin", "/dev", "/proc", "/sys"), share->guest_path) ||
        g_str_has_prefix(share->guest_path, AGENT_HOME))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "the guest needs its own %s; name another place, as in %s:/host",
                           share->guest_path, share->host_path);
    return TRUE;
}

static gboolean add_share(Scenario *scenario, ShareSpec share, GError **error)
{
    if (!check_share(scenario, &share, error))
        return FALSE;
    g_array_append_val(scenario->shares, share);
    return TRUE;
}

static gboolean load_share(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const YamlNode *from = node, *to = yaml_get(node, "to");
    const char *text = "";
    ShareSpec share = {0};

    if (node->kind == YAML_MAP && !(yaml_check_map(node, WORDS("from", "to", "writable"), error) &&
                                    (from = yaml_require(node, "from", error))))
        return FALSE;
    if (!yaml_string(from, &text, error) ||
        !yaml_bool(yaml_get(node, "writable"), &share.writable, error))
        return FALSE;
    if (!*text)
        return yaml_fail(from, error, "expected a folder, found nothing");
    share.host_path = loader_keep(loader, g_canonicalize_filename(text, loader->scenario->folder));
    share.guest_path = to ? loader_guest_path(loader, to, error) : share.host_path;
    return share.guest_path &&
           (add_share(loader->scenario, share, error) || yaml_locate(node, error));
}

/* Each is "HOST" or "HOST:GUEST". */
static gboolean add_given_shares(ScenarioLoader *loader, char **texts, gboolean writable,
                                 GError **error)
{
    for (; texts && *texts; texts++) {
        const char *colon =
            g_file_test(*texts, G_FILE_TEST_IS_DIR) ? NULL : g_strrstr(*texts, ":/");
        g_autofree char *host = colon ? g_strndup(*texts, colon - *texts) : g_strdup(*texts);
        if (!*host)
            return runner_fail(error, RUNNER_ERROR_USAGE, "a share needs a folder's name");
        ShareSpec share = {.host_path = loader_keep(loader, g_canonicalize_filename(host, NULL)),
                           .guest_path = loader_keep(
                               loader, g_canonicalize_filename(colon ? colon + 1 : host, NULL)),
                           .writable = writable};
        if (!add_share(loader->scenario, share, error))
            return FALSE;
    }
    return TRUE;
}

/* A folder's path starts from @base, or from the working directory if that is NULL. */
static gboolean set_userland(ScenarioLoader *loader, const char *text, const char *base,
                             GError **error)
{
    const char **userland = &loader->scenario->userland;
    if (g_str_equal(text, USERLAND_HOST) || g_str_equal(text, USERLAND_MINIMAL)) {
        *userland = g_str_equal(text, USERLAND_HOST) ? USERLAND_HOST : NULL;
        return TRUE;
    }
    *userland = loader_keep(loader, g_canonicalize_filename(text, base));
    return (*text && g_file_test(*userland, G_FILE_TEST_IS_DIR)) ||
           runner_fail(error, RUNNER_ERROR_USAGE,
                       "the userland is host, minimal, or a folder that holds a root file system; "
                       "there is no folder \"%.200s\"",
                       text);
}

gboolean load_shares(ScenarioLoader *loader, const YamlNode *root,
                     const ScenarioOverrides *overrides, GError **error)
{
    const YamlNode *userland = yaml_get(root, "userland"), *shares = yaml_get(root, "shares");
    const char *text = USERLAND_MINIMAL;

    loader->scenario->shares =
        loader_keep_array(loader, g_array_new(FALSE, FALSE, sizeof(ShareSpec)));
    if (!yaml_string(userland, &text, error))
        return FALSE;
    if (overrides->userland ? !set_userland(loader, overrides->userland, NULL, error)
                            : !set_userland(loader, text, loader->scenario->folder, error) &&
                                  !yaml_locate(userland, error))
        return FALSE;
    for (guint i = 0; i < yaml_length(shares); i++)
        if (!load_share(loader, yaml_item(shares, i), error))
            return FALSE;
    return add_given_shares(loader, overrides->shares, FALSE, error) &&
           add_given_shares(loader, overrides->writable_shares, TRUE, error);
}
