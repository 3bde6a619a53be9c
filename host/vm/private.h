/* What the files behind vm.h, checkpoint.h and hotplug.h share. */
#pragma once

#include "host/vm/libvirt/ram_copy.h"
#include "host/vm/qemu/pacer.h"
#include "host/vm/qemu/stub.h"
#include "host/vm/qemu/supervisor.h"
#include "host/vm/qemu/ticks.h"
#include "host/vm/vm.h"
#include "host/vm/workspace/workspace.h"

#include <libvirt/libvirt.h>

#define SCRATCH_BYTES (G_GINT64_CONSTANT(1) << 30)

/* Of one QEMU. All zeros until the first is taken. */
typedef struct {
    WritableRam *ram;
    TickCounter *ticks; /* NULL under KVM and icount, where a state has all the clocks */
    GSList *all;
    guint taken;
} Checkpoints;

void checkpoints_clear(Checkpoints *checkpoints);

struct Vm {
    const VmConfig *config;
    Workspace *workspace;
    virConnectPtr connection;
    int shutdown_callback;
    virDomainPtr domain;
    Supervisor *supervisor;
    Stub *stub;   /* while there are watchpoints */
    Pacer *pacer; /* of an exact guest */
    char *agent_socket, *gdb_socket, *module_socket;
    int console_fd, scratch_fd;
    int freezer;         /* a connection to the module's, or -1 */
    gboolean has_kernel; /* QEMU was given one, and not a saved VM */
    gboolean paused;     /* by QEMU */
    gboolean share_plugged;
    guint plug_count;
    Checkpoints checkpoints;
    const char *guest_ending; /* set by libvirt's event thread */
};

/* A connection to the Unix socket at @path, or -1. */
int vm_connect_to(const char *path, GError **error);

/* Has QEMU itself stop a guest that is frozen. Until then, it may count as running there. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_pause(Vm *vm, GError **error);

/* Has QEMU go on with a paused guest, unless that is trapped. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_unpause(Vm *vm, GError **error);
