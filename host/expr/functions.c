#include "host/expr/evaluate.h"

#include "host/bpf/entries.h"
#include "host/bpf/lookup.h"
#include "host/psi/cgroups.h"
#include "host/tasks/tasks.h"

static guint32 struct_type(Evaluation *eval, const char *name)
{
    guint32 type = types_find(eval->types, BTF_KIND_STRUCT, name);
    if (!type)
        evaluate_fail(eval, "the kernel has no struct %s", name);
    return type;
}

static guint cpu_argument(Evaluation *eval, const ExprNode *node)
{
    guint64 cpu = operand_load(eval, evaluate(eval, node));
    guint count = eval->scope->target->cpu_count;
    if (cpu < count)
        return cpu;
    evaluate_fail(eval, "there is no CPU %" G_GINT64_FORMAT "; the guest has CPUs 0 to %u",
                  (gint64)cpu, count - 1);
    return 0;
}

static Operand call_rq(Evaluation *eval, ExprNode *const *arguments)
{
    guint cpu = cpu_argument(eval, arguments[0]);
    VirtAddr runqueues = reader_symbol(&eval->reader, "runqueues");
    return operand_at(NULL, struct_type(eval, "rq"),
                      target_percpu(eval->scope->target, runqueues, cpu).value);
}

static Operand call_task(Evaluation *eval, ExprNode *const *arguments)
{
    guint64 pid = operand_load(eval, evaluate(eval, arguments[0]));
    guint32 type = struct_type(eval, "task_struct");
    if (eval->types_only || eval->reader.error)
        return operand_at(NULL, type, 0);

    g_autoptr(TaskReader) reader = task_reader_new(eval->scope->target, &eval->reader.error);
    g_autoptr(GError) damage = NULL;
    VirtAddr task = reader && pid <= G_MAXINT32 ? task_reader_find(reader, pid, &damage) : virt(0);
    if (!task.value)
        evaluate_fail(eval, "no task has pid %" G_GINT64_FORMAT "%s%s", (gint64)pid,
                      damage ? ": " : "", damage ? damage->message : "");
    return operand_at(NULL, type, task.value);
}

/* A path that begins with a slash starts at the mount. */
static guint64 find_cgroup(Evaluation *eval, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, eval->scope->root);
    /* Only the workload's tree is walked, unless the path leads out of it. */
    const char *root = eval->scope->root + strspn(eval->scope->root, "/");
    const char *wanted = path[0] == '/' ? NULL : cgroup_path_below(whole, root);
    if (!wanted) {
        root = "";
        wanted = cgroup_path_below(whole, root);
    }
    g_autoptr(CgroupTree) tree = cgroup_tree_new(eval->scope->target, root, &eval->reader.error);
    const GPtrArray *walk = tree ? cgroup_tree_walk(tree, &eval->reader.error) : NULL;
    g_autoptr(GPtrArray) paths = candidates_new();
    for (guint i = 0; walk && i < walk->len; i++) {
        const Cgroup *cgroup = walk->pdata[i];
        if (g_str_equal(cgroup->path, wanted))
            return cgroup->addr.value;
        g_ptr_array_add(paths, cgroup->path);
    }
    return evaluate_unknown(eval, "there is no cgroup", path, paths).bits;
}

static Operand call_cgroup(Evaluation *eval, ExprNode *const *arguments)
{
    if (arguments[0]->kind != NODE_STRING)
        return evaluate_fail(eval, "cgroup() takes a path in quotes, as in cgroup(\"web\")");
    guint32 type = struct_type(eval, "cgroup");
    gboolean skip = eval->types_only || eval->reader.error;
    return operand_at(NULL, type, skip ? 0 : find_cgroup(eval, arguments[0]->text));
}

