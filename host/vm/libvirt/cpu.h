/* What QEMU made of the CPU that it was asked for. */
#pragma once

#include "host/base/error.h"

#include <libvirt/libvirt.h>

G_GNUC_WARN_UNUSED_RESULT
gboolean cpu_has_feature(virDomainPtr domain, const char *name, gboolean *present, GError **error);
