#include "host/base/files.h"
#include "host/btf/layout.h"
#include "host/btf/value.h"
#include "kernels/image/elf.h"
#include "tests/support/test.h"

static GBytes *raw_bytes(const struct btf *btf)
{
    guint32 size;
    const void *raw = btf__raw_data(btf, &size);
    return test_keep(g_bytes_new(raw, size));
}

enum { INT_ID = 1 };

static struct btf *small_kernel(void)
{
    struct btf *btf = test_keep(btf__new_empty());
    btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
    btf__add_struct(btf, "device", 8);
    btf__add_field(btf, "id", INT_ID, 32, 0);
    btf__add_struct(btf, "queue", 64);
    btf__add_field(btf, "depth", INT_ID, 64, 0);
    btf__add_enum(btf, "state", 4);
    btf__add_enum_value(btf, "STATE_UP", 3);
    return btf;
}

static struct btf *small_module(struct btf *kernel)
{
    struct btf *btf = test_keep(btf__new_empty_split(kernel));
    int device = btf__add_typedef(btf, "device_t", btf__find_by_name(kernel, "device"));
    btf__add_struct(btf, "queue", 16);
    btf__add_field(btf, "owner", device, 64, 0);
    btf__add_enum(btf, "mode", 4);
    btf__add_enum_value(btf, "MODE_FAST", 7);
    int prototype = btf__add_func_proto(btf, INT_ID);
    btf__add_func_param(btf, "device", device);
    btf__add_func(btf, "probe", BTF_FUNC_STATIC, prototype);
    return btf;
}

TEST(a_module_continues_its_kernel_and_comes_first)
{
    struct btf *base = small_kernel();
    g_autoptr(Types) kernel = types_new(raw_bytes(base), NULL);
    g_autoptr(Types) module = types_new_module(kernel, raw_bytes(small_module(base)), NULL);
    ck_assert_uint_eq(type_size(module, types_find(module, BTF_KIND_STRUCT, "queue")), 16);
    ck_assert_uint_eq(type_size(kernel, types_find(kernel, BTF_KIND_STRUCT, "queue")), 64);
    ck_assert_uint_eq(types_field(module, "queue", "owner.id").offset, 12);
    ck_assert_uint_eq(types_field(module, "queue", "depth").offset, 8);
    ck_assert(!types_field(kernel, "queue", "owner").present);
    ck_assert_int_eq(types_constant(module, "MODE_FAST").value, 7);
    ck_assert_int_eq(types_constant(module, "STATE_UP").value, 3);
    ck_assert(!types_constant(kernel, "MODE_FAST").present);

    g_autoptr(Types) derived = types_new_derived(module, NULL);
    guint32 prototype = types_find_prototype(derived, "probe");
    ck_assert_str_eq(test_keep(type_spell(derived, type_pointer_to(derived, prototype))),
                     "int (*)(device_t)");
}

TEST(a_bpf_object_describes_its_variables_and_maps)
{
    g_autoptr(GBytes) file = files_map(test_build_path("guest/schedulers/vtime.bpf.o"), NULL);
    g_autoptr(GBytes) btf = elf_file_section(file, ".BTF");
    g_autoptr(Types) types = types_new(btf, NULL);
    gboolean per_cpu;
    guint32 slice = types_find_variable(types, "slice_us", &per_cpu);
    ck_assert_str_eq(test_keep(type_spell(types, slice)), "const volatile __u64");
    ck_assert(!per_cpu && type_is_integer(types, slice) && !type_is_signed(types, slice));

    TypeMember map, value;
    ck_assert(
        type_find_member(types, types_find(types, BTF_KIND_DATASEC, ".maps"), "accounts", &map));
    ck_assert(type_find_member(types, map.type, "value", &value));
    guint64 numbers[] = {1, 2, 3, 4, 5};
    TypedValue account = {.types = types,
                          .type_id = type_element(types, value.type),
                          .bytes = numbers,
                          .size = sizeof numbers};
    assert_contains(test_keep(typed_value_text(&account, NULL)), "vtime = 1, lead = 2");
    ck_assert_uint_eq(types_field(types, "account", "lead").offset, 8);
}

TEST(a_forward_declaration_resolves_to_the_largest_definition)
{
    struct btf *btf = small_kernel();
    btf__add_struct(btf, "device", 32);
    int known = btf__add_const(btf, btf__add_fwd(btf, "device", BTF_FWD_STRUCT));
    int unknown = btf__add_fwd(btf, "other", BTF_FWD_STRUCT);
    g_autoptr(Types) types = types_new(raw_bytes(btf), NULL);
    ck_assert_uint_eq(type_size(types, known), 32);
    ck_assert_int_eq(type_kind(types, unknown), BTF_KIND_FWD);
}

TEST(types_that_hold_themselves_come_to_an_end)
{
    struct btf *btf = small_kernel();
    int circle = btf__add_typedef(btf, "circle", (int)btf__type_cnt(btf));
    int nest = btf__add_array(btf, INT_ID, (int)btf__type_cnt(btf), 1);
    int self = btf__add_union(btf, "self", 4);
    for (guint i = 0; i < 100; i++)
        btf__add_field(btf, NULL, self, 0, 0);
    g_autoptr(Types) types = types_new(raw_bytes(btf), NULL);
    ck_assert_uint_eq(type_resolve(types, circle), 0);
    ck_assert_uint_eq(type_resolve(types, 9999), 0);
    ck_assert_uint_eq(type_size(types, nest), 0);
    ck_assert(!types_field(types, "self", "absent").present);
}

TEST(a_member_outside_its_struct_is_absent)
{
    struct btf *btf = small_kernel();
    int wraps = btf__add_array(btf, INT_ID, INT_ID, 1 << 30);
    btf__add_struct(btf, "damaged", 8);
    btf__add_field(btf, "inside", INT_ID, 32, 0);
    btf__add_field(btf, "outside", INT_ID, 64, 0);
    btf__add_field(btf, "huge", wraps, 0, 0);
    g_autoptr(Types) types = types_new(raw_bytes(btf), NULL);
    ck_assert(types_field(types, "damaged", "inside").present);
    ck_assert(!types_field(types, "damaged", "outside").present);
    ck_assert(!types_field(types, "damaged", "huge").present);
}

TEST(a_damaged_module_is_refused_or_stays_within_bounds)
{
    struct btf *base = small_kernel();
    g_autoptr(Types) kernel = types_new(raw_bytes(base), NULL);
    gsize size;
    const void *sound = g_bytes_get_data(raw_bytes(small_module(base)), &size);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    guint parsed = 0, rounds = 2000;
    for (guint round = 0; round < rounds; round++) {
        guint8 *raw = g_memdup2(sound, size);
        raw[g_rand_int_range(random, 0, (gint32)size)] =
            g_rand_int_range(random, 0, round % 2 ? 12 : 256);
        g_autoptr(GBytes) damaged = g_bytes_new_take(raw, size);
        g_autoptr(GError) error = NULL;
        g_autoptr(Types) module = types_new_module(kernel, damaged, &error);
        if (!module) {
            assert_contains(error->message, "the module's BTF");
            continue;
        }
        parsed++;
        Field field = types_field(module, "queue", "owner.id");
        ck_assert_uint_le(field.offset + field.size, types_field(module, "queue", "").size);
        ck_assert(types_constant(module, "STATE_UP").present);
    }
    assert_between(parsed, 0.3 * rounds, 0.95 * rounds);
}
