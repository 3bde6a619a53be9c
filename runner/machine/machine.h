/* A guest that can be booted, frozen, read and reset: its VM, its agent, its console and its
 * memory. */
#pragma once

#include "host/kernel/target.h"
#include "host/vm/exact.h"
#include "kernels/kernel.h"
#include "runner/base/process/signals.h"
#include "runner/base/ui.h"
#include "runner/machine/agent/inputs.h"
#include "runner/machine/agent/payload.h"
#include "runner/machine/fault_log.h"
#include "runner/machine/layout/layout.h"
#include "runner/machine/topology.h"

/* The largest number that JSON's readers all take exactly. */
#define SEED_MAX ((G_GUINT64_CONSTANT(1) << 53) - 1)

typedef enum { READER_MAP, READER_PEEK } ReaderKind;

typedef struct {
    Accel accel;
    ReaderKind reader;
    gboolean cold;   /* neither use a saved VM nor save one */
    gboolean reused; /* it will be started again, so a checkpoint is worth its cost */
    gboolean icount;
    gboolean seeded; /* the guest is exact: see host/vm/exact.h. It implies @icount. */
    guint64 seed;
    gboolean gdb;
    GArray *pins;
    char *share_via;        /* a transport's name, or NULL for the first that works */
    gint64 boot_timeout_us; /* 0 for a default that suits the machine */
    gint64 hang_timeout_us; /* likewise: how long the agent may leave a request unanswered */
} MachineOptions;

typedef struct Machine Machine;

/* Starts nothing. Borrows @kernel and @ui, and copies @options. */
Machine *machine_new(const Kernel *kernel, const MachineOptions *options, Ui *ui);

/* Is done with the guest, and with all that it has borrowed. If the guest can be reset, its VM
 * waits, frozen, for the next machine_boot(). */
void machine_retire(Machine *machine);

/* Retires it, and makes it like one from machine_new(), of the same architecture. A process can
 * make only one machine that boots, so this is how it gets another guest. */
void machine_assign(Machine *machine, const Kernel *kernel, const MachineOptions *options, Ui *ui);

/* FALSE if another guest needs another process, because the VM's folders have been removed. */
gboolean machine_can_boot_again(const Machine *machine);

/* Ends the VM. */
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

/* Whoever is using the machine. Any member may be NULL. */
typedef struct {
    FILE *console_log; /* gets a copy of the console; the machine closes it */

    /* Is told of the boot's faults, then of each that a freeze or a poll finds. */
    FaultListener fault;

    /* Called over and over while a call to the agent waits. Returns the microseconds until it wants
     * to be called again, or -1, with @error set, to give up the wait. */
    gint64 (*idle)(void *data, GError **error);
    void *data;
} MachineBorrower;

/* A machine has one borrower at a time. Once it is taken back, neither the machine nor its agent
 * calls anything of the borrower's, and the borrower's watchpoints are gone. */
void machine_lend(Machine *machine, const MachineBorrower *borrower);
void machine_take_back(Machine *machine);

typedef struct {
    const VmShape *shape;
    const char *kernel_args; /* or NULL */
    Layout *layout; /* or NULL. The machine keeps a reference, and drops a userland that it cannot
                       show. */
    const char *state; /* the key of a kept state to start from, if there is one; or NULL */
    gboolean is_large; /* its set-up will take much memory, and long enough to hide a warm start */
} BootSpec;

/* For the guest that has just started, and its layout. */
Payload *machine_new_payload(const Machine *machine);

/* Text that is the same for two specs whose guests could share a VM, on one kernel. Free it with
 * g_free(). */
char *boot_spec_kind(const BootSpec *spec);

/* Resets, restores or boots the guest, waits for its agent, opens its memory and mounts its
 * folders. From here to machine_free(), SIGINT, SIGTERM and SIGHUP turn into
 * RUNNER_ERROR_INTERRUPTED, so call it before starting any thread. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_boot(Machine *machine, const BootSpec *spec,
                                                GError **error);

/* As much as is known so far; all zeros before the boot. */
typedef struct {
    Accel accel;
    gboolean warm;  /* it did not have to boot */
    gboolean reset; /* and its QEMU was running already */
    GData **state;  /* the notes on the kept state that it started from; or NULL */
    char *release;
    char *cmdline;
    gint64 boot_us;
    Topology topology;
    gboolean shape_differs; /* from the one asked for, by machine_check_topology() */
    char *shape_note;       /* how it does, if that is allowed; or NULL */
    char *userland_note;    /* why it has the minimal one, if that was not asked for; or NULL */
} BootRecord;

/* Is called with the guest frozen, and all that its agent has said dispatched. Puts in @notes
 * whatever it will take to go on from there. FALSE if the state is not to be kept after all. */
typedef gboolean (*StateNoter)(GData **notes, void *data);

