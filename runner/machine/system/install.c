/* Gives a booted guest what installing its kernel would have: modprobe, the config in /boot, and
 * the device nodes that load a module when they are opened. */
#include "kernels/modules/set.h"
#include "runner/machine/agent/files/initramfs.h"
#include "runner/machine/private.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define TOOLS "/sbin"

/* As udev's rules have it. */
static const char *const public_devices[] = {"/dev/fuse", "/dev/net/tun", NULL};

/* Nothing may land in the host's folder. */
static gboolean is_shared(const Layout *layout, const char *guest_path)
{
    const Export *export = layout_export_at(layout, guest_path);
    return export && export->access != EXPORT_OVERLAID;
}

static void add_tools(const Layout *layout, AgentBatch *batch)
{
    g_autofree char *real = realpath(TOOLS, NULL);
    if (is_shared(layout, TOOLS) || (real && is_shared(layout, real)))
        return;
    /* The minimal guest gets the host's arrangement, so that the host's programs can join these. */
    if (!(layout && layout->userland) && real && !g_str_equal(real, TOOLS)) {
        agent_batch_mkdir(batch, real);
        agent_batch_symlink(batch, TOOLS, real);
    }
    for (const char *const *name = initramfs_module_tools; *name; name++) {
        g_autofree char *path = g_build_filename(TOOLS, *name, NULL);
        agent_batch_symlink(batch, path, AGENT_APPLETS "/" AGENT_NAME);
    }
    agent_batch_write(batch, "/proc/sys/kernel/modprobe", TOOLS "/modprobe");
    agent_batch_allow_refusal(batch);
}

/* The node of a module that is loaded already exists. */
static void add_devices(const Kernel *kernel, AgentBatch *batch)
{
    g_autoptr(GArray) devices = module_list_devices(kernel);
    for (guint i = 0; i < devices->len; i++) {
        const ModuleDevice *device = &g_array_index(devices, ModuleDevice, i);
        guint mode = g_strv_contains(public_devices, device->path) ? 0666 : 0600;
        agent_batch_mknod(batch, device->path, S_IFCHR | mode,
                          makedev(device->major, device->minor));
        agent_batch_allow_refusal(batch);
    }
}

gboolean machine_install_kernel(Machine *machine, GError **error)
{
    g_autoptr(GBytes) config = kernel_config_text(machine->kernel, machine->facts.hz, error);
    if (!config)
        return FALSE;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autofree char *config_path = g_strconcat("/boot/config-", machine->kernel->release, NULL);
    if (!is_shared(machine->layout, config_path))
        agent_batch_put(batch, config_path, 0644, config);
    add_tools(machine->layout, batch);
    add_devices(machine->kernel, batch);
    return agent_batch_run(machine->agent, batch, NULL, error);
}
