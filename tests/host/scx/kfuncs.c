#include "host/scx/kfuncs.h"
#include "tests/support/test.h"

#include <bpf/btf.h>

static void add_function(struct btf *btf, const char *name, int last_parameter)
{
    int prototype = btf__add_func_proto(btf, 0);
    btf__add_func_param(btf, "last", last_parameter);
    ck_assert_int_gt(btf__add_func(btf, name, BTF_FUNC_STATIC, prototype), 0);
}

static Types *half_tagged_kernel(void)
{
    struct btf *btf = btf__new_empty();
    int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
    int aux = btf__add_ptr(btf, btf__add_const(btf, btf__add_struct(btf, "bpf_prog_aux", 0)));
    add_function(btf, "scx_bpf_missed", aux);
    add_function(btf, "scx_bpf_missed___v2", aux);
    add_function(btf, "scx_bpf_sound", number);
    add_function(btf, "scx_bpf_sound_impl", aux);
    guint32 size;
    const void *raw = btf__raw_data(btf, &size);
    g_autoptr(GBytes) bytes = g_bytes_new(raw, size);
    btf__free(btf);
    return types_new(bytes, NULL);
}

TEST(the_kernel_is_blamed_only_for_a_function_that_it_misdescribes)
{
    static const struct {
        const char *errors, *blamed;
    } cases[] = {
        {"extern (func ksym) 'scx_bpf_missed': func_proto [4] incompatible with kernel [8]",
         "scx_bpf_missed"},
        {"kfunc 'scx_bpf_missed___v2___compat' is referenced but wasn't resolved",
         "scx_bpf_missed___v2"},
        {"cannot find function scx_bpf_missed___v2_impl in BTF", "scx_bpf_missed___v2"},
        {"extern (func ksym) 'scx_bpf_sound': func_proto [4] incompatible with kernel [8]", NULL},
        {"kfunc 'scx_bpf_unknown' is referenced but wasn't resolved", NULL},
        {"; scx_bpf_missed(1);\nR1 invalid mem access", NULL},
    };
    g_autoptr(Types) types = half_tagged_kernel();
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *blamed = kfuncs_find_uncallable(types, cases[i].errors);
        ck_assert_pstr_eq(blamed, cases[i].blamed);
    }
    ck_assert_uint_eq(kfuncs_count_uncallable(types), 2);
}
