/* The functions of QEMU's own that the module calls. QEMU has no interface for any of this, but one
 * that is built with modules, as distributions build it, exports all its symbols. No layout of a
 * structure is assumed, apart from that of a notifier and one that stale.c checks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct QemuCpu QemuCpu;
typedef struct QemuTimer QemuTimer;
typedef struct QemuPort QemuPort;
typedef struct QemuDisk QemuDisk;
typedef struct QemuDevice QemuDevice;

typedef struct QemuNotifier {
    void (*notify)(struct QemuNotifier *notifier, void *data);
    void *links[2];
} QemuNotifier;

enum { QEMU_CLOCK_REALTIME, QEMU_CLOCK_VIRTUAL };

#define QEMU_ALL_TIMERS (-1)
#define QEMU_TIMER_BYTES 256 /* several times what one takes */
#define QEMU_EXIT_DEBUG 0x10002
#define QEMU_EXIT_ATOMIC 0x10005

/* Where versions differ in their last parameters, these are the most that any takes. */
typedef struct {
    void (*lock)(const char *file, int line); /* the big lock, which all but exec() need */
    void (*unlock)(void);
    bool (*has_lock)(void);
    bool (*is_running)(void);
    int (*shutdown_request)(void);

    QemuCpu *(*get_cpu)(int index);
    bool (*cpu_is_idle)(QemuCpu *cpu);
    bool (*cpu_can_run)(QemuCpu *cpu);
    void (*queue_work)(QemuCpu *cpu, void (*work)(QemuCpu *, void *), void *data);
    void (*take_events)(QemuCpu *cpu); /* sleeps if it is idle; NULL before QEMU 10.2 */
    void (*do_queued_work)(QemuCpu *cpu);
    void (*give_budget)(QemuCpu *cpu, int64_t most_instructions); /* up to the next timer */
    int (*exec)(QemuCpu *cpu);
    void (*count_executed)(QemuCpu *cpu);
    void (*step_atomic)(QemuCpu *cpu);
    void (*stop_for_debugger)(QemuCpu *cpu);
    int (*read_register)(QemuCpu *cpu, GByteArray *out, int number);
    int (*access_memory)(QemuCpu *cpu, uint64_t addr, void *bytes, size_t size, bool write);

    int64_t (*clock_ns)(int clock);
    int64_t (*deadline_ns)(int clock, int attributes); /* from now; -1 if there is no timer */
    void (*enable_clock)(int clock, bool enabled);
    bool (*run_timers)(int clock);
    void (*skip_idle_time)(void); /* up to the next timer, if every CPU is idle */
    void (*init_timer)(QemuTimer *timer, void *lists, int clock, int scale, int attributes,
                       void (*expire)(void *), void *data);
    void (*set_timer)(QemuTimer *timer, int64_t at_ns);
    void (*cancel_timer)(QemuTimer *timer);

    QemuPort *(*find_port)(const char *name);
    int (*port_room)(QemuPort *port);
    void (*port_receive)(QemuPort *port, const uint8_t *bytes, int size);

    QemuDisk *(*next_disk)(QemuDisk *disk);
    QemuDevice *(*disk_device)(QemuDisk *disk);
    unsigned (*requests_taken)(QemuDevice *device, int queue); /* it wraps */
    void (*close_disks)(void); /* finishes their requests, and queues any that come later */
    void (*open_disks)(void);

    void *(*main_context)(void);
    int (*run_deferred)(void *context); /* its bottom halves */
} Qemu;

/* Each ends QEMU, and says why, if it lacks a function that is not @optional. The first works
 * before QEMU has started, and the second once its accelerator is loaded. */
void qemu_call_when_ready(QemuNotifier *notifier, bool optional);
void qemu_find_functions(Qemu *qemu, const char *register_reader);

typedef struct {
    size_t slot; /* its offset in a table */
    const char *name, *older_name;
    bool optional;
} QemuFunction;

/* For what an ordinary guest can do without. NULL or false if QEMU lacks something. */
void *qemu_find_symbol(const char *name);
bool qemu_try_functions(void *table, const QemuFunction *wanted, size_t count);

G_GNUC_NORETURN void qemu_give_up(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A Unix socket for coldread to connect to. Gives up if it cannot be made. */
int qemu_listen_at(const char *path);
