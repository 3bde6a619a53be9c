/* The witness copies sched_ext's exit record as a scheduler leaves, since the kernel frees it
 * moments later. The host tells it where things lie, and reads the copy from memory. */
#pragma once

#include <linux/types.h>

#define WITNESS_MAP "coldread_exit"
#define WITNESS_TEXT_BYTES 1024
#define WITNESS_DUMP_BYTES (256 * 1024)

/* The arguments of `coldread-loader witness`, in order. */
enum witness_place {
    WITNESS_DISABLE_FUNCTION, /* address of the work function that disables a scheduler */
    WITNESS_WORK_FUNCTION,    /* offset in struct kthread_work */
    WITNESS_ROOT,             /* address of scx_root; 0 in a kernel that has none */
    WITNESS_KIND,             /* these two: offsets in *scx_root, or else addresses */
    WITNESS_INFO,
    WITNESS_CODE, /* the rest: offsets in struct scx_exit_info */
    WITNESS_REASON,
    WITNESS_MESSAGE,
    WITNESS_DUMP,
    WITNESS_PLACES
};

/* The only element of the array WITNESS_MAP. */
struct witness_record {
    __u64 places[WITNESS_PLACES];
    __u32 exits; /* counted once the rest is written */
    __s32 kind;
    __s64 code;
    char reason[WITNESS_TEXT_BYTES];
    char message[WITNESS_TEXT_BYTES];
    char dump[WITNESS_DUMP_BYTES];
};
