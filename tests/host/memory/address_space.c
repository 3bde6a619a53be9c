#include "host/kernel/reader.h"
#include "tests/support/fake/kernel.h"
#include "tests/support/test.h"

#define PAGE 4096

static guint8 *fill(FakeKernel *fake, VirtAddr addr, size_t size)
{
    guint8 *bytes = test_keep(g_malloc(size));
    for (size_t i = 0; i < size; i++)
        bytes[i] = 1 + (i * 7 + i / 251) % 255;
    fake_write(fake, addr, bytes, size);
    return bytes;
}

TEST_EACH(reads_at_any_alignment_across_scattered_pages, "4", "5")
{
    FakeKernel *fake = fake_kernel_new_paged(1, param[0] - '0');
    VirtAddr base = fake_alloc_pages(fake, 4);
    guint8 *expected = fill(fake, base, 4 * PAGE);
    Target *target = fake_target(fake);
    ck_assert_int_eq(target->paging.levels, param[0] - '0');

    PhysAddr first, second;
    ck_assert(address_space_translate(target->space, base, &first, NULL));
    ck_assert(address_space_translate(target->space, virt_add(base, PAGE), &second, NULL));
    ck_assert_uint_ne(second.value, first.value + PAGE);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 500; i++) {
        guint offset = g_rand_int_range(random, 0, 4 * PAGE);
        guint size = g_rand_int_range(random, 1, 4 * PAGE - offset + 1);
        g_autofree guint8 *copy = g_malloc(size);
        ck_assert(address_space_read(target->space, virt_add(base, offset), copy, size, NULL));
        ck_assert(memcmp(copy, expected + offset, size) == 0);
    }
}

TEST(a_read_into_an_unmapped_page_fails_whole_and_names_the_address)
{
    FakeKernel *fake = fake_kernel_new(1);
    VirtAddr base = fake_alloc_pages(fake, 1);
    guint8 copy[16];
    g_autoptr(GError) error = NULL;
    ck_assert(
        !address_space_read(fake_target(fake)->space, virt_add(base, PAGE - 15), copy, 16, &error));
    ck_assert(g_error_matches(error, HOST_ERROR, HOST_ERROR_FAULT));
    assert_contains(error->message, test_format(ADDR_FORMAT, base.value + PAGE));
}

TEST(strings_end_just_before_an_unmapped_page)
{
    FakeKernel *fake = fake_kernel_new(1);
    VirtAddr base = fake_alloc_pages(fake, 2);
    guint8 *text = fill(fake, base, 2 * PAGE);
    text[2 * PAGE - 1] = 0;
    fake_write(fake, base, text, 2 * PAGE);
    AddressSpace *space = fake_target(fake)->space;
    for (guint offset = 1; offset < 2 * PAGE; offset += offset < 2 * PAGE - 300 ? 97 : 1) {
        g_autofree char *read =
            address_space_read_string(space, virt_add(base, offset), 3 * PAGE, NULL);
        ck_assert(g_strcmp0(read, (char *)text + offset) == 0);
    }
    g_autofree char *cut = address_space_read_string(space, base, 5, NULL);
    ck_assert_uint_eq(strlen(cut), 5);

    fake_write(fake, virt_add(base, 2 * PAGE - 1), "x", 1);
    ck_assert_ptr_null(address_space_read_string(space, base, 3 * PAGE, NULL));
}

TEST(an_address_that_is_not_canonical_is_a_fault)
{
    FakeKernel *fake = fake_kernel_new(1);
    VirtAddr mapped = fake_alloc(fake, 8);
    guint64 value;
    AddressSpace *space = fake_target(fake)->space;
    ck_assert(address_space_read(space, mapped, &value, 8, NULL));
    ck_assert(!address_space_read(space, virt(mapped.value ^ 1ULL << 60), &value, 8, NULL));
}

