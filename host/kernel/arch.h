/* All that depends on a guest's architecture, as one table of data and functions. A kernel's image
 * says which table applies, and so do a snapshot's symbols: see host/arch/table.h. Guests are
 * 64-bit and little-endian.
 *
 * To add an architecture:
 *  1. Make host/arch/NAME/, and define a `const Arch` there with every member that is not marked
 *     optional. host/arch/x86_64/arch.c is the model.
 *  2. Add it to the list in host/arch/table.c, and its files to host/arch/meson.build.
 *  3. Build guest/ for it. Its programs are compiled for the host, and guest/meson.build gives the
 *     BPF programs their __TARGET_ARCH.
 *  4. Run the VM tests with a kernel of that architecture. */
#pragma once

#include "host/memory/address_space.h"

typedef struct Target Target;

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

typedef struct {
    VirtAddr pc;
    gboolean is_return_address; /* as opposed to where the CPU was stopped or interrupted */
} UnwoundFrame;

/* Follows kernel stacks, for as long as the guest stays frozen. */
typedef struct Unwinder Unwinder;
struct Unwinder {
    const char *method;
    /* At most @limit UnwoundFrames, innermost first, of a task that is on no CPU or of a vCPU.
     * Where the stack cannot be followed to its end they set @error, and give the frames so far. */
    GArray *(*unwind_task)(Unwinder *self, VirtAddr task, guint limit, GError **error);
    GArray *(*unwind_cpu)(Unwinder *self, const CpuRegisters *cpu, guint limit, GError **error);
    void (*free)(Unwinder *self);
};

/* How a stand-in for the kernel and the host meet. The stand-in fills it in, and waits until
 * @waiting is 0 again. */
typedef struct {
    guint64 start;   /* the physical address at which the kernel belongs */
    guint64 waiting; /* LOADER_WAITING */
} LoaderMailbox;

#define LOADER_WAITING 0x7761697474

typedef struct {
    guint64 place; /* from the kernel's start */
    GBytes *bytes;
} LoaderPiece;

/* Lets the host put a kernel into RAM, at the place that the kernel's boot @image chooses. */
typedef struct {
    PhysAddr mailbox;
    /* A small payload for @image, or NULL. */
    GBytes *(*make_stand_in)(GBytes *image);
    /* The LoaderPieces that the stand-in waits for; or NULL if the real payload, @unpacked, is not
     * laid out as the stand-in expects. */
    GArray *(*make_pieces)(GBytes *image, GBytes *unpacked);
} ArchLoader;

/* How a kernel is built and packed. */
typedef struct {
    const char *source_folder; /* in the kernel's tree: "arch/x86" */
    const char *name;          /* of the make target, and of its file in that folder's boot/ */
    const char *magic;         /* by which that file is known */
    gsize magic_offset;
    /* Where that @file holds its compressed vmlinux. FALSE if it is cut short. */
    gboolean (*find_payload)(GBytes *file, gsize *offset, gsize *size);
    const ArchLoader *loader; /* all zeros if there is none */
    /* The ELF note through which QEMU starts a plain vmlinux, and the option that adds it. */
    const char *entry_note_owner;
    guint entry_note_type;
    const char *entry_note_option;
} ArchImage;

#define SYSCALL_ARGS_MAX 6

/* A function that takes a system call's registers, in the struct pt_regs that it is passed. */
typedef struct {
    const char *call;             /* "sys_openat", for each of that call's functions */
    const char *implementation;   /* the kernel's own name for it, such as "sys_futex_time32" */
    const char *const *registers; /* SYSCALL_ARGS_MAX of them */
    gboolean is_32_bit;
} SyscallFunction;

/* Where a probe finds arguments. Registers are named as members of struct pt_regs. */
typedef struct {
    const char *const *argument_registers;
    guint argument_register_count;
    const char *return_register, *stack_register;
    guint stack_arguments_offset; /* from the stack pointer, at a function's entry */
    guint max_ftrace_offset;      /* how far into a function ftrace's call may lie */
    /* What the symbols of SyscallFunctions begin with; ends with NULL. */
    const char *const *syscall_prefixes;
    /* Whether @symbol is such a function. The strings of @out last as long as @symbol. */
    gboolean (*parse_syscall)(const char *symbol, SyscallFunction *out);
} ArchAbi;

typedef struct {
    VirtAddr virt;
    PhysAddr phys;
    guint64 size_bytes;
} Mapping;

