/* What real kernels hold is checked against bpftool, in vm/sched. These are the cases that a real
 * kernel cannot be made to show. */
#include "host/bpf/entries.h"
#include "host/bpf/globals.h"
#include "runner/inspect/bpf/render.h"
#include "tests/support/fake/kernel.h"
#include "tests/support/test.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/bpf.h>

#define BUCKETS 4
#define WILD 0xdead000000000100

typedef struct {
    FakeKernel *fake;
    VirtAddr top, leaves[2]; /* a two-level xarray */
    VirtAddr hash, buckets, elements[3];
    VirtAddr section, btf;
} Guest;

static void declare_types(FakeKernel *fake)
{
    fake_struct(fake, "xarray", "ptr xa_head");
    fake_struct(fake, "idr", "xarray idr_rt; u32 idr_base");
    fake_struct(fake, "xa_node", "u8 shift; ptr slots[64]");
    fake_struct(fake, "btf", "ptr data; u32 data_size; u32 id");
    fake_struct(fake, "bpf_map",
                "u32 map_type; u32 key_size; u32 value_size; u32 max_entries; u32 id; ptr btf; "
                "u32 btf_key_type_id; u32 btf_value_type_id; char name[16]");
    fake_struct(fake, "bpf_array", "bpf_map map; u64 value[8]");
    fake_struct(fake, "bpf_htab", "bpf_map map; ptr buckets; u32 n_buckets");
    fake_struct(fake, "hlist_nulls_head", "ptr first");
    fake_struct(fake, "hlist_nulls_node", "ptr next");
    fake_struct(fake, "bucket", "u64 lock; hlist_nulls_head head");
    fake_struct(fake, "htab_elem", "u64 hash; hlist_nulls_node hash_node; u64 key; u64 value");
    fake_enum(fake, "bpf_map_type", "BPF_MAP_TYPE_HASH=1 BPF_MAP_TYPE_ARRAY=2");
}

static void set_slot(Guest *guest, VirtAddr node, guint index, guint64 value)
{
    VirtAddr slots = fake_member(guest->fake, node, "xa_node", "slots");
    fake_write(guest->fake, virt_add(slots, index * sizeof value), &value, sizeof value);
}

static VirtAddr add_map(Guest *guest, const char *type, BpfMap map, const char *name)
{
    FakeKernel *fake = guest->fake;
    VirtAddr addr = fake_new(fake, type);
    fake_set(fake, addr, "bpf_map", "id", map.id);
    fake_set(fake, addr, "bpf_map", "map_type", map.type);
    fake_set(fake, addr, "bpf_map", "key_size", 4);
    fake_set(fake, addr, "bpf_map", "value_size", map.value_size);
    fake_set(fake, addr, "bpf_map", "max_entries", map.max_entries);
    fake_write(fake, fake_member(fake, addr, "bpf_map", "name"), name, strlen(name));
    set_slot(guest, guest->leaves[map.id / 64], map.id % 64, addr.value);
    return addr;
}

static guint64 link_of(const Guest *guest, guint element)
{
    return fake_member(guest->fake, guest->elements[element], "htab_elem", "hash_node").value;
}

/* Keys 30, 20 and 10, in one chain, each with its square. */
static void add_hash(Guest *guest)
{
    FakeKernel *fake = guest->fake;
    BpfMap map = {.id = 3, .type = BPF_MAP_TYPE_HASH, .value_size = 2, .max_entries = 1000000};
    guest->hash = add_map(guest, "bpf_htab", map, "squares");
    guest->buckets = fake_alloc(fake, BUCKETS * fake_field(fake, "bucket", "").size);
    fake_set(fake, guest->hash, "bpf_htab", "buckets", guest->buckets.value);
    fake_set(fake, guest->hash, "bpf_htab", "n_buckets", BUCKETS);
    for (guint i = 0; i < 3; i++) {
        guint key = 10 * (i + 1);
        guest->elements[i] = fake_new(fake, "htab_elem");
        fake_set(fake, guest->elements[i], "htab_elem", "key", key);
        fake_set(fake, guest->elements[i], "htab_elem", "value", key * key);
        fake_set(fake, guest->elements[i], "htab_elem", "hash_node.next",
                 i ? link_of(guest, i - 1) : 1);
    }
    fake_set(fake, guest->buckets, "bucket", "head.first", link_of(guest, 2));
}

/* int first = 1; struct totals {int low; int counts[2];} totals = {2, {3, -4}};
 * The BTF lists the latter @copies times. */
