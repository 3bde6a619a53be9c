#include "runner/machine/system/scratch.h"

#include "runner/base/reason.h"

#define TIMEOUT_US (120 * G_USEC_PER_SEC)
#define MAX_COMPLAINT_BYTES 2000

/* The disk is blank, so nothing need be zeroed or discarded, now or in the background of the run.
 */
static const struct {
    const char *package, *config;
    const char *mkfs_options, *mount_options;
} recipes[] = {
    [SCRATCH_EXT4] = {.package = "e2fsprogs",
                      .config = "CONFIG_EXT4_FS",
                      .mkfs_options = "-b 4096 -E lazy_itable_init,lazy_journal_init,nodiscard",
                      .mount_options = "noinit_itable"},
    [SCRATCH_XFS] = {.package = "xfsprogs",
                     .config = "CONFIG_XFS_FS",
                     .mkfs_options = "-K",
                     .mount_options = "rw"},
    [SCRATCH_BTRFS] = {.package = "btrfs-progs",
                       .config = "CONFIG_BTRFS_FS",
                       .mkfs_options = "-K",
                       .mount_options = "rw"},
};

/* $0 is mkfs, $1 the type, $2 the folder, and $3 and $4 the options of mkfs and mount. */
#define SCRIPT                                                                                     \
    "\"$0\" -q $3 " AGENT_SCRATCH_DISK " && mkdir -p \"$2\" && "                                   \
    "mount -t \"$1\" -o \"$4\" " AGENT_SCRATCH_DISK " \"$2\" && chmod 1777 \"$2\" && sync"

typedef struct {
    GString *output;
    int status; /* -1 until it has ended */
} Formatting;

/* An ordinary user's PATH has no sbin. */
static char *find_mkfs(const Scratch *scratch, GError **error)
{
    static const char *const folders[] = {"", "/usr/sbin/", "/sbin/"};
    const char *type = scratch_type_names[scratch->type];
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *name = g_strconcat(folders[i], "mkfs.", type, NULL);
        char *path = g_find_program_in_path(name);
        if (path)
            return path;
    }
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                "the scratch disk needs mkfs.%s, which this host lacks; install %s", type,
                recipes[scratch->type].package);
    return NULL;
}

gboolean scratch_check(const Scratch *scratch, GError **error)
{
    g_autofree char *mkfs = scratch->path ? find_mkfs(scratch, error) : NULL;
    return !scratch->path || mkfs;
}

static gboolean prepare_kernel(const Scratch *scratch, Machine *machine, GError **error)
{
    Agent *agent = machine_agent(machine);
    const char *type = scratch_type_names[scratch->type];
    gboolean has_disk;
    if (!machine_load_modules(machine, (const char *const[]){type, NULL}, FALSE, error) ||
        !agent_path_exists(agent, AGENT_SCRATCH_DISK, &has_disk, error))
        return FALSE;
    g_autofree char *known = agent_read_text(agent, "/proc/filesystems", error);
    g_autofree char *line = g_strconcat("\t", type, "\n", NULL);
    if (!known || (has_disk && strstr(known, line)))
        return known != NULL;
    return reason_fail(error, REASON_REQUIREMENT_UNMET, "scratch",
                       "the scratch disk needs %s, which Linux %s has neither built in nor as a "
                       "module that coldread can find",
                       has_disk ? recipes[scratch->type].config : "CONFIG_VIRTIO_BLK",
                       machine_kernel(machine)->release);
}

static void keep_output(G_GNUC_UNUSED guint32 spawn, G_GNUC_UNUSED int stream, const void *bytes,
                        size_t size, void *data)
{
    GString *output = ((Formatting *)data)->output;
    g_string_append_len(output, bytes, (gssize)MIN(size, MAX_COMPLAINT_BYTES - output->len));
}

static void keep_status(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    ((Formatting *)data)->status = end->status;
}

/* agent_run() would take a silent mkfs on a slow host for a hung guest. */
static gboolean format_and_mount(const Scratch *scratch, Machine *machine, const char *mkfs,
                                 GError **error)
{
    const char *type = scratch_type_names[scratch->type];
    g_autoptr(GString) output = g_string_new(NULL);
    Formatting formatting = {.output = output, .status = -1};
    SpawnSpec spec = {.argv = (const char *const[]){AGENT_SHELL, SCRIPT, mkfs, type, scratch->path,
                                                    recipes[scratch->type].mkfs_options,
                                                    recipes[scratch->type].mount_options, NULL},
                      .on_output = keep_output,
                      .on_exit = keep_status,
                      .data = &formatting};
    gint64 deadline_us = machine_now_us(machine) + TIMEOUT_US;
    guint32 spawn = agent_spawn(machine_agent(machine), &spec, error);
    gboolean good = spawn != 0;
    while (good && formatting.status < 0 && machine_now_us(machine) < deadline_us)
        good = machine_wait(machine, NULL, 0, deadline_us - machine_now_us(machine), error);
    agent_forget(machine_agent(machine), spawn);
    if (!good || formatting.status == 0)
        return good;
    return reason_fail(
        error, REASON_AGENT_ERROR, "scratch",
        "cannot put %s on the scratch disk and mount it at %s: %s", type, scratch->path,
        formatting.status < 0 ? "it took more than 2 minutes" : g_strstrip(output->str));
}

gboolean scratch_mount(const Scratch *scratch, Machine *machine, Payload *payload, GError **error)
{
    if (!scratch->path)
        return TRUE;
    g_autofree char *host_mkfs = find_mkfs(scratch, error);
    if (!host_mkfs || !prepare_kernel(scratch, machine, error))
        return FALSE;
    g_autofree char *mkfs = payload_add_program(payload, host_mkfs, NULL, error);
    return mkfs && format_and_mount(scratch, machine, mkfs, error);
}
