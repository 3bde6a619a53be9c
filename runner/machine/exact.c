/* A seeded guest. Its time passes only while coldread waits for it and has nothing else to do, so
 * whatever coldread does happens at a moment that the host's speed has no part in. */
#include "host/vm/qemu/qemu.h"
#include "runner/base/process/resources.h"
#include "runner/build_info.h"
#include "runner/machine/agent/files/initramfs.h"
#include "runner/machine/private.h"
#include "runner/machine/system/c_library.h"

#define FINGERPRINT_EVERY_NS (FINGERPRINT_EVERY_US * G_GUINT64_CONSTANT(1000))

gint64 machine_now_us(const Machine *machine)
{
    VmMoment now;
    /* 0 stands for never. */
    return machine_fingerprint(machine, &now) ? MAX((gint64)(now.guest_ns / 1000), 1)
                                              : g_get_monotonic_time();
}

static gint64 agent_clock_us(const void *machine)
{
    return machine_now_us(machine);
}

void machine_make_agent_exact(Machine *machine, guint64 seed)
{
    g_array_set_size(machine->fingerprints, 0);
    agent_make_exact(machine->agent, agent_clock_us, machine, seed);
}

gboolean machine_fingerprint(const Machine *machine, VmMoment *out)
{
    *out = machine->options.seeded && machine->vm ? vm_moment(machine->vm) : (VmMoment){0};
    return machine->options.seeded;
}

const GArray *machine_fingerprints(const Machine *machine)
{
    return machine->fingerprints;
}

static gboolean is_any_ready(Machine *machine, struct pollfd *fds, guint fd_count)
{
    vm_exchange(machine->vm);
    return poll(fds, fd_count, 0) > 0;
}

gboolean machine_advance(Machine *machine, struct pollfd *fds, guint fd_count, gint64 timeout_us,
                         GError **error)
{
    if (is_any_ready(machine, fds, fd_count) || timeout_us == 0)
        return TRUE;
    guint64 now_ns = vm_moment(machine->vm).guest_ns;
    guint64 mark_ns = now_ns - now_ns % FINGERPRINT_EVERY_NS + FINGERPRINT_EVERY_NS;
    guint64 until_ns = MIN(now_ns - now_ns % 1000 + timeout_us * 1000, mark_ns);
    if (!vm_advance(machine->vm, until_ns, error))
        return FALSE;
    is_any_ready(machine, fds, fd_count);

    VmMoment moment = vm_moment(machine->vm);
    if (moment.guest_ns >= mark_ns)
        g_array_append_val(machine->fingerprints, moment);
    return TRUE;
}

gboolean machine_may_give_up(const Machine *machine)
{
    return !machine->options.seeded || machine->frozen || machine->ended ||
           vm_is_trapped(machine->vm) || machine_now_us(machine) % FINGERPRINT_EVERY_US == 0;
}

static DigestText digest_file(const char *path)
{
    g_autoptr(Digest) digest = digest_new();
    if (path)
        digest_add_file(digest, path, G_MAXUINT64);
    return digest_text(digest);
}

DigestText machine_digest_module(void)
{
    g_autofree char *path = resource_find(MODULE_FILE, "host/vm/" MODULE_FILE, NULL);
    return digest_file(path);
}

gboolean machine_add_inputs(Machine *machine, GuestInputs *inputs, GError **error)
{
    const Kernel *kernel = machine->kernel;
    if (!machine->qemu_version)
        machine->qemu_version = qemu_version(kernel->arch, error);
    const char *qemu = machine->qemu_version;
    g_autoptr(Initramfs) initramfs = qemu ? initramfs_new(kernel, error) : NULL;
    g_autoptr(GBytes) archive = initramfs ? initramfs_pack(initramfs, error) : NULL;
    if (!archive)
        return FALSE;
    g_autoptr(Digest) first_files = digest_new();
    digest_add_bytes(first_files, archive);
    g_autoptr(FileList) c_library = c_library_find();
    g_autofree char *image = g_strconcat(kernel->release, " with sha256 ", kernel->sha256, NULL);
    return inputs_add_value(inputs, "the kernel", image, error) &&
           inputs_add_value(inputs, "the kernel's config", digest_file(kernel->config_path).digits,
                            error) &&
           inputs_add_value(inputs, "QEMU", qemu, error) &&
           inputs_add_value(inputs, "coldread", COLDREAD_VERSION, error) &&
           inputs_add_value(inputs, "coldread's module for QEMU", machine_digest_module().digits,
                            error) &&
           inputs_add_value(inputs, "the initramfs (coldread's agent, busybox and modules)",
                            digest_text(first_files).digits, error) &&
           inputs_add_value(inputs, "the host's C library", c_library_digest(c_library).digits,
                            error);
}
