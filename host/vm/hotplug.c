/* libvirt is not told of the device, since it would unplug it only with the guest's consent. */
#include "host/vm/hotplug.h"

#include "host/vm/libvirt/driver.h"
#include "host/vm/private.h"

#include <unistd.h>

/* QEMU lets go of a device's connection only some time after the device. */
static gboolean plug(Vm *vm, int fd, GError **error)
{
    guint number = ++vm->plug_count;
    g_autofree char *remove_old = g_strdup_printf(
        "{\"execute\":\"chardev-remove\",\"arguments\":{\"id\":\"share%d\"}}", (int)number - 2);
    g_free(driver_qmp(vm->domain, remove_old, -1, NULL));

    g_autofree char *connect = g_strdup_printf(
        "{\"execute\":\"chardev-add\",\"arguments\":{\"id\":\"share%u\",\"backend\":{\"type\":"
        "\"socket\","
        "\"data\":{\"server\":false,\"addr\":{\"type\":\"fd\",\"data\":{\"str\":\"share\"}}}}}}",
        number);
    g_autofree char *add = g_strdup_printf(
        "{\"execute\":\"device_add\",\"arguments\":{\"driver\":\"vhost-user-fs-pci\","
        "\"chardev\":\"share%u\",\"tag\":\"" VM_SHARE_TAG
        "\",\"queue-size\":1024,\"addr\":\"%s\"}}",
        number, vm->config->arch->qemu->share_address);
    return driver_tell(vm->domain, "{\"execute\":\"getfd\",\"arguments\":{\"fdname\":\"share\"}}",
                       fd, error) &&
           driver_tell(vm->domain, connect, -1, error) && driver_tell(vm->domain, add, -1, error);
}

gboolean vm_plug_share(Vm *vm, GError **error)
{
    int fd = vm_connect_to(vm->config->share->virtiofs_socket, error);
    if (fd < 0)
        return FALSE;
    supervisor_begin_call(vm->supervisor);
    vm->share_plugged = plug(vm, fd, error);
    supervisor_end_call(vm->supervisor);
    close(fd);
    if (!vm->share_plugged)
        g_prefix_error(error, "cannot plug in the virtiofs device: ");
    return vm->share_plugged;
}

gboolean vm_unplug_share(Vm *vm, GError **error)
{
    if (!vm->share_plugged)
        return TRUE;
    supervisor_begin_call(vm->supervisor);
    g_autofree char *reply = driver_ask(vm->domain, vm->config->arch->qemu->eject_share, error);
    supervisor_end_call(vm->supervisor);
    vm->share_plugged = reply == NULL;
    return reply != NULL;
}
