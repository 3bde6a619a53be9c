/* What coldread and its module in QEMU say to each other, when the guest runs in lockstep.
 *
 * The guest executes only between an order and the report that answers it. It is held only at a
 * beat of its own time, or at a watchpoint. Nothing that it does depends on where it was held. */
#pragma once

#include <stdint.h>

#define LOCKSTEP_BEAT_NS 100000

/* Variables of QEMU's environment. The run is exact if the first is set. */
#define LOCKSTEP_SOCKET "COLDREAD_LOCKSTEP_SOCKET" /* where the module is to listen */
#define LOCKSTEP_OUTPUT "COLDREAD_LOCKSTEP_OUTPUT" /* the file that the agent's port writes to */
#define LOCKSTEP_SEED "COLDREAD_LOCKSTEP_SEED"
#define LOCKSTEP_SLOTS "COLDREAD_LOCKSTEP_SLOTS"         /* how many vCPUs there could be */
#define LOCKSTEP_READER "COLDREAD_LOCKSTEP_READER"       /* QEMU's function that reads a register */
#define LOCKSTEP_REGISTERS "COLDREAD_LOCKSTEP_REGISTERS" /* how many go into the fingerprint */
#define LOCKSTEP_PC "COLDREAD_LOCKSTEP_PC"               /* which of those is the program counter */
#define LOCKSTEP_PAUSE "COLDREAD_LOCKSTEP_PAUSE" /* the instruction of a spin loop, in base64 */

/* Beside the shim. */
#define MODULE_FILE "coldread-qemu.so"

/* Begins the line on which the module says why it cannot work. */
#define MODULE_COMPLAINT "coldread-qemu: "

/* It is followed by bytes for the agent's port. */
typedef struct {
    /* The guest is held at the first beat from then on, or sooner if its agent says something. With
     * 0, it stays where it is. */
    uint64_t until_ns;
    uint64_t input_bytes;
} LockstepOrder;

typedef enum {
    LOCKSTEP_HELD,
    LOCKSTEP_TRAPPED, /* QEMU's gdb stub is about to say so */
    LOCKSTEP_ENDING,  /* the guest has reset itself or powered off */
} LockstepStop;

typedef struct {
    uint64_t now_ns;
    uint64_t fingerprint;  /* of every turn that a vCPU has had in this QEMU */
    uint64_t output_bytes; /* the size of the port's file at the latest beat */
    uint64_t stop;
} LockstepReport;
