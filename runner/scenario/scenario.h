/* A scenario, checked and resolved: whatever can be refused without a kernel has been.
 *
 * No array or string vector here is NULL unless it says so. A cgroup's path is relative to the
 * workload root, which is ".". Host paths are absolute. Errors are RUNNER_ERROR_USAGE. */
#pragma once

#include "guest/protocol.h"
#include "runner/base/location.h"
#include "runner/base/units.h"
#include "runner/scenario/figure.h"
#include "runner/scenario/needs.h"
#include "runner/scenario/policy.h"
#include "runner/scenario/shapes.h"

#define SCENARIO_MAX_CGROUPS 20000
#define SCENARIO_MAX_DEPTH 32
#define SCENARIO_MAX_WORK 20000
#define SCENARIO_MAX_TASKS 30000 /* at time 0 */
#define SCENARIO_MAX_STEPS 100000
#define SCENARIO_MAX_PHASES 256
#define SCENARIO_MAX_SNAPSHOTS 100
#define SCENARIO_MAX_EXPECTATIONS 1000
#define SCENARIO_MAX_AFTER_DEPTH 1000
#define SCENARIO_MAX_SHARES 16 /* over 9p, each takes a PCI slot */

#define USERLAND_HOST "host"
#define USERLAND_MINIMAL "minimal"

/* From the command line or a matrix, as typed; NULL leaves the scenario's own. */
typedef struct {
    char *machine; /* see shape_parse() */
    char *cpus;
    char *memory;
    char *duration; /* steps that a shorter one cuts off are dropped */
    char *freeze_every;
    char *psi_window;
    char *userland;
    char **shares, **writable_shares; /* DIR or DIR:GUEST_DIR; these add to the scenario's */
    gboolean emulated;                /* the guest will run under TCG */
} ScenarioOverrides;

/* A value for a cgroup's file, or for a sysctl (whose name has dots: "kernel.panic"). */
typedef struct {
    const char *name;
    const char *value;
    Location location;
} Setting;

typedef struct {
    const char *path;
    GArray *settings; /* Setting, to be written in this order */
} ScenarioCgroup;

#define WORK_ANY_STATUS (-1)

typedef enum {
    RESULTS_NONE,
    RESULTS_TAP,       /* its output has the results */
    RESULTS_KSELFTEST, /* its exit code is a result too, and it need print none */
} ResultsFormat;

typedef struct {
    const char *name; /* a glob */
    const char *why;  /* or NULL */
} KnownFailure;

/* What work waits for before it starts. With no port, file or line, that is the others' success. */
typedef struct {
    const char *name;   /* of the commands that it waits for */
    guint port;         /* or 0 */
    const char *file;   /* an absolute guest path, or NULL */
    const char *line;   /* a valid regular expression, or NULL */
    guint64 timeout_us; /* before it is stretched; 0 for none */
    Location location;
} After;

/* Built-in workers, or a command. A step may start the same Work many times. */
typedef struct Work {
    guint index;        /* in Scenario.work */
    const char *name;   /* as the scenario gave it, or else its kind or program. Not unique. */
    const char *cgroup; /* where it starts; NULL for a step's `run` outside the workload */
    gboolean at_start;  /* FALSE if only a step starts it */
    gboolean is_named;  /* by the scenario */
    const After *after; /* or NULL */
    guint64 for_us;     /* stop it this long after each start; 0 for never */
    guint count;        /* workers, or copies of the command */
    int nice;
    SpawnPolicy policy;
    guint priority;                             /* for FIFO and RR */
    guint64 runtime_us, deadline_us, period_us; /* for DEADLINE */
    const GArray *affinity;                     /* guint; NULL to leave it alone */

    const char *kind;      /* of built-in workers; NULL for a command */
    const guint64 *params; /* a value for each of the kind's parameters, in the kind's order */
    gboolean threads;      /* the workers are threads of one process */
    const char *comm;      /* their name in the guest; NULL for the kind's */

    /* A command: either @argv or @shell. argv[0] is an absolute host path if it was written with a
     * slash, and otherwise a name to look for in the host's PATH, then in the guest's. */
    const char *const *argv;
    const char *shell;          /* for the guest's sh -c */
    const char *const *env;     /* NAME=VALUE */
    const char *user;           /* USER[:GROUP], or NULL for root */
    int status;                 /* that it must exit with, or WORK_ANY_STATUS */
    gboolean status_is_written; /* so it must be seen; otherwise the command may be stopped */
    gboolean background;        /* `until-done` does not wait for it */
    ResultsFormat results;
    const KnownFailure *known_failures; /* with @results; ends with a NULL name */
    const FigureSpec *figures;
    guint figure_count;
    Location location;
} Work;

