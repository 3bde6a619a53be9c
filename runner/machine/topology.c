#include "runner/machine/topology.h"

#include "host/tasks/cpu/mask.h"
#include "runner/base/reason.h"
#include "runner/base/units.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"
#define MASK_BITS 64

static guint count_bits(guint64 mask)
{
    return __builtin_popcountll(mask);
}

static guint64 all_cpus(const VmShape *shape)
{
    return G_MAXUINT64 >> (MASK_BITS - vm_shape_cpus(shape));
}

guint64 topology_parse_mask(const char *text)
{
    g_autofree char *line = g_strchomp(g_strdup(text ? text : ""));
    g_autoptr(GArray) members = units_parse_cpus(line, NULL);
    guint64 mask = 0;
    for (guint i = 0; members && i < members->len; i++) {
        if (g_array_index(members, guint, i) < MASK_BITS)
            mask |= G_GUINT64_CONSTANT(1) << g_array_index(members, guint, i);
    }
    return mask;
}

static guint read_if_there(AgentBatch *batch, const char *path)
{
    guint item = agent_batch_read(batch, path);
    agent_batch_allow_refusal(batch);
    return item;
}

gboolean topology_read(Topology *topology, const Arch *arch, Agent *agent, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    guint possible = agent_batch_read(batch, CPU_FOLDER "possible");
    guint online = agent_batch_read(batch, CPU_FOLDER "online");
    guint cmdline = agent_batch_read(batch, "/proc/cmdline");
    guint nodes = read_if_there(batch, "/sys/devices/system/node/online");
    guint core = read_if_there(batch, CPU_FOLDER "cpu0/topology/thread_siblings_list");
    guint llc = read_if_there(batch, CPU_FOLDER "cpu0/cache/index3/shared_cpu_list");
    if (!agent_batch_run(agent, batch, NULL, error))
        return FALSE;
    topology_clear(topology);
    *topology = (Topology){
        .arch = arch,
        .possible = topology_parse_mask(agent_batch_text(batch, possible)),
        .online = topology_parse_mask(agent_batch_text(batch, online)) | 1,
        .nodes = count_bits(topology_parse_mask(agent_batch_text(batch, nodes)) | 1),
        .core_cpus = count_bits(topology_parse_mask(agent_batch_text(batch, core))),
        .llc_cpus = count_bits(topology_parse_mask(agent_batch_text(batch, llc))),
        .cmdline = g_strdup(agent_batch_text(batch, cmdline)),
    };
    return TRUE;
}

Topology topology_copy(const Topology *topology)
{
    Topology copy = *topology;
    copy.cmdline = g_strdup(topology->cmdline);
    return copy;
}

void topology_clear(Topology *topology)
{
    g_clear_pointer(&topology->cmdline, g_free);
}

guint topology_cpus(const Topology *topology)
{
    return count_bits(topology->online);
}

/* The first of the kernel's arguments that bears on @aspect, or NULL. */
static char *find_argument(const Topology *topology, ShapeAspect aspect)
{
    g_auto(GStrv) words = g_strsplit_set(topology->cmdline, " \t\n", -1);
    for (char **word = words; *word; word++) {
        if (g_regex_match_simple(topology->arch->qemu->limits[aspect].arguments, *word, G_REGEX_RAW,
                                 0))
            return g_strdup(*word);
    }
    return NULL;
}

gboolean topology_lost_cpus(const Topology *topology, const VmShape *asked)
{
    g_autofree char *argument = find_argument(topology, SHAPE_CPUS);
    return !argument && (all_cpus(asked) & topology->possible & ~topology->online);
}

VmShape topology_shape(const Topology *topology, const VmShape *asked)
{
    guint cpus = topology_cpus(topology);
    guint llc_cpus = topology->llc_cpus ? topology->llc_cpus : asked->cores * asked->threads;
    VmShape shape = *asked;
    shape.nodes = topology->nodes;
    shape.threads = topology->core_cpus ? topology->core_cpus : MIN(asked->threads, cpus);
    shape.cores = MAX(MIN(llc_cpus, cpus) / shape.threads, 1);
    shape.llcs = MAX(cpus / (shape.nodes * shape.cores * shape.threads), 1);
    return shape;
}

/* One way in which the guest falls short of the machine. */
typedef struct {
    ShapeAspect aspect;
    char *text;         /* NULL if it does not */
    const char *remedy; /* for when no argument is the cause */
} Shortfall;

