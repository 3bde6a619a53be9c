#include "runner/machine/accel.h"

#include "host/vm/qemu/qemu.h"
#include "runner/base/error.h"

const char *accel_name(Accel accel)
{
    return (const char *[]){[ACCEL_AUTO] = "auto", [ACCEL_KVM] = "kvm", [ACCEL_TCG] = "tcg"}[accel];
}

gboolean accel_choose(const Arch *arch, Accel *accel, Ui *ui, GError **error)
{
    g_autoptr(GError) why = NULL;
    if (*accel == ACCEL_TCG)
        return TRUE;
    if (qemu_probe_kvm(arch, &why)) {
        *accel = ACCEL_KVM;
        return TRUE;
    }
    if (*accel == ACCEL_KVM)
        return runner_fail(error, RUNNER_ERROR_BROKEN,
                           "KVM cannot run a guest here: %s. Use --accel tcg to emulate one",
                           why->message);
    if (ui && !ui->quiet)
        ui_note(ui, "KVM cannot run a guest here (%s); using single-threaded TCG", why->message);
    *accel = ACCEL_TCG;
    return TRUE;
}
