#include "runner/trace/plan/signature.h"

#include "runner/trace/plan/abi.h"

#include <bpf/btf.h>
#include <string.h>

#define WORD_BYTES 8
#define EVENTS_FOLDER "/sys/kernel/tracing/events"

static const char *const call_registers[] = ABI_CALL_REGISTERS;
static const char *const syscall_registers[] = ABI_SYSCALL_REGISTERS;

static void parameter_clear(void *pointer)
{
    g_free(((Parameter *)pointer)->name);
}

static Signature *signature_new(const char *name)
{
    Signature *signature = g_new0(Signature, 1);
    signature->name = g_strdup(name);
    signature->is_known = TRUE;
    signature->parameters = g_array_new(FALSE, TRUE, sizeof(Parameter));
    g_array_set_clear_func(signature->parameters, parameter_clear);
    return signature;
}

void signature_free(Signature *signature)
{
    g_free(signature->name);
    g_array_unref(signature->parameters);
    g_free(signature);
}

static Parameter *add_parameter(Signature *signature, const char *name, guint32 offset)
{
    guint index = signature->parameters->len;
    Parameter parameter = {name && *name ? g_strdup(name) : g_strdup_printf("arg%u", index),
                           .fetch.offsets = {offset}};
    g_array_append_val(signature->parameters, parameter);
    return &g_array_index(signature->parameters, Parameter, index);
}

guint32 bare_type_id(const struct btf *btf, guint32 type_id)
{
    int id = btf__resolve_type(btf, type_id);
    return id > 0 ? id : 0;
}

static const char *type_name(const struct btf *btf, guint32 type_id)
{
    const char *name = btf__name_by_offset(btf, btf__type_by_id(btf, type_id)->name_off);
    return name ? name : "";
}

static ValueKind pointer_kind(const char *pointee)
{
    return g_str_equal(pointee, "char")          ? VALUE_STRING
           : g_str_equal(pointee, "file")        ? VALUE_FILE
           : g_str_equal(pointee, "task_struct") ? VALUE_TASK
                                                 : VALUE_POINTER;
}

void parameter_set_type(Parameter *parameter, const struct btf *btf, guint32 type_id)
{
    parameter->type_id = bare_type_id(btf, type_id);
    const struct btf_type *type = btf__type_by_id(btf, parameter->type_id);
    gint64 size = btf__resolve_size(btf, parameter->type_id);
    parameter->unusable = NULL;
    if (btf_is_ptr(type)) {
        const char *pointee = type_name(btf, bare_type_id(btf, type->type));
        parameter->type = (ValueType){pointer_kind(pointee), WORD_BYTES};
    } else if (btf_is_array(type) &&
               g_str_equal(type_name(btf, bare_type_id(btf, btf_array(type)->type)), "char")) {
        parameter->type = (ValueType){VALUE_STRING};
        parameter->fetch.kind = TRACE_FETCH_CHARS;
        parameter->fetch.size = size > 0 ? MIN(size, TRACE_PATH_BYTES - 1) : TRACE_PATH_BYTES - 1;
    } else if (size > 0 && size <= WORD_BYTES) {
        gboolean is_signed = btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED
                                              : btf_is_any_enum(type) && btf_kflag(type);
        parameter->type = (ValueType){VALUE_NUMBER, size, is_signed};
    } else {
        parameter->unusable = parameter->type_id ? "is wider than 64 bits" : "is void";
    }
}

/* System calls and tracepoints describe their parameters in C. What is not understood stays. */
static void set_type_from_c(Parameter *parameter, const Types *types, const char *declaration)
{
    g_auto(GStrv) words = g_regex_split_simple("[ *]+", declaration, 0, 0);
    const char *last = "", *star = strchr(declaration, '*');
    for (char **word = words; *word; word++)
        if (**word && !g_strv_contains(YAML_WORDS("const", "__user"), *word))
            last = *word;
    gboolean is_signed = !g_strv_contains((const char **)words, "unsigned");
    guint32 id = types_find(types, BTF_KIND_TYPEDEF, last);
    if (star)
        parameter->type =
            (ValueType){strchr(star + 1, '*') ? VALUE_POINTER : pointer_kind(last), WORD_BYTES};
    else if (g_strv_contains((const char **)words, "long"))
        parameter->type = (ValueType){VALUE_NUMBER, WORD_BYTES, is_signed};
    else if (g_str_equal(last, "int") || g_str_equal(last, "unsigned"))
        parameter->type = (ValueType){VALUE_NUMBER, 4, is_signed};
    else if (id)
        parameter_set_type(parameter, types_btf(types), id);
}

