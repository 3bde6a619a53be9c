/* The virtiofs device, as the guest knows it. An emulated guest takes a fifth of a second to find a
 * new PCI device and route its interrupt. So it does that once, before it is saved, and the device
 * is then pulled out behind its back. Each later start plugs in a blank one, and gives that the
 * addresses that the guest remembers. */
#include "runner/machine/share/private.h"

#include "host/vm/hotplug.h"

#define PCI_HEADER_BYTES 64
#define PCI_CONFIG_BYTES 4096
#define AUTOPROBE "/sys/bus/virtio/drivers_autoprobe"

/* In the guest: the device's PCI header, and then its name on the virtio bus. */
#define MEMO AGENT_HOME "/share-device"

static char *device_path(const ShareServer *server, const char *file)
{
    return g_strdup_printf("/sys/bus/pci/devices/0000:00:%s/%s", server->arch->qemu->share_address,
                           file);
}

static gboolean remember(const ShareServer *server, Agent *agent, GError **error)
{
    g_autofree char *folder = device_path(server, ""), *path = device_path(server, "config");
    g_autoptr(GPtrArray) entries = agent_list(agent, folder, error);
    g_autoptr(GBytes) config = entries ? agent_read(agent, path, PCI_CONFIG_BYTES, error) : NULL;
    if (!config)
        return FALSE;
    GString *memo = g_string_new_len(g_bytes_get_data(config, NULL),
                                     MIN(g_bytes_get_size(config), PCI_HEADER_BYTES));
    for (guint i = 0; i < entries->len; i++)
        if (g_str_has_prefix(((AgentEntry *)entries->pdata[i])->name, "virtio"))
            g_string_append(memo, ((AgentEntry *)entries->pdata[i])->name);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(memo);
    return agent_put(agent, MEMO, 0600, bytes, error);
}

gboolean share_server_introduce(ShareServer *server, Vm *vm, Agent *agent, GError **error)
{
    if (!server->device.virtiofs_socket)
        return TRUE;
    g_autoptr(AgentBatch) before = agent_batch_new(), after = agent_batch_new();
    agent_batch_write(before, server->arch->qemu->hotplug_event, "mask\n");
    agent_batch_allow_refusal(before);
    agent_batch_write(before, AUTOPROBE, "0");
    agent_batch_write(after, "/sys/bus/pci/rescan", "1");
    agent_batch_write(after, AUTOPROBE, "1");
    return agent_batch_run(agent, before, NULL, error) && vm_plug_share(vm, error) &&
           agent_batch_run(agent, after, NULL, error) && remember(server, agent, error) &&
           vm_unplug_share(vm, error) && virtiofsd_restart(server, error);
}

gboolean share_server_plug(const ShareServer *server, Vm *vm, Agent *agent, AgentBatch *batch,
                           GError **error)
{
    g_autoptr(GBytes) memo =
        vm_plug_share(vm, error) ? agent_read(agent, MEMO, PCI_CONFIG_BYTES, error) : NULL;
    if (!memo)
        return FALSE;
    gsize header_size = MIN(g_bytes_get_size(memo), PCI_HEADER_BYTES);
    g_autoptr(GBytes) header = g_bytes_new_from_bytes(memo, 0, header_size);
    g_autofree char *path = device_path(server, "config");
    agent_batch_write_bytes(batch, path, header);
    agent_batch_write(batch, "/sys/bus/virtio/drivers_probe",
                      (const char *)g_bytes_get_data(memo, NULL) + header_size);
    return TRUE;
}
