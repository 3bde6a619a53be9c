/* Gives a booted guest what installing its kernel would have: modprobe, the config in /boot, and
 * the device nodes that load a module when they are opened. */
#include "kernels/modules/set.h"
#include "runner/machine/agent/files/initramfs.h"
#include "runner/machine/private.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define TOOLS "/sbin"
#define MERGED_TOOLS "/usr/sbin"

/* As udev's rules have it. */
static const char *const public_devices[] = {"/dev/fuse", "/dev/net/tun", NULL};

static void add_tools(AgentBatch *batch)
{
    for (const char *const *name = initramfs_module_tools; *name; name++) {
        g_autofree char *path = g_build_filename(TOOLS, *name, NULL);
        agent_batch_symlink(batch, path, AGENT_APPLETS "/" AGENT_NAME);
    }
}

static char *config_path(const Machine *machine)
{
    return g_strconcat("/boot/config-", machine->kernel->release, NULL);
}

static gboolean add_config(const Machine *machine, AgentBatch *batch, GError **error)
{
    g_autoptr(GBytes) config = kernel_config_text(machine->kernel, machine->facts.hz, error);
    g_autofree char *path = config_path(machine);
    if (config)
        agent_batch_put(batch, path, 0644, config);
    return config != NULL;
}

/* The node of a module that is loaded already exists. */
static void add_devices(const GArray *devices, AgentBatch *batch)
{
    for (guint i = 0; i < devices->len; i++) {
        const ModuleDevice *device = &g_array_index(devices, ModuleDevice, i);
        guint mode = g_strv_contains(public_devices, device->path) ? 0666 : 0600;
        agent_batch_mknod(batch, device->path, S_IFCHR | mode,
                          makedev(device->major, device->minor));
        agent_batch_allow_refusal(batch);
    }
}

/* /sbin is a link, which any userland can replace. It leads where the host's /usr/sbin does, so
 * that the host's programs can be copied in beside the tools. */
gboolean machine_install_kernel(Machine *machine, const GArray *devices, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autofree char *real = realpath(MERGED_TOOLS, NULL);
    agent_batch_mkdir(batch, real ? real : MERGED_TOOLS);
    agent_batch_symlink(batch, TOOLS, real ? real : MERGED_TOOLS);
    add_tools(batch);
    agent_batch_write(batch, "/proc/sys/kernel/modprobe", TOOLS "/modprobe");
    agent_batch_allow_refusal(batch);
    add_devices(devices, batch);
    return add_config(machine, batch, error) && agent_batch_run(machine->agent, batch, NULL, error);
}

/* Nothing may land in the host's folder. */
static gboolean is_shared(const Layout *layout, const char *guest_path)
{
    const Export *export = layout_export_at(layout, guest_path);
    return export && export->access != EXPORT_OVERLAID;
}

gboolean machine_reinstall_kernel(Machine *machine, GError **error)
{
    const Layout *layout = machine->layout;
    if (!layout || !layout->userland)
        return TRUE;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autofree char *real = realpath(MERGED_TOOLS, NULL), *config = config_path(machine);
    if (!is_shared(layout, TOOLS) && !is_shared(layout, MERGED_TOOLS) &&
        !(real && is_shared(layout, real))) {
        if (!layout_root_has(layout, TOOLS, TRUE))
            agent_batch_mkdir(batch, real ? real : MERGED_TOOLS);
        add_tools(batch);
    }
    if (layout_export_at(layout, config) && !is_shared(layout, config) &&
        !add_config(machine, batch, error))
        return FALSE;
    return agent_batch_run(machine->agent, batch, NULL, error);
}
