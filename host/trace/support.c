#include "host/trace/support.h"

#include "host/kernel/reader.h"

typedef struct {
    Field regs_sp, task_pid, task_tgid, task_comm, task_parent, task_leader, task_thread_pid;
    Field task_cgroups, set_cgroup, cgroup_node, node_id, node_parent, node_name;
    Field pid_level, pid_numbers, upid, upid_number;
    Field file_path, path_dentry, path_mount, dentry_parent, dentry_name;
    Field task_files, files_table, table_size, table_files;
    Field vfsmount_root, mount_vfsmount, mount_parent, mount_point;
    Field rq_clock, task_mm, mm_binary;
    Field fprobe, fprobe_pool;
    Constant recent_enough; /* for bpf_loop(), cookies and sched_switch's fourth argument */
} TraceLayout;

static const FieldSpec trace_fields[] = {
    REQUIRED_CONSTANT(TraceLayout, recent_enough, "BPF_TRACE_KPROBE_MULTI"),
    REQUIRED(TraceLayout, task_pid, "task_struct", "pid"),
    REQUIRED(TraceLayout, task_tgid, "task_struct", "tgid"),
    REQUIRED(TraceLayout, task_comm, "task_struct", "comm"),
    REQUIRED(TraceLayout, task_parent, "task_struct", "real_parent"),
    REQUIRED(TraceLayout, task_leader, "task_struct", "group_leader"),
    REQUIRED(TraceLayout, task_thread_pid, "task_struct", "thread_pid"),
    REQUIRED(TraceLayout, task_cgroups, "task_struct", "cgroups"),
    REQUIRED(TraceLayout, task_mm, "task_struct", "mm"),
    REQUIRED(TraceLayout, mm_binary, "mm_struct", "exe_file"),
    REQUIRED(TraceLayout, set_cgroup, "css_set", "dfl_cgrp"),
    REQUIRED(TraceLayout, cgroup_node, "cgroup", "kn"),
    REQUIRED(TraceLayout, node_id, "kernfs_node", "id"),
    REQUIRED(TraceLayout, node_parent, "kernfs_node", "__parent", "parent"),
    REQUIRED(TraceLayout, node_name, "kernfs_node", "name"),
    REQUIRED(TraceLayout, pid_level, "pid", "level"),
    REQUIRED(TraceLayout, pid_numbers, "pid", "numbers"),
    REQUIRED(TraceLayout, upid, "upid", ""),
    REQUIRED(TraceLayout, upid_number, "upid", "nr"),
    REQUIRED(TraceLayout, task_files, "task_struct", "files"),
    REQUIRED(TraceLayout, files_table, "files_struct", "fdt"),
    REQUIRED(TraceLayout, table_size, "fdtable", "max_fds"),
    REQUIRED(TraceLayout, table_files, "fdtable", "fd"),
    REQUIRED(TraceLayout, file_path, "file", "f_path"),
    REQUIRED(TraceLayout, path_dentry, "path", "dentry"),
    REQUIRED(TraceLayout, path_mount, "path", "mnt"),
    REQUIRED(TraceLayout, dentry_parent, "dentry", "d_parent"),
    REQUIRED(TraceLayout, dentry_name, "dentry", "d_name.name"),
    REQUIRED(TraceLayout, vfsmount_root, "vfsmount", "mnt_root"),
    REQUIRED(TraceLayout, mount_vfsmount, "mount", "mnt"),
    REQUIRED(TraceLayout, mount_parent, "mount", "mnt_parent"),
    REQUIRED(TraceLayout, mount_point, "mount", "mnt_mountpoint"),
    REQUIRED(TraceLayout, rq_clock, "rq", "clock"),
    OPTIONAL(TraceLayout, fprobe, "bpf_kprobe_multi_link", "fp"),
    OPTIONAL(TraceLayout, fprobe_pool, "fprobe", "rethook"),
};

#define OFFSET(member) .member = layout->member.offset

static TraceOffsets offsets_of(const TraceLayout *layout)
{
    // clang-format off
    return (TraceOffsets){
        OFFSET(regs_sp), OFFSET(task_pid), OFFSET(task_tgid), OFFSET(task_comm),
        OFFSET(task_parent), OFFSET(task_leader), OFFSET(task_thread_pid), OFFSET(task_cgroups),
        OFFSET(set_cgroup), OFFSET(cgroup_node), OFFSET(node_id), OFFSET(node_parent),
        OFFSET(node_name), OFFSET(pid_level), OFFSET(path_dentry), OFFSET(path_mount),
        OFFSET(file_path), OFFSET(task_files), OFFSET(files_table), OFFSET(table_size),
        OFFSET(table_files),
        OFFSET(dentry_parent), OFFSET(dentry_name), OFFSET(vfsmount_root), OFFSET(mount_vfsmount),
        OFFSET(mount_parent), OFFSET(mount_point), OFFSET(rq_clock), OFFSET(task_mm),
        .pid_numbers = layout->pid_numbers.offset + layout->upid_number.offset,
        .upid_bytes = layout->upid.size,
    };
    // clang-format on
}

gboolean trace_support_read(Target *target, TraceSupport *out, GError **error)
{
    const FieldSpec registers[] = {
        REQUIRED(TraceLayout, regs_sp, "pt_regs", target->arch->abi->stack_register),
    };
    TraceLayout layout;
    if (!LAYOUT_RESOLVE(target->types, trace_fields, &layout, error) ||
        !LAYOUT_RESOLVE(target->types, registers, &layout, error))
        return FALSE;
    *out = (TraceSupport){
        .offsets = offsets_of(&layout),
        .mm_binary = layout.mm_binary.offset,
        .has_kprobe_events =
            symbols_lookup(target->symbols, "kprobe_dispatcher", &(VirtAddr){0}, NULL),
        .has_multi = layout.fprobe.present,
        .pools_returns = layout.fprobe_pool.present,
    };
    g_auto(Reader) reader = {.target = target};
    reader_symbol(&reader, "bpf_probe_register");
    out->runqueues = reader_symbol(&reader, "runqueues");
    out->percpu_offsets = reader_symbol(&reader, "__per_cpu_offset");
    return reader_check(&reader, error);
}
