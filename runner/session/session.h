/* A booted guest: its VM, its agent, its console, and the view of its memory. */
#pragma once

#include "host/kernel/target.h"
#include "host/vm/vm.h"
#include "kernels/kernel.h"
#include "runner/agent/agent.h"
#include "runner/session/fault_log.h"
#include "runner/session/topology.h"
#include "runner/util/process/signals.h"
#include "runner/util/ui.h"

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
} SessionOptions;

typedef struct Session Session;

/* Called over and over while the session waits for the agent. Returns the microseconds until it
 * wants to be called again, or -1, with @error set, to give up the wait. */
typedef gint64 (*SessionIdle)(void *data, GError **error);

struct Session {
    const Kernel *kernel;
    Ui *ui;
    Vm *vm;
    Agent *agent; /* its calls fail with RUNNER_ERROR_GUEST on a panic or a hang */
    Console *console;
    Target *target;   /* after session_open_target() */
    FaultLog *faults; /* after session_watch_faults() */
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
    SessionIdle idle;
    void *idle_data;
    SessionOptions options;
    VmConfig config;
    TargetFacts facts;
    Topology topology;        /* as the guest came up */
    gboolean machine_differs; /* from config.shape, by session_check_topology() */
    char *machine_note;       /* how it does, if that is allowed; or NULL */
    gboolean ended;           /* QEMU is gone; a mapped guest can still be read */
    gboolean booting;
    gboolean unresponsive;                  /* it has panicked or hung */
    gint64 frozen_at_us, frozen_total_us;   /* with the calls that freeze and resume it */
    gint64 stopped_at_us, stopped_total_us; /* without them: no vCPU ran, or waited to */
    gint64 wait_since_us, wait_frozen_us;   /* a wait, and @frozen_total_us when it began */
    gint64 resumed_at_us;                   /* on the host's monotonic clock */
};

/* Takes @console_log, which may be NULL, for a copy of the console. From here to session_free(),
 * SIGINT, SIGTERM and SIGHUP turn into RUNNER_ERROR_INTERRUPTED. Call it before any thread. */
Session *session_new(const Kernel *kernel, const SessionOptions *options, FILE *console_log,
                     Ui *ui);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* Boots or restores the guest, and waits for its agent. @kernel_args may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
gboolean session_boot(Session *session, const VmShape *shape, const char *kernel_args,
                      GError **error);

/* Loads the modules @names, after those that they need. See kernel_load_modules() for @required. */
G_GNUC_WARN_UNUSED_RESULT
gboolean session_load_modules(Session *session, const char *const *names, gboolean required,
                              GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean session_open_target(Session *session, GError **error);

/* Needs the target. Tells @listener of the faults so far, and of later ones as each freeze and
 * each session_poll() finds them. */
G_GNUC_WARN_UNUSED_RESULT
gboolean session_watch_faults(Session *session, FaultListener listener, void *data, GError **error);

/* Tells of the last of them. See fault_log_finish(). */
G_GNUC_WARN_UNUSED_RESULT gboolean session_finish_faults(Session *session, GError **error);

/* The kernel's panic line, or NULL. */
const char *session_panic(const Session *session);

/* Another view of the same guest, through @reader alone. */
Target *session_new_target(Session *session, ReaderKind reader, GError **error);

/* Both do nothing if the guest is already so. The agent cannot answer while it is frozen. */
G_GNUC_WARN_UNUSED_RESULT gboolean session_freeze(Session *session, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean session_resume(Session *session, GError **error);

/* Waits at most @timeout_us for one of @fds, and may return sooner. Follows the console and
 * the kernel's log, and fails on a panic, on the end of the VM and on a signal. Does not pump the
 * agent. */
G_GNUC_WARN_UNUSED_RESULT
gboolean session_poll(Session *session, GPollFD *fds, guint fd_count, gint64 timeout_us,
                      GError **error);

/* Fails with RUNNER_ERROR_GUEST if the agent, asked at @asked_us on the host's monotonic clock,
 * has been silent for too long. Time spent frozen does not count. */
G_GNUC_WARN_UNUSED_RESULT
gboolean session_check_silence(Session *session, gint64 asked_us, GError **error);

/* A lost link to the agent is a symptom. This replaces such an @error with its cause. */
void session_explain(Session *session, GError **error);

/* What to tell the user if the guest's crash was QEMU's doing; otherwise NULL. */
const char *session_emulator_fault(const Session *session);
