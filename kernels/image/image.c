#include "kernels/image/image.h"

#include "host/arch/table.h"
#include "host/btf/types.h"
#include "kernels/image/config.h"
#include "kernels/image/elf.h"
#include "kernels/tools/unpack.h"

#define MAX_KERNEL_BYTES ((gsize)1 << 30)
#define MAX_RELEASE_BYTES 64

static gboolean has_magic(GBytes *file, gsize offset, const char *magic)
{
    const void *data = g_bytes_get_region(file, 1, offset, strlen(magic));
    return data && memcmp(data, magic, strlen(magic)) == 0;
}

gboolean kernel_image_is_packed(const ArchImage *format, GBytes *file)
{
    return !has_magic(file, 0, ELFMAG) && has_magic(file, format->magic_offset, format->magic);
}

GBytes *kernel_image_unpack(const ArchImage *format, GBytes *file, GError **error)
{
    gsize offset, size;
    if (!format->find_payload(file, &offset, &size))
        return host_fail_null(error, HOST_ERROR_INVALID, "this %s is cut short", format->name);
    GBytes *vmlinux =
        unpack_stream(g_bytes_get_region(file, 1, offset, size), size, MAX_KERNEL_BYTES, error);
    if (!vmlinux)
        g_prefix_error(error, "the kernel inside this %s: ", format->name);
    return vmlinux;
}

static gboolean refuse_stranger(GBytes *file, GError **error)
{
    g_autofree char *names = arch_names();
    const char *usual = arch_default()->image->name;
    g_autofree char *arm64 = g_strconcat("an arm64 kernel; coldread boots ", names, NULL);
    g_autofree char *efi = g_strconcat("an EFI program; give the ", usual, " inside it", NULL);
    const struct {
        gsize offset;
        const char *magic, *what;
    } strangers[] = {
        {.offset = 0x38, .magic = "ARM\x64", .what = arm64},
        {.magic = "MZ", .what = efi},
        {.magic = "07070", .what = "an initramfs"},
        {.magic = "\x1f\x8b", .what = "gzip data; if it is source, use `coldread kernel build`"},
        {.offset = 1,
         .magic = "7zXZ",
         .what = "xz data; if it is source, use `coldread kernel build`"},
    };

    if (g_bytes_get_size(file) == 0)
        return host_refuse(error, "not a Linux kernel: the file is empty");
    for (gsize i = 0; i < G_N_ELEMENTS(strangers); i++)
        if (has_magic(file, strangers[i].offset, strangers[i].magic))
            return host_refuse(error, "not a kernel that can be booted: it is %s",
                               strangers[i].what);
    return host_refuse(error, "not a Linux kernel: expected a %s, vmlinux, .deb or .rpm", usual);
}

/* Finds how much of the file a loader reads. */
static gboolean check_elf(const Arch *arch, GBytes *vmlinux, gsize *loaded_bytes, GError **error)
{
    g_autoptr(Elf) elf = elf_file_open(vmlinux);
    gsize size = g_bytes_get_size(vmlinux);
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (!elf || !gelf_getehdr(elf, &header))
        return host_refuse(error, "not a Linux kernel: it holds no valid ELF file");
    if (!arch || header.e_machine != arch->elf_machine || gelf_getclass(elf) != ELFCLASS64) {
        g_autofree char *names = arch_names();
        return host_refuse(error, "not an %s kernel: it is for another architecture", names);
    }
    if (header.e_type != ET_EXEC)
        return host_refuse(error, "not a Linux kernel: it is a program, a library or a module");
    if (header.e_shoff >= size || header.e_phoff >= size)
        return host_refuse(error, "this vmlinux is cut short");

    *loaded_bytes = MIN(size, header.e_phoff + (header.e_phnum + 1) * sizeof(Elf64_Phdr));
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)
            return host_refuse(error, "this vmlinux is cut short");
        *loaded_bytes = MAX(*loaded_bytes, segment.p_offset + segment.p_filesz);
    }
    *loaded_bytes = MAX(*loaded_bytes, sizeof(Elf64_Ehdr));
    return TRUE;
}