static void add_section(Guest *guest, guint copies)
{
    FakeKernel *fake = guest->fake;
    static const gint32 values[] = {1, 2, 3, -4};
    struct btf *btf = btf__new_empty();
    int integer = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
    int counts = btf__add_array(btf, integer, integer, 2);
    int record = btf__add_struct(btf, "totals", 12);
    btf__add_field(btf, "low", integer, 0, 0);
    btf__add_field(btf, "counts", counts, 32, 0);
    int first = btf__add_var(btf, "first", BTF_VAR_GLOBAL_ALLOCATED, integer);
    int totals = btf__add_var(btf, "totals", BTF_VAR_GLOBAL_ALLOCATED, record);
    int section = btf__add_datasec(btf, ".data", sizeof values);
    btf__add_datasec_var_info(btf, first, 0, 4);
    for (guint i = 0; i < copies; i++)
        btf__add_datasec_var_info(btf, totals, 4, 12);

    guint32 size;
    const void *raw = btf__raw_data(btf, &size);
    VirtAddr data = fake_alloc(fake, size);
    fake_write(fake, data, raw, size);
    btf__free(btf);
    guest->btf = fake_new(fake, "btf");
    fake_set(fake, guest->btf, "btf", "data", data.value);
    fake_set(fake, guest->btf, "btf", "data_size", size);

    BpfMap map = {.id = 70, .type = BPF_MAP_TYPE_ARRAY, .value_size = 16, .max_entries = 1};
    guest->section = add_map(guest, "bpf_array", map, "\033mine.data");
    fake_set(fake, guest->section, "bpf_map", "btf", guest->btf.value);
    fake_set(fake, guest->section, "bpf_map", "btf_value_type_id", section);
    fake_write(fake, fake_member(fake, guest->section, "bpf_array", "value"), values,
               sizeof values);
}

static Guest guest_new(void)
{
    Guest guest = {fake_kernel_new(2)};
    FakeKernel *fake = guest.fake;
    declare_types(fake);
    guest.top = fake_new(fake, "xa_node");
    fake_set(fake, guest.top, "xa_node", "shift", 6);
    fake_set(fake, fake_symbol(fake, "map_idr", 16), "idr", "idr_rt.xa_head", guest.top.value + 2);
    for (guint i = 0; i < 2; i++) {
        guest.leaves[i] = fake_new(fake, "xa_node");
        set_slot(&guest, guest.top, i, guest.leaves[i].value + 2);
    }
    set_slot(&guest, guest.leaves[0], 9, 0x402); /* the marker of a slot that has moved */
    add_hash(&guest);
    add_section(&guest, 1);
    return guest;
}

/* The text of one map or, with NULL, of all; or else the error. */
static char *shown(const Guest *guest, const char *name)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Target *target = fake_target(guest->fake);
    if (!(name ? render_map(target, name, 10, &(SectionOut){.text = text}, &error)
               : render_maps(target, 10, &(SectionOut){.text = text}, &error))) {
        ck_assert_uint_eq(text->len, 0);
        g_string_printf(text, "error: %s", error->message);
    }
    return test_keep(g_string_free(text, FALSE));
}

TEST(maps_are_found_by_id_name_and_section)
{
    Guest guest = guest_new();
    ck_assert_str_eq(shown(&guest, "squares"), "map 3, squares (hash):\n"
                                               "  [<bytes 0a000000>] = <bytes 6400>\n"
                                               "  [<bytes 14000000>] = <bytes 9001>\n"
                                               "  [<bytes 1e000000>] = <bytes 8403>\n");
    ck_assert_str_eq(shown(&guest, "3"), shown(&guest, "squares"));
    assert_contains(shown(&guest, ".data"), "{first = 1, totals = {low = 2, counts = {3, -4}}}");
    assert_contains(shown(&guest, "sqares"), "did you mean \"squares\"?");
    assert_lacks(shown(&guest, NULL), "\033");

    g_autoptr(BpfView) view = bpf_view_new(fake_target(guest.fake), NULL);
    g_autoptr(BpfMap) map = bpf_view_map(view, 70, NULL);
    ck_assert_uint_eq(map->addr.value, guest.section.value);
    ck_assert_ptr_null(bpf_view_map(view, 9, NULL));
    ck_assert_ptr_null(bpf_view_map(view, 64 * 64 + 70, NULL));
}

