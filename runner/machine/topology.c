#include "runner/machine/topology.h"

#include "runner/base/reason.h"
#include "runner/base/units.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"
#define NODE_FOLDER "/sys/devices/system/node/"

static CpuMask all_cpus(const VmShape *shape)
{
    return cpu_mask_range(0, vm_shape_cpus(shape));
}

CpuMask topology_parse_mask(const char *text)
{
    g_autofree char *line = g_strchomp(g_strdup(text ? text : ""));
    g_autoptr(GArray) members = units_parse_cpus(line, NULL);
    CpuMask mask = {0};
    for (guint i = 0; members && i < members->len; i++)
        cpu_mask_add(&mask, g_array_index(members, guint, i));
    return mask;
}

static guint count_listed(AgentBatch *batch, guint item)
{
    CpuMask mask = topology_parse_mask(agent_batch_text(batch, item));
    return cpu_mask_count(&mask);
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
    guint nodes = read_if_there(batch, NODE_FOLDER "online");
    guint cpu_nodes = read_if_there(batch, NODE_FOLDER "has_cpu");
    guint memory_nodes = read_if_there(batch, NODE_FOLDER "has_memory");
    guint core = read_if_there(batch, CPU_FOLDER "cpu0/topology/thread_siblings_list");
    guint llc = read_if_there(batch, CPU_FOLDER "cpu0/cache/index3/shared_cpu_list");
    if (!agent_batch_run(agent, batch, NULL, error))
        return FALSE;
    topology_clear(topology);
    *topology = (Topology){
        .arch = arch,
        .possible = topology_parse_mask(agent_batch_text(batch, possible)),
        .online = topology_parse_mask(agent_batch_text(batch, online)),
        .nodes = count_listed(batch, nodes),
        .cpu_nodes = count_listed(batch, cpu_nodes),
        .memory_nodes = count_listed(batch, memory_nodes),
        .core_cpus = count_listed(batch, core),
        .llc_cpus = count_listed(batch, llc),
        .cmdline = g_strdup(agent_batch_text(batch, cmdline)),
    };
    cpu_mask_add(&topology->online, 0);
    topology->nodes = MAX(topology->nodes, 1);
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
    return cpu_mask_count(&topology->online);
}

/* The first of the kernel's arguments that bears on @aspect and is not part of @asked, or NULL. */
static char *find_argument(const Topology *topology, const VmShape *asked, ShapeAspect aspect)
{
    g_autofree char *own = vm_shape_kernel_arg(asked);
    g_auto(GStrv) words = g_strsplit_set(topology->cmdline, " \t\n", -1);
    for (char **word = words; *word; word++) {
        if (g_strcmp0(*word, own) != 0 &&
            g_regex_match_simple(topology->arch->qemu->limits[aspect].arguments, *word, G_REGEX_RAW,
                                 0))
            return g_strdup(*word);
    }
    return NULL;
}

static CpuMask offline_cpus(const Topology *topology, const VmShape *asked)
{
    return cpu_mask_without(cpu_mask_and(all_cpus(asked), topology->possible), topology->online);
}

gboolean topology_lost_cpus(const Topology *topology, const VmShape *asked)
{
    g_autofree char *argument = find_argument(topology, asked, SHAPE_CPUS);
    CpuMask offline = offline_cpus(topology, asked);
    return !argument && cpu_mask_count(&offline) > 0;
}

VmShape topology_shape(const Topology *topology, const VmShape *asked)
{
    guint cpus = topology_cpus(topology);
    guint llc_cpus = topology->llc_cpus ? topology->llc_cpus : asked->cores * asked->threads;
    VmShape shape = {.nodes = topology->nodes, .memory_bytes = asked->memory_bytes};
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
    guint llc_cpus = vm_shape_llc_cores(asked, 0) * asked->threads;
    if (topology_cpus(topology) != vm_shape_cpus(asked))
        return NULL;
    if (asked->threads > 1 && topology->core_cpus && topology->core_cpus != asked->threads)
        return g_strdup_printf("%u of the machine's %u threads in each core", topology->core_cpus,
                               asked->threads);
    if (asked->llcs > 1 && topology->llc_cpus && topology->llc_cpus != llc_cpus)
        return g_strdup_printf("a last-level cache for every %u CPUs, not every %u",
                               topology->llc_cpus, llc_cpus);
    return NULL;
}

