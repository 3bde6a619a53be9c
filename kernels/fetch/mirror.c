#include "kernels/fetch/mirror.h"

#include "host/arch/table.h"
#include "host/base/files.h"
#include "kernels/cache/folder.h"

#include <errno.h>

#define DEBIAN_KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"

void mirror_free(Mirror *mirror)
{
    g_free(mirror->uri);
    g_free(mirror->keyring);
    g_string_free(mirror->host_sources, TRUE);
    g_free(mirror);
}

static void add_source(GString *sources, const Mirror *mirror, const char *uri, const char *suite)
{
    g_autofree char *line =
        g_strdup_printf("deb [arch=%s signed-by=%s] %s %s main\n", arch_default()->debian_name,
                        mirror->keyring, uri, suite);

    if (!strstr(sources->str, line))
        g_string_append(sources, line);
}

/* Takes the sources that apt lists under @filter and whose address has @part in it. */
static void read_sources(Mirror *mirror, const char *filter, const char *part)
{
    g_autofree char *output =
        tool_read(ARGV("apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)",
                       "Created-By: Packages", "Component: main", filter),
                  NULL);
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        if (g_strv_length(words) != 2 || !strstr(words[0], part) ||
            g_str_has_prefix(words[0], "cdrom:"))
            continue;
        add_source(mirror->host_sources, mirror, words[0], words[1]);
        if (!mirror->uri && !g_str_has_suffix(words[1], "-security"))
            mirror->uri = g_strdup(words[0]);
    }
}

static const char *setting(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && *value ? value : NULL;
}

/* Both go into a line of sources.list, which has no way to quote these characters. */
static gboolean check_settings(const Mirror *mirror, GError **error)
{
    if (mirror->uri &&
        !g_regex_match_simple("^[a-z][a-z0-9+]*:/[^\\s#\"]*\\z", mirror->uri, G_REGEX_RAW, 0))
        return host_refuse(error, MIRROR_VARIABLE " must be one address, as in apt's sources: "
                                                  "http://HOST/debian or file:/PATH");
    if (strpbrk(mirror->keyring, " \t\r\n#\",[]%"))
        return host_refuse(error, "apt cannot take the path in " KEYRING_VARIABLE
                                  ": it has a space or one of #\",[]%%");
    return !setting(KEYRING_VARIABLE) || g_access(mirror->keyring, R_OK) == 0 ||
           host_refuse(error, "cannot read " KEYRING_VARIABLE ", %s: %s", mirror->keyring,
                       g_strerror(errno));
}

Mirror *mirror_find(GError **error)
{
    g_autoptr(Mirror) mirror = g_new0(Mirror, 1);
    g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_ID);
    const char *keyring = setting(KEYRING_VARIABLE);

    mirror->uri = g_strdup(setting(MIRROR_VARIABLE));
    mirror->keyring = g_canonicalize_filename(keyring ? keyring : DEBIAN_KEYRING, NULL);
    mirror->host_sources = g_string_new(NULL);
    if (!check_settings(mirror, error))
        return NULL;
    if (!mirror->uri)
        read_sources(mirror, "Origin: Debian", "");
    /* Before the first `apt-get update`, as in a new container, only the address tells. */
    if (!mirror->uri && g_strcmp0(system, "debian") == 0)
        read_sources(mirror, "--no-release-info", "/debian");
    if (mirror->uri)
        return g_steal_pointer(&mirror);
    (void)host_fail(
        error, HOST_ERROR_UNAVAILABLE,
        "none of this host's apt sources is a Debian mirror; name one in " MIRROR_VARIABLE
        ", or use `host`, apt:PACKAGE or the path of a kernel");
    return NULL;
}

Apt *mirror_open(const Mirror *mirror, const char *const *suites, gboolean with_host_suites,
                 GError **error)
{
    g_autoptr(GString) sources = g_string_new(with_host_suites ? mirror->host_sources->str : "");

    if (!g_file_test(mirror->keyring, G_FILE_TEST_EXISTS))
        return host_fail_null(error, HOST_ERROR_FAILED,
                              "cannot verify Debian's packages; install debian-archive-keyring");
    for (; *suites; suites++)
        add_source(sources, mirror, mirror->uri, *suites);
    return apt_new(sources->str, error);
}

/* The address is hashed, since it may have a password in it. */
static char *record_path(const Mirror *mirror)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, mirror->uri, -1);
    return cache_path("mirrors", name, NULL);
}

/* A damaged record must not pass for a mirror that has lost its kernels. */
static char *with_checksum(const char *lines)
{
    g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, lines, -1);
    return g_strconcat(checksum, "\n", lines, NULL);
}

void mirror_remember(const Mirror *mirror, const char *const *names)
{
    g_autofree char *path = record_path(mirror);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *lines = g_strjoinv("\n", (char **)names);
    g_autofree char *text = with_checksum(lines);
    g_autoptr(GError) error = NULL;

    /* Without the record, the mirror is only asked again. */
    if (!files_make_folder(folder, 0755, &error) || !files_write(path, text, strlen(text), &error))
        g_debug("%s", error->message);
}

GStrv mirror_recall(const Mirror *mirror, gint64 max_age_s)
{
    g_autofree char *path = record_path(mirror);
    g_autofree char *text = NULL;
    GStatBuf status;

    if (g_stat(path, &status) != 0 ||
        ABS(g_get_real_time() / G_USEC_PER_SEC - status.st_mtime) > max_age_s ||
        !g_file_get_contents(path, &text, NULL, NULL) || !strchr(text, '\n'))
        return NULL;
    const char *lines = strchr(text, '\n') + 1;
    g_autofree char *whole = with_checksum(lines);
    return g_str_equal(text, whole) ? g_strsplit(lines, "\n", -1) : NULL;
}
