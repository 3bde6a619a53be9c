#include "runner/exec/share/share.h"

#include "host/tree.h"
#include "runner/exec/share/virtiofsd.h"
#include "runner/util/error.h"
#include "runner/util/files.h"

#include <sys/wait.h>
#include <unistd.h>

#define SHARE_TAG "coldread"

/* With no config to go by, the mount will tell. */
static gboolean require_option(const Kernel *kernel, const char *option, GError **error)
{
    const char *value = kernel_config_value(kernel, option);
    return !value || !g_str_equal(value, "n") ||
           runner_fail(error, RUNNER_ERROR_BROKEN, "the kernel was built without CONFIG_%s",
                       option);
}

static gboolean serve_virtiofs(Share *share, const Kernel *kernel, GError **error)
{
    if (!require_option(kernel, "VIRTIO_FS", error) || !virtiofsd_start(share, error))
        return FALSE;
    share->device.virtiofs_socket = share->socket;
    return TRUE;
}

static gboolean serve_9p(Share *share, const Kernel *kernel, GError **error)
{
    if (!require_option(kernel, "9P_FS", error) || !require_option(kernel, "NET_9P_VIRTIO", error))
        return FALSE;
    share->device.ninep_folder = share->host_path;
    return TRUE;
}

static const struct Transport {
    const char *name; /* also the file system's */
    gboolean (*serve)(Share *share, const Kernel *kernel, GError **error);
    const char *modules[3];
    const char *mount_options;
} transports[] = {
    {"virtiofs", serve_virtiofs, {"virtiofs"}, ""},
    {"9p", serve_9p, {"9pnet_virtio", "9p"}, ",trans=virtio,version=9p2000.L,msize=512000"},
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
    share->device = (VmShare){SHARE_TAG, .writable = writable};
    if (!check_paths(share, error) || !choose_transport(share, transport, error))
        return NULL;
    return g_steal_pointer(&share);
}

static void remove_socket(Share *share)
{
    if (share->socket_folder)
        tree_remove(share->socket_folder);
    g_clear_pointer(&share->socket_folder, g_free);
}

void share_free(Share *share)
{
    if (share->daemon) {
        kill(-share->daemon, SIGKILL);
        waitpid(share->daemon, NULL, 0);
    }
    remove_socket(share);
    if (share->log_fd >= 0)
        close(share->log_fd);
    g_free(share->socket);
    g_free(share->host_path);
    g_free(share->guest_path);
    g_free(share);
}

gboolean share_serve(Share *share, const Kernel *kernel, GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(transports); i++) {
        const struct Transport *via = &transports[i];
        g_autoptr(GError) why_not = NULL;
        if (share->transport && share->transport != via)
            continue;
        if (via->serve(share, kernel, &why_not)) {
            share->transport = via;
            return TRUE;
        }
        g_string_append_printf(reasons, "\n  %s: %s", via->name, why_not->message);
    }
    return runner_fail(error, RUNNER_ERROR_BROKEN,
                       "cannot share %s; --include copies a folder in instead%s", share->host_path,
                       reasons->str);
}

gboolean share_mount(Share *share, Session *session, GError **error)
{
    /* QEMU has connected by now, and nothing is left behind if this process is killed. */
    remove_socket(share);
    const struct Transport *via = share->transport;
    if (!session_load_modules(session, via->modules, FALSE, error) ||
        !agent_mkdir(session->agent, share->guest_path, error))
        return FALSE;
    g_autofree char *options =
        g_strconcat(share->device.writable ? "rw" : "ro", via->mount_options, NULL);
    const char *argv[] = {AGENT_BUSYBOX, "mount",           "-t", via->name, "-o", options,
                          SHARE_TAG,     share->guest_path, NULL};
    g_autoptr(GString) said = g_string_new(NULL);
    int status = agent_run(session->agent, &(SpawnSpec){argv}, NULL, said, error);
    if (status > 0)
        return runner_fail(error, RUNNER_ERROR_BROKEN, "the guest cannot mount %s over %s: %s",
                           share->host_path, via->name, g_strchomp(said->str));
    return status == 0;
}

void share_explain(const Share *share, GError **error)
{
    char log[1024] = "";
    if (*error && share->log_fd >= 0 && pread(share->log_fd, log, sizeof log - 1, 0) > 0)
        g_prefix_error(error, "virtiofsd: %s\n", g_strchomp(log));
}

char *share_host_path(const Share *share, const char *guest_path)
{
    size_t length = strlen(share->guest_path);
    if (!g_str_has_prefix(guest_path, share->guest_path) || guest_path[length] != '/')
        return NULL;
    return g_build_filename(share->host_path, guest_path + length, NULL);
}
