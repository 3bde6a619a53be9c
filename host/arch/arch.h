/* What depends on the guest's architecture. Guests are 64-bit and little-endian. */
#pragma once

#include "host/memory/memory.h"
#include "host/vm/shape.h"

typedef struct {
    PhysAddr root; /* the top page table */
    guint levels;
} Paging;

typedef struct {
    PhysAddr addr;     /* what the virtual address translates to */
    guint64 page_size; /* of the page that maps it, which may be a huge one */
} Translation;

#define CPU_REGISTERS_MAX 40

typedef struct {
    VirtAddr pc, sp, fp;
    gboolean in_user_mode;
    gboolean halted;
    gboolean interrupts_enabled;
    guint count;
    struct {
        char name[8]; /* lower case: "rax", "rip", "cr3" */
        guint64 value;
    } all[CPU_REGISTERS_MAX];
} CpuRegisters;

/* The smallest page, and the symbol of the kernel's own top page table. */
guint64 arch_page_size(void);
const char *arch_page_table_symbol(void);

G_GNUC_WARN_UNUSED_RESULT
gboolean arch_translate(Memory *memory, const Paging *paging, VirtAddr addr, Translation *out,
                        GError **error);

/* Finds the depth at which the tables at @root map @known to @known_phys. */
G_GNUC_WARN_UNUSED_RESULT
gboolean arch_probe_paging(Memory *memory, PhysAddr root, VirtAddr known, PhysAddr known_phys,
                           Paging *out, GError **error);

/* Parses the reply to QEMU's "info registers -a" into CpuRegisters, one for each vCPU. */
GArray *arch_parse_registers(const char *text);

/* Whether @line, of a kernel's register dump, shows flags that no CPU can hold. */
gboolean arch_shows_impossible_flags(const char *line);

/* The VM. */

const char *arch_qemu_program(void);

/* The <type> element's attributes in libvirt's XML, and the kernel's name for the serial port. */
const char *arch_domain_type(void);
const char *arch_console_device(void);

/* The argument of QEMU's -cpu. Free it with g_free(). */
char *arch_qemu_cpu(const VmShape *shape, gboolean kvm);

/* The features that @shape turns on, as QEMU's CPUs name them. Free them with g_strfreev(). */
char **arch_wanted_features(const VmShape *shape);
const char *arch_five_level_feature(void);

typedef enum { SHAPE_CPUS, SHAPE_NODES, SHAPE_PAGING } ShapeAspect;

/* Whether the kernel argument @word can make the kernel take up less of @part than the VM has. */
gboolean arch_argument_limits(const char *word, ShapeAspect part);

/* Given a KVM guest's available clocksources and its current one: what to change so that its time
 * stops while it is paused, or NULL if it does. */
const char *arch_kvm_clock_fault(const char *available, const char *current);

/* Kernel arguments that suit the machine. @user_args are the ones that will follow them. Free the
 * result with g_free(). */
char *arch_kernel_args(gboolean kvm, const char *user_args);

/* One more, that states the rate of the guest's clock; or NULL. It is measured, so it differs a
 * little from call to call. Free it with g_free(). */
char *arch_clock_arg(gboolean kvm, gboolean icount);

/* Whether the host's CPU can virtualize, and whether a few instructions run under @kvm_fd. */
G_GNUC_WARN_UNUSED_RESULT gboolean arch_check_virtualization(GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean arch_try_kvm(int kvm_fd, GError **error);
