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

#define NUMBER(name, ...)                                                                          \
    {                                                                                              \
        name, WORK_PARAM_NUMBER, __VA_ARGS__                                                       \
    }
#define DURATION(name, fallback, min, summary)                                                     \
    {                                                                                              \
        name, WORK_PARAM_DURATION, fallback, min, MINUTE, summary                                  \
    }
#define SIZE(name, ...)                                                                            \
    {                                                                                              \
        name, WORK_PARAM_SIZE, __VA_ARGS__                                                         \
    }
#define FLAG(name, fallback, summary)                                                              \
    {                                                                                              \
        name, WORK_PARAM_FLAG, fallback, 0, 1, summary                                             \
    }

const WorkKind work_kinds[] = {
    {"spin", "computes without ever sleeping", RUN(work_spin)},
    {"yield",
     "calls sched_yield() over and over",
     RUN(work_yield),
     {DURATION("busy", 0, 0, "CPU time between yields")}},
    {"bursty",
     "runs and sleeps in turn",
     RUN(work_bursty),
     {DURATION("busy", 5 * MS, 1, "CPU time of a burst"),
      DURATION("sleep", 5 * MS, 1, "sleep between bursts")}},
    {"timer",
     "wakes on a periodic timer and measures how late",
     RUN(work_timer),
     {DURATION("period", 5 * MS, 10, "time between wake-ups")}},
    {"pipe-pingpong",
     "two processes wake each other through pipes",
     RUN(work_pipe_pingpong),
     {DURATION("busy", 0, 0, "CPU time of each turn")},
     .helpers = 1,
     .uses_pipes = 1},
    {"futex-pingpong",
     "two processes wake each other through futexes",
     RUN(work_futex_pingpong),
     {DURATION("busy", 0, 0, "CPU time of each turn")},
     .helpers = 1},
    {"futex-fanout",
     "one process wakes many at once, and waits for them",
     RUN(work_futex_fanout),
     {NUMBER("waiters", 4, 1, 1024, "processes that it wakes"),
      DURATION("busy", 100, 0, "CPU time of each waiter in a round"),
      DURATION("sleep", 1 * MS, 0, "sleep between rounds")},
     .sized_by_param = 1},
    {"mutex",
     "processes contend for one sleeping lock",
     RUN(work_mutex),
     {NUMBER("rivals", 3, 1, 1024, "processes beyond the first"),
      DURATION("hold", 200, 0, "CPU time with the lock held"),
      DURATION("busy", 50, 0, "CPU time between holds")},
     .sized_by_param = 1},
    {"fork", "forks a child that exits at once, and waits for it", RUN(work_fork)},
    {"affinity-churn",
     "binds itself to one allowed CPU after another",
     RUN(work_affinity_churn),
     {DURATION("busy", 1 * MS, 0, "CPU time between changes")}},
    {"nice-churn",
     "changes its own nice value over and over",
     RUN(work_nice_churn),
     {DURATION("busy", 1 * MS, 0, "CPU time between changes")}},
    {"policy-churn",
     "changes its own policy and nice value over and over",
     RUN(work_policy_churn),
     {DURATION("busy", 1 * MS, 0, "CPU time between changes"),
      FLAG("realtime", 1, "whether FIFO and RR are among the policies")}},
    {"cache",
     "writes all over a buffer, a cache line at a time",
     RUN(work_cache),
     {SIZE("size", 8 * MIB, 4 * KIB, 64 * GIB, "of the buffer")}},
    {"page-fault",
     "maps memory, touches each page and unmaps it",
     RUN(work_page_fault),
     {SIZE("size", 1 * MIB, 4 * KIB, 64 * GIB, "of each mapping")}},
    {"memory",
     "cycles through more memory than it may keep",
     RUN(work_memory),
     {SIZE("size", 0, 0, 64 * GIB, "of the working set; 0 for half as much again as its limit"),
      FLAG("swap", 0, "anonymous memory and swap, in place of the page cache")}},
    {"io",
     "writes to the scratch disk and reads back, synchronously",
     RUN(work_io),
     {SIZE("size", 64 * KIB, 4 * KIB, 16 * MIB, "of each request")}},
    {"interrupts",
     "keeps timer interrupts arriving on its CPU",
     RUN(work_interrupts),
     {DURATION("period", 1 * MS, 10, "time between interrupts"),
      NUMBER("waiters", 500, 0, 500, "that each interrupt notifies, which sets its cost")}},
    {"cgroup-churn",
     "makes a cgroup below its own, runs in it and removes it",
     RUN(work_cgroup_churn),
     {DURATION("busy", 1 * MS, 0, "CPU time in each cgroup")}},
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
