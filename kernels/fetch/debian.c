#include "kernels/fetch/debian.h"

#include "host/arch/table.h"
#include "kernels/fetch/mirror.h"

#define IMAGE_PREFIX "linux-image-"
#define RECALL_S 3600

/* Linux takes a new major number at about 20. */
#define HIGHEST_MINOR 25

/* A series is searched for a row at a time, the first along with the host's own suites, because
 * most lists are some 10 MB. A mirror need not have every suite. */
static const char *const searches[][4] = {
    {"stable-backports"},
    {"stable", "oldstable", "oldstable-backports"},
    {"testing", "unstable"},
};

/* Each stands for the newest kernel in its suites. */
static const struct {
    const char *name, *suites[5];
} aliases[] = {
    {.name = "stable", .suites = {"stable"}},
    {.name = "latest", .suites = {"stable", "stable-backports", "testing", "unstable"}},
};

static const char *const *suites_of_alias(const char *series)
{
    for (gsize i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_equal(series, aliases[i].name))
            return aliases[i].suites;
    return NULL;
}

/* A series that Debian has dropped is skipped, so a slip of the finger must not pass for one. */
gboolean debian_check_series(const char *series, GError **error)
{
    return suites_of_alias(series) ||
           (g_str_is_ascii(series) &&
            g_regex_match_simple("^[0-9]{1,3}(\\.[0-9]{1,4}){1,2}\\z", series, 0, 0) &&
            g_ascii_strtoull(strchr(series, '.') + 1, NULL, 10) <= HIGHEST_MINOR) ||
           host_refuse(error,
                       "\"%s\" is not a kernel series; write it as in debian:6.18, "
                       "debian:stable or debian:latest",
                       series);
}

/* What the name of a cloud kernel's package ends with. */
static char *cloud_suffix(void)
{
    return g_strconcat("-cloud-", arch_default()->debian_name, NULL);
}

/* The series of a cloud kernel's package; NULL for any other, such as a metapackage. */
static char *series_of(const char *name)
{
    g_autofree char *suffix = cloud_suffix();
    g_autofree char *pattern = g_strconcat(IMAGE_PREFIX "?*", suffix, NULL);
    if (!g_pattern_match_simple(pattern, name))
        return NULL;
    name += strlen(IMAGE_PREFIX);
    g_autofree char *version = g_strndup(name, strlen(name) - strlen(suffix));
    g_auto(GStrv) numbers = g_strsplit_set(version, ".+-", 3);
    return g_strv_length(numbers) == 3 ? g_strdup_printf("%s.%s", numbers[0], numbers[1]) : NULL;
}

static gboolean belongs_to(const char *name, const char *series)
{
    g_autofree char *own = series_of(name);
    if (!own || suites_of_alias(series))
        return own != NULL;
    /* 6.1 is not 6.12. */
    const char *version = name + strlen(IMAGE_PREFIX);
    return g_str_has_prefix(version, series) && !g_ascii_isdigit(version[strlen(series)]);
}

const char *debian_pick(const char *const *names, const char *series)
{
    const char *best = NULL;

    for (; *names; names++)
        if (belongs_to(*names, series) && (!best || strverscmp(*names, best) > 0))
            best = *names;
    return best;
}

static int compare_versions(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static GStrv series_among(const char *const *names)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    for (; *names; names++) {
        g_autofree char *series = series_of(*names);
        if (series && !g_ptr_array_find_with_equal_func(found, series, g_str_equal, NULL))
            g_ptr_array_add(found, g_steal_pointer(&series));
    }
    g_ptr_array_sort(found, compare_versions);
    return g_strdupv((char **)found->pdata);
}

/* Returns NULL. */
static Apt *report_lack(const char *const *names, GError **error)
{
    g_auto(GStrv) series = series_among(names);
    g_autofree char *list = g_strjoinv(" ", series);
    return host_fail_null(error, HOST_ERROR_UNAVAILABLE,
                          "the Debian mirror has no such cloud kernel; it has the series %s", list);
}

/* What the suites that have been looked at hold. */
typedef struct {
    GPtrArray *names; /* of cloud kernels; ends in NULL */
    char *trouble;    /* why they may hold more, or NULL */
} SuiteSurvey;

static SuiteSurvey survey_start(void)
{
    return (SuiteSurvey){.names = g_ptr_array_new_null_terminated(1, g_free, TRUE)};
}

static void survey_clear(SuiteSurvey *survey)
{
    g_ptr_array_unref(survey->names);
    g_free(survey->trouble);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SuiteSurvey, survey_clear)

