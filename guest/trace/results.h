/* What the BPF programs leave in their maps for the host to read. Nothing in the guest drains
 * them, so a starved or wedged guest loses no result. Times are CLOCK_MONOTONIC. */
#pragma once

#include "guest/histogram.h"
#include "guest/trace/plan.h"

/* The kernel keeps 15 characters of a map's name. */
#define TRACE_STATE_MAP "coldread_state"
#define TRACE_ROWS_MAP "coldread_rows"
#define TRACE_EVENTS_MAP "coldread_events"
#define TRACE_OPEN_CALLS_MAP "coldread_calls"
#define TRACE_FLIGHT_MAP "coldread_flight"

typedef struct {
    __u64 events; /* ever posted; event N lies in slot N % TraceConfig.event_slots */
    __u64 rows;   /* asked for, beyond each function's own */
    __u64 rows_full, calls_full, no_return, unreadable;
    __s64 clock_offset_ns; /* the scheduler's clock, less CLOCK_MONOTONIC */
    __u64 clock_sampled_ns;
} TraceState;

#define TRACE_ROW_LEVELS 6

/* The calls of a function from a cgroup. A pair may have several rows, which add up. Row N is
 * function N's own, for the calls that found the table full. */
typedef struct {
    /* Its own, then those above it, for one that no freeze saw. */
    __u64 cgroup_ids[TRACE_ROW_LEVELS];
    __u64 calls;
    __u64 function;
    __u64 unreadable;   /* calls whose filters could not read a text */
    __u64 undecided;    /* calls in progress whose filters will try again at the return */
    __u64 lost_returns; /* of calls that matched at their entry */
    __u32 buckets[HISTOGRAM_BUCKETS]; /* they wrap; left out unless the plan uses pairs */
} TraceRow;

typedef struct {
    __u64 time_ns, duration_ns;
    __u64 cgroup_id;
    __u64 mm;                    /* in which the texts of @unread lie */
    __u64 values[TRACE_SOURCES]; /* of a task, its pid above its tid */
    __u32 probe, selectors;
    __u32 undecided; /* selectors with a filter that needs a text of @unread */
    __u32 cpu, pid, tid;
    __u16 missing, too_long; /* a bit for each source */
    __u16 unread;            /* likewise: there is a text, but it could not be read whole */
    __u8 counted, timed;     /* by this probe, or by another under the same name */
    char comm[16];
    TraceText texts[TRACE_SOURCES];
} TraceRecord;

typedef struct {
    __u64 number; /* of the event, from 1; written last */
    TraceRecord record;
} TraceSlot;

static inline __u32 trace_slot_bytes(const TraceConfig *config)
{
    return __builtin_offsetof(TraceSlot, record) + config->record_bytes;
}

static inline __u32 trace_row_bytes(const TraceConfig *config)
{
    return config->uses_pairs ? sizeof(TraceRow) : __builtin_offsetof(TraceRow, buckets);
}

#define FLIGHT_VERSION 1
#define FLIGHT_EVENTS 128

typedef enum { FLIGHT_SWITCH, FLIGHT_PREEMPT, FLIGHT_WAKEUP, FLIGHT_MIGRATE } FlightKind;

typedef struct {
    __u32 tid;
    char comm[16];
} FlightTask;

typedef struct {
    __u64 time_ns;
    __u32 kind;
    __u32 to_cpu;     /* of a migration */
    FlightTask actor; /* that was running */
    FlightTask task;  /* that was switched to, woken or moved */
} FlightEvent;

/* One CPU's. The slot after the newest event may be half written. */
typedef struct {
    __u32 version;
    __s64 clock_offset_ns;
    __u64 count;
    FlightEvent events[FLIGHT_EVENTS];
} FlightRing;

/* The key of a call between its entry and its exit. */
typedef struct {
    __s32 tid; /* negative for an idle task */
    __u32 probe;
    __u64 frame;
} TraceCall;
