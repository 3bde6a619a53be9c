/* libvirt's QEMU driver, embedded in this process: no daemon, and no need of root. */
#pragma once

#include "host/vm/workspace/workspace.h"

#include <libvirt/libvirt.h>

/* Works once in a process. */
virConnectPtr driver_open(const Workspace *workspace, GError **error);

/* virDomainCreateXML(), whatever the caller's umask. */
virDomainPtr driver_create_domain(virConnectPtr connection, const char *xml, unsigned flags);

/* Keeps libvirt from seeing QEMU's monitor close. If it saw that before the killed QEMU had been
 * reaped, it would sleep for a fifth of a second. Only virDomainDestroy() can follow. */
void driver_hide_ending(const Workspace *workspace);

/* Sets "@what: " and libvirt's latest error in this thread, and returns FALSE. */
gboolean driver_fail(GError **error, const char *what);

/* Whether that latest error says anything. */
gboolean driver_has_cause(void);

/* Sends QEMU a command for its human monitor, or a QMP one, with @fd unless that is -1. A QMP
 * error is a failure. Free the reply with g_free(). */
char *driver_ask(virDomainPtr domain, const char *command, GError **error);
char *driver_qmp(virDomainPtr domain, const char *json, int fd, GError **error);

/* driver_qmp(), where the reply does not matter. */
G_GNUC_WARN_UNUSED_RESULT
gboolean driver_tell(virDomainPtr domain, const char *json, int fd, GError **error);

/* What QEMU made of the CPU that it was asked for. */
G_GNUC_WARN_UNUSED_RESULT gboolean driver_cpu_has_feature(virDomainPtr domain, const char *name,
                                                          gboolean *present, GError **error);
