#include "runner/machine/share/private.h"

#include "host/base/files.h"
#include "host/vm/qemu/qemu.h"
#include "runner/base/error.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* QEMU may look into a process only if that has QEMU's own user and group. */
static gboolean become_qemu(void)
{
    QemuAccount qemu;
    return qemu_account(&qemu, NULL) && setgroups(0, NULL) == 0 && setgid(qemu.gid) == 0 &&
           setuid(qemu.uid) == 0;
}

/* And it may join only a mount namespace that belongs to a user namespace of its account's. */
static gboolean become_qemu_and_let_it_join(void)
{
    return become_qemu() && prctl(PR_SET_DUMPABLE, 1) == 0 && view_unshare_as(getuid(), getgid());
}

/* libvirt starts QEMU, outside the view's namespace. So an idle process stands in the view, and
 * QEMU goes in through that one's working directory. A mount point holds a name in place only
 * against processes of its own namespace, so where that matters QEMU joins the namespace. */
static char *hold_view(ShareServer *server, GError **error)
{
    gboolean join = view_guarded_folder(server->view) != NULL;
    ViewProgram holder = {.argv = (const char *[]){"/bin/sleep", "infinity", NULL},
                          .place = server->view_place,
                          .log_fd = server->log_fd,
                          .passed_fd = -1};
    if (geteuid() == 0)
        holder.restrain = join ? become_qemu_and_let_it_join : become_qemu;
    server->pid = view_spawn(server->view, &holder, error);
    server->device.namespace_of = join ? server->pid : 0;
    return server->pid ? g_strdup_printf("/proc/%d/cwd", server->pid) : NULL;
}

/* With the groups that libvirt gives it. */
static void become_qemu_in_child(void *account)
{
    const QemuAccount *qemu = account;
    const struct passwd *user = getpwuid(qemu->uid);
    if (geteuid() == 0 && (!user || initgroups(user->pw_name, qemu->gid) != 0 ||
                           setgid(qemu->gid) != 0 || setuid(qemu->uid) != 0))
        _exit(EXIT_FAILURE);
}

/* QEMU would not start, and there could then be no falling back to the minimal guest. */
static gboolean check_readable(const char *link, const Export *export, GError **error)
{
    QemuAccount qemu;
    const char *argv[] = {"test", "-r", link, NULL};
    int status = 0;
    return qemu_account(&qemu, error) &&
           g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, become_qemu_in_child, &qemu,
                        NULL, NULL, &status, error) &&
           (status == 0 ||
            runner_fail(error, RUNNER_ERROR_BROKEN, "QEMU runs as user %u, who may not read %s",
                        (guint)qemu.uid, export->host_path));
}

gboolean ninep_offer(ShareServer *server, GError **error)
{
    g_autoptr(GError) no_view = NULL;
    g_autofree char *held = hold_view(server, &no_view);
    const char *guarded = view_guarded_folder(server->view);
    if (!held && guarded)
        return runner_fail(error, RUNNER_ERROR_BROKEN,
                           "the guest cannot be kept out of %s (%s); share a folder that does not "
                           "hold it",
                           guarded, no_view->message);
    server->device.ninep_folders = g_new0(char *, server->sources->len + 1);
    for (guint i = 0; i < server->sources->len; i++) {
        const Export *export = server->layout->exports->pdata[i];
        g_autofree char *in_view = held ? g_strdup_printf("%s/%u", held, i) : NULL;
        /* A link, because libvirt's XML cannot carry every name that a folder can have. */
        char *link = server->device.ninep_folders[i] =
            g_strdup_printf("%s/9p-%u", server->folder, i);
        server->device.ninep_writable |= (guint32)(export->access == EXPORT_WRITABLE) << i;
        if (symlink(held ? in_view : server->sources->pdata[i], link) != 0)
            return files_fail(error, "create", link);
        if (!check_readable(link, export, error))
            return FALSE;
    }
    return TRUE;
}