static guint32 register_offset(const Target *target, const char *name)
{
    return types_field(target->types, "pt_regs", name).offset;
}

/* The registers that the task had are behind the only argument. */
static Parameter *add_syscall_parameter(Signature *signature, Target *target, const char *name)
{
    guint index = signature->parameters->len;
    Parameter *parameter = add_parameter(signature, name, register_offset(target, *call_registers));
    parameter->fetch.hops = 1;
    parameter->fetch.offsets[1] = register_offset(target, syscall_registers[index]);
    return parameter;
}

/* BTF has only the wrapper's type. The real ones are in what ftrace keeps for its events. */
static void describe_syscall(Signature *signature, Target *target, const Function *function)
{
    g_auto(Reader) reader = {target};
    g_autofree char *symbol =
        g_strconcat("__syscall_meta_", function->symbol + strlen(ABI_SYSCALL_PREFIX "sys"), NULL);
    VirtAddr meta = reader_symbol(&reader, symbol);
    const Types *types = target->types;
    guint64 count = reader_uint(&reader, meta, types_field(types, "syscall_metadata", "nb_args"));
    VirtAddr names = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "args"));
    VirtAddr kinds = reader_pointer(&reader, meta, types_field(types, "syscall_metadata", "types"));
    signature->is_known = !reader.error && count <= ABI_REGISTER_ARGS;
    for (guint i = 0; i < (signature->is_known ? count : ABI_REGISTER_ARGS); i++) {
        VirtAddr name_at = virt(reader_u64(&reader, virt_add(names, i * WORD_BYTES)));
        VirtAddr kind_at = virt(reader_u64(&reader, virt_add(kinds, i * WORD_BYTES)));
        g_autofree char *name = reader_string(&reader, name_at, 64);
        g_autofree char *kind = reader_string(&reader, kind_at, 128);
        Parameter *parameter = add_syscall_parameter(signature, target, name);
        if (kind && g_utf8_validate(kind, -1, NULL))
            set_type_from_c(parameter, types, kind);
    }
}

static const struct btf_type *find_prototype(const Types *types, const char *function)
{
    const struct btf *btf = types_btf(types);
    guint32 id = types_find(types, BTF_KIND_FUNC, function);
    const struct btf_type *type = id ? btf__type_by_id(btf, btf__type_by_id(btf, id)->type) : NULL;
    return type && btf_is_func_proto(type) ? type : NULL;
}

static void describe_prototype(Signature *signature, Target *target, const struct btf_type *type)
{
    const struct btf *btf = types_btf(target->types);
    gboolean after_wide = FALSE;
    for (guint i = 0; i < btf_vlen(type) && btf_params(type)[i].type; i++) {
        const struct btf_param *declared = &btf_params(type)[i];
        gboolean on_stack = i >= ABI_REGISTER_ARGS;
        const char *holder = on_stack ? ABI_STACK_REGISTER : call_registers[i];
        Parameter *parameter =
            add_parameter(signature, btf__name_by_offset(btf, declared->name_off),
                          register_offset(target, holder));
        /* The return address is on top of the stack. */
        parameter->fetch.hops = on_stack;
        parameter->fetch.offsets[1] = on_stack ? (i - ABI_REGISTER_ARGS + 1) * WORD_BYTES : 0;
        parameter_set_type(parameter, btf, declared->type);
        if (after_wide)
            parameter->unusable = "follows one that is wider than 64 bits";
        after_wide = parameter->unusable != NULL;
    }
    parameter_set_type(&signature->result, btf, type->type);
}

Signature *signature_of_function(Target *target, const Function *function)
{
    Signature *signature = signature_new(function->name);
    signature->result =
        (Parameter){.type = {VALUE_NUMBER, WORD_BYTES, TRUE},
                    .fetch.offsets = {register_offset(target, ABI_RETURN_REGISTER)}};
    /* A copy with a suffix need not take or return what the source says. */
    const struct btf_type *prototype =
        strchr(function->symbol, '.') ? NULL : find_prototype(target->types, function->symbol);
    if (function->is_syscall) {
        describe_syscall(signature, target, function);
    } else if (prototype) {
        describe_prototype(signature, target, prototype);
    } else {
        signature->is_known = FALSE;
        signature->result.type.kind = VALUE_UNKNOWN;
        for (guint i = 0; i < ABI_REGISTER_ARGS; i++)
            add_parameter(signature, NULL, register_offset(target, call_registers[i]));
    }
    return signature;
}

static void *no_such(const char *what, const char *name, const GPtrArray *names, GError **error)
{
    g_autofree char *hint = suggest_names(name, names);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "the kernel has no %s \"%s\"%s", what, name,
                hint);
    return NULL;
}

