#include "host/kernel/symbols.h"
#include "tests/support/test.h"

#include <string.h>

#define TEXT 0xffffffff81000000

static guint64 offset_of(const Symbols *symbols, const char *name)
{
    VirtAddr addr;
    ck_assert_msg(symbols_lookup(symbols, name, &addr, NULL), "%s is missing", name);
    return addr.value - TEXT;
}

TEST(a_symbol_that_lto_renamed_has_its_name_in_the_source)
{
    const char text[] = "ffffffff81000000 T _text\n"
                        "ffffffff81000100 T scx_root.llvm.17413853092264531201\n"
                        "ffffffff81000200 t scx_root.cold\n"
                        "ffffffff81000300 T twin.llvm.5\n"
                        "ffffffff81000400 T twin\n"
                        "ffffffff81000500 t pick.llvm.77.cold\n"
                        "ffffffff81000600 t other.llvm.x\n"
                        "ffffffff81000700 B _end\n";
    g_autoptr(GBytes) kallsyms = g_bytes_new_static(text, strlen(text));
    g_autoptr(GBytes) table = symbols_encode(kallsyms, virt(TEXT), NULL);
    g_autoptr(Symbols) symbols = symbols_new(table, virt(TEXT), NULL);
    ck_assert_uint_eq(offset_of(symbols, "scx_root"), 0x100);
    ck_assert_uint_eq(offset_of(symbols, "twin"), 0x400);
    ck_assert_uint_eq(offset_of(symbols, "pick.cold"), 0x500);
    ck_assert_uint_eq(offset_of(symbols, "other.llvm.x"), 0x600);
    Symbol found;
    ck_assert(symbols_at(symbols, virt(TEXT + 0x180), &found));
    ck_assert_str_eq(found.name, "scx_root");
}