/* What an ELF core needs. */
typedef struct {
    /* The Mappings in the kernel's part of its page tables, by address, with neighbours joined. A
     * table that is reached again, or that cannot be read, is passed over. */
    GArray *(*list_mappings)(const Target *target);
    /* Where the kernel maps physical address 0. */
    VirtAddr (*direct_map)(Target *target);
    /* How far KASLR has moved the kernel from the addresses in its vmlinux. */
    guint64 (*kaslr_offset)(Target *target);
    /* Appends the lines of VMCOREINFO that are this architecture's own. */
    void (*describe)(Target *target, GString *vmcoreinfo);
    /* Appends the registers of @cpu as an elf_gregset_t. */
    void (*put_registers)(const Target *target, guint cpu, const CpuRegisters *registers,
                          GByteArray *out);
} ArchCore;

typedef enum { SHAPE_CPUS, SHAPE_NODES, SHAPE_PAGING, SHAPE_ASPECTS } ShapeAspect;

/* The machine that QEMU gives a guest. */
typedef struct {
    const char *program, *debian_package;
    const char *domain_type;     /* the attributes of <type> in libvirt's XML */
    const char *domain_features; /* its <features> and <clock> */
    const char *ram_name;        /* of QEMU's RAM object in a guest of one node */
    const char *console;         /* the kernel's name for the serial port */

    /* The virtiofs device's slot and function on the root PCI bus; the command with which QEMU's
     * monitor ejects it; and the guest's file that takes "mask" to stop news of PCI hotplug. */
    const char *share_address, *eject_share, *hotplug_event;

    /* The start of the argument of -cpu, for a guest with these @features, which may be NULL. */
    const char *(*cpu_model)(gboolean kvm, guint threads, const char *features);
    const char *five_level_feature;

    /* Options for QEMU, each followed by its value, without which an emulated guest would not count
     * its absent CPUs as possible. Ends with NULL. */
    const char *const *absent_cpu_options;
    /* What the lines of the host's /proc/cpuinfo that a saved VM depends on begin with. */
    const char *const *cpuinfo_keys;

    /* Arguments that suit the machine, and that @user_args will follow. Free with g_free(). */
    char *(*kernel_args)(gboolean kvm, const char *user_args);
    /* One more, that states the rate of the guest's clock; or NULL. It is measured, so it differs
     * a little from call to call. Free it with g_free(). */
    char *(*clock_arg)(gboolean kvm, gboolean icount);
    /* The function with which QEMU's gdb stub reads a register, and how many come before the first
     * that is neither an integer register, the program counter nor the flags. */
    const char *register_reader;
    guint integer_registers, pc_register;
    const char *pause_instruction; /* that a spin loop has, and that makes QEMU leave the guest */
    /* Why a kernel may take up less of the machine than it has. */
    struct {
        const char *arguments; /* a regular expression for the kernel arguments that do that */
        const char *remedy;    /* if it has none of them */
    } limits[SHAPE_ASPECTS];

    /* Parses one vCPU's part of the reply to "info registers -a". */
    CpuRegisters (*parse_registers)(const char *text);

    /* Optional: a regular expression for the versions of QEMU whose TCG corrupts the CPU's flags,
     * the instruction at fault, and whether a @line of a register dump shows the damage. */
    const char *corrupting_versions, *corrupting_instruction;
    gboolean (*shows_impossible_flags)(const char *line);
} ArchQemu;

typedef struct {
    const char *modules; /* that give a host /dev/kvm, as a message names them */
    /* HOST_ERROR_MISSING if the host's CPU is of this architecture, but cannot virtualize. */
    gboolean (*check_host)(GError **error);
    /* Whether a few instructions run under @kvm_fd. */
    gboolean (*try_guest)(int kvm_fd, GError **error);
    /* Given a guest's available clocksources and its current one: what to change so that its time
     * stops while it is paused, or NULL if it does. */
    const char *(*clock_fault)(const char *available, const char *current);
} ArchKvm;

typedef struct {
    const char *name;        /* for people */
    const char *uname;       /* as `uname -m` prints it */
    const char *debian_name; /* in the names of packages */
    guint16 elf_machine;
    const char *unique_symbol; /* that its kernels all have, and no others do */

    const char *page_table_symbol; /* of the kernel's own top page table */
    const char *oops_place;        /* how the line of an oops starts that says where it happened */
    /* Finds the kind of paging under which the tables at @root map @known to @known_phys. */
    gboolean (*probe_paging)(Memory *memory, PhysAddr root, VirtAddr known, PhysAddr known_phys,
                             Paging *out, GError **error);
    Unwinder *(*unwinder_new)(Target *target, GError **error);

    const ArchImage *image;
    const ArchAbi *abi;
    const ArchCore *core;
    const ArchQemu *qemu;
    const ArchKvm *kvm;
} Arch;