static const char *const *survey_names(const SuiteSurvey *survey)
{
    return (const char *const *)survey->names->pdata;
}

static Apt *survey_add(SuiteSurvey *survey, const Mirror *mirror, const char *const *suites,
                       gboolean with_host_suites, GError **error)
{
    g_autoptr(Apt) apt = mirror_open(mirror, suites, with_host_suites, error);
    g_auto(GStrv) names = apt ? apt_search(apt, IMAGE_PREFIX, error) : NULL;
    if (!names)
        return NULL;

    g_autofree char *suffix = cloud_suffix();
    for (char **name = names; *name; name++)
        if (g_str_has_suffix(*name, suffix))
            g_ptr_array_add(survey->names, g_strdup(*name));
    if (!survey->trouble && !apt_has_every_list(apt))
        survey->trouble = g_strdup(apt_trouble(apt));
    return g_steal_pointer(&apt);
}

/* A list that could not be fetched must not pass for a kernel that Debian has dropped. */
static gboolean survey_check(const SuiteSurvey *survey, GError **error)
{
    if (survey->trouble)
        return host_fail(error, HOST_ERROR_FAILED, "cannot get Debian's package lists: %s",
                         survey->trouble);
    return survey->names->len > 0 ||
           host_fail(error, HOST_ERROR_FAILED,
                     "the Debian mirror has no cloud kernel in those suites; check its address");
}

/* Goes through the searches until it finds @series, and returns the apt that has it. If there is no
 * such kernel, or @series is NULL, it returns NULL with no error, and @survey is complete. */
static Apt *search(SuiteSurvey *survey, const Mirror *mirror, const char *series, GError **error)
{
    for (gsize row = 0; row < G_N_ELEMENTS(searches); row++) {
        g_autoptr(Apt) apt = survey_add(survey, mirror, searches[row], row == 0, error);
        if (!apt || (series && debian_pick(survey_names(survey), series)))
            return g_steal_pointer(&apt);
        if (survey->trouble && survey->names->len == 0)
            break;
    }
    if (survey_check(survey, error))
        mirror_remember(mirror, survey_names(survey));
    return NULL;
}

Apt *debian_find(const char *series, gboolean afresh, char **package, GError **error)
{
    g_autoptr(Mirror) mirror = mirror_find(error);
    if (!mirror)
        return NULL;

    g_auto(GStrv) known = afresh ? NULL : mirror_recall(mirror, RECALL_S);
    if (known && !debian_pick((const char *const *)known, series))
        return report_lack((const char *const *)known, error);

    const char *const *suites = suites_of_alias(series);
    g_auto(SuiteSurvey) survey = survey_start();
    g_autoptr(GError) failure = NULL;
    g_autoptr(Apt) apt = suites ? survey_add(&survey, mirror, suites, FALSE, &failure)
                                : search(&survey, mirror, series, &failure);

    /* The newest of some of the lists may not be the newest. */
    if (failure || (suites && !survey_check(&survey, &failure))) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    *package = g_strdup(debian_pick(survey_names(&survey), series));
    return *package ? g_steal_pointer(&apt) : report_lack(survey_names(&survey), error);
}

DebianOffer debian_offer(const char *series)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Mirror) mirror = mirror_find(&error);
    if (!mirror)
        return error->code == HOST_ERROR_UNAVAILABLE ? DEBIAN_NO_MIRROR : DEBIAN_MAY_HAVE;

    g_auto(GStrv) known = mirror_recall(mirror, G_MAXINT64);
    if (known && !debian_pick((const char *const *)known, series))
        return DEBIAN_DROPPED;

    /* The backports' list is a thirtieth of the others. */
    g_auto(SuiteSurvey) survey = survey_start();
    g_autoptr(Apt) backports = survey_add(&survey, mirror, searches[0], FALSE, NULL);
    if (!backports || survey.trouble || debian_pick(survey_names(&survey), series))
        return DEBIAN_MAY_HAVE;
    g_autoptr(Apt) apt = search(&survey, mirror, series, &error);
    return apt || error ? DEBIAN_MAY_HAVE : DEBIAN_DROPPED;
}

GStrv debian_list_series(GError **error)
{
    g_autoptr(Mirror) mirror = mirror_find(error);
    if (!mirror)
        return NULL;

    g_auto(SuiteSurvey) survey = survey_start();
    g_autoptr(GError) failure = NULL;
    search(&survey, mirror, NULL, &failure);
    if (!failure)
        return series_among(survey_names(&survey));
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}