/* Whether an until-done run waits for it. */
static inline gboolean work_is_awaited(const Work *work)
{
    return !work->kind && !work->background;
}

/* Exactly one of the first three is set. */
typedef struct {
    const char *const *argv; /* `run:`; argv[0] as in Work */
    const char *object;      /* `object:`, a host path */
    const char *name;        /* a bare word: a shipped scheduler's name, or else a host path */
    const char *const *env;
    const char *const *sample; /* globals to read at each freeze */
    Location location;
} SchedulerSpec;

/* With the members of Step that each one uses. */
typedef enum {
    STEP_PHASE,    /* name */
    STEP_SET,      /* cgroup, setting */
    STEP_CREATE,   /* cgroup. Its parent exists; its settings and work follow as steps. */
    STEP_REMOVE,   /* cgroup. Its children are gone; tasks may remain, and must be killed. */
    STEP_START,    /* work, in work->cgroup. Also `run`, which is not waited for. */
    STEP_STOP,     /* work: every start of it that still runs, if any does */
    STEP_MOVE,     /* to, and either work or (every process of) cgroup */
    STEP_AFFINITY, /* cpus, and either work or (every task of) cgroup */
    STEP_FREEZE,   /* cgroup */
    STEP_THAW,     /* cgroup */
    STEP_OFFLINE,  /* cpu */
    STEP_ONLINE,   /* cpu */
    STEP_PAUSE,    /* pause_us: hold the VM frozen for this much host time */
    STEP_SNAPSHOT, /* name, which is safe as a file's name and is not used twice */
    STEP_SCHEDULER_DETACH,
    STEP_SCHEDULER_ATTACH, /* the one that was last attached */
    STEP_SCHEDULER_RESTART,
    STEP_SCHEDULER_SWAP, /* scheduler. None need be attached. */
} StepKind;

/* One action. */
typedef struct Step {
    StepKind kind;
    guint64 at_us;
    const char *text; /* for people: "set web cpu.max to 20000 100000" */
    const char *name;
    const char *cgroup, *to;
    Setting setting;
    const Work *work;
    const GArray *cpus; /* guint */
    guint cpu;
    guint64 pause_us;
    const SchedulerSpec *scheduler;
    Location location;
} Step;

/* A host file or folder to bring in. */
typedef struct {
    const char *host_path;
    const char *guest_path; /* absolute; the same as @host_path unless the scenario says `to:` */
} Include;

typedef struct {
    const char *host_path;
    const char *guest_path; /* absolute */
    gboolean writable;
} ShareSpec;

typedef enum { SCRATCH_EXT4, SCRATCH_XFS, SCRATCH_BTRFS } ScratchType;
extern const char *const scratch_type_names[];

typedef struct {
    const char *path; /* where the guest mounts the scratch disk; NULL to leave the disk blank */
    ScratchType type;
} Scratch;

