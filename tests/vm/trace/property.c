/* Random hooks meet random calls in a real kernel, and a plain evaluator says what should match. */
#include "tests/vm/trace/traced.h"

#include <stdlib.h>

#define HOOKS 64
#define CALLS 24
#define MAX_PARTS 3 /* selectors in a hook, filters in a selector, values in a filter */
#define FIRST_PID 5000

typedef enum { ON_PATH, ON_BINARY, ON_CGROUP, ON_PID, ON_WIDE, ON_NARROW, ON_RETURN, ON_ANY } On;

typedef struct {
    On on;
    const char *operation;
    gboolean follow_forks;
    const char *values[MAX_PARTS + 1];
} Filter;

typedef struct {
    gboolean is_file; /* on vfs_fallocate; otherwise on readlinkat */
    gboolean returns;
    guint selector_count, filter_counts[MAX_PARTS];
    Filter filters[MAX_PARTS][MAX_PARTS];
} Hook;

typedef struct {
    gboolean is_file;
    const char *path, *binary, *cgroup;
    gint64 wide, narrow, result, pid, parent;
} Call;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define X50 "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
#define LONGEST "/tmp/" X50 X50 X50 X50 X50 /* 255 bytes */

static const char *const actors[][2] = {{"/tmp/bin/a", "web"},
                                        {"/tmp/bin/ab", "web/api"},
                                        {"/opt/bin/a", "webs"},
                                        {"/tmp/bin/a", "webs"}};
static const char *const paths[] = {"/tmp/a",     "/tmp/ab", "/tmp/d/a",    "/data/a",
                                    "/dev/shm/b", LONGEST,   LONGEST "y/a", NULL};
static const char *const *const pools[ON_ANY] = {
    [ON_PATH] = WORDS("/tmp/a", "/tmp/ab", "/tmp/", "/tmp/d/a", "/a", "a", "b", "/data/a", "/",
                      "/dev/shm/b", "xy/a", LONGEST),
    [ON_BINARY] = WORDS("/tmp/bin/a", "/tmp/bin/ab", "/opt/bin/a", "/tmp/", "/bin/a", "/opt"),
    [ON_CGROUP] = WORDS("web", "web/api", "webs", ".", "web/ap"),
    [ON_PID] = WORDS("5000", "5001", "5010", "5011", "5020", "5031"),
    [ON_WIDE] = WORDS("0", "1", "-1", "4096", "-100", "4294967296", "-4294967296", "0x1001"),
    [ON_NARROW] = WORDS("0", "1", "3", "-1", "16", "0x7fffffff", "-2147483648"),
    [ON_RETURN] = WORDS("0", "-22", "-95", "-2", "-9", "1"),
};

static const char *pick(GRand *random, const char *const *words)
{
    return words[g_rand_int_range(random, 0, (gint32)g_strv_length((char **)words))];
}

static Filter random_filter(GRand *random, gboolean returns)
{
    Filter filter = {g_rand_int_range(random, 0, returns ? ON_ANY : ON_RETURN)};
    filter.operation = pick(
        random, filter.on == ON_PATH ? WORDS("Equal", "NotEqual", "Prefix", "Postfix", "NotPrefix")
                : filter.on == ON_BINARY ? WORDS("In", "NotIn", "Prefix", "Postfix", "NotPostfix")
                : filter.on <= ON_PID    ? WORDS("In", "NotIn")
                                         : WORDS("Equal", "NotEqual", "Mask", "GT", "LT"));
    filter.follow_forks = g_rand_boolean(random);
    for (int i = g_rand_int_range(random, 0, MAX_PARTS); i >= 0; i--)
        filter.values[i] = pick(random, pools[filter.on]);
    return filter;
}

static Hook random_hook(GRand *random)
{
    Hook hook = {0};
    hook.is_file = g_rand_boolean(random);
    hook.returns = g_rand_boolean(random);
    hook.selector_count =
        g_rand_int_range(random, 0, 16) ? g_rand_int_range(random, 1, MAX_PARTS + 1) : 0;
    for (guint i = 0; i < hook.selector_count; i++) {
        hook.filter_counts[i] = g_rand_int_range(random, 1, MAX_PARTS + 1);
        for (guint j = 0; j < hook.filter_counts[i]; j++)
            hook.filters[i][j] = random_filter(random, hook.returns);
    }
    return hook;
}

static const char *key_of(On on)
{
    static const char *const keys[ON_ANY] = {[ON_BINARY] = "matchBinaries",
                                             [ON_CGROUP] = "matchCgroups",
                                             [ON_PID] = "matchPIDs",
                                             [ON_RETURN] = "matchReturnArgs"};
    return keys[on] ? keys[on] : "matchArgs";
}