/* Cores and caches are told by their online CPUs, so they can be compared only if all are. */
static char *compare_sharing(const Topology *topology, const VmShape *asked)
{
    guint llc_cpus = asked->cores * asked->threads;
    if (topology->online != all_cpus(asked))
        return NULL;
    if (asked->threads > 1 && topology->core_cpus && topology->core_cpus != asked->threads)
        return g_strdup_printf("%u of the machine's %u threads in each core", topology->core_cpus,
                               asked->threads);
    if (asked->llcs > 1 && topology->llc_cpus && topology->llc_cpus != llc_cpus)
        return g_strdup_printf("a last-level cache for every %u CPUs, not every %u",
                               topology->llc_cpus, llc_cpus);
    return NULL;
}

static gboolean refuse(const Topology *topology, const VmShape *asked, const Shortfall *shortfall,
                       const char *argument, GError **error)
{
    guint64 offline = all_cpus(asked) & topology->possible & ~topology->online;
    g_autofree char *list = cpu_mask_text(&(CpuMask){.words = {offline}});
    if (shortfall->aspect == SHAPE_CPUS && offline && !argument)
        return reason_fail(error, REASON_CPU_NOT_STARTED, list,
                           "the guest came up with %s: the kernel failed to start CPU %s",
                           shortfall->text, list);
    if (!argument)
        return reason_fail(error, REASON_MACHINE_UNAVAILABLE, "topology",
                           "the guest came up with %s; %s", shortfall->text, shortfall->remedy);
    g_autofree char *remedy =
        shortfall->aspect == SHAPE_CPUS && offline
            ? g_strdup_printf("if that is meant, add the step {at: 0s, offline: \"%s\"}", list)
            : g_strdup("drop the argument, or ask for the machine that it leaves");
    return reason_fail(error, REASON_MACHINE_UNAVAILABLE, "topology",
                       "with %.100s the guest came up with %s; %s", argument, shortfall->text,
                       remedy);
}

gboolean topology_check(const Topology *topology, guint paging_levels, const VmShape *asked,
                        const TopologyIntent *intent, char **note, GError **error)
{
    guint64 missing = all_cpus(asked) & ~topology->online & ~(intent->offline & topology->possible);
    g_autofree char *cpus = missing ? g_strdup_printf("%u of the machine's %u CPUs",
                                                      topology_cpus(topology), vm_shape_cpus(asked))
                                    : NULL;
    g_autofree char *sharing = compare_sharing(topology, asked);
    g_autofree char *nodes =
        topology->nodes < asked->nodes
            ? g_strdup_printf("%u of the machine's %u NUMA nodes", topology->nodes, asked->nodes)
            : NULL;
    g_autofree char *paging = asked->five_level && paging_levels != 5
                                  ? g_strdup_printf("%u levels of paging, not 5", paging_levels)
                                  : NULL;
    const ArchQemu *qemu = topology->arch->qemu;
    const Shortfall shortfalls[] = {
        {.aspect = SHAPE_CPUS, .text = cpus, .remedy = qemu->limits[SHAPE_CPUS].remedy},
        {.aspect = SHAPE_CPUS,
         .text = sharing,
         .remedy = "this kernel does not read that topology from the CPU that QEMU offers here"},
        {.aspect = SHAPE_NODES, .text = nodes, .remedy = qemu->limits[SHAPE_NODES].remedy},
        {.aspect = SHAPE_PAGING, .text = paging, .remedy = qemu->limits[SHAPE_PAGING].remedy},
    };

    g_autoptr(GString) allowed = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(shortfalls); i++) {
        if (!shortfalls[i].text)
            continue;
        g_autofree char *argument = find_argument(topology, shortfalls[i].aspect);
        if (!argument || !intent->arguments)
            return refuse(topology, asked, &shortfalls[i], argument, error);
        g_string_append_printf(allowed, "%swith %.100s the guest came up with %s",
                               allowed->len ? "; " : "", argument, shortfalls[i].text);
    }
    /* Only numa=fake adds nodes, and nobody passes it for another end. */
    if (topology->nodes > asked->nodes)
        g_string_append_printf(allowed, "%sthe kernel has made %u NUMA nodes of the machine's %u",
                               allowed->len ? "; " : "", topology->nodes, asked->nodes);
    *note = allowed->len ? g_strdup(allowed->str) : NULL;
    return TRUE;
}
