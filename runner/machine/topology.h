/* The CPUs and nodes that a guest's kernel has taken up, which may be fewer than its VM has. */
#pragma once

#include "host/tasks/cpu/mask.h"
#include "host/vm/shape.h"
#include "runner/machine/agent/agent.h"

typedef struct {
    const Arch *arch;
    CpuMask possible, online;
    guint nodes;
    guint cpu_nodes, memory_nodes; /* of those, how many have CPUs and memory; 0 if not told */
    guint core_cpus, llc_cpus;     /* online in CPU 0's core and last-level cache; 0 if not told */
    char *cmdline;                 /* with the arguments that are built into the kernel */
} Topology;

/* Replaces @topology, which starts as all zeros, with what the guest's sysfs says. */
G_GNUC_WARN_UNUSED_RESULT gboolean topology_read(Topology *topology, const Arch *arch, Agent *agent,
                                                 GError **error);
Topology topology_copy(const Topology *topology);
void topology_clear(Topology *topology);

/* A bit for each CPU or node of a list such as "0-3,8\n"; none if @text is NULL or no list. */
CpuMask topology_parse_mask(const char *text);

/* How many are online. */
guint topology_cpus(const Topology *topology);

/* Whether the kernel knows of CPUs of @asked that it should have started, and has not. */
gboolean topology_lost_cpus(const Topology *topology, const VmShape *asked);

/* The counts that describe it best. Where its caches or cores are unequal, they are CPU 0's, and
 * their product is not its number of CPUs. */
VmShape topology_shape(const Topology *topology, const VmShape *asked);

/* What the user has said of a machine beyond its shape. */
typedef struct {
    CpuMask offline;    /* CPUs that are to be offline from the start */
    gboolean arguments; /* whatever the kernel's arguments make of the machine is wanted */
} TopologyIntent;

/* Compares @topology and @paging_levels with @asked. A kernel that cannot give that machine, or was
 * told not to, is RUNNER_ERROR_SKIP; one that failed to start a CPU is RUNNER_ERROR_GUEST. For a
 * difference that is allowed, sets @note; free it with g_free(). */
G_GNUC_WARN_UNUSED_RESULT
gboolean topology_check(const Topology *topology, guint paging_levels, const VmShape *asked,
                        const TopologyIntent *intent, char **note, GError **error);