TEST(parts_of_globals_are_found_by_path)
{
    Guest guest = guest_new();
    static const char *const cases[][2] = {
        {"first", "first = 1\n"},
        {"totals.counts[1]", "totals.counts[1] = -4\n"},
        {"totals.counts", "totals.counts = {3, -4}\n"},
        {"totals.counts[2]", "error: totals.counts, of type int[2], has no [2]"},
        {"totals.counts[-1]", "error: totals.counts, of type int[2], has no [-1]"},
        {"totals.high", "error: totals, of type struct totals, has no .high"},
        {"totals.", "error: totals, of type struct totals, has no ."},
        {"first[0]", "error: first, of type int, has no [0]"},
        {"", "error: there is no map or global variable \"\""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_str_eq(shown(&guest, cases[i][0]), cases[i][1]);
}

TEST(one_entry_is_found_by_its_key)
{
    Guest guest = guest_new();
    static const char *const cases[][2] = {
        {"squares 20", "squares[20] = 400\n"},
        {"squares  0x1e", "squares[0x1e] = 900\n"},
        {"squares <bytes 0a000000>", "squares[<bytes 0a000000>] = 100\n"},
        {"squares 21", "error: the map squares has no entry for 21"},
        {"squares 4294967316", "error: the map squares has no entry for 4294967316"},
        {"first 0", "error: first is a variable, so it takes no key"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_str_eq(shown(&guest, cases[i][0]), cases[i][1]);
    assert_contains(shown(&guest, ".data 1"), "has the indexes 0 to 0, and no \"1\"");
}

TEST(a_damaged_hash_costs_only_itself)
{
    Guest guest = guest_new();
    fake_set(guest.fake, guest.elements[0], "htab_elem", "hash_node.next", link_of(&guest, 1));
    g_autoptr(GString) text = g_string_new(NULL);
    ck_assert(render_maps(fake_target(guest.fake), 100, &(SectionOut){.text = text}, NULL));
    assert_contains(text->str, "map 3 has a cycle");
    assert_contains(text->str, "first = 1");

    fake_set(guest.fake, guest.elements[1], "htab_elem", "hash_node.next", WILD);
    assert_contains(shown(&guest, "squares"), "<bytes 8403>");
    assert_contains(shown(&guest, "squares"), "0xdead");
    fake_set(guest.fake, guest.hash, "bpf_htab", "n_buckets", G_MAXUINT32);
    assert_contains(shown(&guest, "squares"), "more than 16777216 buckets");
    fake_set(guest.fake, guest.hash, "bpf_map", "value_size", G_MAXUINT32);
    assert_contains(shown(&guest, "squares"), "values of 4294967295, which cannot be read");
}

TEST(damaged_btf_leaves_the_bytes)
{
    Guest guest = guest_new();
    libbpf_set_print(NULL);
    fake_set(guest.fake, guest.btf, "btf", "data_size", 30);
    assert_contains(shown(&guest, NULL), "global variables: the BTF of map 70 is damaged");
    assert_contains(shown(&guest, "70"), "[0] = <bytes 010000000200000003000000fcffffff>");
}

TEST(variables_that_overlap_are_not_read)
{
    Guest guest = guest_new();
    add_section(&guest, 2);
    assert_contains(shown(&guest, NULL), "global variables: the variables of map 70 overlap");
}

TEST(a_cyclic_table_of_maps_is_refused)
{
    Guest guest = guest_new();
    set_slot(&guest, guest.leaves[1], 6, guest.top.value + 2);
    assert_contains(shown(&guest, NULL), "error: the table of BPF objects has a cycle");
    g_autoptr(BpfView) view = bpf_view_new(fake_target(guest.fake), NULL);
    ck_assert_ptr_null(bpf_view_map(view, 70, NULL));
}

TEST(random_damage_gives_text_or_an_error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    Guest guest = guest_new();
    const VirtAddr places[] = {guest.hash,    guest.buckets, guest.elements[1],
                               guest.section, guest.btf,     guest.top};
    libbpf_set_print(NULL);
    guint changed = 0;
    const char *sound = shown(&guest, NULL);
    for (guint round = 0; round < 1000; round++) {
        VirtAddr place = places[g_rand_int_range(random, 0, G_N_ELEMENTS(places))];
        VirtAddr byte = virt_add(place, g_rand_int_range(random, 0, 64));
        guint8 old, damage = g_rand_int(random);
        ck_assert(address_space_read(fake_target(guest.fake)->space, byte, &old, 1, NULL));
        fake_write(guest.fake, byte, &damage, 1);
        const char *text = shown(&guest, NULL);
        ck_assert(g_utf8_validate(text, -1, NULL));
        changed += strcmp(text, sound) != 0;
        fake_write(guest.fake, byte, &old, 1);
    }
    ck_assert_uint_gt(changed, 200);
}
