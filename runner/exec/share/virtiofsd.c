#include "runner/exec/share/virtiofsd.h"

#include "runner/exec/descriptor.h"
#include "runner/util/error.h"
#include "runner/util/files.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#define LISTENER_FD 3

typedef struct {
    pid_t parent;
    const char *uid_map, *gid_map;
    const char *read_only; /* the share, or NULL */
} Confinement;

static char *find_program(void)
{
    static const char *const places[] = {"virtiofsd", "/usr/libexec/virtiofsd",
                                         "/usr/lib/qemu/virtiofsd", "/usr/lib/virtiofsd"};
    char *path = NULL;
    for (guint i = 0; !path && i < G_N_ELEMENTS(places); i++)
        path = g_find_program_in_path(places[i]);
    return path;
}

static gboolean write_setting(const char *path, const char *text)
{
    g_auto(Descriptor) fd = open(path, O_WRONLY);
    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

static gboolean enter_namespaces(const Confinement *confinement)
{
    return unshare(CLONE_NEWNS) == 0 ||
           (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
            write_setting("/proc/self/setgroups", "deny") &&
            write_setting("/proc/self/uid_map", confinement->uid_map) &&
            write_setting("/proc/self/gid_map", confinement->gid_map));
}

/* Older versions of virtiofsd have no read-only mode of their own. */
static gboolean make_read_only(const char *path)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount(path, path, NULL, MS_BIND | MS_REC, NULL) == 0 &&
           mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &change, sizeof change) == 0;
}

/* Runs in the child, whose standard error is the log. */
static void confine(void *data)
{
    const Confinement *confinement = data;
    setsid();
    /* It keeps a descriptor for each file that the guest has looked up. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    const char *failed = NULL;
    if (!enter_namespaces(confinement))
        failed = "make a namespace for virtiofsd";
    else if (confinement->read_only && !make_read_only(confinement->read_only))
        failed = "make a read-only mount for virtiofsd";
    else if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == confinement->parent)
        return;
    dprintf(STDERR_FILENO, "cannot %s: %m", failed ? failed : "start virtiofsd");
    _exit(1);
}

/* In a folder that only QEMU's account can enter. */
static gboolean listen_for_qemu(Share *share, int *listener, GError **error)
{
    g_autofree char *folder = g_strdup("/tmp/coldread-share-XXXXXX");
    if (!g_mkdtemp(folder))
        return files_fail(error, "make", folder);
    share->socket_folder = g_steal_pointer(&folder);
    share->socket = g_build_filename(share->socket_folder, "socket", NULL);
    struct sockaddr_un address = {AF_UNIX};
    g_strlcpy(address.sun_path, share->socket, sizeof address.sun_path);
    uid_t uid;
    gid_t gid;
    vm_qemu_owner(&uid, &gid);
    g_auto(Descriptor) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 1) < 0 ||
        chown(share->socket, uid, gid) < 0 || chown(share->socket_folder, uid, gid) < 0)
        return files_fail(error, "listen on", share->socket);
    *listener = g_steal_fd(&fd);
    return TRUE;
}

static char *source_option(const char *path)
{
    GString *option = g_string_new(path);
    g_string_replace(option, "\\", "\\\\", 0);
    g_string_replace(option, ",", "\\,", 0);
    return g_string_free(g_string_prepend(option, "source="), FALSE);
}

gboolean virtiofsd_start(Share *share, GError **error)
{
    g_autofree char *program = find_program();
    if (!program)
        return runner_fail(error, RUNNER_ERROR_BROKEN,
                           "the host has no virtiofsd; install the package of that name");
    g_auto(Descriptor) listener = -1;
    if (!listen_for_qemu(share, &listener, error))
        return FALSE;
    g_autofree char *source = source_option(share->host_path);
    const char *fd_option = "--fd=" G_STRINGIFY(LISTENER_FD);
    const char *argv[] = {program,         fd_option, "--rlimit-nofile=0", "-o", source, "-o",
                          "log_level=err", "-o",      "modcaps=-mknod",    NULL};
    g_autofree char *uid_map = g_strdup_printf("0 %u 1", geteuid());
    g_autofree char *gid_map = g_strdup_printf("0 %u 1", getegid());
    Confinement confinement = {getpid(), uid_map, gid_map,
                               share->device.writable ? NULL : share->host_path};
    g_auto(Descriptor) log = memfd_create("virtiofsd.log", MFD_CLOEXEC);
    if (log < 0)
        return files_fail(error, "make", "a log for virtiofsd");
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDIN_FROM_DEV_NULL, confine,
            &confinement, -1, log, log, &listener, &(int){LISTENER_FD}, 1, &share->daemon, NULL,
            NULL, NULL, error))
        return FALSE;
    /* The spawn returns once the child has called exec or has given up. */
    char said[256] = "";
    if (pread(log, said, sizeof said - 1, 0) > 0)
        return runner_fail(error, RUNNER_ERROR_BROKEN, "%s", g_strchomp(said));
    share->log_fd = g_steal_fd(&log);
    return TRUE;
}