/* As bpf_lookup() takes it. */
static char *key_argument(Evaluation *eval, const ExprNode *node)
{
    if (node->kind == NODE_STRING)
        return g_strdup(node->text);
    Operand key = evaluate(eval, node);
    guint64 bits = operand_load(eval, key);
    return type_is_signed(types_of(eval, key), key.type)
               ? g_strdup_printf("%" G_GINT64_FORMAT, (gint64)bits)
               : g_strdup_printf("%" G_GUINT64_FORMAT, bits);
}

static Operand call_map(Evaluation *eval, ExprNode *const *arguments)
{
    BpfView *bpf = eval->scope->bpf;
    if (arguments[0]->kind != NODE_STRING)
        return evaluate_fail(eval, "map() takes a name in quotes, as in map(\"counts\", 7)");
    g_autofree char *key = key_argument(eval, arguments[1]);
    GError **error = &eval->reader.error;
    g_autoptr(GPtrArray) maps = bpf && !*error ? bpf_view_maps(bpf, error) : NULL;
    const BpfMap *map = maps ? bpf_maps_find(maps, arguments[0]->text) : NULL;
    if (!map) {
        g_autoptr(GPtrArray) names = candidates_new();
        for (guint i = 0; maps && i < maps->len; i++)
            g_ptr_array_add(names, ((BpfMap *)maps->pdata[i])->name);
        return evaluate_unknown(eval, "there is no map", arguments[0]->text, names);
    }
    TypedValue value = bpf_lookup_value_type(bpf, map, error);
    VirtAddr addr = {0};
    if (!value.types || (!eval->types_only && !bpf_lookup(bpf, map, key, &addr, error)))
        return (Operand){0};
    if (bpf_entries_are_percpu(map)) {
        eval->used_cpu = TRUE;
        addr = bpf_lookup_on_cpu(eval->scope->target, addr, eval->cpu);
    }
    return operand_at(type_sources_derive(eval->sources, value.types), value.type_id, addr.value);
}

static Operand call_per_cpu(Evaluation *eval, ExprNode *const *arguments)
{
    guint cpu = cpu_argument(eval, arguments[1]);
    guint outer_cpu = eval->cpu;
    gboolean outer_used = eval->used_cpu;
    eval->cpu = cpu;
    eval->used_cpu = FALSE;
    Operand value = evaluate(eval, arguments[0]);
    if (!eval->used_cpu && value.in_memory)
        value.bits = target_percpu(eval->scope->target, virt(value.bits), cpu).value;
    if (!eval->used_cpu && !value.untyped &&
        (!value.in_memory || type_kind(types_of(eval, value), value.type) == BTF_KIND_PTR))
        evaluate_fail(eval, "per_cpu() takes a per-CPU variable; for a pointer, use per_cpu_ptr()");
    eval->cpu = outer_cpu;
    eval->used_cpu = outer_used;
    return value;
}

static Operand call_per_cpu_ptr(Evaluation *eval, ExprNode *const *arguments)
{
    guint cpu = cpu_argument(eval, arguments[1]);
    const ExprNode *operand = arguments[0];
    /* &variable already points into one CPU's copy, so take that of the right CPU. */
    if (operand->kind == NODE_UNARY && operand->text[0] == '&') {
        Operand copy = call_per_cpu(eval, (ExprNode *const[]){operand->operands[0], arguments[1]});
        return operand_pointer(eval, copy.types, copy.type, copy.bits);
    }
    Operand pointer = evaluate(eval, operand);
    if (type_kind(types_of(eval, pointer), pointer.type) != BTF_KIND_PTR)
        return evaluate_mismatch(eval, "per_cpu_ptr() takes a pointer", pointer);
    VirtAddr addr = target_percpu(eval->scope->target, virt(operand_load(eval, pointer)), cpu);
    return (Operand){.types = pointer.types, .type = pointer.type, .bits = addr.value};
}

