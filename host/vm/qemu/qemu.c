#include "host/vm/qemu/qemu.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#define KVM_DEVICE "/dev/kvm"

char *qemu_find(const Arch *arch, GError **error)
{
    const char *chosen = g_getenv("COLDREAD_QEMU");
    const char *name = chosen && *chosen ? chosen : arch->qemu->program;
    g_autofree char *path = g_find_program_in_path(name);
    if (!path)
        g_set_error(error, HOST_ERROR, HOST_ERROR_FAILED,
                    "cannot find %s; install QEMU (Debian: %s), or name it in "
                    "COLDREAD_QEMU",
                    name, arch->qemu->debian_package);
    return path ? g_canonicalize_filename(path, NULL) : NULL;
}

char *qemu_version(const Arch *arch, GError **error)
{
    g_autofree char *qemu = qemu_find(arch, error);
    g_autofree char *said = NULL;
    if (!qemu || !g_spawn_sync(NULL, (char **)(const char *[]){qemu, "--version", NULL}, NULL, 0,
                               NULL, NULL, &said, NULL, NULL, error))
        return NULL;
    return g_strndup(said, strcspn(said, "\n"));
}

gboolean qemu_corrupts_flags(const Arch *arch)
{
    const char *faulty = arch->qemu->corrupting_versions;
    g_autofree char *version = faulty ? qemu_version(arch, NULL) : NULL;
    return version && g_regex_match_simple(faulty, version, G_REGEX_RAW, 0);
}

char *qemu_program_stamp(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return g_strdup_printf("%s %jd %jd.%ld", path, (intmax_t)status.st_size,
                           (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

gboolean qemu_account(QemuAccount *out, GError **error)
{
    *out = (QemuAccount){.uid = geteuid(), .gid = getegid(), .own_gid = getegid()};
    if (out->uid != 0)
        return TRUE;
    /* The names that distributions build into libvirt, which insists that its own exists. */
    const struct passwd *account = getpwnam("libvirt-qemu");
    if (!account)
        account = getpwnam("qemu");
    if (!account)
        return host_fail(error, HOST_ERROR_FAILED,
                         "as root, libvirt needs an account to run QEMU under; add it with "
                         "`sudo make` in the checkout, or with the package of libvirt's system "
                         "daemon, or run as another user");
    struct stat kvm = {0};
    stat(KVM_DEVICE, &kvm);
    out->uid = account->pw_uid;
    /* Debian gives the account the group kvm, which people join too, and a second of its own. */
    const struct group *own = getgrnam(account->pw_name);
    gboolean is_member = own && g_strv_contains((const char *const *)own->gr_mem, account->pw_name);
    out->own_gid = is_member ? own->gr_gid : account->pw_gid;
    out->gid = kvm.st_gid ? kvm.st_gid : out->own_gid;
    return TRUE;
}

gboolean qemu_probe_kvm(const Arch *arch, GError **error)
{
    if (!arch->kvm->check_host(error))
        return FALSE;
    int kvm = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);
    if (kvm < 0 && errno == EACCES)
        return host_fail(error, HOST_ERROR_FAILED,
                         "cannot open " KVM_DEVICE ": %s; join the group kvm", g_strerror(errno));
    if (kvm < 0)
        return host_fail(error, HOST_ERROR_FAILED,
                         "cannot open " KVM_DEVICE ": %s; load %s, or pass the device in",
                         g_strerror(errno), arch->kvm->modules);
    gboolean works = arch->kvm->try_guest(kvm, error);
    close(kvm);
    if (!works)
        return FALSE;

    /* Root's QEMU runs under another account, which is put in the device's group. */
    struct stat status;
    if (geteuid() != 0 || stat(KVM_DEVICE, &status) != 0 || (status.st_mode & S_IWOTH) ||
        (status.st_gid != 0 && (status.st_mode & S_IWGRP)))
        return TRUE;
    return host_fail(error, HOST_ERROR_FAILED,
                     "only root may open " KVM_DEVICE ", and QEMU does not run as root; give the "
                     "device to the group kvm, with mode 660");
}