static char *compare_cpus(const Topology *topology, const VmShape *asked,
                          const TopologyIntent *intent)
{
    CpuMask meant =
        cpu_mask_or(topology->online, cpu_mask_and(intent->offline, topology->possible));
    CpuMask missing = cpu_mask_without(all_cpus(asked), meant);
    guint possible = cpu_mask_count(&topology->possible);
    if (cpu_mask_count(&missing) > 0)
        return g_strdup_printf("%u of the machine's %u CPUs", topology_cpus(topology),
                               vm_shape_cpus(asked));
    if (possible < asked->possible_cpus)
        return g_strdup_printf("%u of the machine's %u possible CPUs", possible,
                               asked->possible_cpus);
    return NULL;
}

static char *compare_nodes(const Topology *topology, const VmShape *asked)
{
    guint nodes = asked->nodes + asked->cpuless_nodes;
    guint memory_nodes = nodes - asked->memoryless_nodes;
    if (topology->nodes < nodes)
        return g_strdup_printf("%u of the machine's %u NUMA nodes", topology->nodes, nodes);
    if (asked->memoryless_nodes && topology->memory_nodes != memory_nodes)
        return g_strdup_printf("memory in %u NUMA nodes, not %u", topology->memory_nodes,
                               memory_nodes);
    if (asked->cpuless_nodes && topology->cpu_nodes > asked->nodes)
        return g_strdup_printf("CPUs in %u NUMA nodes, not %u", topology->cpu_nodes, asked->nodes);
    return NULL;
}

static gboolean refuse(const Topology *topology, const VmShape *asked, const Shortfall *shortfall,
                       const char *argument, GError **error)
{
    CpuMask offline = offline_cpus(topology, asked);
    g_autofree char *list = cpu_mask_text(&offline);
    if (shortfall->aspect == SHAPE_CPUS && *list && !argument)
        return reason_fail(error, REASON_CPU_NOT_STARTED, list,
                           "the guest came up with %s: the kernel failed to start CPU %s",
                           shortfall->text, list);
    if (!argument)
        return reason_fail(error, REASON_MACHINE_UNAVAILABLE, "topology",
                           "the guest came up with %s; %s", shortfall->text, shortfall->remedy);
    g_autofree char *remedy =
        shortfall->aspect == SHAPE_CPUS && *list
            ? g_strdup_printf("if that is meant, add the step {at: 0s, offline: \"%s\"}", list)
            : g_strdup("drop the argument, or ask for the machine that it leaves");
    return reason_fail(error, REASON_MACHINE_UNAVAILABLE, "topology",
                       "with %.100s the guest came up with %s; %s", argument, shortfall->text,
                       remedy);
}

gboolean topology_check(const Topology *topology, guint paging_levels, const VmShape *asked,
                        const TopologyIntent *intent, char **note, GError **error)
{
    g_autofree char *cpus = compare_cpus(topology, asked, intent);
    g_autofree char *sharing = compare_sharing(topology, asked);
    g_autofree char *nodes = compare_nodes(topology, asked);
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
        g_autofree char *argument = find_argument(topology, asked, shortfalls[i].aspect);
        if (!argument || !intent->arguments)
            return refuse(topology, asked, &shortfalls[i], argument, error);
        g_string_append_printf(allowed, "%swith %.100s the guest came up with %s",
                               allowed->len ? "; " : "", argument, shortfalls[i].text);
    }
    /* Only numa=fake adds nodes, and nobody passes it for another end. */
    guint asked_nodes = asked->nodes + asked->cpuless_nodes;
    if (topology->nodes > asked_nodes)
        g_string_append_printf(allowed, "%sthe kernel has made %u NUMA nodes of the machine's %u",
                               allowed->len ? "; " : "", topology->nodes, asked_nodes);
    *note = allowed->len ? g_strdup(allowed->str) : NULL;
    return TRUE;
}
