#include "host/arch/table.h"
#include "host/arch/x86_64/x86_64.h"
#include "tests/kernels/fixtures.h"

#include <elf.h>

static const Arch *arch_with_symbol(const char *name)
{
    const char *text = test_format("ffffffff81000000 T _text\nffffffff81001000 D %s\n", name);
    g_autoptr(GBytes) kallsyms = g_bytes_new_static(text, strlen(text));
    g_autoptr(GBytes) table = symbols_encode(kallsyms, virt(0xffffffff81000000), NULL);
    g_autoptr(Symbols) symbols = symbols_new(table, virt(0xffffffff81000000), NULL);
    return arch_of_symbols(symbols);
}

TEST(a_kernel_is_known_by_its_image_and_by_its_symbols)
{
    ck_assert_ptr_eq(arch_of_image(fixture_image_bytes(&(FakeImage){.compression = "gzip"})),
                     &arch_x86_64);
    ck_assert_ptr_eq(arch_of_image(fixture_image_bytes(&(FakeImage){0})), &arch_x86_64);
    ck_assert_ptr_null(arch_of_image(fixture_image_bytes(&(FakeImage){.machine = EM_S390})));
    ck_assert_ptr_null(arch_of_image(test_keep(g_bytes_new_static("\177ELF", 4))));
    ck_assert_ptr_eq(arch_with_symbol("init_top_pgt"), &arch_x86_64);
    ck_assert_ptr_null(arch_with_symbol("swapper_pg_dir"));
}
