#pragma once

#include "host/vm/vm.h"
#include "runner/base/ui.h"

const char *accel_name(Accel accel);

/* Settles ACCEL_AUTO, with a line on @ui (which may be NULL) if it has to be TCG. ACCEL_KVM fails
 * if KVM cannot run a guest here. */
G_GNUC_WARN_UNUSED_RESULT gboolean accel_choose(const Arch *arch, Accel *accel, Ui *ui,
                                                GError **error);
