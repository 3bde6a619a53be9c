"""Holds what `coldread inspect --json` said against what drgn finds in the same guest's core.

usage: ask_drgn.py CORE VMLINUX ANSWERS

ANSWERS has the lines of `tasks`, `rq` and `cgroups`. The core is from `vmcore --pids` or
from `vmcore`, whichever this drgn needs.
"""

import json
import sys

import drgn
from drgn.helpers.linux.cgroup import cgroup_path, css_for_each_descendant_pre
from drgn.helpers.linux.cpumask import for_each_cpu, for_each_possible_cpu
from drgn.helpers.linux.percpu import per_cpu, per_cpu_ptr
from drgn.helpers.linux.pid import for_each_task
from drgn.helpers.linux.sched import task_state_to_char

ROOT = "/workload"
JIFFY_NS = 4_000_000  # `small` has CONFIG_HZ=250
POLICIES = {0: "normal", 1: "fifo", 2: "rr", 3: "batch", 5: "idle", 6: "deadline", 7: "ext"}


def same(what, ours, theirs):
    if ours != theirs:
        sys.exit(f"{what}: coldread has {ours}, and drgn has {theirs}")


def name_of(cgroup):
    path = cgroup_path(cgroup).decode()
    return "." if path == ROOT else path.removeprefix(ROOT + "/")


def cpus_of(text):
    ends = [part.split("-") for part in text.split(",")]
    return [cpu for pair in ends for cpu in range(int(pair[0]), int(pair[-1]) + 1)]


def check_tasks(tasks, answers):
    same("pids", [task["pid"] for task in answers], sorted(tasks))
    for ours in answers:
        task = tasks[ours["pid"]]
        theirs = {
            "name": task.comm.string_().decode(),
            "tgid": int(task.tgid),
            "state": task_state_to_char(task),
            "cgroup": name_of(task.cgroups.dfl_cgrp),
            "policy": POLICIES[int(task.policy)],
            "nice": int(task.static_prio) - 120,
            "rt_priority": int(task.rt_priority),
            "cpu": int(task.thread_info.cpu),
            "runtime_us": int(task.se.sum_exec_runtime) // 1000,
            "switches": int(task.nvcsw + task.nivcsw),
        }
        same(f"task {ours['pid']}", {key: ours[key] for key in theirs}, theirs)
        same("affinity", cpus_of(ours["allowed"]), list(for_each_cpu(task.cpus_ptr)))


def check_runqueues(prog, answers):
    same("CPUs", [rq["cpu"] for rq in answers], list(for_each_possible_cpu(prog)))
    for ours in answers:
        rq = per_cpu(prog["runqueues"], ours["cpu"])
        theirs = {
            "length": int(rq.nr_running),
            "switches": int(rq.nr_switches),
            "clock_us": int(rq.clock) // 1000,
            "pid": int(rq.curr.pid),
            "idle": bool(rq.curr == rq.idle),
        }
        same(f"runqueue {ours['cpu']}", {key: ours[key] for key in theirs}, theirs)


def cpu_some_us(prog, psi):
    """What reading cpu.pressure would give now, by the kernel's collect_percpu_times()."""
    averages, some, nonidle = (int(prog[n]) for n in ("PSI_AVGS", "PSI_CPU_SOME", "PSI_NONIDLE"))
    cpus = list(for_each_possible_cpu(prog))
    # Now is the latest time that the guest has written down.
    stamps = [per_cpu(prog["runqueues"], cpu).clock for cpu in cpus]
    stamps += [per_cpu_ptr(prog["psi_system"].pcpu, cpu).state_start for cpu in cpus]
    now_ns = max(map(int, stamps))

    def pending_ns(group, state):
        ongoing = now_ns - int(group.state_start) if int(group.state_mask) >> state & 1 else 0
        return (int(group.times[state]) + ongoing - int(group.times_prev[averages][state])) % 2**32

    groups = [per_cpu_ptr(psi.pcpu, cpu) for cpu in cpus]
    weights = [pending_ns(group, nonidle) // JIFFY_NS for group in groups]
    weighted = sum(pending_ns(group, some) * weight for group, weight in zip(groups, weights))
    return (int(psi.total[averages][some]) + weighted // max(sum(weights), 1)) // 1000


def check_load(prog, ours, task_count, psi):
    same(f"tasks of {ours['path']}", ours["tasks"], task_count)
    total_us = ours["psi"]["cpu.some"]["kernel_total_us"]
    same(f"pressure of {ours['path']}", total_us, cpu_some_us(prog, psi))


def check_cgroups(prog, tasks, rows):
    machine, *answers = rows
    same("the first row", machine["path"], "system")
    check_load(prog, machine, len(tasks), prog["psi_system"])
    below = css_for_each_descendant_pre(prog["cgrp_dfl_root"].cgrp.self.address_of_())
    cgroups = {name_of(css.cgroup): css.cgroup for css in below}
    same(
        "cgroups",
        sorted(cgroup["path"] for cgroup in answers),
        sorted(name for name in cgroups if not name.startswith("/")),
    )
    homes = [name_of(task.cgroups.dfl_cgrp) for task in tasks.values()]
    for ours in answers:
        path = ours["path"]
        prefix = "" if path == "." else path + "/"
        count = sum(not home.startswith("/") and (home + "/").startswith(prefix) for home in homes)
        check_load(prog, ours, count, cgroups[path].psi)
    return len(answers)


def main():
    prog = drgn.Program()
    prog.set_core_dump(sys.argv[1])
    prog.load_debug_info([sys.argv[2]])
    with open(sys.argv[3], encoding="utf-8") as file:
        answers = {line["command"]: line["result"] for line in map(json.loads, file)}
    tasks = {int(task.pid): task for task in for_each_task(prog)}
    check_tasks(tasks, sorted(answers["tasks"], key=lambda task: task["pid"]))
    check_runqueues(prog, answers["rq"])
    count = check_cgroups(prog, tasks, answers["cgroups"])
    print(f"{len(tasks)} tasks, {len(answers['rq'])} runqueues and {count} cgroups agree")
    for rq in answers["rq"]:
        trace = prog.stack_trace(per_cpu(prog["runqueues"], rq["cpu"]).curr)
        print(f"CPU {rq['cpu']} is at {trace[0].pc:#x}")
    print(prog.stack_trace(tasks[2]))


main()
