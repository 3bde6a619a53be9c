#include "host/bpf/globals.h"
#include "host/expr/evaluate.h"
#include "host/stacks/symbolizer.h"

/* A kernel's BTF describes its per-CPU variables, and as a rule no others. These are the ones that
 * scheduler work needs. */
static const struct {
    const char *type;
    const char *names;
} known_variables[] = {
    {.type = "struct task_struct", .names = "init_task"},
    {.type = "struct task_struct *", .names = "kthreadd_task"},
    {.type = "struct task_group", .names = "root_task_group"},
    {.type = "struct root_domain", .names = "def_root_domain"},
    {.type = "struct sched_class",
     .names = "stop_sched_class dl_sched_class rt_sched_class fair_sched_class "
              "ext_sched_class idle_sched_class"},
    {.type = "struct list_head", .names = "task_groups modules cgroup_roots"},
    {.type = "struct cgroup_root", .names = "cgrp_dfl_root"},
    {.type = "struct css_set", .names = "init_css_set"},
    {.type = "struct psi_group", .names = "psi_system"},
    {.type = "struct scx_sched *", .names = "scx_root"},
    {.type = "struct sched_ext_ops", .names = "scx_ops"},
    {.type = "struct scx_exit_info *", .names = "scx_exit_info"},
    {.type = "struct pid_namespace", .names = "init_pid_ns"},
    {.type = "struct uts_namespace", .names = "init_uts_ns"},
    {.type = "struct nsproxy", .names = "init_nsproxy"},
    {.type = "struct mm_struct", .names = "init_mm"},
    {.type = "struct cred", .names = "init_cred"},
    {.type = "struct idr", .names = "prog_idr map_idr"},
    {.type = "struct cpumask",
     .names = "__cpu_possible_mask __cpu_online_mask __cpu_present_mask __cpu_active_mask"},
    {.type = "struct static_key_false",
     .names = "__scx_enabled __scx_ops_enabled __scx_switched_all psi_disabled "
              "sched_schedstats sched_smt_present"},
    {.type = "enum system_states", .names = "system_state"},
    {.type = "atomic_t",
     .names = "__num_online_cpus panic_cpu scx_enable_state_var scx_ops_enable_state_var"},
    {.type = "atomic_long_t",
     .names = "calc_load_tasks scx_nr_rejected scx_enable_seq _totalram_pages"},
    {.type = "unsigned long",
     .names = "jiffies jiffies_64 total_forks tainted_mask scx_watchdog_timeout "
              "scx_watchdog_timestamp max_pfn page_offset_base vmemmap_base"},
    {.type = "unsigned long [3]", .names = "avenrun"},
    {.type = "unsigned int",
     .names = "nr_cpu_ids sysctl_sched_base_slice sysctl_sched_features "
              "sysctl_sched_migration_cost sysctl_sched_nr_migrate cpu_khz tsc_khz"},
    {.type = "int",
     .names = "nr_threads max_threads sysctl_sched_rt_period sysctl_sched_rt_runtime "
              "sched_rr_timeslice panic_on_oops panic_timeout oops_in_progress"},
    {.type = "int [40]", .names = "sched_prio_to_weight"},
    {.type = "char *", .names = "saved_command_line"},
    {.type = "char [256]", .names = "linux_banner"},
};

static gboolean has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && !syntax_is_name_char(at[length]))
            return TRUE;
    return FALSE;
}

/* The symbol at @addr, if @types, which may be NULL as in an Operand, describe it. Otherwise its
 * type is unknown. */
static Operand evaluate_symbol(Evaluation *eval, Types *types, const char *name, VirtAddr addr)
{
    Operand value = operand_at(types, 0, addr.value);
    gboolean per_cpu;
    value.type = types_find_variable(types_of(eval, value), name, &per_cpu);
    if (per_cpu) {
        eval->used_cpu = TRUE;
        value.bits = target_percpu(eval->scope->target, addr, eval->cpu).value;
    }
    for (guint i = 0; !types && !value.type && i < G_N_ELEMENTS(known_variables); i++)
        if (has_word(known_variables[i].names, name))
            value.type = syntax_parse_type(eval->sources, known_variables[i].type);
    if (value.type)
        return value;
    guint32 prototype = types_find_prototype(types_of(eval, value), name);
    if (prototype)
        return operand_pointer(eval, types, prototype, addr.value);
    return (Operand){.in_memory = TRUE, .bits = addr.value, .untyped = name};
}

