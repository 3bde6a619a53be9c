#include "kernels/fetch/debian.h"

#include "kernels/base/disk.h"

#include <stdlib.h>

#define KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"
#define IMAGE_PREFIX "linux-image-"
#define IMAGE_SUFFIX "-cloud-amd64"

/* Searched a row at a time, the first along with the host's own suites, because most lists are
 * some 10 MB. A mirror need not have the optional ones. */
static const struct {
    const char *suites[3];
    gboolean optional;
} searches[] = {
    {{"stable-backports"}, FALSE},
    {{"stable", "oldstable", "oldstable-backports"}, TRUE},
    {{"testing", "unstable"}, TRUE},
};

typedef struct {
    char *uri;        /* of the main archive */
    GString *sources; /* the host's Debian suites */
} Mirror;

static void mirror_clear(Mirror *mirror)
{
    g_free(mirror->uri);
    if (mirror->sources)
        g_string_free(mirror->sources, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mirror, mirror_clear)

static void add_source(GString *sources, const char *uri, const char *suite)
{
    g_autofree char *line =
        g_strdup_printf("deb [arch=amd64 signed-by=" KEYRING "] %s %s main\n", uri, suite);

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
        add_source(mirror->sources, words[0], words[1]);
        if (!mirror->uri && !g_str_has_suffix(words[1], "-security"))
            mirror->uri = g_strdup(words[0]);
    }
}

static gboolean find_mirror(Mirror *mirror)
{
    g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_ID);

    mirror->sources = g_string_new(NULL);
    read_sources(mirror, "Origin: Debian", "");
    /* Before the first `apt-get update`, as in a new container, only the address tells. */
    if (!mirror->uri && g_strcmp0(system, "debian") == 0)
        read_sources(mirror, "--no-release-info", "/debian");
    return mirror->uri != NULL;
}

gboolean debian_has_mirror(void)
{
    g_auto(Mirror) mirror = {0};
    return find_mirror(&mirror);
}

gboolean debian_check_series(const char *series, GError **error)
{
    return (g_str_is_ascii(series) &&
            g_regex_match_simple("^[0-9]{1,3}(\\.[0-9]{1,4}){1,2}\\z", series, 0, 0)) ||
           kernel_refuse(error, "\"%s\" is not a kernel series; write it as in debian:6.18",
                         series);
}

/* The version in the name of a cloud kernel's package, or NULL for any other name. */
static char *cloud_version(const char *name)
{
    if (!g_pattern_match_simple(IMAGE_PREFIX "?*" IMAGE_SUFFIX, name))
        return NULL;
    return g_strndup(name + strlen(IMAGE_PREFIX), strlen(name) - strlen(IMAGE_PREFIX IMAGE_SUFFIX));
}

const char *debian_pick(const char *const *names, const char *series)
{
    const char *best = NULL;

    for (; *names; names++) {
        g_autofree char *version = cloud_version(*names);
        if (!version || !g_str_has_prefix(version, series))
            continue;
        /* 6.1 is not 6.12, and the bare series names a metapackage. */
        char next = version[strlen(series)];
        if (next && !g_ascii_isdigit(next) && (!best || strverscmp(*names, best) > 0))
            best = *names;
    }
    return best;
}

static int compare_series(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strverscmp(a, b);
}

static void note_series(GTree *seen, char **names)
{
    for (; *names; names++) {
        g_autofree char *version = cloud_version(*names);
        g_auto(GStrv) numbers = g_strsplit_set(version ? version : "", ".+-", 3);
        if (g_strv_length(numbers) == 3)
            g_tree_insert(seen, g_strdup_printf("%s.%s", numbers[0], numbers[1]), NULL);
    }
}

static gboolean append_series(void *series, G_GNUC_UNUSED void *value, void *text)
{
    g_string_append_printf(text, " %s", (char *)series);
    return FALSE;
}

static Apt *open_search(const Mirror *mirror, gsize row, GError **error)
{
    g_autoptr(GString) sources = g_string_new(row == 0 ? mirror->sources->str : "");

    for (gsize i = 0; i < G_N_ELEMENTS(searches[row].suites) && searches[row].suites[i]; i++)
        add_source(sources, mirror->uri, searches[row].suites[i]);
    return apt_new(sources->str, error);
}

static Apt *search(const Mirror *mirror, const char *series, char **package, GError **error)
{
    g_autoptr(GTree) seen = g_tree_new_full(compare_series, NULL, g_free, NULL);
    g_autofree char *trouble = NULL;

    for (gsize row = 0; row < G_N_ELEMENTS(searches); row++) {
        g_autoptr(Apt) apt = open_search(mirror, row, error);
        g_auto(GStrv) names = apt ? apt_search(apt, IMAGE_PREFIX, error) : NULL;
        if (!names)
            return NULL;
        *package = g_strdup(debian_pick((const char *const *)names, series));
        if (*package)
            return g_steal_pointer(&apt);
        note_series(seen, names);
        if (!searches[row].optional)
            trouble = g_strdup(apt_trouble(apt));
        if (trouble && g_tree_nnodes(seen) == 0)
            break;
    }

    g_autoptr(GString) known = g_string_new(NULL);
    g_tree_foreach(seen, append_series, known);
    if (trouble)
        (void)kernel_fail(error, "cannot get Debian's package lists: %s", trouble);
    else
        (void)kernel_refuse(error, "Debian has no cloud kernel of the series %s; it has:%s", series,
                            known->str);
    return NULL;
}

Apt *debian_find(const char *series, char **package, GError **error)
{
    g_auto(Mirror) mirror = {0};

    if (!find_mirror(&mirror))
        (void)kernel_fail(error, "none of this host's apt sources is a Debian mirror; add one, or "
                                 "use `host`, apt:PACKAGE or the path of a kernel");
    else if (!g_file_test(KEYRING, G_FILE_TEST_EXISTS))
        (void)kernel_fail(error, "cannot verify Debian's packages; install debian-archive-keyring");
    else
        return search(&mirror, series, package, error);
    return NULL;
}
