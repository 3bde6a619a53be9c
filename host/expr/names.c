#include "host/expr/evaluate.h"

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

static Operand evaluate_symbol(Evaluation *eval, const char *name, VirtAddr addr)
{
    gboolean per_cpu;
    guint32 type = types_find_variable(eval->types, name, &per_cpu);
    if (per_cpu) {
        eval->used_cpu = TRUE;
        return operand_at(type, target_percpu(eval->scope->target, addr, eval->cpu).value);
    }
    for (guint i = 0; !type && i < G_N_ELEMENTS(known_variables); i++)
        if (has_word(known_variables[i].names, name))
            type = syntax_parse_type(eval->types, known_variables[i].type);
    if (type)
        return operand_at(type, addr.value);
    guint32 prototype = types_find_prototype(eval->types, name);
    if (prototype)
        return operand_pointer(eval, prototype, addr.value);
    return (Operand){.in_memory = TRUE, .bits = addr.value, .untyped = name};
}

Operand evaluate_name(Evaluation *eval, const char *name)
{
    const Target *target = eval->scope->target;
    if (g_str_equal(name, "cpu")) {
        eval->used_cpu = TRUE;
        return operand_integer(eval, eval->cpu, TRUE);
    }
    if (g_str_equal(name, "NULL"))
        return operand_pointer(eval, 0, 0);
    VirtAddr addr;
    if (symbols_lookup(target->symbols, name, &addr, NULL))
        return evaluate_symbol(eval, name, addr);
    Constant constant = types_constant(target->types, name);
    if (constant.present)
        return operand_integer(eval, constant.value, constant.value >= G_MININT32);
    return evaluate_unknown(eval, "the kernel has no symbol or enumerator", name,
                            scope_symbol_names(eval->scope));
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
    *scope = (ExprScope){.target = target, .root = g_canonicalize_filename(root ? root : "", "/")};
    return scope;
}

void expr_scope_free(ExprScope *scope)
{
    g_clear_pointer(&scope->symbol_names, g_ptr_array_unref);
    g_free(scope->root);
    g_free(scope);
}
