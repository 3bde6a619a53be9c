/* A policy compiled for one booted kernel. The host resolves every name, offset and type, so the
 * guest never parses the kernel's BTF, and the BPF programs only interpret tables.
 *
 * The file is a TracePlan followed by its tables, in the order of TraceTable. */
#pragma once

#include <linux/types.h>

#define TRACE_PLAN_VERSION 4

#define TRACE_MAX_ARGS 6
#define TRACE_MAX_HOPS 6
#define TRACE_MAX_PROBES 16384
#define TRACE_MAX_RAW_SITES 16
#define TRACE_MAX_BPF_SITES 32
#define TRACE_TEXT_BYTES 256 /* with the NUL; the most that a key of an LPM trie may hold */
#define TRACE_PATH_BYTES 4096

/* The kernel counts the runs that it skips for each program, so the fewer sites share one, the
 * fewer figures a skipped run spoils. Each raw tracepoint has its own, and so has each entry
 * and exit of a BPF function. */
enum {
    TRACE_PROGRAM_FUNCTIONS,
    TRACE_PROGRAM_SYSCALLS,
    TRACE_PROGRAM_TRACEPOINTS,
    TRACE_FIRST_OWN_PROGRAM
};

/* The kernel keeps 15 characters of a program's name. */
#define TRACE_PROGRAM_PREFIX "trace_sites_"

/* What a filter can look at and an event can carry. The arguments come first. */
enum {
    TRACE_SOURCE_RETURN = TRACE_MAX_ARGS,
    TRACE_SOURCE_BINARY,
    TRACE_SOURCE_CGROUP,
    TRACE_SOURCE_TASK, /* whom the event is about, if not the running task */
    TRACE_SOURCES
};

typedef enum {
    TRACE_FETCH_NONE,
    TRACE_FETCH_NUMBER,
    TRACE_FETCH_TASK,
    TRACE_FETCH_STRING,   /* a pointer to one, in kernel or user memory */
    TRACE_FETCH_CHARS,    /* an array of @size characters */
    TRACE_FETCH_DATA_LOC, /* a tracepoint's reference to a string later in its record */
    TRACE_FETCH_BUFFER,   /* a pointer to as many bytes as the source @size_source says */
    /* The rest are paths. */
    TRACE_FETCH_FILE,
    TRACE_FETCH_FD,     /* the running task's file with this number */
    TRACE_FETCH_PATH,   /* a struct path */
    TRACE_FETCH_DENTRY, /* from the root of its own file system */
    TRACE_FETCH_KERNFS, /* the path of a kernfs node, with a final slash */
} TraceFetchKind;

/* From the program's context or the task, follows a pointer at each of the first @hops offsets.
 * The value lies at the next. */
typedef struct {
    __u8 kind, is_signed, from_task, hops;
    __u8 in_place;    /* the value is not what lies there, but its address */
    __u8 size_source; /* with TRACE_SOURCE_RETURN, the buffer is read only at the return */
    __u16 size;
    __u16 text; /* where in TraceRecord.texts its text goes */
    __u16 high; /* if not 0, the last offset of the upper half of a number that comes in two */
    __u32 offsets[TRACE_MAX_HOPS];
} TraceFetch;

typedef enum { TRACE_ROLE_INSTANT, TRACE_ROLE_ENTRY, TRACE_ROLE_EXIT } TraceRole;

/* How an exit finds its entry among those of the same task. */
typedef enum {
    TRACE_PAIR_BY_TASK,  /* there is only one */
    TRACE_PAIR_BY_STACK, /* the stack pointer tells calls apart */
    TRACE_PAIR_BY_DEPTH, /* the kernel gives no usable stack pointer at exit */
    TRACE_PAIR_BY_FRAME, /* of the trampoline around a BPF function */
} TracePairing;

/* One hook at one place. The masks of selectors have a bit for each. */
typedef struct {
    __u8 role, pairing;
    __u8 counts; /* a match here counts as a call, unless it has been counted */
    __u8 last;   /* of the probes of its site */
    __u32 entry; /* the probe at which the call began; itself unless it is an exit */
    __u32 function;
    __u32 first_filter, filter_count;
    __u32 selectors, posting;
    __u32 reported; /* a bit for each source that events carry */
    __u64 slower_than_ns;
    TraceFetch fetches[TRACE_SOURCES];
} TraceProbe;

