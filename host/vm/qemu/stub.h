/* A client of QEMU's gdb stub, for watchpoints. Under emulation a watchpoint slows only the writes
 * to its page. Under KVM it takes one of the CPU's four debug registers.
 *
 * The stub takes any byte as an order to stop a running guest, so only stub_poll() may be called
 * while the guest runs. */
#pragma once

#include "host/base/error.h"
#include "host/memory/address.h"

typedef struct Stub Stub;

typedef enum {
    STUB_RUNNING,
    STUB_STOPPED, /* by anything but a watchpoint; or QEMU has gone */
    STUB_TRAPPED, /* just after a write to a watched word */
} StubState;

typedef struct {
    guint64 number; /* of the trap, from 1 */
    guint cpu;      /* that wrote */
    VirtAddr addr;  /* of the watchpoint; of just one, if the write touched several */
} StubHit;

/* Takes @fd, a connection to the stub of a guest that is stopped. */
Stub *stub_new(int fd);

/* Leaves the watchpoints where they are. */
void stub_free(Stub *stub);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stub, stub_free)

/* @size_bytes is 1, 2, 4 or 8, and @addr a multiple of it. A word may be watched twice. */
G_GNUC_WARN_UNUSED_RESULT
gboolean stub_watch(Stub *stub, VirtAddr addr, guint size_bytes, GError **error);

/* Removes the latest watchpoint at @addr, or every one if that is 0. */
G_GNUC_WARN_UNUSED_RESULT gboolean stub_unwatch(Stub *stub, VirtAddr addr, GError **error);
gboolean stub_is_watching(const Stub *stub);

/* While there are watchpoints, the guest must be resumed with this. Otherwise QEMU 8.1 and later
 * neither report a hit nor clear it. */
G_GNUC_WARN_UNUSED_RESULT gboolean stub_continue(Stub *stub, GError **error);

/* Takes in what the stub has said, without waiting. The stub tells of a stop before QEMU's monitor
 * does. */
StubState stub_poll(Stub *stub);

/* The write behind the latest STUB_TRAPPED. */
StubHit stub_hit(const Stub *stub);

/* Turns STUB_TRAPPED into STUB_STOPPED. */
void stub_forget_trap(Stub *stub);

/* Becomes readable when the guest stops; -1 unless the state is STUB_RUNNING. */
int stub_fd(const Stub *stub);
