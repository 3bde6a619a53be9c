#include "kernels/fetch/apt.h"

#include "host/arch/table.h"
#include "host/base/files.h"
#include "kernels/cache/folder.h"

#define MAX_PARTS 16

struct Apt {
    CacheFolder *folder;
    GPtrArray *options; /* for every apt command */
    char *trouble;
    guint errors, absent_suites; /* that `apt-get update` reported */
    gboolean lacks_release;      /* its latest line says so of a suite */
};

/* The host's proxies and credentials apply, but not its hooks, nor any leave to skip signatures. */
static const char settings[] =
    "#clear APT::Update::Pre-Invoke;\n"
    "#clear APT::Update::Post-Invoke;\n"
    "#clear APT::Update::Post-Invoke-Success;\n"
    "#clear APT::Architectures;\n"
    "APT::Update::Error-Mode \"any\";\n"
    "APT::Get::AllowUnauthenticated \"false\";\n"
    "APT::Cmd::Pattern-Only \"true\";\n"
    "Acquire::AllowInsecureRepositories \"false\";\n"
    "Acquire::Languages \"none\";\n"
    "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled \"false\";\n"
    "Acquire::IndexTargets::deb::CNF::DefaultEnabled \"false\";\n"
    "Acquire::IndexTargets::deb::Contents-deb::DefaultEnabled \"false\";\n"
    "Dir::State::status \"/dev/null\";\n"
    "Dir::Cache::pkgcache \"pkgcache.bin\";\n"
    "Dir::Cache::srcpkgcache \"\";\n";

/* With sources of our own, the host's pins and default release have nothing to refer to. */
static const char own_source_settings[] = "#clear APT::Default-Release;\n"
                                          "Dir::Etc::SourceParts \"/dev/null\";\n"
                                          "Dir::Etc::Preferences \"/dev/null\";\n"
                                          "Dir::Etc::PreferencesParts \"/dev/null\";\n";

gboolean apt_check_package(const char *text, GError **error)
{
    return (g_str_is_ascii(text) &&
            g_regex_match_simple("^[a-z0-9][a-z0-9.+-]+([=/][A-Za-z0-9.+:~-]+)?\\z", text, 0, 0)) ||
           host_refuse(error, "\"%s\" is not the name of a package", text);
}

static GStrv command(const Apt *apt, const char *program, const char *const *verb,
                     const char *const *operands)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    g_strv_builder_add(argv, program);
    for (guint i = 0; i < apt->options->len; i++)
        g_strv_builder_add(argv, apt->options->pdata[i]);
    g_strv_builder_addv(argv, (const char **)verb);
    if (operands)
        g_strv_builder_addv(argv, (const char **)operands);
    return g_strv_builder_end(argv);
}

/* Writes @text to a file of @apt's, and passes its path in the option that starts with @prefix. */
static gboolean add_file(Apt *apt, const char *prefix, const char *name, const char *text,
                         GError **error)
{
    g_autofree char *path = g_build_filename(apt->folder->path, name, NULL);

    g_ptr_array_add(apt->options, g_strconcat(prefix, path, NULL));
    return files_write(path, text, strlen(text), error);
}

static gboolean configure(Apt *apt, const char *sources, GError **error)
{
    const char *folder = apt->folder->path;
    g_autofree char *partial = g_build_filename(folder, "lists", "partial", NULL);
    g_autofree char *text =
        g_strdup_printf("%sAPT::Architecture \"%s\";\n%s", settings, arch_default()->debian_name,
                        sources ? own_source_settings : "");

    /* The host's sources may have passwords in them. */
    (void)g_chmod(folder, 0700);
    if (!files_make_folder(partial, 0755, error) || !add_file(apt, "-c=", "apt.conf", text, error))
        return FALSE;
    g_ptr_array_add(apt->options, g_strdup_printf("-o=Dir::State::Lists=%s/lists", folder));
    g_ptr_array_add(apt->options, g_strdup_printf("-o=Dir::Cache=%s", folder));
    return !sources || add_file(apt, "-o=Dir::Etc::SourceList=", "sources.list", sources, error);
}

/* apt prints a line for each file that it could not fetch, and the cause on the next. */
static void count_errors(const char *line, void *data)
{
    Apt *apt = data;

    if (apt->lacks_release && (g_str_has_prefix(line, "  404 ") || strstr(line, "No such file")))
        apt->absent_suites++;
    apt->errors += g_str_has_prefix(line, "Err:") ||
                   (g_str_has_prefix(line, "E: ") &&
                    !g_str_has_suffix(line, " does not have a Release file."));
    apt->lacks_release = g_pattern_match_simple("Err:* Release", line);
}