static Operand call_sizeof(Evaluation *eval, ExprNode *const *arguments)
{
    Operand value = {.types = arguments[0]->types, .type = arguments[0]->number};
    if (arguments[0]->kind != NODE_TYPE) {
        Evaluation dry = *eval;
        dry.types_only = TRUE;
        value = evaluate(&dry, arguments[0]);
        eval->reader = dry.reader;
    }
    if (!type_resolve(types_of(eval, value), value.type))
        return evaluate_mismatch(eval, "sizeof() needs a complete type", value);
    return operand_integer(eval, type_size(types_of(eval, value), value.type), FALSE);
}

/* The part of @object that @path, such as se.group_node or a[2].b, designates. */
static Operand designate(Evaluation *eval, Operand object, const ExprNode *path)
{
    if (path->kind == NODE_MEMBER || path->kind == NODE_INDEX)
        object = designate(eval, object, path->operands[0]);
    else if (path->kind != NODE_NAME)
        return evaluate_fail(eval, "column %u: expected a member's name", path->column);
    if (type_kind(types_of(eval, object), object.type) == BTF_KIND_PTR)
        return evaluate_fail(eval, "column %u: the member lies behind a pointer", path->column);
    if (path->kind == NODE_INDEX)
        return operand_index(eval, object, evaluate(eval, path->operands[1]));
    return operand_member(eval, object, path->text);
}

static guint64 offset_of(Evaluation *eval, const ExprNode *type, const ExprNode *path)
{
    if (type->kind != NODE_TYPE)
        return evaluate_fail(eval, "column %u: expected a type, such as struct rq", type->column)
            .bits;
    return designate(eval, operand_at(type->types, type->number, 0), path).bits;
}

static Operand call_offsetof(Evaluation *eval, ExprNode *const *arguments)
{
    return operand_integer(eval, offset_of(eval, arguments[0], arguments[1]), FALSE);
}

static Operand call_container_of(Evaluation *eval, ExprNode *const *arguments)
{
    guint64 member = operand_load(eval, evaluate(eval, arguments[0]));
    guint64 offset = offset_of(eval, arguments[1], arguments[2]);
    return operand_pointer(eval, arguments[1]->types, eval->reader.error ? 0 : arguments[1]->number,
                           member - offset);
}

static const struct {
    const char *name;
    const char *parameters;
    guint count;
    Operand (*call)(Evaluation *eval, ExprNode *const *arguments);
} functions[] = {
    {.name = "rq", .parameters = "CPU", .count = 1, .call = call_rq},
    {.name = "task", .parameters = "PID", .count = 1, .call = call_task},
    {.name = "cgroup", .parameters = "\"PATH\"", .count = 1, .call = call_cgroup},
    {.name = "map", .parameters = "\"NAME\", KEY", .count = 2, .call = call_map},
    {.name = "per_cpu", .parameters = "VARIABLE, CPU", .count = 2, .call = call_per_cpu},
    {.name = "per_cpu_ptr", .parameters = "POINTER, CPU", .count = 2, .call = call_per_cpu_ptr},
    {.name = "sizeof", .parameters = "TYPE or VALUE", .count = 1, .call = call_sizeof},
    {.name = "offsetof", .parameters = "TYPE, MEMBER", .count = 2, .call = call_offsetof},
    {.name = "container_of",
     .parameters = "POINTER, TYPE, MEMBER",
     .count = 3,
     .call = call_container_of},
};

Operand evaluate_call(Evaluation *eval, const ExprNode *node)
{
    for (guint i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (!g_str_equal(functions[i].name, node->text))
            continue;
        if (node->count != functions[i].count)
            return evaluate_fail(eval, "usage: %s(%s)", node->text, functions[i].parameters);
        return functions[i].call(eval, node->operands);
    }
    g_autoptr(GPtrArray) names = candidates_new();
    function_names(names);
    return evaluate_unknown(eval, "there is no function", node->text, names);
}

void function_names(GPtrArray *names)
{
    for (guint i = 0; i < G_N_ELEMENTS(functions); i++)
        g_ptr_array_add(names, (char *)functions[i].name);
}
