/* One virtual machine, run by a libvirt QEMU driver embedded in this process. A process can
 * make one, and start it many times. QEMU dies with the process, however that ends. */
#pragma once

#include "host/kernel/arch.h"
#include "host/memory/ram_files.h"
#include "host/vm/qemu/stub.h"
#include "host/vm/shape.h"

#include <stdio.h>
#include <sys/types.h>

#define VM_AGENT_PORT "coldread.agent"

/* Under icount an instruction takes 2 to this power nanoseconds. */
#define VM_ICOUNT_SHIFT 1

/* The date on which an exact guest boots: the start of 2025. */
#define VM_EXACT_EPOCH_S 1735689600

typedef enum { ACCEL_AUTO, ACCEL_KVM, ACCEL_TCG } Accel;

/* The tag of the virtiofs device. That of each 9p device is this and its number. */
#define VM_SHARE_TAG "coldread"

/* Host folders offered to the guest. Set one of the first two. */
typedef struct {
    char *virtiofs_socket;  /* of a virtiofsd that the caller runs; see hotplug.h */
    char **ninep_folders;   /* served by QEMU, with the rights of its account */
    guint32 ninep_writable; /* a bit for each of those */
    pid_t daemon;           /* that virtiofsd, a child of this process; its end is VM_FAILED */
    pid_t namespace_of;     /* a process whose user and mount namespaces QEMU joins; or 0 */
} VmShare;

typedef struct {
    const Arch *arch;
    VmShape shape;
    Accel accel;    /* not ACCEL_AUTO */
    GBytes *kernel; /* a saved VM needs none of these three */
    GBytes *initramfs;
    const char *cmdline;
    const char *shim_path; /* the coldread-qemu program, which has its module beside it */
    const VmShare *share;  /* or NULL */
    gboolean gdb;          /* a user's gdb may stop the guest, through vm_gdb_socket() */
    gboolean icount;       /* tie guest time to instructions; TCG only */
    gboolean exact;        /* see exact.h; needs @icount, and no @share or @gdb */
    guint64 seed;          /* for an exact guest that is resumed. One that boots has 0. */
    const GArray *pins;    /* a host CPU (guint) for each vCPU in turn, or NULL; KVM only */
} VmConfig;

typedef enum {
    VM_RUNNING, /* or frozen by us */
    VM_OFF,     /* the guest powered off or reset itself */
    VM_FAILED,  /* QEMU died, or stopped the guest because of an error of its own */
} VmState;

typedef struct Vm Vm;

/* Text that differs between any two configs whose guests would see different hardware. Free it
 * with g_free(). */
char *vm_describe(const VmConfig *config);

/* Starts the driver. @config must last as long as the VM, and may change between starts. */
Vm *vm_new(const VmConfig *config, GError **error);

/* Has libvirt try QEMU, and names libvirt's version. Free the result with g_free(). */
char *vm_driver_version(Vm *vm, GError **error);

/* Boots the guest or, if @saved is not NULL, resumes what vm_save() wrote for the same config.
 * Ends any guest that was started before. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_start(Vm *vm, GBytes *saved, GError **error);

/* Writes the frozen guest to @file, which the caller checks for errors. It can then run on. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_save(Vm *vm, FILE *file, GError **error);

/* FALSE once its folders have been removed from outside. It can then never be started again. */
gboolean vm_has_folders(const Vm *vm);

/* Ends QEMU, if it has been started. Free its readers first. */
void vm_stop(Vm *vm);

/* Ends QEMU and removes the VM's files. */
void vm_free(Vm *vm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vm, vm_free)

G_GNUC_WARN_UNUSED_RESULT gboolean vm_freeze(Vm *vm, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean vm_resume(Vm *vm, GError **error);

/* Has the frozen guest stop just after any write to the word of @size_bytes at @addr. KVM allows
 * four of these. They take the gdb stub, which serves one client. They outlast changes to RAM. */
G_GNUC_WARN_UNUSED_RESULT
gboolean vm_watch(Vm *vm, VirtAddr addr, guint size_bytes, GError **error);

/* Removes the frozen guest's watchpoint at @addr, or every one if that is 0. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_unwatch(Vm *vm, VirtAddr addr, GError **error);
gboolean vm_is_watching(const Vm *vm);

/* Whether the guest has stopped at a watchpoint. It then stays stopped, through any vm_resume(),
 * until it has been frozen and released. */
gboolean vm_is_trapped(Vm *vm);
void vm_release_trap(Vm *vm);

/* The write at which the guest has stopped; all zeros unless it is trapped. */
StubHit vm_trap_hit(Vm *vm);

/* Becomes readable when the guest may have been trapped; or -1. */
int vm_trap_fd(const Vm *vm);

/* Cheap. Unless the state is VM_RUNNING, sets @why if it is not NULL; free it with g_free(). */
VmState vm_state(Vm *vm, char **why);

/* Whether QEMU was killed or stopped from outside, which says nothing against its guest. */
gboolean vm_was_killed(Vm *vm);

/* A new connection to the guest's agent port. The caller closes it. */
int vm_connect_agent(Vm *vm, GError **error);

/* The file that the serial console is written to, open for reading. */
int vm_console_fd(const Vm *vm);
const char *vm_gdb_socket(const Vm *vm);

/* How long the host has kept a vCPU waiting for a CPU so far; -1 if the host does not say. */
gint64 vm_vcpu_wait_us(const Vm *vm);

/* The two live readers. Free them before the VM. */
Memory *vm_map_memory(Vm *vm, GError **error);
Memory *vm_peek_memory(Vm *vm, GError **error);

/* For writing to the RAM of a guest that has been started. */
RamFiles *vm_open_ram(Vm *vm, GError **error);

/* Whether the started guest's CPUs have the feature @name, which QEMU must know. */
G_GNUC_WARN_UNUSED_RESULT
gboolean vm_cpu_has_feature(Vm *vm, const char *name, gboolean *present, GError **error);

/* CpuRegisters for each vCPU of the frozen guest. */
GArray *vm_read_registers(Vm *vm, GError **error);
