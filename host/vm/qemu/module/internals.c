#include "host/vm/qemu/module/internals.h"

#include "host/vm/qemu/module/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define AT(member) offsetof(Qemu, member)

static const QemuFunction functions[] = {
    {AT(lock), "bql_lock_impl", "qemu_mutex_lock_iothread_impl"},
    {AT(unlock), "bql_unlock", "qemu_mutex_unlock_iothread"},
    {AT(has_lock), "bql_locked", "qemu_mutex_iothread_locked"},
    {AT(is_running), "runstate_is_running"},
    {AT(shutdown_request), "qemu_shutdown_requested_get"},
    {AT(get_cpu), "qemu_get_cpu"},
    {AT(cpu_is_idle), "cpu_thread_is_idle"},
    {AT(cpu_can_run), "cpu_can_run"},
    {AT(queue_work), "async_run_on_cpu"},
    {AT(take_events), "qemu_process_cpu_events", .optional = true},
    {AT(do_queued_work), "qemu_process_cpu_events_common", "qemu_wait_io_event_common"},
    {AT(give_budget), "icount_prepare_for_run"},
    {AT(exec), "tcg_cpu_exec", "tcg_cpus_exec"},
    {AT(count_executed), "icount_process_data"},
    {AT(step_atomic), "cpu_exec_step_atomic"},
    {AT(stop_for_debugger), "cpu_handle_guest_debug"},
    {AT(access_memory), "cpu_memory_rw_debug"},
    {AT(clock_ns), "qemu_clock_get_ns"},
    {AT(deadline_ns), "qemu_clock_deadline_ns_all"},
    {AT(enable_clock), "qemu_clock_enable"},
    {AT(run_timers), "qemu_clock_run_timers"},
    {AT(skip_idle_time), "icount_start_warp_timer"},
    {AT(init_timer), "timer_init_full"},
    {AT(set_timer), "timer_mod_ns"},
    {AT(cancel_timer), "timer_del"},
    {AT(find_port), "qemu_chr_find"},
    {AT(port_room), "qemu_chr_be_can_write"},
    {AT(port_receive), "qemu_chr_be_write"},
    {AT(next_disk), "blk_all_next"},
    {AT(disk_device), "blk_get_attached_dev"},
    {AT(requests_taken), "virtio_queue_get_last_avail_idx"},
    {AT(close_disks), "bdrv_drain_all_begin"},
    {AT(open_disks), "bdrv_drain_all_end"},
    {AT(main_context), "qemu_get_aio_context"},
    {AT(run_deferred), "aio_bh_poll"},
};

void qemu_give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, MODULE_COMPLAINT "error: %s\n", text);
    _exit(1);
}

static int note_accelerator(struct dl_phdr_info *object, G_GNUC_UNUSED size_t size, void *path)
{
    if (strstr(object->dlpi_name, "/accel-tcg-"))
        *(const char **)path = object->dlpi_name;
    return 0;
}

/* Some builds keep the emulator's loop in a module, whose symbols are not global. */
void *qemu_find_symbol(const char *name)
{
    const char *path = NULL;
    dl_iterate_phdr(note_accelerator, (void *)&path);
    void *accelerator = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = accelerator ? dlsym(accelerator, name) : NULL;
    return found ? found : dlsym(RTLD_DEFAULT, name);
}

static bool try_function(void *table, const QemuFunction *function)
{
    void *found = qemu_find_symbol(function->name);
    if (!found && function->older_name)
        found = qemu_find_symbol(function->older_name);
    memcpy((char *)table + function->slot, (const void *)&found, sizeof found);
    return found || function->optional;
}

bool qemu_try_functions(void *table, const QemuFunction *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!try_function(table, &wanted[i]))
            return false;
    return true;
}

static void find_function(void *table, const QemuFunction *function)
{
    if (!try_function(table, function))
        qemu_give_up("this QEMU does not export %s, so it cannot make exact runs; use one that is "
                     "built with modules, such as Debian's",
                     function->name);
}

void qemu_call_when_ready(QemuNotifier *notifier, bool optional)
{
    void (*add)(QemuNotifier *) = NULL;
    find_function((void *)&add, &(QemuFunction){.name = "qemu_add_machine_init_done_notifier",
                                                .optional = optional});
    if (add)
        add(notifier);
}

void qemu_find_functions(Qemu *qemu, const char *register_reader)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        find_function(qemu, &functions[i]);
    find_function(qemu, &(QemuFunction){.slot = AT(read_register), .name = register_reader});
}

int qemu_listen_at(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, 1) != 0)
        qemu_give_up("cannot listen at %s: %s", path, g_strerror(errno));
    return fd;
}