Apt *apt_new(const char *sources, GError **error)
{
    g_autoptr(Apt) apt = g_new0(Apt, 1);
    g_autofree char *program = g_find_program_in_path("apt-get");
    g_autoptr(GError) trouble = NULL;

    apt->options = g_ptr_array_new_with_free_func(g_free);
    if (!program)
        return host_fail_null(error, HOST_ERROR_UNAVAILABLE,
                              "this host has no apt; give the path of a kernel or a package");
    apt->folder = cache_folder_make_fresh("scratch", error);
    if (!apt->folder || !configure(apt, sources, error))
        return NULL;

    g_auto(GStrv) argv = command(apt, "apt-get", ARGV("-q", "update"), NULL);
    if (!tool_run((const char *const *)argv,
                  &(ToolOptions){.lines = {.function = count_errors, .data = apt}}, &trouble))
        apt->trouble = g_strdup(trouble->message);
    return g_steal_pointer(&apt);
}

void apt_free(Apt *apt)
{
    g_clear_pointer(&apt->folder, cache_folder_release);
    g_ptr_array_unref(apt->options);
    g_free(apt->trouble);
    g_free(apt);
}

const char *apt_trouble(const Apt *apt)
{
    return apt->trouble;
}

gboolean apt_has_every_list(const Apt *apt)
{
    return !apt->trouble || (apt->errors > 0 && apt->errors == apt->absent_suites);
}

GStrv apt_search(Apt *apt, const char *prefix, GError **error)
{
    g_auto(GStrv) argv = command(apt, "apt-cache", ARGV("pkgnames", prefix), NULL);
    g_autofree char *names = tool_read((const char *const *)argv, error);

    return names ? g_strsplit(g_strstrip(names), "\n", -1) : NULL;
}

/* The value of a one-line field in a package's record, or NULL. */
static char *record_field(const char *record, const char *name)
{
    g_autofree char *label = g_strdup_printf("\n%s: ", name);
    const char *value = strstr(record, label);

    if (!value)
        return NULL;
    value += strlen(label);
    return g_strndup(value, strcspn(value, "\n"));
}

/* A metapackage depends on the image, and newer images on their binary, config and modules. */
static void queue_kernel_parts(GPtrArray *queue, const char *depends)
{
    g_autoptr(GRegex) part = g_regex_new(
        "(?:^|, )(linux-(?:image|binary|base|modules)-[a-z0-9.+-]+)(?: \\(= ([^)]+)\\))?",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(part, depends, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *version = g_match_info_fetch(match, 2);
        g_ptr_array_add(queue, g_strconcat(name, version && *version ? "=" : NULL, version, NULL));
    }
}

/* Returns "NAME=VERSION", and adds what @package depends on to @queue. */
static char *resolve_one(Apt *apt, const char *package, GPtrArray *queue, GError **error)
{
    g_auto(GStrv) argv =
        command(apt, "apt-cache", ARGV("show", "--no-all-versions", package), NULL);
    g_autofree char *output = tool_read((const char *const *)argv, NULL);
    g_autofree char *record = g_strconcat("\n", output, NULL);
    g_autofree char *name = record_field(record, "Package");
    g_autofree char *version = record_field(record, "Version");
    g_autofree char *depends = record_field(record, "Depends");

    if (name && version) {
        queue_kernel_parts(queue, depends ? depends : "");
        return g_strdup_printf("%s=%s", name, version);
    }
    if (apt->trouble)
        (void)host_fail(error, HOST_ERROR_FAILED, "cannot find the package %s, and %s", package,
                        apt->trouble);
    else
        (void)host_refuse(error, "apt has no package %s; see `apt-cache search ^linux-`", package);
    return NULL;
}

GStrv apt_resolve(Apt *apt, const char *package, char **origin, GError **error)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) found = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autoptr(GString) gaps = g_string_new(NULL);

    g_ptr_array_add(queue, g_strdup(package));
    for (guint i = 0; i < queue->len && i < MAX_PARTS; i++) {
        /* Mirrors drop some parts of a superseded kernel, and the rest is often enough. */
        g_autofree char *exact = resolve_one(apt, queue->pdata[i], queue, i == 0 ? error : NULL);
        if (!exact && i == 0)
            return NULL;
        if (!exact)
            g_string_append_printf(gaps, ", without %s", (char *)queue->pdata[i]);
        else if (!g_ptr_array_find_with_equal_func(found, exact, g_str_equal, NULL))
            g_ptr_array_add(found, g_steal_pointer(&exact));
    }
    *origin = g_strconcat(found->pdata[0], gaps->str, NULL);
    return g_strdupv((char **)found->pdata);
}

GStrv apt_download(Apt *apt, const char *const *packages, GError **error)
{
    g_autofree char *folder = g_build_filename(apt->folder->path, "downloads", NULL);
    g_auto(GStrv) argv = command(apt, "apt-get", ARGV("-q", "download"), packages);

    if (!files_make_folder(folder, 0755, error) ||
        !tool_run((const char *const *)argv, &(ToolOptions){.folder = folder}, error))
        return NULL;

    GStrv paths = files_list(folder);
    for (char **path = paths; *path; path++) {
        g_autofree char *name = *path;
        *path = g_build_filename(folder, name, NULL);
    }
    return paths;
}