static void write_filter(GString *policy, const Filter *filter)
{
    g_autofree char *values = g_strjoinv("', '", (char **)filter->values);
    g_string_append_printf(policy, "{operator: %s, values: ['%s']", filter->operation, values);
    if (filter->on == ON_PID)
        g_string_append_printf(policy, ", followForks: %s",
                               filter->follow_forks ? "true" : "false");
    if (g_str_equal(key_of(filter->on), "matchArgs"))
        g_string_append_printf(policy, ", args: [%d]",
                               filter->on == ON_PATH   ? 1
                               : filter->on == ON_WIDE ? 2
                                                       : 3);
    g_string_append(policy, "}, ");
}

static void write_hook(GString *policy, const Hook *hook)
{
    g_string_append(
        policy,
        hook->is_file
            ? "- call: vfs_fallocate\n  args: [{index: 3, label: id}, {index: 0, label: path},"
              " {index: 2}, {index: 1}]\n"
            : "- call: sys_readlinkat\n  syscall: true\n"
              "  args: [{index: 2, type: uint64, label: id}, {index: 1, type: string, label: path},"
              " {index: 0, type: int}, {index: 3, type: int}]\n");
    g_string_append_printf(policy, "  return: %s\n  selectors:\n",
                           hook->returns ? "true" : "false");
    for (guint i = 0; i < hook->selector_count; i++) {
        g_string_append(policy, "  -\n");
        for (On on = 0; on < ON_ANY; on++) {
            if (on == ON_WIDE || on == ON_NARROW)
                continue;
            g_string_append_printf(policy, "    %s: [", key_of(on));
            for (guint j = 0; j < hook->filter_counts[i]; j++)
                if (g_str_equal(key_of(hook->filters[i][j].on), key_of(on)))
                    write_filter(policy, &hook->filters[i][j]);
            g_string_append(policy, "]\n");
        }
    }
}

static gboolean text_passes(const char *operation, const char *text, const char *value)
{
    if (g_str_equal(operation, "Prefix"))
        return g_str_has_prefix(text, value);
    return g_str_equal(operation, "Postfix") ? g_str_has_suffix(text, value)
                                             : g_str_equal(text, value);
}

static gboolean number_passes(const char *operation, gint64 number, gint64 value)
{
    if (g_str_equal(operation, "Mask"))
        return (number & value) != 0;
    if (g_str_equal(operation, "GT"))
        return number > value;
    return g_str_equal(operation, "LT") ? number < value : number == value;
}

static gboolean value_passes(const Filter *filter, const char *operation, const char *value,
                             const Call *call)
{
    gint64 number = g_ascii_strtoll(value, NULL, 0);
    switch (filter->on) {
    case ON_PATH:
        return text_passes(operation, call->path, value);
    case ON_BINARY:
        return text_passes(operation, call->binary, value);
    case ON_CGROUP:
        return g_str_equal(value, ".") || g_str_equal(call->cgroup, value) ||
               (g_str_has_prefix(call->cgroup, value) && call->cgroup[strlen(value)] == '/');
    case ON_PID:
        return call->pid == number || (filter->follow_forks && call->parent == number);
    case ON_WIDE:
        return number_passes(operation, call->wide, number);
    default:
        return number_passes(operation, filter->on == ON_NARROW ? call->narrow : call->result,
                             number);
    }
}

static gboolean filter_passes(const Filter *filter, const Call *call)
{
    gboolean negated = g_str_has_prefix(filter->operation, "Not"), any = FALSE;
    for (const char *const *value = filter->values; *value; value++)
        any |= value_passes(filter, filter->operation + (negated ? 3 : 0), *value, call);
    return any != negated;
}

/* The first selector that matches, 0 if there are none, or -1. */
static int evaluate(const Hook *hook, const Call *call)
{
    if (hook->is_file != call->is_file)
        return -1;
    for (guint i = 0; i < hook->selector_count; i++) {
        gboolean all = TRUE;
        for (guint j = 0; j < hook->filter_counts[i]; j++)
            all &= filter_passes(&hook->filters[i][j], call);
        if (all)
            return (int)i;
    }
    return hook->selector_count ? -1 : 0;
}

/* readlinkat's first argument has 32 bits, and so must the values that it is compared with. */
static void narrow_values(Hook *hook)
{
    for (guint i = 0; i < MAX_PARTS * MAX_PARTS && !hook->is_file; i++) {
        Filter *filter = &hook->filters[i / MAX_PARTS][i % MAX_PARTS];
        for (const char **value = filter->values; filter->on == ON_WIDE && *value; value++)
            if (strstr(*value, "4294967296"))
                *value = "-7";
    }
}

static char *write_calls(GRand *random, Call calls[CALLS])
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < CALLS; i++) {
        Call *call = &calls[i];
        call->is_file = i % 2;
        call->path = pick(random, paths);
        call->wide = g_ascii_strtoll(pick(random, pools[ON_WIDE]), NULL, 0);
        call->narrow = g_ascii_strtoll(pick(random, pools[ON_NARROW]), NULL, 0);
        g_string_append_printf(lines, "%c %u %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s\n",
                               call->is_file ? 'f' : 'r', i + 1, call->wide, call->narrow,
                               call->path);
        if (!call->is_file)
            call->wide = (gint32)call->wide;
    }
    const char *file = test_write("calls", lines->str);
    g_string_assign(lines, "mkdir -p /tmp/bin /opt/bin\n");
    for (guint i = 0; i < G_N_ELEMENTS(actors); i++)
        g_string_append_printf(lines, "cp $CALLER %s; enter %s; %s play %s %u\n", actors[i][0],
                               actors[i][1], actors[i][0], file, FIRST_PID + 10 * i);
    return test_format("%s", lines->str);
}

