/* The host's end of the link to the guest's agent. All paths are the guest's, cgroups included
 * ("/sys/fs/cgroup/workload/web"). The guest is untrusted: pass its text through text_safe(). */
#pragma once

#include "guest/protocol.h"
#include "guest/workloads/kinds.h"
#include "host/memory/address.h"
#include "runner/base/error.h"

/* The codes of the domain AGENT_ERROR. */
typedef enum {
    AGENT_ERROR_REFUSED,  /* the guest said no; see agent_errno(). The link is still good. */
    AGENT_ERROR_TIMEOUT,  /* from the default AgentWait. The link is still good. */
    AGENT_ERROR_LOST,     /* the other end closed the link; every later call fails */
    AGENT_ERROR_PROTOCOL, /* the guest sent nonsense; every later call fails */
} AgentError;

typedef struct Agent Agent;

/* Takes @fd, a connected stream socket. */
Agent *agent_new(int fd);
void agent_free(Agent *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agent, agent_free)

/* Every call that blocks does so here. It waits until @fd has one of the poll() @events, and may
 * return TRUE sooner. FALSE gives the call up with @error; its reply is dropped if it comes.
 * @waiting_since_us, on the agent's clock, is when the call began or last made
 * progress. It may pump the agent, and make calls of its own. */
typedef gboolean (*AgentWait)(int fd, short events, gint64 waiting_since_us, void *data,
                              GError **error);

/* NULL restores the default, which gives up after a minute. */
void agent_set_wait(Agent *agent, AgentWait wait, void *data);

/* The clock for all that waits for the guest, in microseconds and never 0. It is the host's
 * monotonic clock, until agent_make_exact() gives another. From then on, greetings give the guest a
 * date by that clock, and random numbers by @seed. */
gint64 agent_now_us(const Agent *agent);
void agent_make_exact(Agent *agent, gint64 (*clock_us)(const void *data), const void *data,
                      guint64 seed);

/* For a caller's own loop: poll agent_fd() for agent_events(), then pump. Pumping never blocks.
 * It sends what is queued and runs the callbacks of spawns, as any blocking call does too. */
int agent_fd(const Agent *agent);
short agent_events(const Agent *agent);
G_GNUC_WARN_UNUSED_RESULT gboolean agent_pump(Agent *agent, GError **error);

/* The guest's errno behind the latest AGENT_ERROR_REFUSED. */
int agent_errno(const Agent *agent);

typedef struct {
    guint version;
    char release[65];
    char text_symbol[8]; /* "_text", or else "_stext"; empty if /proc/kallsyms gave neither */
    VirtAddr text;       /* that symbol's address */
    PhysAddr text_phys;  /* the start of "Kernel code" in /proc/iomem, or 0 */
    guint hz;
    guint page_size;
    guint64 monotonic_ns;
} AgentHello;

/* Sets the guest's wall clock and seeds its random numbers. May be called as soon as the VM
 * exists, and again after a restore. Fails on another PROTOCOL_VERSION. */