/* Keeps the running guest's present state under @key, if it can and if the machine is to be reused.
 * The few states that were used last are kept. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_keep_state(Machine *machine, const char *key, StateNoter note, void *data,
                            GError **error);

const BootRecord *machine_boot_record(const Machine *machine);
const Kernel *machine_kernel(const Machine *machine);
const MachineOptions *machine_options(const Machine *machine);
Ui *machine_ui(const Machine *machine);
gint64 machine_hang_timeout_us(const Machine *machine);

/* Each is NULL until the boot has got that far. The agent's calls fail with RUNNER_ERROR_GUEST on
 * a panic or a hang. */
Vm *machine_vm(const Machine *machine);
Agent *machine_agent(const Machine *machine);
Target *machine_target(const Machine *machine);

/* Another target for the same guest, through @reader alone. The caller frees it. */
Target *machine_new_target(Machine *machine, ReaderKind reader, GError **error);

/* Loads the modules @names, after those that they need. See kernel_load_modules() for @required. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_load_modules(Machine *machine, const char *const *names, gboolean required,
                              GError **error);

/* Both do nothing if the guest is already so. The agent cannot answer while it is frozen. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_freeze(Machine *machine, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_resume(Machine *machine, GError **error);
gboolean machine_is_frozen(const Machine *machine);

/* The clock for all that waits for the guest: the guest's own if it is seeded, and otherwise the
 * host's monotonic one. The agent has the same. */
gint64 machine_now_us(const Machine *machine);

#define FINGERPRINT_EVERY_US 10000

/* The present moment of a seeded guest; FALSE for any other. */
gboolean machine_fingerprint(const Machine *machine, VmMoment *out);

/* The VmMoments of a seeded guest since it was resumed, one at each FINGERPRINT_EVERY_US of its
 * time. It is empty for any other. */
const GArray *machine_fingerprints(const Machine *machine);

/* Adds all that a seeded guest starts from: QEMU, the kernel and the first files. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_add_inputs(Machine *machine, GuestInputs *inputs, GError **error);

/* Differs for each time that the guest is frozen. */
guint64 machine_freeze_number(const Machine *machine);

/* On the host's monotonic clock: when the latest freeze began, and when the latest resume ended. */
gint64 machine_frozen_at_us(const Machine *machine);
gint64 machine_resumed_at_us(const Machine *machine);

/* The host's clock, stopped while the guest is frozen. A vCPU goes on waiting for a host CPU while
 * it is being frozen and resumed, which takes long on a busy host, so that time counts. */
gint64 machine_running_clock_us(const Machine *machine);

/* Waits at most @timeout_us for one of @fds, and returns sooner if the guest is trapped. Follows
 * the console and the kernel's log, and fails on a panic, on the end of the VM and on a signal.
 * A seeded guest that is not frozen runs only in here, and @timeout_us is then of its own time. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_poll(Machine *machine, GPollFD *fds, guint fd_count, gint64 timeout_us,
                      GError **error);

/* The same, but also wakes for the agent's news, and dispatches that. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_wait(Machine *machine, GPollFD *fds, guint fd_count, gint64 timeout_us,
                      GError **error);

/* Fails with RUNNER_ERROR_GUEST if the agent, asked at @asked_us on machine_now_us()'s clock,
 * has been silent for too long. Time spent frozen does not count. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_check_silence(Machine *machine, gint64 asked_us, GError **error);

/* Tells the borrower of the last faults. See fault_log_finish(). */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_finish_faults(Machine *machine, GError **error);

/* Fails if some of the borrower's copy of the console could not be written. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_check_console_log(const Machine *machine,
                                                             GError **error);

/* QEMU is gone. A mapped guest can still be read. */
gboolean machine_has_ended(const Machine *machine);

/* It has ended, panicked, hung or been interrupted, so its agent can be asked no more. */
gboolean machine_is_lost(const Machine *machine);

/* The signal that has interrupted it, or 0. Setting 0 lets it carry on. */
int machine_signal(const Machine *machine);
void machine_set_signal(Machine *machine, int number);

/* While @leave is set, machine_poll() leaves signals for the caller to take. */
void machine_leave_signals(Machine *machine, gboolean leave);

/* For a caller that waits for signals without machine_poll(). */
Signals *machine_signals(Machine *machine);

/* The kernel's panic line, or NULL. */
const char *machine_panic(const Machine *machine);

/* A lost link to the agent is a symptom. This replaces such an @error with its cause, and adds what
 * a failing virtiofsd has said. */
void machine_explain(Machine *machine, GError **error);

/* What to tell the user if the guest's crash was QEMU's doing; otherwise NULL. */
const char *machine_emulator_fault(const Machine *machine);

/* These two say whether the booted guest is the machine that was asked for, and fail with
 * RUNNER_ERROR_SKIP if the host or the kernel cannot give that. See topology_check() for @intent.
 * The second asks that the guest's time stand still while it is frozen. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_check_topology(Machine *machine, const TopologyIntent *intent, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean machine_check_clock(Machine *machine, GError **error);
