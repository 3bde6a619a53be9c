/* What the files of a machine share. */
#pragma once

#include "runner/machine/machine.h"
#include "runner/machine/share/share.h"
#include "runner/machine/system/c_library.h"
#include "runner/machine/system/modules.h"
#include <poll.h>

/* The moments to which the VM can be reset. All zeros if there are none. */
typedef struct {
    char *identity;  /* of the kernel, the hardware and the kernel's arguments */
    BootRecord boot; /* of the start that they come from */
    GQueue points;   /* the one that was used last comes first */
    gboolean ready;  /* the old guest has been abandoned */
} Resets;

struct Machine {
    const Kernel *kernel;
    Ui *ui;
    MachineOptions options;
    MachineBorrower borrower;
    VmConfig config;
    BootRecord boot;
    Resets resets;
    TargetFacts facts;
    Layout *layout;      /* or NULL */
    ShareServer *shares; /* or NULL */
    FileList *c_library; /* what the guest has of it from the start */
    Vm *vm;
    Agent *agent;
    ModuleServer *modules; /* the agent owns it */
    Console *console;
    Symbols *symbols; /* from when they are found until the target has them */
    Target *target;
    FaultLog *faults;
    gint64 faults_read_us;
    gint64 hang_timeout_us;
    Signals signals; /* its fd is -1 until the boot */
    int signal;
    gboolean booting, frozen, ended;
    gboolean unresponsive;                  /* it has panicked or hung */
    gint64 frozen_at_us, frozen_total_us;   /* with the calls that freeze and resume it */
    gint64 stopped_at_us, stopped_total_us; /* without them: no vCPU ran, or waited to */
    gint64 wait_since_us, wait_frozen_us;   /* a wait, and @frozen_total_us when it began */
    gint64 resumed_at_us;
    gboolean leaves_signals;
    guint64 freeze_number;
    GArray *fingerprints;
    char *qemu_version;                   /* NULL until a seeded guest has needed it */
    gint64 greeted_at_us, guest_clock_us; /* when a greeting was last sent, and its answer's time */
};

/* The lines of its console that a guest takes along into a saved VM or a reset. */
#define SAVED_CONSOLE_LINES 200

void boot_record_clear(BootRecord *record);

/* Ends QEMU, and forgets all that was known of its guest. */
void machine_end_guest(Machine *machine);

/* The first takes @fd, a new connection to the agent. The second has the guest set its clock and
 * say where its kernel is. */
void machine_open_agent(Machine *machine, int fd);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_greet(Machine *machine, gboolean in_boot,
                                                 GError **error);

/* exact.c. The first does for a seeded guest what ppoll() does for any other. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_advance(Machine *machine, struct pollfd *fds, guint fd_count, gint64 timeout_us,
                         GError **error);
/* A seeded guest is given up only at a fingerprint's moment, which no freeze can move. */
gboolean machine_may_give_up(const Machine *machine);
/* Of the module for QEMU, which decides how a seeded guest boots. */
DigestText machine_digest_module(void);
void machine_make_agent_exact(Machine *machine, guint64 seed);

/* reset.c. Takes the first checkpoint of a guest that has just started, if it is to be reused. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_allow_resets(Machine *machine, const char *identity, GError **error);

/* Abandons the guest. FALSE if it cannot be reset. */
gboolean machine_prepare_reset(Machine *machine);

/* Fails only if interrupted; machine->boot.reset says whether it worked. If not, the VM has ended.
 */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_try_reset(Machine *machine, const char *identity, const char *state,
                           GError **error);
void resets_clear(Resets *resets);

/* Whether the started VM's CPUs have the features and the paging depth of its shape. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_check_cpu_features(Machine *machine, GError **error);

/* target.c. Each needs the facts. The first looks only in the cache, and the second may ask the
 * guest. */
gboolean machine_recall_symbols(Machine *machine);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_find_symbols(Machine *machine, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_open_target(Machine *machine, GError **error);

/* Needs the target. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_watch_faults(Machine *machine, GError **error);

/* Before the boot, and after it if that has left a server. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_serve_folders(Machine *machine, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_mount_folders(Machine *machine, GError **error);

/* The first goes into the saved VM; @devices are from module_list_devices(). The second makes again
 * what a userland has covered. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_install_kernel(Machine *machine, const GArray *devices, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_reinstall_kernel(Machine *machine, GError **error);