/* Maps "HOOK PID ID" to the event. */
static GHashTable *index_events(const Outcome *outcome)
{
    GHashTable *events = test_keep(g_hash_table_new(g_str_hash, g_str_equal));
    GPtrArray *all = events_of(outcome, "vfs_fallocate");
    g_ptr_array_extend(all, events_of(outcome, "sys_readlinkat"), NULL, NULL);
    for (guint i = 0; i < all->len; i++) {
        JsonNode *event = all->pdata[i];
        char *key = test_format("%g %g %g", json_number(event, "hook"), json_number(event, "pid"),
                                json_number(event, "args id"));
        if (json_integer(event, "pid") >= FIRST_PID)
            ck_assert_msg(g_hash_table_insert(events, key, event), "two events for %s", key);
    }
    return events;
}

static void check_event(JsonNode *event, const Hook *hook, const Call *call, int selector)
{
    if (hook->selector_count)
        ck_assert_int_eq(json_integer(event, "selector"), selector);
    if (hook->returns)
        ck_assert_int_eq(json_integer(event, "return"), call->result);
    if (strlen(call->path) > strlen(LONGEST))
        ck_assert(json_is_null(event, "args path"));
    else
        ck_assert_str_eq(json_text(event, "args path"), call->path);
    ck_assert_str_eq(json_text(event, "binary"), call->binary);
    ck_assert_str_eq(json_text(event, "cgroup"), call->cgroup);
}

/* @line is what the caller printed of one call. Returns how many hooks matched it. */
static guint check_call(char *line, const Call *calls, const Hook *hooks, GHashTable *events)
{
    gint64 pid = g_ascii_strtoll(line, &line, 10), id = g_ascii_strtoll(line, &line, 10);
    Call call = calls[id - 1];
    call.result = g_ascii_strtoll(line, NULL, 10);
    call.pid = pid;
    call.parent = pid % 10 ? pid - 1 : 0;
    call.binary = actors[(pid - FIRST_PID) / 10][0];
    call.cgroup = actors[(pid - FIRST_PID) / 10][1];
    guint matches = 0;
    for (guint i = 0; i < HOOKS; i++) {
        g_autofree char *key = g_strdup_printf("%u %d %d", i, (int)pid, (int)id);
        JsonNode *event = g_hash_table_lookup(events, key);
        int selector = evaluate(&hooks[i], &call);
        ck_assert_msg((selector >= 0) == (event != NULL), "hook, pid and call %s: %s event", key,
                      event ? "an unwanted" : "no");
        if (event)
            check_event(event, &hooks[i], &call, selector);
        matches += event != NULL;
    }
    return matches;
}

static void check_seed(const char *kernel, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) policy = g_string_new(NULL);
    Hook *hooks = test_keep(g_new(Hook, HOOKS));
    for (guint i = 0; i < HOOKS; i++) {
        hooks[i] = random_hook(random);
        narrow_values(&hooks[i]);
        write_hook(policy, &hooks[i]);
    }
    Call calls[CALLS];
    Outcome *outcome = run_traced(kernel, policy->str, write_calls(random, calls));
    /* A static program on a newer C library calls readlinkat as it starts, with a string that is
     * not faulted in yet. Only those calls may be lost; each of the test's own is checked below. */
    gint64 lost = json_integer(outcome->result, "trace lost");
    gint64 foreign = json_integer(outcome->result, "trace functions[name=sys_readlinkat] calls") -
                     (gint64)(G_N_ELEMENTS(actors) * CALLS);
    ck_assert_int_eq(lost, json_integer(outcome->result, "trace lost_by unreadable"));
    ck_assert_int_le(lost, foreign);

    GHashTable *events = index_events(outcome);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(outcome->out), "\n", -1);
    guint count = g_strv_length(lines), matches = 0;
    ck_assert_uint_eq(count, 2 * G_N_ELEMENTS(actors) * CALLS);
    for (guint i = 0; i < count; i++)
        matches += check_call(lines[i], calls, hooks, events);
    ck_assert_uint_eq(matches, g_hash_table_size(events));
    assert_between(matches, 0.1 * count * HOOKS / 2, 0.9 * count * HOOKS / 2);
    test_report("seed %u: %u of %u verdicts were matches", seed, matches, count * HOOKS / 2);
}

TEST_EACH(matches_as_the_reference_does, "debian:6.1", "default")
{
    check_seed(param, g_str_hash(param));
}

SLOW_TEST_EACH(matches_with_more_seeds, STOCK_KERNELS, "small")
{
    for (guint32 seed = 1; seed <= 2; seed++)
        check_seed(param, g_str_hash(param) + seed);
}