TEST(a_list_stops_at_a_cycle_and_at_its_limit)
{
    FakeKernel *fake = fake_kernel_new(1);
    fake_struct(fake, "item", "u64 value; list_head link");
    VirtAddr head = fake_new(fake, "list_head"), links[9];
    fake_list_init(fake, head);
    for (guint i = 0; i < G_N_ELEMENTS(links); i++) {
        links[i] = fake_member(fake, fake_new(fake, "item"), "item", "link");
        fake_list_append(fake, head, links[i]);
    }
    Field link = fake_field(fake, "item", "link");
    g_auto(Reader) reader = {fake_target(fake)};
    g_autoptr(GArray) whole = reader_list(&reader, head, link, 9);
    ck_assert(whole->len == 9 && !reader.error);
    g_autoptr(GArray) cut = reader_list(&reader, head, link, 8);
    assert_contains(reader.error->message, "too long");

    reader_clear(&reader);
    fake_write(fake, links[8], &links[3], 8);
    g_autoptr(GArray) cyclic = reader_list(&reader, head, link, 1000000);
    assert_contains(reader.error->message, "cycle");
    ck_assert_uint_lt(cyclic->len, 40);
}

TEST(fields_are_found_by_alternative_names_and_decoded)
{
    typedef struct {
        Field parent, level, missing;
        Constant on;
    } Layout;
    static const FieldSpec specs[] = {
        REQUIRED(Layout, parent, "node", "inner.__parent", "inner.parent"),
        REQUIRED(Layout, level, "node", "level"),
        OPTIONAL(Layout, missing, "node", "gone"),
        REQUIRED_CONSTANT(Layout, on, "ON"),
    };
    static const FieldSpec lacking[] = {REQUIRED(Layout, parent, "node", "gone")};
    FakeKernel *fake = fake_kernel_new(1);
    fake_struct(fake, "inner", "u32 pad; ptr parent");
    fake_struct(fake, "node", "u32 flag:3; s32 level:5; inner inner");
    fake_enum(fake, "switch", "OFF ON=8");
    VirtAddr node = fake_new(fake, "node");
    fake_write(fake, node, &(guint8){0xf5}, 1);
    g_auto(Reader) reader = {fake_target(fake)};

    Layout layout;
    ck_assert(LAYOUT_RESOLVE(reader.target->types, specs, &layout, NULL));
    ck_assert_int_eq(layout.parent.offset, 16);
    ck_assert(!layout.missing.present && layout.on.value == 8);
    ck_assert_int_eq(reader_int(&reader, node, layout.level), -2);
    g_autoptr(GError) error = NULL;
    ck_assert(!LAYOUT_RESOLVE(reader.target->types, lacking, &layout, &error));
    assert_contains(error->message, "node.gone");
}

TEST(symbols_move_with_the_text_unless_they_are_absolute)
{
    const char text[] = "0000000000031000 A runqueues\nffffffff9a000000 T _text\n"
                        "ffffffff9a000100 t twin\nffffffff9a000200 T twin\n"
                        "ffffffff9a000300 B _end\nffffffffc0000000 t helper\t[module]\n";
    g_autoptr(GBytes) kallsyms = g_bytes_new_static(text, strlen(text));
    g_autoptr(GBytes) table = symbols_encode(kallsyms, virt(0xffffffff9a000000), NULL);
    g_autoptr(Symbols) symbols = symbols_new(table, virt(0xffffffff81000000), NULL);
    VirtAddr addr;
    ck_assert(symbols_lookup(symbols, "runqueues", &addr, NULL) && addr.value == 0x31000);
    ck_assert(symbols_lookup(symbols, "twin", &addr, NULL) && addr.value == 0xffffffff81000200);
    ck_assert(!symbols_lookup(symbols, "helper", &addr, NULL));
    Symbol found;
    ck_assert(symbols_at(symbols, virt(0xffffffff81000180), &found));
    ck_assert(found.addr.value == 0xffffffff81000100 && found.size_bytes == 0x100);

    for (gsize i = 0, size = g_bytes_get_size(table); i < size; i++) {
        guint8 *copy = g_memdup2(g_bytes_get_data(table, NULL), size);
        copy[i] ^= 0x40;
        g_autoptr(GBytes) damaged = g_bytes_new_take(copy, size);
        ck_assert_ptr_null(symbols_new(damaged, virt(0), NULL));
    }
}
