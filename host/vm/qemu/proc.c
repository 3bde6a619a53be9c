#include "host/vm/qemu/proc.h"

#include "host/base/files.h"

#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Root in a container usually may not look into another account's process, but may take on that
 * account for file access. The kernel forgets two of our settings when that changes. */
static void access_files_as(uid_t uid, gid_t gid)
{
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    setfsgid(gid);
    setfsuid(uid);
    prctl(PR_SET_PDEATHSIG, death_signal);
    prctl(PR_SET_DUMPABLE, 1);
}

ProcAccess proc_enter(pid_t qemu)
{
    g_autofree char *process = g_strdup_printf("/proc/%d", (int)qemu);
    struct stat owner;
    gboolean borrow = geteuid() == 0 && stat(process, &owner) == 0;
    if (borrow)
        access_files_as(owner.st_uid, owner.st_gid);
    return borrow;
}

void proc_leave(G_GNUC_UNUSED ProcAccess access)
{
    access_files_as(geteuid(), getegid());
}

char *proc_read_maps(pid_t qemu)
{
    g_auto(ProcAccess) access = proc_enter(qemu);
    g_autofree char *process = g_strdup_printf("/proc/%d", (int)qemu);
    char *maps = files_read_text(process, "maps");
    return maps ? maps : g_strdup("");
}
