#include "host/vm/libvirt/ram.h"
#include "host/arch/x86_64/x86_64.h"
#include "tests/support/test.h"

#define MIB (1024 * 1024)
#define HIGH 0x100000000ULL

TEST(ram_is_found_in_the_systems_view_of_the_memory_map)
{
    g_autoptr(GArray) found = ram_parse_ranges(
        &arch_x86_64,
        "FlatView #0\n AS \"cpu-smm-0\", root: memory\n"
        "  0000000000000000-00000000ffffffff (prio 0, ram): ram-node0\n"
        "FlatView #1\n AS \"memory\", root: system\n"
        "  0000000000000000-00000000000bffff (prio 0, ram): ram-node0\n"
        "  00000000000c0000-00000000000fffff (prio 0, rom): ram-node0 @00000000000c0000\n"
        "  0000000000100000-00000000001fffff (prio 0, ram): ram-node1\n"
        "  00000000fffc0000-00000000ffffffff (prio 0, rom): pc.bios\n"
        "  0000000100000000-000000013fffffff (prio 0, ram): ram-node1 @0000000000100000 KVM\n"
        "FlatView #2\n  0000000200000000-000000023fffffff (prio 0, ram): ram-node1\n");
    const MemoryRange expected[] = {{{0}, MIB}, {{MIB}, MIB}, {{HIGH}, 1024 * MIB}};
    ck_assert_uint_eq(found->len, 3);
    ck_assert_mem_eq(found->data, expected, sizeof(expected));
}