static gboolean find_bpf_global(Evaluation *eval, const char *name, Operand *out)
{
    BpfView *bpf = eval->scope->bpf;
    g_autoptr(GPtrArray) maps = bpf ? bpf_view_maps(bpf, NULL) : NULL;
    g_autoptr(BpfGlobal) global = maps ? bpf_global_find(bpf, maps, name, NULL) : NULL;
    if (global)
        *out = operand_at(type_sources_derive(eval->sources, global->value.types),
                          global->value.type_id, global->addr.value);
    return global != NULL;
}

static gboolean find_module_symbol(Evaluation *eval, const char *name, Operand *out)
{
    const Target *target = eval->scope->target;
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(eval->scope->target);
    VirtAddr addr = symbolizer_find_in_modules(symbolizer, name);
    if (!addr.value)
        return FALSE;
    const GPtrArray *others = type_sources_others(eval->sources);
    *out = evaluate_symbol(eval, NULL, name, addr);
    for (guint i = 0; out->untyped && i < others->len; i++)
        if (!types_are_apart_from(others->pdata[i], target->types))
            *out = evaluate_symbol(eval, type_sources_derive(eval->sources, others->pdata[i]), name,
                                   addr);
    return TRUE;
}

static Constant find_constant(Evaluation *eval, const char *name)
{
    Constant constant = types_constant(eval->scope->target->types, name);
    for (guint i = 0; !constant.present && i < type_sources_others(eval->sources)->len; i++)
        constant = types_constant(type_sources_others(eval->sources)->pdata[i], name);
    return constant;
}

Operand evaluate_name(Evaluation *eval, const char *name)
{
    if (g_str_equal(name, "cpu")) {
        eval->used_cpu = TRUE;
        return operand_integer(eval, eval->cpu, TRUE);
    }
    if (g_str_equal(name, "NULL"))
        return operand_pointer(eval, NULL, 0, 0);

    /* A scheduler's variable often has the name of a function of the kernel's, or of some driver's
     * variable. It gives way only to a variable of the kernel's whose type is known. */
    VirtAddr addr;
    gboolean is_kernels = symbols_lookup(eval->scope->target->symbols, name, &addr, NULL);
    Operand value = is_kernels ? evaluate_symbol(eval, NULL, name, addr) : (Operand){0};
    if ((value.in_memory && !value.untyped) || find_bpf_global(eval, name, &value) || is_kernels)
        return value;
    Constant constant = find_constant(eval, name);
    if (constant.present)
        return operand_integer(eval, constant.value, constant.value >= G_MININT32);
    if (find_module_symbol(eval, name, &value))
        return value;

    g_autoptr(GPtrArray) globals = scope_bpf_globals(eval->scope);
    g_autoptr(GPtrArray) names = candidates_new();
    for (guint i = 0; i < globals->len; i++)
        g_ptr_array_add(names, ((BpfGlobal *)globals->pdata[i])->name);
    g_ptr_array_extend(names, (GPtrArray *)scope_symbol_names(eval->scope), NULL, NULL);
    return evaluate_unknown(eval, "the kernel has no symbol or enumerator", name, names);
}

GPtrArray *scope_bpf_globals(ExprScope *scope)
{
    g_autoptr(GPtrArray) maps = scope->bpf ? bpf_view_maps(scope->bpf, NULL) : NULL;
    GPtrArray *globals = maps ? bpf_globals_list(scope->bpf, maps, NULL) : NULL;
    for (guint i = globals ? globals->len : 0; i-- > 0;)
        if (strchr(((BpfGlobal *)globals->pdata[i])->name, '.'))
            g_ptr_array_remove_index(globals, i);
    return globals ? globals : g_ptr_array_new();
}

const GPtrArray *scope_symbol_names(ExprScope *scope)
{
    if (scope->symbol_names)
        return scope->symbol_names;
    const Symbols *symbols = scope->target->symbols;
    scope->symbol_names = candidates_new();
    for (guint i = 0; i < symbols_count(symbols); i++) {
        const char *name = symbols_nth(symbols, i).name;
        if (!strchr(name, '.'))
            g_ptr_array_add(scope->symbol_names, (char *)name);
    }
    return scope->symbol_names;
}

ExprScope *expr_scope_new(Target *target, const char *root)
{
    ExprScope *scope = g_new(ExprScope, 1);
    *scope = (ExprScope){.target = target,
                         .bpf = bpf_view_new(target, NULL),
                         .root = g_canonicalize_filename(root ? root : "", "/")};
    return scope;
}

void expr_scope_free(ExprScope *scope)
{
    g_clear_pointer(&scope->symbol_names, g_ptr_array_unref);
    bpf_view_free(scope->bpf);
    g_free(scope->root);
    g_free(scope);
}
