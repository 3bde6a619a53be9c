#include "runner/machine/share/private.h"

#include "host/base/files.h"
#include "host/vm/qemu/setid.h"
#include "runner/base/descriptor.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"

#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ANSWER_TIMEOUT_S 20
#define VHOST_USER_GET_FEATURES 1
#define VHOST_USER_VERSION 1

/* Without CAP_FSETID, a write to a set-user-ID file clears the bit. The daemon must be told, or it
 * would fail as it tried to keep these. */
#define MODCAPS "-mknod:-fsetid:-setfcap"
static const int dropped_capabilities[] = {CAP_MKNOD, CAP_FSETID, CAP_SETFCAP};

static char *find_program(void)
{
    static const char *const places[] = {"virtiofsd", "/usr/libexec/virtiofsd",
                                         "/usr/lib/qemu/virtiofsd", "/usr/lib/virtiofsd"};
    g_autofree char *path = NULL;
    for (guint i = 0; !path && i < G_N_ELEMENTS(places); i++)
        path = g_find_program_in_path(places[i]);
    return path ? g_canonicalize_filename(path, NULL) : NULL;
}

/* Through a link, because LD_PRELOAD cannot hold a path with a space or a colon. */
static gboolean plan_preload(ShareServer *server, GError **error)
{
    g_autofree char *library =
        resource_find("coldread-virtiofsd.so", "runner/machine/coldread-virtiofsd.so", error);
    if (!library)
        return FALSE;
    g_autofree char *link = g_build_filename(server->folder, "preload.so", NULL);
    server->daemon_variable = g_strconcat("LD_PRELOAD=", link, NULL);
    return symlink(library, link) == 0 || files_fail(error, "create", link);
}

/* The daemon is given the view's place, so the name of the user's folder need not survive its
 * option parser. */
static gboolean plan_daemon(ShareServer *server, const char *program, GError **error)
{
    g_autofree char *help = NULL;
    g_spawn_sync(NULL, (char **)(const char *[]){program, "--help", NULL}, NULL,
                 G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &help, NULL, NULL, NULL);
    gboolean in_rust = help && strstr(help, "--shared-dir");
    g_autofree char *folder =
        g_strconcat(in_rust ? "--shared-dir=" : "-osource=", server->view_place, NULL);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, program, "--fd=" G_STRINGIFY(VIEW_PASSED_FD), "--rlimit-nofile=0",
                            folder, in_rust ? "--log-level=error" : "-olog_level=err",
                            in_rust ? "--modcaps=" MODCAPS : "-omodcaps=" MODCAPS, NULL);
    /* The guest would make a mount of each, and overlayfs cannot look into those. */
    if (in_rust && strstr(help, "--no-announce-submounts"))
        g_strv_builder_add(argv, "--no-announce-submounts");
    server->daemon_argv = g_strv_builder_end(argv);
    return in_rust || plan_preload(server, error);
}

/* An ordinary user cannot shed groups, and the daemon in C exits if it fails to. It is meant to
 * have the user's own rights, so there its call is made to do nothing. */
static gboolean shed_or_keep_groups(void)
{
    if (setgroups(0, NULL) == 0)
        return TRUE;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    gboolean loaded = filter &&
                      seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(setgroups), 0) == 0 &&
                      seccomp_load(filter) == 0;
    seccomp_release(filter);
    return loaded;
}

static gboolean restrain_daemon(void)
{
    /* It keeps a descriptor for each file that the guest has looked up. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){.rlim_cur = files.rlim_max, .rlim_max = files.rlim_max});
    for (guint i = 0; i < G_N_ELEMENTS(dropped_capabilities); i++) {
        if (prctl(PR_CAPBSET_DROP, dropped_capabilities[i]) != 0)
            return FALSE;
    }
    return shed_or_keep_groups() && setid_forbid() == 0;
}

static struct sockaddr_un address_of(const ShareServer *server)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/virtiofs", server->folder);
    return address;
}

gboolean virtiofsd_restart(ShareServer *server, GError **error)
{
    view_stop(&server->pid);
    g_free(view_take_log(server->log_fd));
    struct sockaddr_un address = address_of(server);
    unlink(address.sun_path);
    g_auto(Descriptor) listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 1) < 0)
        return files_fail(error, "listen on", address.sun_path);
    ViewProgram daemon = {.argv = (const char *const *)server->daemon_argv,
                          .variable = server->daemon_variable,
                          .place = server->view_place,
                          .log_fd = server->log_fd,
                          .passed_fd = listener,
                          .restrain = restrain_daemon};
    server->device.daemon = server->pid = view_spawn(server->view, &daemon, error);
    return server->pid != 0;
}

/* Asks what QEMU asks first. The daemon answers only once its sandbox stands. */
static gboolean answers(const struct sockaddr_un *address)
{
    guint32 request[] = {VHOST_USER_GET_FEATURES, VHOST_USER_VERSION, 0}, reply[5];
    struct timeval timeout = {.tv_sec = ANSWER_TIMEOUT_S};
    g_auto(Descriptor) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
           connect(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
           send(fd, request, sizeof request, MSG_NOSIGNAL) == sizeof request &&
           recv(fd, reply, sizeof reply, MSG_WAITALL) == sizeof reply && reply[0] == request[0];
}

gboolean virtiofsd_start(ShareServer *server, GError **error)
{
    g_autofree char *program = find_program();
    if (!program)
        return runner_fail(error, RUNNER_ERROR_BROKEN,
                           "the host has no virtiofsd; install the package of that name");
    struct sockaddr_un address = address_of(server);
    if (!plan_daemon(server, program, error) || !virtiofsd_restart(server, error))
        return FALSE;
    if (!answers(&address)) {
        view_stop(&server->pid);
        server->device.daemon = 0;
        g_autofree char *said = view_take_log(server->log_fd);
        return runner_fail(error, RUNNER_ERROR_BROKEN, "%s failed: %s", program,
                           *said ? said : "it did not answer");
    }
    if (!virtiofsd_restart(server, error))
        return FALSE;
    server->device.virtiofs_socket = g_strdup(address.sun_path);
    return TRUE;
}
