#include "tests/kernels/fixtures.h"

#include "host/base/files.h"
#include "kernels/fetch/mirror.h"
#include "kernels/tools/tool.h"

#include <archive.h>
#include <archive_entry.h>
#include <bpf/btf.h>
#include <elf.h>

typedef struct {
    const char *name;
    GBytes *bytes;
} Part;

static GBytes *bytes_of(const void *data, gsize size)
{
    return test_keep(g_bytes_new(data, size));
}

static GBytes *text_bytes(const char *text)
{
    return bytes_of(text, strlen(text));
}

static void append(GByteArray *array, GBytes *bytes)
{
    g_byte_array_append(array, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static GBytes *finish(GByteArray *array)
{
    return test_keep(g_byte_array_free_to_bytes(array));
}

static la_ssize_t collect(G_GNUC_UNUSED struct archive *archive, void *array, const void *data,
                          size_t size)
{
    g_byte_array_append(array, data, size);
    return (la_ssize_t)size;
}

static GBytes *pack(const char *format, const char *filter, const Part *parts, guint count)
{
    struct archive *archive = archive_write_new();
    GByteArray *packed = g_byte_array_new();

    ck_assert_int_eq(archive_write_set_format_by_name(archive, format), ARCHIVE_OK);
    ck_assert(!filter || archive_write_add_filter_by_name(archive, filter) == ARCHIVE_OK);
    archive_write_set_bytes_in_last_block(archive, 1);
    ck_assert_int_eq(archive_write_open(archive, packed, NULL, collect, NULL), ARCHIVE_OK);
    for (guint i = 0; i < count; i++) {
        struct archive_entry *entry = archive_entry_new();
        gsize size = g_bytes_get_size(parts[i].bytes);
        archive_entry_set_pathname(entry, parts[i].name);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)size);
        ck_assert_int_eq(archive_write_header(archive, entry), ARCHIVE_OK);
        archive_write_data(archive, g_bytes_get_data(parts[i].bytes, NULL), size);
        archive_entry_free(entry);
    }
    archive_write_free(archive);
    return finish(packed);
}

static GBytes *compress(GBytes *bytes, const char *filter)
{
    return pack("raw", filter, &(Part){"data", bytes}, 1);
}

/* Appends @bytes at a multiple of 8, and returns where. */
static guint64 place(GByteArray *file, GBytes *bytes)
{
    g_byte_array_append(file, (guint8[8]){0}, -file->len & 7);
    guint64 offset = file->len;
    append(file, bytes);
    return offset;
}

/* The first section is also a segment of notes. A section with no bytes is left out. */
static GBytes *make_elf(guint16 type, guint16 machine, const Part *sections, guint count)
{
    GByteArray *file = g_byte_array_new();
    g_autoptr(GString) names = g_string_new_len("", 1);
    Elf64_Shdr headers[8] = {0};
    guint16 used = 1;
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr notes;
    } start = {0};

    append(file, bytes_of(&start, sizeof start));
    for (guint i = 0; i < count; i++) {
        if (!sections[i].bytes)
            continue;
        headers[used++] =
            (Elf64_Shdr){names->len, SHT_PROGBITS, .sh_offset = place(file, sections[i].bytes),
                         .sh_size = g_bytes_get_size(sections[i].bytes)};
        g_string_append_len(names, sections[i].name, (gssize)strlen(sections[i].name) + 1);
    }
    headers[used] = (Elf64_Shdr){0, SHT_STRTAB, .sh_size = names->len,
                                 .sh_offset = place(file, bytes_of(names->str, names->len))};
    start.notes =
        (Elf64_Phdr){PT_NOTE, .p_offset = headers[1].sh_offset, .p_filesz = headers[1].sh_size};
    start.header = (Elf64_Ehdr){{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                type,
                                machine,
                                EV_CURRENT,
                                .e_phoff = sizeof(Elf64_Ehdr),
                                .e_shoff = place(file, bytes_of(headers, sizeof headers)),
                                .e_phentsize = sizeof(Elf64_Phdr),
                                .e_phnum = 1,
                                .e_shentsize = sizeof(Elf64_Shdr),
                                .e_shnum = used + 1,
                                .e_shstrndx = used};
    memcpy(file->data, &start, sizeof start);
    return finish(file);
}

