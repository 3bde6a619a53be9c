/* The state of a guest in lockstep. It belongs to the vCPUs' thread, which holds the big lock. */
#pragma once

#include "host/vm/qemu/module/internals.h"
#include "host/vm/qemu/module/protocol.h"

typedef struct {
    Qemu qemu;
    guint slots, register_count, pc_register;
    guint8 *pause;
    gsize pause_bytes;
    uint64_t after_pause; /* the address after the latest one that was seen */
    GPtrArray *cpus;
    QemuTimer *alarm; /* ends a turn, or a stretch of idle time */
    GRand *turns;     /* chooses whose turn it is, and for how long */
    GRand *delays;    /* chooses when input arrives */
    GByteArray *registers;

    int listener, host; /* the second is -1 until coldread has connected */
    bool owes_report, has_main_loop;
    int64_t until_ns;
    LockstepReport report;

    QemuDisk *disk;
    unsigned requests_finished;

    QemuPort *port;
    int output;
    GByteArray *input;
    int64_t input_due_ns;
    bool had_input;
} Lockstep;

/* turns.c. Runs the guest as ordered, for ever. */
G_GNUC_NORETURN void lockstep_run(Lockstep *lockstep);

/* hold.c. Reports @stop, and lets QEMU serve coldread until the next order has come. */
void lockstep_hold(Lockstep *lockstep, LockstepStop stop);

/* Does what QEMU has asked of @cpu's thread, and forgets that it was asked to leave the guest. */
void lockstep_take_events(const Lockstep *lockstep, QemuCpu *cpu);

/* Keeps @cpu from counting as idle until its events are taken. */
void lockstep_keep_awake(const Lockstep *lockstep, QemuCpu *cpu);

static inline int64_t lockstep_now_ns(const Lockstep *lockstep)
{
    return lockstep->qemu.clock_ns(QEMU_CLOCK_VIRTUAL);
}

/* The first beat after @time_ns. */
static inline int64_t lockstep_next_beat_ns(int64_t time_ns)
{
    return time_ns - time_ns % LOCKSTEP_BEAT_NS + LOCKSTEP_BEAT_NS;
}
