#include "host/vm/libvirt/driver.h"

#include "host/base/files.h"

#include <fcntl.h>
#include <libvirt/libvirt-qemu.h>
#include <libvirt/virterror.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* libvirt counts on a daemon's umask for the folders that QEMU's account has to pass. They all lie
 * in the workspace, which is closed to everyone else. */
#define DRIVER_UMASK 022

gboolean driver_fail(GError **error, const char *what)
{
    return host_fail(error, HOST_ERROR_FAILED, "%s: %s", what, virGetLastErrorMessage());
}

gboolean driver_has_cause(void)
{
    const virError *last = virGetLastError();
    return last && last->message && !strstr(last->message, "the cause is unknown");
}

static void ignore_error(G_GNUC_UNUSED void *data, G_GNUC_UNUSED virErrorPtr error)
{
}

static void *run_events(G_GNUC_UNUSED void *data)
{
    while (virEventRunDefaultImpl() == 0)
        ;
    return NULL;
}

static gboolean configure(const Workspace *workspace, GError **error)
{
    /* There is no log daemon to hand output to, and no need to confine a QEMU further than its
     * account and its seccomp sandbox do. Without max_core, libvirt raises QEMU's limit on core
     * files, and fails if it may not. */
    g_autoptr(GString) text = g_string_new("stdio_handler = \"file\"\n"
                                           "security_driver = \"none\"\n"
                                           "cgroup_controllers = []\n"
                                           "namespaces = []\n"
                                           "remember_owner = 0\n"
                                           "max_core = 0\n");
    if (geteuid() == 0)
        g_string_append_printf(text, "user = \"+%u\"\ngroup = \"+%u\"\n",
                               (guint)workspace->qemu.uid, (guint)workspace->qemu.gid);
    g_autofree char *etc = g_build_filename(workspace->root, "etc", NULL);
    g_autofree char *settings = g_build_filename(etc, "qemu.conf", NULL);
    g_autofree char *cache = g_build_filename(workspace->root, "cache", "qemu", NULL);
    g_autofree char *probed = g_build_filename(cache, "capabilities", NULL);
    if (g_mkdir_with_parents(etc, 0700) != 0 || g_mkdir_with_parents(cache, 0755) != 0 ||
        symlink(workspace->probed, probed) != 0)
        return files_fail(error, "fill", workspace->root);
    return g_file_set_contents_full(settings, text->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static virConnectPtr open_embedded(const Workspace *workspace, GError **error)
{
    if (!configure(workspace, error))
        return NULL;
    /* libvirt would log to standard error. It reads this once, so children need not see it. */
    gboolean silenced = !g_getenv("LIBVIRT_LOG_OUTPUTS");
    g_setenv("LIBVIRT_LOG_OUTPUTS", "4:file:/dev/null", FALSE);
    int status = virInitialize();
    if (silenced)
        g_unsetenv("LIBVIRT_LOG_OUTPUTS");
    virSetErrorFunc(NULL, ignore_error);
    if (status != 0 || virEventRegisterDefaultImpl() != 0) {
        driver_fail(error, "cannot start libvirt");
        return NULL;
    }
    g_thread_unref(g_thread_new("libvirt-events", run_events, NULL));

    g_autofree char *root = g_uri_escape_string(workspace->root, "/", FALSE);
    g_autofree char *uri = g_strconcat("qemu:///embed?root=", root, NULL);
    virConnectPtr connection = virConnectOpen(uri);
    if (!connection)
        driver_fail(error,
                    "cannot start libvirt's QEMU driver (Debian: libvirt-daemon-driver-qemu)");
    return connection;
}

virConnectPtr driver_open(const Workspace *workspace, GError **error)
{
    mode_t callers = umask(DRIVER_UMASK);
    virConnectPtr connection = open_embedded(workspace, error);
    umask(callers);
    return connection;
}

virDomainPtr driver_create_domain(virConnectPtr connection, const char *xml, unsigned flags)
{
    mode_t callers = umask(DRIVER_UMASK);
    virDomainPtr domain = virDomainCreateXML(connection, xml, flags);
    umask(callers);
    return domain;
}

void driver_hide_ending(const Workspace *workspace)
{
    g_autoptr(GDir) numbers = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *number; numbers && (number = g_dir_read_name(numbers));) {
        int fd = (int)g_ascii_strtoll(number, NULL, 10);
        struct sockaddr_un peer = {0};
        if (getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer - 1}) != 0 ||
            !g_str_has_prefix(peer.sun_path, workspace->root) ||
            !g_str_has_suffix(peer.sun_path, "/monitor.sock"))
            continue;
        int silent = eventfd(0, EFD_CLOEXEC);
        dup3(silent, fd, O_CLOEXEC);
        close(silent);
    }
}

char *driver_ask(virDomainPtr domain, const char *command, GError **error)
{
    char *reply = NULL;
    if (virDomainQemuMonitorCommand(domain, command, &reply, VIR_DOMAIN_QEMU_MONITOR_COMMAND_HMP) <
        0)
        driver_fail(error, "QEMU does not answer");
    return reply;
}

char *driver_qmp(virDomainPtr domain, const char *json, int fd, GError **error)
{
    g_autofree char *reply = NULL;
    if (virDomainQemuMonitorCommandWithFiles(domain, json, fd >= 0, fd >= 0 ? &fd : NULL, NULL,
                                             NULL, &reply, 0) < 0) {
        driver_fail(error, "QEMU does not answer");
        return NULL;
    }
    if (strstr(reply, "\"error\":"))
        return host_fail_null(error, HOST_ERROR_FAILED, "QEMU refused %s: %s", json, reply);
    return g_steal_pointer(&reply);
}

gboolean driver_tell(virDomainPtr domain, const char *json, int fd, GError **error)
{
    g_autofree char *reply = driver_qmp(domain, json, fd, error);
    return reply != NULL;
}

gboolean driver_cpu_has_feature(virDomainPtr domain, const char *name, gboolean *present,
                                GError **error)
{
    /* The first vCPU's place in QEMU's tree of objects follows this. */
    static const char key[] = "\"qom-path\":\"";
    g_autofree char *cpus = driver_qmp(domain, "{\"execute\":\"query-cpus-fast\"}", -1, error);
    if (!cpus)
        return FALSE;
    const char *path = strstr(cpus, key);
    if (!path)
        return host_fail(error, HOST_ERROR_FAILED, "QEMU lists no CPU: %s", cpus);
    path += strlen(key);

    g_autofree char *question = g_strdup_printf(
        "{\"execute\":\"qom-get\",\"arguments\":{\"path\":\"%.*s\",\"property\":\"%s\"}}",
        (int)strcspn(path, "\""), path, name);
    g_autofree char *reply = driver_qmp(domain, question, -1, error);
    *present = reply && !strstr(reply, "\"return\":false");
    return reply != NULL;
}