/* The position just past the first @marker in [@from, @end), or NULL. */
static const char *after(const char *from, const char *end, const char *marker)
{
    const char *found = memmem(from, end - from, marker, strlen(marker));
    return found ? found + strlen(marker) : NULL;
}

/* The release becomes part of paths, so only a plain word is taken for one. */
static char *find_release(const char *data, const char *end)
{
    for (const char *at = data; (at = after(at, end, "Linux version "));) {
        g_autofree char *text = g_strndup(at, MIN(end - at, MAX_RELEASE_BYTES + 1));
        gsize length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+~-^,=:@");
        if (g_ascii_isdigit(text[0]) && text[length] == ' ')
            return g_strndup(text, length);
    }
    return NULL;
}

static gboolean read_sections(KernelImage *image, GBytes *vmlinux, GError **error)
{
    g_autoptr(GBytes) constants = elf_file_section(vmlinux, ".rodata");

    if (constants) {
        gsize size = 0;
        const char *data = g_bytes_get_data(constants, &size);
        image->release = find_release(data, data + size);
        const char *start = after(data, data + size, "IKCFG_ST");
        const char *stop = start ? after(start, data + size, "IKCFG_ED") : NULL;
        if (stop)
            image->config =
                unpack_stream(start, stop - start - strlen("IKCFG_ED"), CONFIG_MAX_BYTES, NULL);
    }
    if (!image->release)
        return host_refuse(error, "not a Linux kernel: it has no \"Linux version\" banner");

    image->btf = elf_file_section(vmlinux, ".BTF");
    if (!image->btf)
        return host_refuse(error,
                           "Linux %s has no BTF, from which coldread learns its structs; build "
                           "it with CONFIG_DEBUG_INFO_BTF=y, which needs pahole",
                           image->release);

    g_autoptr(Types) types = types_new(image->btf, NULL);
    return types || host_refuse(error, "the BTF of Linux %s is damaged, or too new for this libbpf",
                                image->release);
}

/* Debug information is most of a vmlinux, and QEMU would read it all at each boot. */
static gboolean keep_loaded_part(KernelImage *image, const ArchImage *format, GBytes *vmlinux,
                                 gsize size, GError **error)
{
    g_autoptr(GBytes) entry =
        elf_file_note(vmlinux, format->entry_note_owner, format->entry_note_type);
    if (!entry)
        return host_refuse(error,
                           "QEMU can boot a vmlinux only if it was built with "
                           "%s=y; give its %s instead",
                           format->entry_note_option, format->name);

    Elf64_Ehdr *header = g_memdup2(g_bytes_get_data(vmlinux, NULL), size);
    header->e_shoff = 0;
    header->e_shnum = 0;
    header->e_shstrndx = SHN_UNDEF;
    image->bootable = g_bytes_new_take(header, size);
    return TRUE;
}

KernelImage *kernel_image_parse(GBytes *file, GError **error)
{
    g_autoptr(KernelImage) image = g_new0(KernelImage, 1);
    g_autoptr(GBytes) vmlinux = NULL;
    const Arch *arch = arch_of_image(file);
    gsize loaded_bytes = 0;

    if (has_magic(file, 0, ELFMAG)) {
        vmlinux = g_bytes_ref(file);
    } else if (arch) {
        vmlinux = kernel_image_unpack(arch->image, file, error);
        image->bootable = g_bytes_ref(file);
        image->unpacked = vmlinux ? g_bytes_ref(vmlinux) : NULL;
    } else {
        refuse_stranger(file, error);
    }
    if (!vmlinux || !check_elf(arch, vmlinux, &loaded_bytes, error) ||
        !read_sections(image, vmlinux, error))
        return NULL;
    if (!image->bootable && !keep_loaded_part(image, arch->image, vmlinux, loaded_bytes, error))
        return NULL;
    image->build_id = elf_file_build_id(vmlinux);
    return g_steal_pointer(&image);
}

void kernel_image_free(KernelImage *image)
{
    g_free(image->release);
    g_free(image->build_id);
    g_bytes_unref(image->bootable);
    g_bytes_unref(image->unpacked);
    g_bytes_unref(image->btf);
    g_bytes_unref(image->config);
    g_free(image);
}