typedef struct Scenario {
    const char *name;
    const char *description; /* or NULL */
    const char *origin;      /* the path or shipped name that it was loaded by */
    const char *file;        /* as messages name it */
    const char *folder;      /* that its relative paths start from */
    const char *file_folder; /* that @folder itself starts from */
    const char *source;      /* its text */

    VmShape shape;
    const char *const *kernel_args; /* a word each */
    GArray *sysctls;                /* Setting */
    const char *const *modules;     /* names, and absolute host paths */
    Scratch scratch;
    const char *const *requires; /* as kernel_has_feature() takes them */
    const char *unmet;           /* why the machine is too small for `requires`, or NULL */
    NeedSet needs;
    gboolean
        in_suite; /* it came with `all` or a folder, and was not named. The caller sets this. */
    const GArray *offline;      /* guint: CPUs that go offline in the set-up; or NULL */
    const char *userland;       /* USERLAND_HOST or a folder; NULL for the minimal guest */
    GArray *shares;             /* ShareSpec */
    GArray *includes;           /* Include */
    const char *const *collect; /* absolute guest paths */

    const char *root; /* relative to the cgroup mount */
    guint slowdown;   /* how many times longer everything takes, with many emulated vCPUs; else 1 */
    guint stretch;    /* by which its times have been multiplied: @slowdown, or 1 */
    gboolean differs_when_emulated;
    guint64 duration_us; /* with @until_done, the timeout */
    gboolean until_done; /* it ends when its commands have, and its first @awaited_steps are done */
    guint awaited_steps;
    guint64 freeze_every_us;
    guint64 psi_window_us;
    guint64 stall_after_us; /* 0 if the scenario does not say; G_MAXUINT64 for `never` */

    GPtrArray *cgroups; /* ScenarioCgroup: those of time 0, parents first, from "." */
    GPtrArray *work;    /* Work: all of it, that of steps included */
    guint64 task_count; /* at time 0 */
    GPtrArray *steps;   /* Step, by time, with repeats written out */
    GArray *expect;     /* Expectation: see expectation.h */

    const SchedulerSpec *scheduler; /* or NULL */

    /* A fault in `trace` is an error only for a run that uses it, as --trace can replace it. */
    const Policy *trace;       /* or NULL */
    const GError *trace_error; /* why @trace is NULL although the scenario has the key */
    const char *trace_name;    /* the path or shipped name that it gives, or NULL */

    struct ScenarioStore *store;
} Scenario;

/* @what is a file, or a shipped scenario's name. @overrides may be NULL. */
Scenario *scenario_load(const char *what, const ScenarioOverrides *overrides, GError **error);

/* From YAML (or JSON) @text, whose paths start from the working directory. @name stands for the
 * file in messages, and is the default name. */
Scenario *scenario_parse(const char *name, const char *text, const ScenarioOverrides *overrides,
                         GError **error);

/* The same, with paths that start from @folder. */
Scenario *scenario_parse_in(const char *folder, const char *name, const char *text,
                            const ScenarioOverrides *overrides, GError **error);

/* Loads @scenario's text again, as it is under emulation. @overrides are those that it was loaded
 * with. */
Scenario *scenario_load_emulated(const Scenario *scenario, const ScenarioOverrides *overrides,
                                 GError **error);

void scenario_free(Scenario *scenario);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scenario, scenario_free)

/* Adds to @found, as strings that it owns and that scenario_load() takes: a folder's *.yaml and
 * *.yml in order of name; for "all", the shipped names; otherwise @what itself. */
G_GNUC_WARN_UNUSED_RESULT
gboolean scenario_expand(const char *what, GPtrArray *found, GError **error);

/* Whether @what stands for a suite of scenarios: "all", or a folder. */
gboolean scenario_is_suite(const char *what);

/* The file that @what, a path or a shipped name, stands for. A path need not exist. Free it with
 * g_free(). */
char *scenario_find_file(const char *what, GError **error);

/* "mine" for "suite/mine.yaml". Free it with g_free(). */
char *scenario_name_of_file(const char *path);