typedef enum {
    TRACE_TEST_NUMBER_IN,
    TRACE_TEST_MASK,
    TRACE_TEST_GREATER,
    TRACE_TEST_LESS,
    TRACE_TEST_HEAD_IN, /* a whole string is a prefix that includes its NUL */
    TRACE_TEST_TAIL_IN,
    TRACE_TEST_PID_IN,
} TraceTest;

typedef struct {
    __u8 test, source, negate;
    __u8 follow_forks, in_namespace;
    __u8 whole;     /* it compares all of a text, and not only its head */
    __u32 selector; /* its bit */
    __u64 operand;  /* a number, or which set */
} TraceFilter;

/* A member of a set of numbers. */
typedef struct {
    __u64 set, value;
} TraceNumber;

/* Laid out as a key of an LPM trie. */
typedef struct {
    __u32 bits;
    char bytes[TRACE_TEXT_BYTES];
} TraceText;

/* A member of a set of strings. Those of one set are adjacent. A postfix is reversed. */
typedef struct {
    __u32 set;
    TraceText text;
} TraceString;

typedef enum {
    TRACE_SITE_KPROBE,
    TRACE_SITE_KRETPROBE,
    TRACE_SITE_TRACEPOINT,
    TRACE_SITE_RAW_TRACEPOINT,
    TRACE_SITE_BPF_ENTRY,
    TRACE_SITE_BPF_EXIT,
} TraceSiteKind;

/* What a probe on a BPF function has for its context. */
typedef struct {
    __u64 args[5], result;
} TraceBpfCall;

/* A place to attach to. Its probes are adjacent. */
typedef struct {
    __u16 kind, program;
    __u32 first_probe;
    __u64 target;  /* a function's address, or the id of a tracepoint or a BPF program */
    char name[64]; /* of a raw tracepoint or a BPF function */
} TraceSite;

/* Offsets in the kernel's structs. */
typedef struct {
    __u32 regs_sp;
    __u32 task_pid, task_tgid, task_comm, task_parent, task_leader, task_thread_pid, task_cgroups;
    __u32 task_mm;
    __u32 set_cgroup, cgroup_node, node_id, node_parent, node_name;
    __u32 pid_level, pid_numbers, upid_bytes;
    __u32 task_files, files_table, table_size, table_files;
    __u32 file_path, path_dentry, path_mount, dentry_parent, dentry_name;
    __u32 vfsmount_root, mount_vfsmount, mount_parent, mount_point;
    __u32 rq_clock;
} TraceOffsets;

/* Constant by the time the verifier looks, so it skips the code that a policy does not use. */
typedef struct {
    __u8 uses_events, uses_pairs, uses_depth, uses_paths, uses_sets, uses_tails, uses_pids;
    __u8 uses_flight, uses_buffers;
    __u32 record_bytes; /* of a TraceRecord, up to the last text in use */
    __u32 event_slots, rows, functions;
    __u32 programs;   /* each has a scratch area on every CPU */
    __u32 loader_pid; /* whose calls never match; the loader fills it in */
    char agent_comm[16];
    struct {
        __u32 kind, first_probe;
    } own[TRACE_MAX_RAW_SITES + TRACE_MAX_BPF_SITES]; /* the sites with programs of their own */
    __u64 runqueues, percpu_offsets;                  /* the addresses of these symbols */
    TraceOffsets at;
} TraceConfig;

typedef enum {
    TRACE_TABLE_PROBES,
    TRACE_TABLE_FILTERS,
    TRACE_TABLE_NUMBERS,
    TRACE_TABLE_STRINGS,
    TRACE_TABLE_SITES,
    TRACE_TABLES
} TraceTable;

typedef struct {
    __u32 version;
    __u32 counts[TRACE_TABLES];
    __u32 string_sets;
    __u32 cpus;
    __u32 open_calls; /* how many may be between entry and exit at once */
    __u8 multi;       /* attach functions through kprobe.multi */
    __u8 pooled;      /* whose returns come from a pool, sized by the number of addresses */
    TraceConfig config;
} TracePlan;

static inline __u64 trace_element_bytes(TraceTable table)
{
    const __u64 sizes[TRACE_TABLES] = {sizeof(TraceProbe), sizeof(TraceFilter), sizeof(TraceNumber),
                                       sizeof(TraceString), sizeof(TraceSite)};
    return sizes[table];
}

/* Tables are padded to multiples of 8 bytes. */
static inline __u64 trace_table_bytes(const TracePlan *plan, TraceTable table)
{
    return (plan->counts[table] * trace_element_bytes(table) + 7) & ~7ULL;
}
