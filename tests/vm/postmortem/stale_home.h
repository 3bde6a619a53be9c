/* What the tests of a scheduler's errors and of its state share. */
#pragma once

#include "tests/vm/sched/kernels.h"

/* Under stale_home, its tasks are stranded on CPU 0 once they may use only CPU 1. */
#define MOVED_SCENARIO                                                                             \
    "duration: 60s\n"                                                                              \
    "cgroups: {a: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 2}]}}\n"                      \
    "steps: [{at: 300ms, set: {a: {cpuset.cpus: 1}}}]\n"

/* The result of a debugger @command on a snapshot in the folder of @outcome. */
static inline JsonNode *ask_snapshot(const Outcome *outcome, const char *name, const char *command)
{
    Outcome *shown =
        coldread("inspect", test_format("%s/%s", outcome->folder, name), "--json", "-c", command);
    assert_status(shown, 0);
    return json_find(json_parse(shown->out), "result");
}
