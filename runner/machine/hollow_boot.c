#include "runner/machine/hollow_boot.h"

#include "kernels/image/hollow.h"
#include "kernels/image/image.h"
#include "runner/machine/private.h"

#define POLL_US 1000

struct HollowBoot {
    const Kernel *kernel;
    GBytes *image;
    GThread *unpacker; /* returns the LoaderPieces, or NULL */
};

static void *unpack_pieces(void *data)
{
    const HollowBoot *boot = data;
    const ArchImage *format = boot->kernel->arch->image;
    GBytes *known = boot->kernel->unpacked;
    g_autoptr(GBytes) unpacked =
        known ? g_bytes_ref(known) : kernel_image_unpack(format, boot->image, NULL);
    return unpacked ? format->loader->make_pieces(boot->image, unpacked) : NULL;
}

HollowBoot *hollow_boot_start(const Kernel *kernel, GBytes *image, GBytes **hollow)
{
    *hollow = hollow_image_new(kernel->arch, image);
    if (!*hollow)
        return NULL;
    HollowBoot *boot = g_new(HollowBoot, 1);
    *boot = (HollowBoot){.kernel = kernel, .image = image};
    boot->unpacker = g_thread_new("unpack-kernel", unpack_pieces, boot);
    return boot;
}

static GArray *take_pieces(HollowBoot *boot)
{
    return boot->unpacker ? g_thread_join(g_steal_pointer(&boot->unpacker)) : NULL;
}

void hollow_boot_free(HollowBoot *boot)
{
    g_autoptr(GArray) unused = take_pieces(boot);
    g_free(boot);
}

static gboolean await_stand_in(Machine *machine, Memory *memory, LoaderMailbox *mail,
                               GError **error)
{
    PhysAddr place = machine->kernel->arch->image->loader->mailbox;
    for (gint64 since_us = machine_now_us(machine);;) {
        if (!memory_read(memory, place, mail, sizeof *mail, error))
            return FALSE;
        /* That copy may have been made as the stand-in wrote. */
        if (mail->waiting == LOADER_WAITING)
            return memory_read(memory, place, mail, sizeof *mail, error);
        if (!machine_poll(machine, NULL, 0, POLL_US, error) ||
            !machine_check_silence(machine, since_us, error))
            return FALSE;
    }
}

gboolean hollow_boot_finish(HollowBoot *boot, Machine *machine, gboolean *loaded, GError **error)
{
    g_autoptr(RamFiles) ram = vm_open_ram(machine->vm, NULL);
    g_autoptr(Memory) memory = ram ? ram_files_map(ram, NULL) : NULL;
    g_autoptr(GArray) pieces = take_pieces(boot);
    *loaded = memory && pieces;
    if (!*loaded)
        return TRUE;
    LoaderMailbox mail;
    if (!await_stand_in(machine, memory, &mail, error))
        return FALSE;
    for (guint i = 0; i < pieces->len; i++) {
        const LoaderPiece *piece = &g_array_index(pieces, LoaderPiece, i);
        if (!ram_files_write(ram, phys(mail.start + piece->place),
                             g_bytes_get_data(piece->bytes, NULL), g_bytes_get_size(piece->bytes),
                             error))
            return FALSE;
    }
    return ram_files_write(ram, machine->kernel->arch->image->loader->mailbox, &(LoaderMailbox){0},
                           sizeof(LoaderMailbox), error);
}
