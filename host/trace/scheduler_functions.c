#include "host/trace/scheduler_functions.h"

#include "host/trace/private.h"

#include <linux/bpf.h>

#define OPERATIONS "sched_ext_ops" /* the other forms of the table begin alike */
#define FUNCTIONS_MAX 256          /* in one program */
#define NAME_BYTES_MAX 128

typedef struct {
    Field aux, table, operation, functions, count;
} ProgramLayout;

static const FieldSpec program_fields[] = {
    REQUIRED(ProgramLayout, aux, "bpf_prog", "aux"),
    REQUIRED(ProgramLayout, table, "bpf_prog_aux", "attach_btf_id"),
    REQUIRED(ProgramLayout, operation, "bpf_prog_aux", "attach_func_name"),
    REQUIRED(ProgramLayout, functions, "bpf_prog_aux", "func_info"),
    REQUIRED(ProgramLayout, count, "bpf_prog_aux", "func_info_cnt"),
};

static void function_clear(void *pointer)
{
    SchedulerFunction *function = pointer;
    g_free(function->operation);
    g_clear_pointer(&function->parameters, g_array_unref);
}

/* The type of the table of operations that @program is a callback in, or 0. */
static guint32 table_of(Reader *reader, const ProgramLayout *layout, const BpfProgram *program)
{
    guint32 table =
        reader_uint(reader, reader_pointer(reader, program->addr, layout->aux), layout->table);
    return g_str_equal(program->type_name, "struct_ops") &&
                   g_str_has_prefix(type_name(reader->target->types, table), OPERATIONS)
               ? table
               : 0;
}

/* The table has only the parameters' types. Their names are in the kernel's stub of the operation.
 */
static void describe_callback(SchedulerFunction *function, const Types *kernel, guint32 table)
{
    TypeMember member = {0};
    type_find_member(kernel, table, function->operation, &member);
    guint32 prototype = type_element(kernel, member.type), stub = 0;
    function->parameters = type_parameters(kernel, prototype);
    function->result = type_element(kernel, prototype);

    const char *const affixes[][3] = {
        {type_name(kernel, table), "__", ""}, {OPERATIONS, "__", ""}, {"", "", "_stub"}};
    for (guint i = 0; i < G_N_ELEMENTS(affixes) && !stub; i++) {
        g_autofree char *name =
            g_strconcat(affixes[i][0], affixes[i][1], function->operation, affixes[i][2], NULL);
        stub = types_find_prototype(kernel, name);
    }
    g_autoptr(GArray) named = type_parameters(kernel, stub);
    for (guint i = 0; named->len == function->parameters->len && i < named->len; i++) {
        const char *name = g_array_index(named, TypeMember, i).name;
        g_array_index(function->parameters, TypeMember, i).name = name;
        function->has_arena_parameter |= strstr(name, "__arena") != NULL;
    }
}

static void add_functions(GArray *functions, Reader *reader, const ProgramLayout *layout,
                          const BpfProgram *program, const Types *types)
{
    struct bpf_func_info records[FUNCTIONS_MAX];
    VirtAddr aux = reader_pointer(reader, program->addr, layout->aux);
    guint64 count = reader_uint(reader, aux, layout->count);
    count = MIN(count, FUNCTIONS_MAX);
    if (count)
        reader_bytes(reader, reader_pointer(reader, aux, layout->functions), records,
                     count * sizeof *records);
    guint32 table = table_of(reader, layout, program);
    for (guint i = 0; i < count && !reader->error; i++) {
        SchedulerFunction function = {.program_id = program->id,
                                      .code = program->code,
                                      .types = types,
                                      .name = type_name(types, records[i].type_id)};
        if (i == 0 && table)
            function.operation = reader_string(
                reader, reader_pointer(reader, aux, layout->operation), NAME_BYTES_MAX);
        if (function.operation)
            describe_callback(&function, reader->target->types, table);
        g_array_append_val(functions, function);
    }
}

GArray *scheduler_functions_read(BpfView *view, GError **error)
{
    g_auto(Reader) reader = {.target = bpf_view_target(view)};
    ProgramLayout layout;
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, error);
    if (!programs || !LAYOUT_RESOLVE(reader.target->types, program_fields, &layout, error))
        return NULL;
    VirtAddr btf = virt(0);
    for (guint i = programs->len; i-- > 0 && !btf.value;)
        if (table_of(&reader, &layout, programs->pdata[i]))
            btf = ((const BpfProgram *)programs->pdata[i])->btf;
    const Types *types = btf.value ? bpf_view_btf(view, btf) : NULL;
    if (!types)
        reader_fail(&reader, HOST_ERROR_MISSING, "no sched_ext scheduler is loaded");

    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(SchedulerFunction));
    g_array_set_clear_func(functions, function_clear);
    for (guint i = 0; i < programs->len && !reader.error; i++)
        if (((const BpfProgram *)programs->pdata[i])->btf.value == btf.value)
            add_functions(functions, &reader, &layout, programs->pdata[i], types);
    return reader_check(&reader, error) ? g_steal_pointer(&functions) : NULL;
}

Signature *signature_of_scheduler_function(const Types *kernel, const SchedulerFunction *function)
{
    Signature *signature = signature_new(function->name);
    const Types *types = function->operation ? kernel : function->types;
    guint32 prototype = types_find_prototype(function->types, function->name);
    g_autoptr(GArray) declared =
        function->operation ? g_array_ref(function->parameters) : type_parameters(types, prototype);
    guint room = function->operation ? G_MAXUINT : G_N_ELEMENTS(((TraceBpfCall *)NULL)->args);
    for (guint i = 0; i < MIN(declared->len, room); i++) {
        const TypeMember *own = &g_array_index(declared, TypeMember, i);
        Parameter *parameter = signature_add(signature, own->name, offsetof(TraceBpfCall, args));
        /* A callback's program has one argument, which points to those of the operation. */
        parameter->fetch.hops = function->operation != NULL;
        parameter->fetch.offsets[parameter->fetch.hops] += i * WORD_BYTES;
        parameter_set_type(parameter, types, own->type);
    }
    signature->result.fetch.offsets[0] = offsetof(TraceBpfCall, result);
    parameter_set_type(&signature->result, types,
                       function->operation ? function->result : type_element(types, prototype));
    return signature;
}
