/* The record of each task's last sched_ext callbacks and kfunc calls, and the plan for making it.
 * Times are CLOCK_MONOTONIC. */
#pragma once

#include <linux/types.h>

#define CALLS_TASKS_MAP "coldread_tasks"
#define CALLS_STATE_MAP "coldread_cstate"
#define CALLS_PROGRAM_PREFIX "task_calls_"

#define CALL_WORDS 5
#define CALLS_MAX_CALLBACKS 24
#define CALLS_MAX_SITES 256

/* A scheduler may look at a waiting task in every ops.dispatch(). Those calls have a ring of their
 * own, so that they cannot push out the callback that left the task waiting. */
enum { CALLS_OWN = 32, CALLS_OTHER = 8 };

typedef struct {
    __u64 time_ns;  /* written last; 0 until then */
    __u64 function; /* a kfunc's address, or the id of a callback's program */
    __u64 caller;   /* where a kfunc returns to; 0 for a callback */
    __u64 words[CALL_WORDS];
    __u64 result;
    __u32 cpu, has_result;
} CallRecord;

/* By tid. */
typedef struct {
    __u64 own_count;   /* callbacks for the task, and the kfuncs that those called */
    __u64 other_count; /* kfuncs that were given the task anywhere else */
    CallRecord records[CALLS_OWN + CALLS_OTHER];
} TaskCalls;

typedef struct {
    __u64 started_ns;
    __u64 no_room; /* calls for a task that the table could not take */
} CallsState;

#define CALL_NO_WORD 0xff

typedef struct {
    __u64 function;   /* as in CallRecord */
    __u8 task_word;   /* which argument is a task, or CALL_NO_WORD */
    __u8 spread_word; /* which points to a struct of further arguments, or CALL_NO_WORD */
    __u8 returns;
    char name[64]; /* of a callback's BPF function */
} CallSite;

typedef struct {
    __u64 text_start, text_end;   /* of the kernel's image */
    __u32 task_pid, task_subject; /* offsets in task_struct; the second is scx.kf_tasks[0] */
    __u32 regs_sp, regs_result, regs_args[CALL_WORDS];
} CallsConfig;

typedef struct {
    CallsConfig config;
    __u32 tasks;
    __u32 callbacks, count; /* of the sites; the callbacks come first */
    CallSite sites[CALLS_MAX_SITES];
} CallsPlan;