static GBytes *make_btf(const char *function)
{
    struct btf *btf = btf__new_empty();
    __u32 size = 0;

    btf__add_func(btf, function ? function : "start_kernel", BTF_FUNC_STATIC,
                  btf__add_func_proto(btf, 0));
    const void *data = btf__raw_data(btf, &size);
    GBytes *bytes = bytes_of(data, size);
    btf__free(btf);
    return bytes;
}

static GBytes *make_vmlinux(const FakeImage *image)
{
    const char *release = image->release ? image->release : "6.99.0";
    GByteArray *constants = g_byte_array_new();
    struct {
        Elf64_Nhdr header;
        char owner[4];
        guint32 value;
    } notes[] = {{{4, 4, NT_GNU_BUILD_ID}, "GNU", g_str_hash(release)}, {{4, 4, 18}, "Xen", 0}};

    append(constants, text_bytes(test_format("Linux version %%s Linux version %s (a@b)", release)));
    if (image->config) {
        append(constants, text_bytes("IKCFG_ST"));
        append(constants, compress(text_bytes(image->config), "gzip"));
        append(constants, text_bytes("IKCFG_ED"));
    }
    Part sections[] = {
        {".notes", bytes_of(notes, image->no_pvh ? sizeof notes[0] : sizeof notes)},
        {".rodata", finish(constants)},
        {".BTF", image->no_btf ? NULL : make_btf(image->function)},
        {".symtab", image->symbols ? text_bytes("symbols") : NULL},
    };
    return make_elf(ET_EXEC, image->machine ? image->machine : EM_X86_64, sections,
                    G_N_ELEMENTS(sections));
}

GBytes *fixture_image_bytes(const FakeImage *image)
{
    GBytes *vmlinux = make_vmlinux(image);
    if (!image->compression)
        return vmlinux;

    GBytes *payload = compress(vmlinux, image->compression);
    GByteArray *file = g_byte_array_new();
    guint32 unpacked_size = g_bytes_get_size(vmlinux);
    gsize trailer_size = g_str_equal(image->compression, "gzip") ? 0 : sizeof unpacked_size;
    guint32 payload_size = g_bytes_get_size(payload) + trailer_size;
    guint8 setup[1024] = {[0x1f1] = 1, [0x202] = 'H', 'd', 'r', 'S'};

    memcpy(setup + 0x24c, &payload_size, sizeof payload_size);
    append(file, bytes_of(setup, sizeof setup));
    append(file, payload);
    append(file, bytes_of(&unpacked_size, trailer_size));
    return finish(file);
}

char *fixture_save(const char *path, GBytes *bytes)
{
    char *absolute = test_write(path, "");

    ck_assert(files_write(absolute, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL));
    return absolute;
}

char *fixture_module(const char *path, const char *compression, const char *info)
{
    char *fields = g_strdelimit(test_format("%s", info), "|", '\0');
    Part section = {".modinfo", bytes_of(fields, strlen(info) + 1)};

    return fixture_save(path, compress(make_elf(ET_REL, EM_X86_64, &section, 1), compression));
}

static GBytes *pack_folder(const char *format, const char *filter, const char *folder)
{
    g_autoptr(GPtrArray) paths = files_walk(folder);
    g_autofree Part *parts = g_new(Part, paths->len + 1);

    for (guint i = 0; i < paths->len; i++)
        parts[i] = (Part){test_format(".%s", (char *)paths->pdata[i] + strlen(folder)),
                          test_keep(files_map_input(paths->pdata[i], NULL))};
    return pack(format, filter, parts, paths->len);
}

