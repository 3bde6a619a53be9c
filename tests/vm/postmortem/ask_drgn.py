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
from drgn.helpers.linux.percpu import per_cpu
from drgn.helpers.linux.pid import for_each_task
from drgn.helpers.linux.sched import task_state_to_char

ROOT = "/workload"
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


def check_cgroups(prog, tasks, answers):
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
        same(f"tasks of {path}", ours["tasks"], count)
        total_ns = cgroups[path].psi.total[prog["PSI_AVGS"]][prog["PSI_CPU_SOME"]]
        same(f"pressure of {path}", ours["psi"]["cpu.some"]["kernel_total_us"], total_ns // 1000)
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
