#include "host/trace/functions.h"

#include "host/base/suggest.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FTRACE_PAGES 4096
#define MAX_FTRACE_RECORDS (1 << 20)

struct FunctionIndex {
    Target *target;
    GArray *calls; /* guint64, sorted: the addresses of ftrace's calls */
    VirtAddr text_end;
};

typedef struct {
    Field next, records, count, record, ip;
} FtraceLayout;

static const FieldSpec ftrace_fields[] = {
    REQUIRED(FtraceLayout, next, "ftrace_page", "next"),
    REQUIRED(FtraceLayout, records, "ftrace_page", "records"),
    REQUIRED(FtraceLayout, count, "ftrace_page", "index"),
    REQUIRED(FtraceLayout, record, "dyn_ftrace", ""),
    REQUIRED(FtraceLayout, ip, "dyn_ftrace", "ip"),
};

static int compare_addresses(const void *a, const void *b)
{
    guint64 first = *(const guint64 *)a, second = *(const guint64 *)b;
    return (first > second) - (first < second);
}

/* The guest takes seconds to print the same list under emulation. */
static void read_ftrace_calls(Reader *reader, const FtraceLayout *layout, GArray *calls)
{
    VirtAddr page = virt(reader_u64(reader, reader_symbol(reader, "ftrace_pages_start")));
    for (guint pages = 0; page.value; pages++) {
        guint64 count = reader_uint(reader, page, layout->count);
        if (pages == MAX_FTRACE_PAGES || count > MAX_FTRACE_RECORDS - calls->len) {
            reader_fail(reader, HOST_ERROR_CORRUPT, "ftrace's list of functions has no end");
            return;
        }
        g_autofree guint8 *records = g_malloc(count * layout->record.size + 1);
        reader_bytes(reader, reader_pointer(reader, page, layout->records), records,
                     count * layout->record.size);
        for (guint i = 0; i < count; i++) {
            guint64 ip = field_get(records + i * layout->record.size, layout->ip);
            g_array_append_val(calls, ip);
        }
        page = reader_pointer(reader, page, layout->next);
    }
    g_array_sort(calls, compare_addresses);
}

FunctionIndex *function_index_new(Target *target, GError **error)
{
    g_autoptr(FunctionIndex) index = g_new0(FunctionIndex, 1);
    g_auto(Reader) reader = {.target = target};
    FtraceLayout layout;
    index->target = target;
    index->calls = g_array_new(FALSE, FALSE, sizeof(guint64));
    index->text_end = reader_symbol(&reader, "_etext");
    if (LAYOUT_RESOLVE(target->types, ftrace_fields, &layout, NULL))
        read_ftrace_calls(&reader, &layout, index->calls);
    return reader_check(&reader, error) ? g_steal_pointer(&index) : NULL;
}

void function_index_free(FunctionIndex *index)
{
    g_array_unref(index->calls);
    g_free(index);
}

gboolean function_index_has_ftrace(const FunctionIndex *index)
{
    return index->calls->len > 0;
}

static gboolean is_function(const Symbol *symbol)
{
    return strchr("TtWw", symbol->type) && !g_str_has_prefix(symbol->name, "__pfx_") &&
           !g_str_has_prefix(symbol->name, "__cfi_");
}

static gboolean can_probe(const FunctionIndex *index, VirtAddr addr)
{
    if (!function_index_has_ftrace(index))
        return addr.value < index->text_end.value;
    for (guint64 call = addr.value;
         call <= addr.value + index->target->arch->abi->max_ftrace_offset; call++)
        if (bsearch(&call, index->calls->data, index->calls->len, sizeof call, compare_addresses))
            return TRUE;
    return FALSE;
}

/* The compiler gives a suffix to a copy of a function whose arguments it has changed, and to a
 * piece of one. Only the first is called whenever the function is. Returns the name's length
 * without the suffix, or 0 for a piece. */
static size_t stem_length(const char *symbol)
{
    return strstr(symbol, ".part") || strstr(symbol, ".cold") ? 0 : strcspn(symbol, ".");
}

