#include "guest/workloads/kinds.h"

#include <string.h>

#ifdef COLDREAD_GUEST
#include "guest/workloads/worker.h"
#define RUN(function) function
#else
#define RUN(function) NULL
#endif

#define MS 1000ULL
#define MINUTE (60000 * MS)
#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* The members of a WorkParam. */
#define NUMBER(name, fallback, min, max) name, WORK_PARAM_NUMBER, fallback, min, max
#define DURATION(name, fallback, min) name, WORK_PARAM_DURATION, fallback, min, MINUTE
#define SIZE(name, fallback, min, max) name, WORK_PARAM_SIZE, fallback, min, max
#define FLAG(name, fallback) name, WORK_PARAM_FLAG, fallback, 0, 1

/* docs/workloads.md says what each does. */
const WorkKind work_kinds[] = {
    {"spin", RUN(work_spin)},
    {"yield", RUN(work_yield), {{DURATION("busy", 0, 0)}}},
    {"bursty", RUN(work_bursty), {{DURATION("busy", 5 * MS, 1)}, {DURATION("sleep", 5 * MS, 1)}}},
    {"timer", RUN(work_timer), {{DURATION("period", 5 * MS, 10)}}},
    {"pipe-pingpong",
     RUN(work_pipe_pingpong),
     {{DURATION("busy", 0, 0)}},
     .helpers = 1,
     .uses_pipes = true},
    {"futex-pingpong", RUN(work_futex_pingpong), {{DURATION("busy", 0, 0)}}, .helpers = 1},
    {"futex-fanout",
     RUN(work_futex_fanout),
     {{NUMBER("waiters", 4, 1, 1024)}, {DURATION("busy", 100, 0)}, {DURATION("sleep", 1 * MS, 0)}},
     .sized_by_param = true},
    {"mutex",
     RUN(work_mutex),
     {{NUMBER("rivals", 3, 1, 1024)}, {DURATION("hold", 200, 0)}, {DURATION("busy", 50, 0)}},
     .sized_by_param = true},
    {"wake-chain",
     RUN(work_wake_chain),
     {{NUMBER("links", 4, 1, 1024)}, {DURATION("busy", 100, 0)}},
     .sized_by_param = true},
    {"signal-pingpong", RUN(work_signal_pingpong), {{DURATION("busy", 0, 0)}}, .helpers = 1},
    {"epoll",
     RUN(work_epoll),
     {{NUMBER("clients", 4, 1, 1024)}, {DURATION("busy", 100, 0)}, {DURATION("sleep", 1 * MS, 0)}},
     .sized_by_param = true,
     .uses_pipes = true},
    {"inversion",
     RUN(work_inversion),
     {{DURATION("hold", 1 * MS, 1)},
      {DURATION("sleep", 5 * MS, 1)},
      {FLAG("inherit", 1)},
      {NUMBER("holder_nice", 10, 0, 19)}},
     .helpers = 1},
    {"fork", RUN(work_fork)},
    {"stop-continue",
     RUN(work_stop_continue),
     {{DURATION("sleep", 5 * MS, 1)}},
     .keeps_child = true},
    {"affinity-churn", RUN(work_affinity_churn), {{DURATION("busy", 1 * MS, 0)}}},
    {"nice-churn", RUN(work_nice_churn), {{DURATION("busy", 1 * MS, 0)}}},
    {"policy-churn",
     RUN(work_policy_churn),
     {{DURATION("busy", 1 * MS, 0)}, {FLAG("realtime", 1)}}},
    {"cache", RUN(work_cache), {{SIZE("size", 8 * MIB, 4 * KIB, 64 * GIB)}}},
    {"page-fault", RUN(work_page_fault), {{SIZE("size", 1 * MIB, 4 * KIB, 64 * GIB)}}},
    {"memory", RUN(work_memory), {{SIZE("size", 0, 0, 64 * GIB)}, {FLAG("swap", 0)}}},
    {"io", RUN(work_io), {{SIZE("size", 64 * KIB, 4 * KIB, WORK_IO_MAX_BYTES)}}},
    {"interrupts",
     RUN(work_interrupts),
     {{DURATION("period", 1 * MS, 10)}, {NUMBER("waiters", 500, 0, 500)}}},
    {"cgroup-churn",
     RUN(work_cgroup_churn),
     {{DURATION("busy", 1 * MS, 0)}, {FLAG("sibling", 0)}},
     .needs_process = true},
    {NULL},
};

const WorkKind *work_kind_find(const char *name)
{
    for (const WorkKind *kind = work_kinds; kind->name; kind++)
        if (strcmp(kind->name, name) == 0)
            return kind;
    return NULL;
}

void work_kind_defaults(const WorkKind *kind, uint64_t values[WORK_MAX_PARAMS])
{
    for (size_t i = 0; i < WORK_MAX_PARAMS; i++)
        values[i] = kind->params[i].fallback;
}

unsigned work_team_size(const WorkKind *kind, const uint64_t values[WORK_MAX_PARAMS])
{
    return 1 + kind->helpers + (kind->sized_by_param ? (unsigned)values[0] : 0);
}
