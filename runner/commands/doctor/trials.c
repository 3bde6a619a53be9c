#include "runner/commands/doctor/trials.h"

#include "host/base/files.h"
#include "host/vm/workspace/home.h"
#include "runner/base/error.h"
#include "runner/base/json/reader.h"
#include "runner/base/process/resources.h"

#include <sys/stat.h>

#define SCENARIO "duration: 100ms\ncgroups: {trial: {}}\n"
#define NOTE "from the host\n"

typedef char TrialFolder;

static void trial_folder_free(TrialFolder *folder)
{
    files_remove(folder);
    g_free(folder);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrialFolder, trial_folder_free)

/* A temporary folder with one file, which QEMU's account can read. */
static TrialFolder *trial_folder_new(const char *name, const char *text, GError **error)
{
    g_autoptr(TrialFolder) folder = home_make_folder("doctor-XXXXXX", error);
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
    if (!path || !g_file_set_contents(path, text, -1, error) ||
        ((chmod(path, 0644) != 0 || chmod(folder, 0755) != 0) && !files_fail(error, "open", path)))
        return NULL;
    return g_steal_pointer(&folder);
}

/* Returns the standard output of a coldread that succeeded. @said, unless it is NULL, gets its
 * standard error. */
static char *run_self(const char *const *arguments, char **said, GError **error)
{
    g_autofree char *self = resource_self();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, self);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *out = NULL, *err = NULL;
    int status;
    if (!g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &out, &err, &status, error))
        return NULL;
    if (status != 0) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN, "%s%s", err, out);
        return NULL;
    }
    if (said)
        *said = g_steal_pointer(&err);
    return g_steal_pointer(&out);
}

char *trial_boot(const char *kernel, GError **error)
{
    g_autofree char *release =
        run_self((const char *[]){"exec", "-k", kernel, "--", "uname -r", NULL}, NULL, error);
    return release ? g_strdup_printf("Linux %s ran a command", g_strchomp(release)) : NULL;
}

char *trial_warm_start(const char *kernel, GError **error)
{
    g_autoptr(TrialFolder) folder = trial_folder_new("trial.yaml", SCENARIO, error);
    if (!folder)
        return NULL;
    g_autofree char *scenario = g_build_filename(folder, "trial.yaml", NULL);
    g_autofree char *results = g_build_filename(folder, "results", NULL);
    const char *arguments[] = {"run", scenario, "-k", kernel, "--into", results, NULL};
    g_autofree char *said = NULL;
    /* The first run may be the one that saves the VM. */
    for (guint runs = 0; runs < 2; runs++) {
        g_clear_pointer(&said, g_free);
        g_autofree char *out = run_self(arguments, &said, error);
        if (!out)
            return NULL;
        g_autofree char *path = g_build_filename(results, "result.json", NULL);
        g_autoptr(JsonObject) result = json_in_file(path, &(JsonIn){0}, NULL);
        if (json_in_bool(result, "warm"))
            return g_strdup("a saved VM was resumed");
    }
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN, "a second run booted again:\n%s", said);
    return NULL;
}

char *trial_share(const char *kernel, GError **error)
{
    g_autoptr(TrialFolder) folder = trial_folder_new("note", NOTE, error);
    if (!folder)
        return NULL;
    g_autofree char *share = g_strconcat(folder, ":/mnt", NULL);
    const char *script = "cat /mnt/note && awk '$2 == \"/mnt\" { print $3 }' /proc/mounts";
    g_autofree char *out = run_self(
        (const char *[]){"exec", "-k", kernel, "--share", share, "--", script, NULL}, NULL, error);
    if (out && g_str_has_prefix(out, NOTE))
        return g_strdup_printf("a guest read a folder over %s", g_strchomp(out + strlen(NOTE)));
    if (out)
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN, "the guest read: %s", out);
    return NULL;
}