char *fixture_package(const char *path, const char *folder)
{
    if (g_str_has_suffix(path, ".deb")) {
        Part members[] = {{"debian-binary", text_bytes("2.0\n")},
                          {"control.tar", pack("gnutar", NULL, NULL, 0)},
                          {"data.tar.gz", pack_folder("gnutar", "gzip", folder)}};
        return fixture_save(path, pack("arbsd", NULL, members, G_N_ELEMENTS(members)));
    }

    /* The lead, then an empty signature and an empty header. */
    static const guint8 start[128] = {0xed, 0xab,         0xee, 0xdb, 3, [96] = 0x8e, 0xad, 0xe8,
                                      1,    [112] = 0x8e, 0xad, 0xe8, 1};
    GByteArray *file = g_byte_array_new();
    append(file, bytes_of(start, sizeof start));
    append(file, pack_folder("newc", "zstd", folder));
    return fixture_save(path, finish(file));
}

void fixture_private_cache(void)
{
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
}

void fixture_apt_repository(const char *folder)
{
    if (!test_keep(g_find_program_in_path("apt-get")))
        test_skip("this host has no apt");
    g_unsetenv(MIRROR_VARIABLE);
    g_unsetenv(KEYRING_VARIABLE);
    test_write(test_format("%s/Packages", folder), "");
    test_write("apt/sources.list",
               test_format("deb [trusted=yes] copy:%s ./\n", test_path(folder)));
    test_write("apt/lists/partial/empty", "");
    g_setenv("APT_CONFIG",
             test_write("apt/config", test_format("Dir::Etc \"%s\"; Dir::State \"%s\"; Dir::Cache "
                                                  "\"%s\"; APT::Sandbox::User \"root\";\n"
                                                  "APT::Update::Post-Invoke {\"touch %s\";};\n",
                                                  test_path("apt"), test_path("apt"),
                                                  test_path("apt"), test_path("hook-ran"))),
             TRUE);
}

void fixture_apt_package(const char *repository, const char *name, const char *version,
                         const char *depends, const char *folder)
{
    char *file = test_format("%s_%s_amd64.deb", name, version);
    char *path = fixture_package(test_format("%s/%s", repository, file), folder);
    char *index = test_format("%s/Packages", repository);

    test_write(index, test_format("%sPackage: %s\nVersion: %s\nArchitecture: amd64\nDepends: "
                                  "kmod%s%s\nFilename: ./%s\nSize: %zu\nSHA256: %s\n\n",
                                  test_read(index), name, version, depends ? ", " : "",
                                  depends ? depends : "", file,
                                  g_bytes_get_size(test_keep(files_map_input(path, NULL))),
                                  (char *)test_keep(files_sha256(path, NULL))));
}

Kernel *fixture_open(const char *spec)
{
    g_autoptr(GError) error = NULL;
    Kernel *kernel = kernel_open(spec, NULL, NULL, &error);

    /* With sources of its own, a test knows what can be had. */
    if (g_error_matches(error, HOST_ERROR, HOST_ERROR_UNAVAILABLE) && !g_getenv("APT_CONFIG"))
        test_skip("%s", error->message);
    assert_no_error(error);
    return kernel;
}

char *fixture_refusal(const char *spec, HostError code)
{
    g_autoptr(GError) error = NULL;

    ck_assert_msg(!kernel_open(spec, NULL, NULL, &error), "%s opened", spec);
    ck_assert_msg(g_error_matches(error, HOST_ERROR, code), "wrong code: %s", error->message);
    return test_format("%s", error->message);
}

char *fixture_module_order(const Kernel *kernel, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) modules = kernel_load_modules(kernel, ARGV(name), TRUE, &error);
    char *order = test_format("%s", error ? error->message : "");

    for (guint i = 0; modules && i < modules->len; i++) {
        const KernelModule *module = modules->pdata[i];
        ck_assert_mem_eq(g_bytes_get_data(module->contents, NULL), ELFMAG, SELFMAG);
        order = test_format("%s%s%s", order, i ? " " : "", module->name);
    }
    return order;
}
