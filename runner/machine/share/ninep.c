#include "runner/machine/share/share.h"

#include "host/base/files.h"
#include "host/vm/qemu/qemu.h"
#include "runner/base/error.h"

#include <grp.h>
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
static char *hold_view(Share *share, GError **error)
{
    gboolean join = view_guarded_folder(share->view) != NULL;
    ViewProgram holder = {.argv = (const char *[]){"/bin/sleep", "infinity", NULL},
                          .place = share->view_place,
                          .log_fd = share->log_fd,
                          .passed_fd = -1};
    if (geteuid() == 0)
        holder.restrain = join ? become_qemu_and_let_it_join : become_qemu;
    share->server = view_spawn(share->view, &holder, error);
    share->device.namespace_of = join ? share->server : 0;
    return share->server ? g_strdup_printf("/proc/%d/cwd", share->server) : NULL;
}

gboolean ninep_offer(Share *share, GError **error)
{
    g_autoptr(GError) no_view = NULL;
    g_autofree char *held = hold_view(share, &no_view);
    const char *guarded = view_guarded_folder(share->view);
    if (!held && guarded)
        return runner_fail(error, RUNNER_ERROR_BROKEN,
                           "the guest cannot be kept out of %s (%s); share a folder that does not "
                           "hold it",
                           guarded, no_view->message);
    /* A link, because libvirt's XML cannot carry every name that a folder can have. */
    share->endpoint = g_build_filename(share->folder, "9p", NULL);
    share->device.ninep_folder = share->endpoint;
    return symlink(held ? held : share->host_path, share->endpoint) == 0 ||
           files_fail(error, "create", share->endpoint);
}
