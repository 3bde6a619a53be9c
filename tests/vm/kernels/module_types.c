#include "host/base/files.h"
#include "host/btf/layout.h"
#include "kernels/image/elf.h"
#include "tests/support/host.h"
#include "tests/support/test.h"

TEST_EACH(a_real_module_continues_its_kernel, STOCK_KERNELS)
{
    g_autoptr(GError) error = NULL;
    const Kernel *kernel = test_kernel(param);
    g_autoptr(GPtrArray) modules =
        kernel_load_modules(kernel, (const char *[]){"virtio_blk", NULL}, TRUE, &error);
    assert_no_error(error);
    if (modules->len == 0)
        test_skip("virtio_blk is built into %s", param);
    const KernelModule *file = modules->pdata[modules->len - 1];
    g_autoptr(GBytes) kernel_btf = files_map(kernel->btf_path, NULL);
    g_autoptr(GBytes) module_btf = elf_file_section(file->contents, ".BTF");
    ck_assert_ptr_nonnull(module_btf);
    g_autoptr(Types) base = types_new(kernel_btf, NULL);
    g_autoptr(Types) module = types_new_module(base, module_btf, &error);
    assert_no_error(error);

    ck_assert(!types_field(base, "virtio_blk", "").present);
    ck_assert_uint_eq(types_field(module, "virtio_blk", "index").type_id,
                      types_find(base, BTF_KIND_INT, "int"));
    /* Where pahole could not merge the two, the module has a copy of the kernel's struct. */
    guint32 disk = type_element(module, types_field(module, "virtio_blk", "disk").type_id);
    ck_assert_str_eq(type_name(module, disk), "gendisk");
    ck_assert_uint_eq(type_size(module, disk), types_field(base, "gendisk", "").size);
    Field depth = types_field(base, "blk_mq_tag_set", "queue_depth");
    ck_assert(depth.present);
    ck_assert_uint_eq(types_field(module, "virtio_blk", "tag_set.queue_depth").offset,
                      types_field(module, "virtio_blk", "tag_set").offset + depth.offset);
    ck_assert_str_eq(test_keep(type_spell(module, types_find_prototype(module, "virtblk_probe"))),
                     "int (struct virtio_device *)");
}
