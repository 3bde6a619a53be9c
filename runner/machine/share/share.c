#include "runner/machine/share/share.h"

#include "host/base/files.h"
#include "host/vm/workspace/home.h"
#include "runner/base/error.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHARE_TAG "coldread"

/* With no config to go by, the mount will tell. */
static gboolean require_options(const Kernel *kernel, const char *const *options, GError **error)
{
    for (; *options; options++)
        if (g_strcmp0(kernel_config_value(kernel, *options), "n") == 0)
            return runner_fail(error, RUNNER_ERROR_BROKEN, "the kernel was built without CONFIG_%s",
                               *options);
    return TRUE;
}

static const struct Transport {
    const char *name; /* also the file system's */
    gboolean (*serve)(Share *share, GError **error);
    const char *kernel_options[3], *modules[3];
    const char *mount_options;
} transports[] = {
    {.name = "virtiofs",
     .serve = virtiofsd_start,
     .kernel_options = {"VIRTIO_FS"},
     .modules = {"virtiofs"},
     .mount_options = ""},
    {.name = "9p",
     .serve = ninep_offer,
     .kernel_options = {"9P_FS", "NET_9P_VIRTIO"},
     .modules = {"9pnet_virtio", "9p"},
     .mount_options = ",trans=virtio,version=9p2000.L,msize=512000"},
};

static gboolean choose_transport(Share *share, const char *name, GError **error)
{
    for (guint i = 0; name && i < G_N_ELEMENTS(transports); i++)
        if (g_str_equal(name, transports[i].name))
            share->transport = &transports[i];
    return !name || share->transport ||
           runner_fail(error, RUNNER_ERROR_USAGE, "--share-via takes virtiofs or 9p, not \"%s\"",
                       name);
}

static gboolean check_paths(const Share *share, GError **error)
{
    if (!g_file_test(share->host_path, G_FILE_TEST_IS_DIR))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "cannot share %s: it is not a folder; --include brings in a file",
                           share->host_path);
    if (g_strv_contains((const char *const[]){"/", "/bin", "/dev", "/proc", "/sys", NULL},
                        share->guest_path))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "the guest needs its own %s; name another place, as in %s:/host",
                           share->guest_path, share->host_path);
    return TRUE;
}

Share *share_new(const char *text, gboolean writable, const char *transport, GError **error)
{
    const char *colon = g_file_test(text, G_FILE_TEST_IS_DIR) ? NULL : g_strrstr(text, ":/");
    g_autofree char *host = colon ? g_strndup(text, colon - text) : g_strdup(text);
    g_autoptr(Share) share = g_new0(Share, 1);
    share->log_fd = -1;
    share->host_path = g_canonicalize_filename(host, NULL);
    share->guest_path = g_canonicalize_filename(colon ? colon + 1 : host, NULL);
    share->device = (VmShare){.tag = SHARE_TAG, .writable = writable};
    if (!check_paths(share, error) || !choose_transport(share, transport, error))
        return NULL;
    return g_steal_pointer(&share);
}

void share_free(Share *share)
{
    view_stop(&share->server);
    g_clear_pointer(&share->janitor, janitor_free);
    g_clear_pointer(&share->view, view_free);
    if (share->log_fd >= 0)
        close(share->log_fd);
    g_free(share->passed_over);
    g_free(share->endpoint);
    g_free(share->view_place);
    g_free(share->folder);
    g_free(share->host_path);
    g_free(share->guest_path);
    g_free(share);
}

static gboolean prepare(Share *share, GError **error)
{
    share->view = view_new(share->host_path, share->device.writable, error);
    share->folder = share->view ? home_make_folder("share-XXXXXX", error) : NULL;
    if (!share->folder)
        return FALSE;
    share->janitor = janitor_new((const char *[]){share->folder, NULL}, error);
    if (!share->janitor)
        return FALSE;
    share->view_place = g_build_filename(share->folder, "view", NULL);
    share->log_fd = memfd_create("share.log", MFD_CLOEXEC);
    return (share->log_fd >= 0 && fcntl(share->log_fd, F_SETFL, O_APPEND) == 0 &&
            home_admit_qemu(share->folder) && mkdir(share->view_place, 0700) == 0) ||
           files_fail(error, "fill", share->folder);
}

gboolean share_serve(Share *share, const Kernel *kernel, GError **error)
{
    if (!prepare(share, error))
        return FALSE;
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(transports); i++) {
        const struct Transport *via = &transports[i];
        g_autoptr(GError) why_not = NULL;
        if (share->transport && share->transport != via)
            continue;
        gboolean served =
            require_options(kernel, via->kernel_options, &why_not) && via->serve(share, &why_not);
        g_free(view_take_log(share->log_fd));
        if (served) {
            share->transport = via;
            share->passed_over = g_strdup(g_strchug(reasons->str));
            return TRUE;
        }
        g_string_append_printf(reasons, "\n  %s: %s", via->name, why_not->message);
    }
    return runner_fail(error, RUNNER_ERROR_BROKEN,
                       "cannot share %s; --include copies a folder in instead%s", share->host_path,
                       reasons->str);
}

gboolean share_mount(Share *share, Machine *machine, GError **error)
{
    const struct Transport *via = share->transport;
    if (*share->passed_over && !machine_ui(machine)->quiet)
        ui_note(machine_ui(machine), "Sharing over %s (%s)", via->name, share->passed_over);
    if (!machine_load_modules(machine, via->modules, FALSE, error) ||
        !agent_mkdir(machine_agent(machine), share->guest_path, error))
        return FALSE;
    g_autofree char *options =
        g_strconcat(share->device.writable ? "rw" : "ro", via->mount_options, NULL);
    const char *argv[] = {AGENT_BUSYBOX, "mount",           "-t", via->name, "-o", options,
                          SHARE_TAG,     share->guest_path, NULL};
    g_autoptr(GString) said = g_string_new(NULL);
    int status = agent_run(machine_agent(machine), &(SpawnSpec){.argv = argv}, NULL, said, error);
    if (status > 0)
        return runner_fail(error, RUNNER_ERROR_BROKEN, "the guest cannot mount %s over %s: %s%s%s",
                           share->host_path, via->name, g_strchomp(said->str),
                           *share->passed_over ? "\n  " : "", share->passed_over);
    return status == 0;
}

void share_explain(const Share *share, GError **error)
{
    g_autofree char *said = view_take_log(share->log_fd);
    if (*error && *said)
        g_prefix_error(error, "virtiofsd: %s\n", said);
}

char *share_host_path(const Share *share, const char *guest_path)
{
    size_t length = strlen(share->guest_path);
    if (!g_str_has_prefix(guest_path, share->guest_path) || guest_path[length] != '/')
        return NULL;
    return g_build_filename(share->host_path, guest_path + length, NULL);
}
