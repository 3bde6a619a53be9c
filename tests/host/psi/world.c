#include "tests/host/psi/world.h"

#include "tests/support/test.h"

static void declare(FakeKernel *fake, gboolean modern)
{
    guint states = modern ? 8 : 7;
    fake_enum(fake, "psi_states",
              test_format("PSI_IO_SOME PSI_IO_FULL PSI_MEM_SOME PSI_MEM_FULL PSI_CPU_SOME "
                          "PSI_CPU_FULL %s PSI_NONIDLE",
                          modern ? "PSI_IRQ_FULL" : ""));
    fake_enum(fake, "psi_aggregators", "PSI_AVGS PSI_POLL");
    fake_enum(fake, "css_flags", "CSS_NO_REF=1 CSS_ONLINE=2");
    fake_struct(fake, "seqcount", "u32 sequence");
    fake_struct(fake, "mutex", "u64 owner");
    fake_struct(fake, "rq", "u64 clock");
    fake_struct(fake, "kernfs_node", "ptr name; u64 id");
    fake_struct(fake, "psi_group_cpu",
                test_format("%s u32 state_mask; u32 times[%u]; u64 state_start; u32 times_prev[%u]",
                            modern ? "" : "seqcount seq;", states, 2 * states));
    fake_struct(
        fake, "psi_group",
        test_format("bool enabled; mutex avgs_lock; ptr pcpu; u64 avg_total[%u]; u64 "
                    "avg_last_update; u64 avg_next_update; u64 total[2][%u]; u64 avg[%u][3]",
                    states - 1, states - 1, states - 1));
    fake_struct(fake, "css", "list_head sibling; list_head children; u32 flags; u64 serial_nr");
    fake_struct(fake, "cgroup", "css self; ptr kn; ptr psi");
    fake_struct(fake, "cgroup_root", "u64 pad[6]; cgroup cgrp");
}

static void init_group(World *world, VirtAddr group)
{
    fake_set(world->fake, group, "psi_group", "enabled", 1);
    fake_set(world->fake, group, "psi_group", "pcpu",
             fake_new_percpu(world->fake, "psi_group_cpu").value);
}

void world_reuse_cgroup(World *world, VirtAddr cgroup, const char *name)
{
    FakeKernel *fake = world->fake;
    VirtAddr node = fake_new(fake, "kernfs_node"), group = fake_new(fake, "psi_group");
    fake_set(fake, node, "kernfs_node", "name", fake_string(fake, name).value);
    fake_set(fake, node, "kernfs_node", "id", 1000 + world->next_serial);
    init_group(world, group);
    fake_set(fake, cgroup, "cgroup", "kn", node.value);
    fake_set(fake, cgroup, "cgroup", "psi", group.value);
    fake_set(fake, cgroup, "cgroup", "self.flags", 2);
    fake_set(fake, cgroup, "cgroup", "self.serial_nr", world->next_serial++);
    fake_list_init(fake, fake_member(fake, cgroup, "cgroup", "self.children"));
}

VirtAddr world_add_cgroup(World *world, VirtAddr parent, const char *name)
{
    VirtAddr cgroup = fake_new(world->fake, "cgroup");
    world_reuse_cgroup(world, cgroup, name);
    fake_list_append(world->fake, fake_member(world->fake, parent, "cgroup", "self.children"),
                     fake_member(world->fake, cgroup, "cgroup", "self.sibling"));
    return cgroup;
}

World *world_new(gboolean shared_sequence)
{
    World *world = test_keep(g_new0(World, 1));
    FakeKernel *fake = world->fake = fake_kernel_new(WORLD_CPUS);
    declare(fake, shared_sequence);
    world->runqueues = fake_percpu_symbol(fake, "runqueues", "rq");
    world->psi_seq = fake_percpu_symbol(fake, "psi_seq", "seqcount");
    world->psi_disabled = fake_symbol(fake, "psi_disabled", 4);
    init_group(world, fake_symbol(fake, "psi_system", fake_field(fake, "psi_group", "").size));
    VirtAddr root = fake_symbol(fake, "cgrp_dfl_root", fake_field(fake, "cgroup_root", "").size);
    world->top = fake_member(fake, root, "cgroup_root", "cgrp");
    world_reuse_cgroup(world, world->top, "");
    world_add_cgroup(world, world->top, "other");
    world->workload =
        world_add_cgroup(world, world_add_cgroup(world, world->top, "nested"), "workload");
    return world;
}

static VirtAddr pointer_in(World *world, VirtAddr base, const char *type, const char *path)
{
    VirtAddr pointer;
    ck_assert(address_space_read(fake_target(world->fake)->space,
                                 fake_member(world->fake, base, type, path), &pointer, 8, NULL));
    return pointer;
}

VirtAddr world_group(World *world, VirtAddr cgroup)
{
    return pointer_in(world, cgroup, "cgroup", "psi");
}

VirtAddr world_group_cpu(World *world, VirtAddr cgroup, guint cpu)
{
    return fake_percpu(world->fake,
                       pointer_in(world, world_group(world, cgroup), "psi_group", "pcpu"), cpu);
}

void world_stall(World *world, VirtAddr cgroup, guint64 since_ns)
{
    const Types *types = fake_target(world->fake)->types;
    guint64 mask = 1 << types_constant(types, "PSI_CPU_SOME").value |
                   1 << types_constant(types, "PSI_NONIDLE").value;
    VirtAddr cpu = world_group_cpu(world, cgroup, 0);
    fake_set(world->fake, cpu, "psi_group_cpu", "state_mask", mask);
    fake_set(world->fake, cpu, "psi_group_cpu", "state_start", since_ns);
}
