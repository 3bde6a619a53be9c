/* A booted guest: its VM, its agent, its console, and the view of its memory. */
#pragma once

#include "host/kernel/target.h"
#include "host/vm/vm.h"
#include "kernels/kernel.h"
#include "runner/base/process/signals.h"
#include "runner/base/ui.h"
#include "runner/machine/agent/agent.h"
#include "runner/machine/fault_log.h"
#include "runner/machine/topology.h"

typedef enum { READER_MAP, READER_PEEK } ReaderKind;

typedef struct {
    Accel accel;
    ReaderKind reader;
    gboolean cold; /* neither use a saved VM nor save one */
    gboolean icount;
    gboolean gdb;
    GArray *pins;
    const VmShare *share;
    gint64 boot_timeout_us; /* 0 for a default that suits the machine */
    gint64 hang_timeout_us; /* likewise: how long the agent may leave a request unanswered */
} MachineOptions;

typedef struct Machine Machine;

/* Called over and over while the machine waits for the agent. Returns the microseconds until it
 * wants to be called again, or -1, with @error set, to give up the wait. */
typedef gint64 (*MachineIdle)(void *data, GError **error);

struct Machine {
    const Kernel *kernel;
    Ui *ui;
    Vm *vm;
    Agent *agent; /* its calls fail with RUNNER_ERROR_GUEST on a panic or a hang */
    Console *console;
    Target *target;   /* after machine_open_target() */
    FaultLog *faults; /* after machine_watch_faults() */
    gint64 faults_read_us;
    Accel accel; /* never ACCEL_AUTO */
    gboolean warm;
    gboolean frozen;
    char *release;
    char *cmdline;
    gint64 boot_us;
    gint64 hang_timeout_us;
    Signals signals;
    int signal; /* that interrupted it, or 0. Reset it to carry on. */
    MachineIdle idle;
    void *idle_data;
    MachineOptions options;
    VmConfig config;
    TargetFacts facts;
    Topology topology;        /* as the guest came up */
    gboolean machine_differs; /* from config.shape, by machine_check_topology() */
    char *machine_note;       /* how it does, if that is allowed; or NULL */
    gboolean ended;           /* QEMU is gone; a mapped guest can still be read */
    gboolean booting;
    gboolean unresponsive;                  /* it has panicked or hung */
    gint64 frozen_at_us, frozen_total_us;   /* with the calls that freeze and resume it */
    gint64 stopped_at_us, stopped_total_us; /* without them: no vCPU ran, or waited to */
    gint64 wait_since_us, wait_frozen_us;   /* a wait, and @frozen_total_us when it began */
    gint64 resumed_at_us;                   /* on the host's monotonic clock */
};

/* Takes @console_log, which may be NULL, for a copy of the console. From here to machine_free(),
 * SIGINT, SIGTERM and SIGHUP turn into RUNNER_ERROR_INTERRUPTED. Call it before any thread. */
Machine *machine_new(const Kernel *kernel, const MachineOptions *options, FILE *console_log,
                     Ui *ui);
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

/* Boots or restores the guest, and waits for its agent. @kernel_args may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_boot(Machine *machine, const VmShape *shape, const char *kernel_args,
                      GError **error);

/* Loads the modules @names, after those that they need. See kernel_load_modules() for @required. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_load_modules(Machine *machine, const char *const *names, gboolean required,
                              GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean machine_open_target(Machine *machine, GError **error);

/* Needs the target. Tells @listener of the faults so far, and of later ones as each freeze and
 * each machine_poll() finds them. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_watch_faults(Machine *machine, FaultListener listener, void *data, GError **error);

/* Tells of the last of them. See fault_log_finish(). */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_finish_faults(Machine *machine, GError **error);

/* The kernel's panic line, or NULL. */
const char *machine_panic(const Machine *machine);

/* Another view of the same guest, through @reader alone. */
Target *machine_new_target(Machine *machine, ReaderKind reader, GError **error);

/* Both do nothing if the guest is already so. The agent cannot answer while it is frozen. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_freeze(Machine *machine, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_resume(Machine *machine, GError **error);

/* Waits at most @timeout_us for one of @fds, and may return sooner. Follows the console and
 * the kernel's log, and fails on a panic, on the end of the VM and on a signal. Does not pump the
 * agent. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_poll(Machine *machine, GPollFD *fds, guint fd_count, gint64 timeout_us,
                      GError **error);

/* Fails with RUNNER_ERROR_GUEST if the agent, asked at @asked_us on the host's monotonic clock,
 * has been silent for too long. Time spent frozen does not count. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_check_silence(Machine *machine, gint64 asked_us, GError **error);

/* A lost link to the agent is a symptom. This replaces such an @error with its cause. */
void machine_explain(Machine *machine, GError **error);

/* What to tell the user if the guest's crash was QEMU's doing; otherwise NULL. */
const char *machine_emulator_fault(const Machine *machine);