/* What @query would call @symbol, or NULL if it cannot mean it. */
static const char *spelling(const ArchAbi *abi, const FunctionQuery *query, const char *symbol)
{
    const char *pattern = query->pattern;
    SyscallFunction entry;
    if (!abi->parse_syscall(symbol, &entry))
        return query->syscall ? NULL : symbol;
    for (const char *const *prefix = abi->syscall_prefixes; *prefix; prefix++)
        if (g_str_has_prefix(pattern, *prefix))
            return symbol;
    return query->syscall || g_str_has_prefix(pattern, "sys_") ? entry.call : symbol;
}

static gboolean matches(const FunctionQuery *query, const char *name)
{
    if (*query->pattern != *name && !strchr("*?[", *query->pattern))
        return FALSE;
    g_autofree char *pattern = g_strdup(query->pattern);
    symbol_drop_lto_suffix(pattern);
    g_autofree char *stem =
        strchr(pattern, '.') ? g_strdup(name) : g_strndup(name, stem_length(name));
    return *stem && fnmatch(pattern, stem, 0) == 0;
}

static void explain_absence(const FunctionIndex *index, const FunctionQuery *query, GError **error)
{
    const Symbols *symbols = index->target->symbols;
    const ArchAbi *abi = index->target->arch->abi;
    const char *what = query->syscall ? "system call" : "function", *call = query->pattern;
    gboolean is_glob = strpbrk(call, "*?[") != NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < symbols_count(symbols); i++) {
        Symbol symbol = symbols_nth(symbols, i);
        const char *name = is_function(&symbol) ? spelling(abi, query, symbol.name) : NULL;
        if (name && !is_glob && matches(query, name)) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING,
                        "the kernel does not let \"%s\" be probed", call);
            return;
        }
        if (name && can_probe(index, symbol.addr))
            g_ptr_array_add(names, (char *)name);
    }
    g_autofree char *hint = suggest_several(call, names);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "the kernel has no %s %s\"%s\"%s", what,
                is_glob ? "that can be probed and matches " : "", call,
                *hint || query->syscall || is_glob ? hint : "; it may have been inlined");
}

/* A system call without arguments has one function under several names. */
static gboolean is_alias(const GArray *found, const FunctionQuery *query, const char *name,
                         VirtAddr addr)
{
    for (guint i = found->len; i-- > 0;) {
        const Function *other = &g_array_index(found, Function, i);
        if (other->addr.value != addr.value)
            break;
        if (query->merge_aliases || g_str_equal(other->name, name))
            return TRUE;
    }
    return FALSE;
}

GArray *function_index_find(const FunctionIndex *index, const FunctionQuery *query, GError **error)
{
    const Symbols *symbols = index->target->symbols;
    const ArchAbi *abi = index->target->arch->abi;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Function));
    g_autoptr(GRegex) regex =
        query->regex ? g_regex_new(query->regex, G_REGEX_RAW, 0, error) : NULL;
    if (query->regex && !regex)
        return NULL;
    for (guint i = 0; i < symbols_count(symbols); i++) {
        Symbol symbol = symbols_nth(symbols, i);
        const char *name = is_function(&symbol) ? spelling(abi, query, symbol.name) : NULL;
        if (!name || !matches(query, name) || !can_probe(index, symbol.addr) ||
            (regex && !g_regex_match(regex, name, 0, NULL)) ||
            is_alias(found, query, name, symbol.addr))
            continue;
        gboolean is_entry_point = abi->parse_syscall(symbol.name, &(SyscallFunction){0});
        Function function = {.name = name,
                             .symbol = symbol.name,
                             .addr = symbol.addr,
                             .is_entry_point = is_entry_point,
                             .is_syscall =
                                 is_entry_point && (query->syscall || !query->syscall_given)};
        g_array_append_val(found, function);
    }
    if (found->len)
        return g_steal_pointer(&found);
    if (regex)
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "the kernel has no function that can be probed and matches \"%s\"",
                              query->regex);
    explain_absence(index, query, error);
    return NULL;
}
