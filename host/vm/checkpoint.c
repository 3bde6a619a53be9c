#include "host/vm/checkpoint.h"

#include "host/base/files.h"
#include "host/vm/hotplug.h"
#include "host/vm/libvirt/device_states.h"
#include "host/vm/libvirt/driver.h"
#include "host/vm/private.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define PORT_POLL_US 100

struct VmCheckpoint {
    guint number;
    RamCopy *ram;
    Ticks ticks;
};

static void checkpoint_free(void *data)
{
    VmCheckpoint *checkpoint = data;
    ram_copy_free(checkpoint->ram);
    g_free(checkpoint);
}

void checkpoints_clear(Checkpoints *checkpoints)
{
    g_slist_free_full(checkpoints->all, checkpoint_free);
    g_clear_pointer(&checkpoints->ram, writable_ram_free);
    g_clear_pointer(&checkpoints->ticks, tick_counter_free);
    *checkpoints = (Checkpoints){0};
}

static gboolean save_first_state(Vm *vm, int image, GError **error)
{
    Checkpoints *checkpoints = &vm->checkpoints;
    pid_t qemu = supervisor_pid(vm->supervisor);
    if (!device_states_open(vm->domain, image, error) ||
        !device_state_save(vm->domain, checkpoints->taken, error))
        return FALSE;
    if (vm->config->accel == ACCEL_TCG && !vm->config->icount) {
        g_autoptr(GBytes) saved = files_map_fd(image, error);
        checkpoints->ticks = saved ? tick_counter_find(qemu, saved, error) : NULL;
        if (!checkpoints->ticks)
            return FALSE;
    }
    checkpoints->ram = writable_ram_new(qemu, error);
    return checkpoints->ram != NULL;
}

static gboolean save_state(Vm *vm, GError **error)
{
    vm->checkpoints.taken++;
    if (vm->checkpoints.ram)
        return device_state_save(vm->domain, vm->checkpoints.taken, error);
    int image = memfd_create("device-states", MFD_CLOEXEC);
    if (image < 0)
        return files_fail(error, "create", "a memfd");
    gboolean saved = save_first_state(vm, image, error);
    close(image);
    return saved;
}

static VmCheckpoint *take_checkpoint(Vm *vm, GError **error)
{
    Checkpoints *checkpoints = &vm->checkpoints;
    Ticks ticks = {0};
    if (!save_state(vm, error) ||
        (checkpoints->ticks && !tick_counter_read(checkpoints->ticks, &ticks, error)))
        return NULL;
    RamCopy *ram = ram_copy_new(checkpoints->ram, error);
    if (!ram)
        return NULL;
    VmCheckpoint *checkpoint = g_new(VmCheckpoint, 1);
    *checkpoint = (VmCheckpoint){.number = checkpoints->taken, .ram = ram, .ticks = ticks};
    checkpoints->all = g_slist_prepend(checkpoints->all, checkpoint);
    return checkpoint;
}

VmCheckpoint *vm_checkpoint(Vm *vm, GError **error)
{
    if (vm->share_plugged || (vm->config->share && vm->config->share->ninep_folders))
        return host_fail_null(error, HOST_ERROR_FAILED, "QEMU cannot save a guest's shares");
    if (!vm_pause(vm, error))
        return NULL;
    if (lseek(vm->scratch_fd, 0, SEEK_DATA) >= 0 || errno != ENXIO)
        return host_fail_null(error, HOST_ERROR_FAILED, "the scratch disk is in use");
    supervisor_begin_call(vm->supervisor);
    VmCheckpoint *checkpoint = take_checkpoint(vm, error);
    supervisor_end_call(vm->supervisor);
    return checkpoint;
}

gboolean vm_drop_checkpoint(Vm *vm, VmCheckpoint *checkpoint, GError **error)
{
    supervisor_begin_call(vm->supervisor);
    gboolean deleted = device_state_delete(vm->domain, checkpoint->number, error);
    supervisor_end_call(vm->supervisor);
    vm->checkpoints.all = g_slist_remove(vm->checkpoints.all, checkpoint);
    checkpoint_free(checkpoint);
    return deleted;
}

/* RAM is about to change behind QEMU's back, so it must keep no code from what changes. */
static gboolean stop_guest(Vm *vm, GError **error)
{
    if (writable_ram_tells_qemu(vm->checkpoints.ram))
        return vm_pause(vm, error);
    if (vm->paused && !vm_resume(vm, error))
        return FALSE;
    supervisor_begin_call(vm->supervisor);
    vm->paused = device_states_stop_guest(vm->domain, error);
    supervisor_end_call(vm->supervisor);
    return vm->paused;
}

gboolean vm_abandon_guest(Vm *vm, const VmCheckpoint *checkpoint, GError **error)
{
    return stop_guest(vm, error) && vm_unplug_share(vm, error) &&
           ram_copy_trim(checkpoint->ram, vm->checkpoints.ram, error);
}

/* Even with the guest stopped, QEMU writes to its RAM when the agent's port gets data, is closed or
 * is opened. So RAM may be restored only once QEMU has seen the old connection go and the new one
 * come. */
static gboolean await_port(Vm *vm, gboolean connected, GError **error)
{
    g_autofree char *idle = g_strconcat("\"disconnected:unix:", vm->agent_socket, NULL);
    for (;; g_usleep(PORT_POLL_US)) {
        g_autofree char *ports =
            driver_qmp(vm->domain, "{\"execute\":\"query-chardev\"}", -1, error);
        if (!ports || (strstr(ports, idle) == NULL) == connected)
            return ports != NULL;
    }
}

static gboolean empty_files(Vm *vm, GError **error)
{
    return (ftruncate(vm->scratch_fd, 0) == 0 && ftruncate(vm->scratch_fd, SCRATCH_BYTES) == 0 &&
            ftruncate(vm->console_fd, 0) == 0 && lseek(vm->console_fd, 0, SEEK_SET) == 0) ||
           files_fail(error, "empty", "the VM's scratch disk and console");
}

static gboolean restore(Vm *vm, const VmCheckpoint *checkpoint, int agent_fd, GError **error)
{
    WritableRam *ram = vm->checkpoints.ram;
    if (!await_port(vm, TRUE, error))
        return FALSE;
    /* QEMU may have been holding back some of what the old guest had said. */
    char stale[4096];
    while (recv(agent_fd, stale, sizeof stale, MSG_DONTWAIT) > 0)
        ;
    return empty_files(vm, error) && ram_copy_restore(checkpoint->ram, ram, error) &&
           device_state_load(vm->domain, checkpoint->number, error) &&
           (!vm->checkpoints.ticks ||
            tick_counter_write(vm->checkpoints.ticks, &checkpoint->ticks, error)) &&
           (!vm->has_kernel || ram_copy_restore(checkpoint->ram, ram, error));
}

int vm_rewind(Vm *vm, const VmCheckpoint *checkpoint, GError **error)
{
    supervisor_begin_call(vm->supervisor);
    int fd = await_port(vm, FALSE, error) ? vm_connect_agent(vm, error) : -1;
    if (fd >= 0 && !restore(vm, checkpoint, fd, error)) {
        close(fd);
        fd = -1;
    }
    supervisor_end_call(vm->supervisor);
    return fd;
}