static void *no_raw_tracepoint(const Target *target, const char *event, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < symbols_count(target->symbols); i++) {
        const char *name = symbols_nth(target->symbols, i).name;
        if (g_str_has_prefix(name, "__tracepoint_"))
            g_ptr_array_add(names, (char *)name + strlen("__tracepoint_"));
    }
    return no_such("raw tracepoint", event, names, error);
}

Signature *signature_of_raw_tracepoint(Target *target, const char *event, GError **error)
{
    const struct btf *btf = types_btf(target->types);
    g_autofree char *handler = g_strconcat("btf_trace_", event, NULL);
    g_autofree char *iterator = g_strconcat("__traceiter_", event, NULL);
    guint32 pointer = bare_type_id(btf, types_find(target->types, BTF_KIND_TYPEDEF, handler));
    const struct btf_type *type = btf__type_by_id(btf, btf__type_by_id(btf, pointer)->type);
    if (!pointer || !type || !btf_is_func_proto(type))
        return no_raw_tracepoint(target, event, error);

    /* Only the iterator's parameters have names. The first is the tracer's own. */
    const struct btf_type *named = find_prototype(target->types, iterator);
    type = named ? named : type;
    Signature *signature = signature_new(event);
    for (guint i = 1; i < btf_vlen(type); i++) {
        const struct btf_param *declared = &btf_params(type)[i];
        const char *name = btf__name_by_offset(btf, declared->name_off);
        parameter_set_type(add_parameter(signature, name, (i - 1) * WORD_BYTES), btf,
                           declared->type);
    }
    return signature;
}

static guint64 match_number(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return g_ascii_strtoull(text, NULL, 10);
}

static void add_field(Signature *signature, const Types *types, const GMatchInfo *match)
{
    g_autofree char *declaration = g_match_info_fetch(match, 1);
    g_autofree char *name = g_match_info_fetch(match, 2);
    g_autofree char *bounds = g_match_info_fetch(match, 3);
    guint64 size = match_number(match, 5);
    Parameter *field = add_parameter(signature, name, match_number(match, 4));
    if (g_str_has_prefix(name, "common_")) {
        field->unusable = "is hidden from BPF; a tracepoint's own fields begin at index 4";
    } else if (g_str_equal(declaration, "__data_loc char[]")) {
        field->type.kind = VALUE_STRING;
        field->fetch.kind = TRACE_FETCH_DATA_LOC;
        field->fetch.size = sizeof(guint32);
    } else if (*bounds && g_str_equal(declaration, "char")) {
        field->type.kind = VALUE_STRING;
        field->fetch.kind = TRACE_FETCH_CHARS;
        field->fetch.size = MIN(size, TRACE_PATH_BYTES - 1);
    } else if (*bounds || !size || size > WORD_BYTES || strstr(declaration, "_loc ")) {
        field->unusable = "is an array";
    } else {
        field->type = (ValueType){VALUE_NUMBER, size, match_number(match, 6) != 0};
        set_type_from_c(field, types, declaration);
    }
}

static void *no_tracepoint(Agent *agent, const PolicyPlace *place, GError **error)
{
    g_autofree char *folder = g_build_filename(EVENTS_FOLDER, place->subsystem, NULL);
    g_autoptr(GPtrArray) entries = agent_list(agent, folder, NULL);
    gboolean has_subsystem = entries != NULL;
    if (!entries && !(entries = agent_list(agent, EVENTS_FOLDER, error)))
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(names, ((AgentEntry *)entries->pdata[i])->name);
    return has_subsystem ? no_such("tracepoint", place->name, names, error)
                         : no_such("subsystem of tracepoints", place->subsystem, names, error);
}

Signature *signature_of_tracepoint(Target *target, Agent *agent, const PolicyPlace *place,
                                   GError **error)
{
    g_autofree char *path =
        g_build_filename(EVENTS_FOLDER, place->subsystem, place->name, "format", NULL);
    g_autoptr(GError) failure = NULL;
    g_autofree char *format = agent_read_text(agent, path, &failure);
    if (g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        return no_tracepoint(agent, place, error);
    if (!format) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    Signature *signature = signature_new(place->name);
    const char *id = strstr(format, "\nID:");
    signature->event_id = id ? g_ascii_strtoull(id + strlen("\nID:"), NULL, 10) : 0;
    g_autoptr(GRegex) regex = g_regex_new("^\\tfield:([ -~]+?) ?(\\w+)(\\[[^];]*\\]|);\\s*"
                                          "offset:(\\d+);\\s*size:(\\d+);\\s*signed:(\\d)",
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, format, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        add_field(signature, target->types, match);
    return signature;
}