G_GNUC_WARN_UNUSED_RESULT gboolean agent_hello(Agent *agent, AgentHello *hello, GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean agent_ping(Agent *agent, GError **error);

/* Sends a ping without waiting, unless one is still unanswered. */
void agent_ping_start(Agent *agent);

/* On the agent's clock: when that unanswered ping was sent (0 if there is none), and
 * when anything last came from the guest. */
gint64 agent_ping_sent_us(const Agent *agent);
gint64 agent_heard_us(const Agent *agent);
guint64 agent_heard_bytes(const Agent *agent);

/* Files */

/* Writes @value to a control file that exists, in one write(). */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_write(Agent *agent, const char *path, const char *value, GError **error);

/* The same, for a write that the kernel may hold up. The agent serves other calls meanwhile. */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_write_aside(Agent *agent, const char *path, const char *value, GError **error);

/* A NUL follows the bytes. A file longer than @limit_bytes is refused, with EFBIG. */
GBytes *agent_read(Agent *agent, const char *path, guint64 limit_bytes, GError **error);

/* The same for up to 64 MiB of text. Free it with g_free(). */
char *agent_read_text(Agent *agent, const char *path, GError **error);

/* Hands the file to @sink piece by piece. */
typedef gboolean (*AgentSink)(const void *bytes, size_t size, void *data, GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_read_into(Agent *agent, const char *path, guint64 limit_bytes, AgentSink sink,
                         void *data, GError **error);

typedef struct {
    guint mode;  /* st_mode, of a symbolic link itself */
    char name[]; /* never empty, "." or "..", and with no slash */
} AgentEntry;

/* A folder's AgentEntry items. */
GPtrArray *agent_list(Agent *agent, const char *path, GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean agent_path_exists(Agent *agent, const char *path, gboolean *exists, GError **error);

/* Makes parents too, and is content with a folder that exists. */
G_GNUC_WARN_UNUSED_RESULT gboolean agent_mkdir(Agent *agent, const char *path, GError **error);

/* Makes a file and its parents. Replaces a file or a link, and never writes through one. */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_put(Agent *agent, const char *path, guint mode, GBytes *content, GError **error);

/* @image is an uncompressed module. One that is loaded already is refused, with EEXIST.
 * @parameters may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_load_module(Agent *agent, const char *name, GBytes *image, const char *parameters,
                           GError **error);

/* Many requests, done in order without a round trip each. Adding one returns its index. */
typedef struct AgentBatch AgentBatch;

AgentBatch *agent_batch_new(void);
void agent_batch_free(AgentBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentBatch, agent_batch_free)

guint agent_batch_mkdir(AgentBatch *batch, const char *path);
guint agent_batch_mkdir_mode(AgentBatch *batch, const char *path, guint mode);
guint agent_batch_rmdir(AgentBatch *batch, const char *path);
guint agent_batch_write(AgentBatch *batch, const char *path, const char *value);
guint agent_batch_write_bytes(AgentBatch *batch, const char *path, GBytes *value);
guint agent_batch_read(AgentBatch *batch, const char *path); /* up to 1 MiB */
guint agent_batch_put(AgentBatch *batch, const char *path, guint mode, GBytes *content);
guint agent_batch_symlink(AgentBatch *batch, const char *path, const char *target);
guint agent_batch_mknod(AgentBatch *batch, const char *path, guint mode, guint64 device);

/* The arguments of mount(2). The strings may be NULL. */
typedef struct {
    const char *source, *type, *options;
    guint64 flags;
} GuestMount;

/* Makes the folder @path first. */
guint agent_batch_mount(AgentBatch *batch, const char *path, const GuestMount *mount);

/* A refusal of the item added last does not fail the batch. */
void agent_batch_allow_refusal(AgentBatch *batch);

/* Fails with the first refusal, and puts its item's index in @failed, which may be NULL. Some of
 * the items after that one may have been done. On other errors @failed gets G_MAXUINT. */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_batch_run(Agent *agent, AgentBatch *batch, guint *failed, GError **error);

/* What a read gave, or NULL if it was refused. Borrowed. */
const char *agent_batch_text(const AgentBatch *batch, guint index);

/* Processes */

/* Begins the argv of a shell command of coldread's own: {AGENT_SHELL, "echo hi", NULL}. For a
 * user's, see layout_shell_argv(). */
#define AGENT_SHELL AGENT_BUSYBOX, "sh", "-c"

typedef struct {
    int status;          /* the exit code, or 128 plus the signal; 127 if there is no program */
    int signal;          /* that ended it, or 0 */
    gboolean stopped;    /* by its lifetime, agent_stop() or agent_kill_cgroup() */
    const char *problem; /* why built-in work gave up, or NULL */
    guint64 elapsed_us;  /* since it was let go, on the guest's clock */
} SpawnExit;

typedef struct {
    SpawnPolicy policy;
    int nice;
    guint priority;                             /* for fifo and rr; 0 means 1 */
    guint64 runtime_us, deadline_us, period_us; /* for deadline; 0 means 10 ms, period, 100 ms */
} SpawnSched;

typedef struct {
    char *name, *home; /* for USER and LOGNAME, and HOME */
    guint uid, gid;
    GArray *groups; /* guint */
} SpawnUser;

/* Zero is the default of every member. Give @argv or @kind. */
typedef struct {
    const char *const *argv; /* looked up in the guest's PATH; see payload_add_program() */
    const char *const *env;  /* NAME=VALUE, on top of PATH, HOME and TERM */
    const char *cwd;         /* made if it is missing */
    SpawnInput input;
    gboolean pty; /* a controlling terminal for all three streams; its output is stream 1 */
    guint rows, columns;
    const SpawnUser *user; /* NULL for root */

    const WorkKind *kind;
    const uint64_t *values; /* WORK_MAX_PARAMS of them, or NULL for the defaults */
    guint count;            /* of teams; 0 means 1 */
    gboolean threads;       /* they are all threads of one process */
    const char *comm;       /* NULL for the kind's name */

    const char *cgroup; /* NULL for the root */
    SpawnSched sched;
    const GArray *affinity; /* CPU numbers, as guint */
    gboolean held;          /* it waits for agent_release() */
    guint64 lifetime_us;    /* from when it is let go; then as agent_stop() with 1 s of grace */

    /* They may use the calls that do not block. @on_exit comes last, once the first process (of
     * built-in work, every one) has ended and its output has been delivered. */
    void (*on_output)(guint32 spawn, int stream, const void *bytes, size_t size, void *data);
    void (*on_exit)(guint32 spawn, const SpawnExit *end, void *data);
    void *data;
} SpawnSpec;

/* Returns the spawn's id, or 0. Does not wait for the process to get a CPU. The callbacks can
 * run before it returns, but never after it has failed. */
guint32 agent_spawn(Agent *agent, const SpawnSpec *spec, GError **error);

/* Spawns and waits for the end. Standard output and error go to @out and @err, each of which may
 * be NULL, and are cut at 64 MiB. Ignores @spec's callbacks. Returns SpawnExit.status, or -1. */
int agent_run(Agent *agent, const SpawnSpec *spec, GString *out, GString *err, GError **error);

/* Drops a spawn's callbacks, so that their data can be freed. */
void agent_forget(Agent *agent, guint32 spawn);
void agent_forget_all(Agent *agent);

typedef struct {
    guint pid;
    PhysAddr record; /* of a built-in worker's WorkerRecord */
} SpawnTask;

/* The SpawnTask items that a spawn began with. Borrowed. */
const GArray *agent_spawn_tasks(const Agent *agent, guint32 spawn);

/* Waits for the held workers to reach their gate, for as long as more of them do. Some may never:
 * their cgroup can be frozen, or the scheduler broken. */
G_GNUC_WARN_UNUSED_RESULT gboolean agent_gather(Agent *agent, GError **error);

/* Lets everything that is held go at once. */
G_GNUC_WARN_UNUSED_RESULT gboolean agent_release(Agent *agent, GError **error);

/* These reach all of a spawn's descendants, are content if it has ended, and do not wait for its
 * end. Stopping is SIGTERM and, @grace_us later, SIGKILL; with no grace, only the latter. */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_signal(Agent *agent, guint32 spawn, int signal, GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_stop(Agent *agent, guint32 spawn, guint64 grace_us, GError **error);

/* These act on the tasks of @spawn or, if that is 0, on those directly in @cgroup. */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_move(Agent *agent, guint32 spawn, const char *cgroup, const char *destination,
                    GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_set_affinity(Agent *agent, guint32 spawn, const char *cgroup, const GArray *cpus,
                            GError **error);

/* Kills everything in and below @cgroup, and waits until it is empty and the exits have been
 * delivered. Refused with ETIMEDOUT once no task has ended for @timeout_us: a task needs a CPU to
 * die. */
G_GNUC_WARN_UNUSED_RESULT
gboolean agent_kill_cgroup(Agent *agent, const char *cgroup, guint64 timeout_us, GError **error);

/* None of the following blocks. */

/* Input for a spawn with SPAWN_INPUT_STREAM or a pty. Send at most agent_input_room() bytes; room
 * comes back, while pumping, as the process reads. */
size_t agent_input_room(const Agent *agent, guint32 spawn);
void agent_send_input(Agent *agent, guint32 spawn, const void *bytes, size_t size);
void agent_end_input(Agent *agent, guint32 spawn);

void agent_resize(Agent *agent, guint32 spawn, guint rows, guint columns);

/* Holds a spawn's output back, for a slow consumer. A few MiB may be on their way already. */
void agent_pause_output(Agent *agent, guint32 spawn, gboolean paused);
