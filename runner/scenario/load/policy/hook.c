/* Parses a kprobe or a tracepoint. */
#include "runner/scenario/load/policy/parse.h"

#include <string.h>

#define SHARED_KEYS "args", "selectors", "name", "task", "slowerThan", "ignore", "message", "tags"
#define SCHEDULER_PREFIX "bpf:"
#define MESSAGE_CHARACTERS 256 /* Tetragon cuts it there */

/* A name goes into a metric's name, or into a path in the guest. */
static gboolean check_name_after(const YamlNode *node, const char *prefix, const char *also_allowed,
                                 GError **error)
{
    const char *name = node ? node->text + strlen(prefix) : NULL;
    g_autofree char *allowed =
        g_strconcat(G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-", also_allowed, NULL);
    if (name && (!*name || name[strspn(name, allowed)]))
        return yaml_fail(node, error, "\"%s\" is not a name: use letters, digits, _ and -",
                         node->text);
    return TRUE;
}

static gboolean check_name(const YamlNode *node, GError **error)
{
    return check_name_after(node, "", "", error);
}

/* An index, or an argument as in "args". */
static gboolean parse_task(const YamlNode *node, PolicyArg *task, GError **error)
{
    if (node && node->kind == YAML_MAP)
        return yaml_check_map(node, WORDS("index", "resolve"), error) &&
               parse_arg(node, task, error) && yaml_require(node, "index", error);
    if (node)
        task->location = node->location;
    return parse_index(node, task, error);
}

static gboolean parse_labels(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *tags = yaml_get(node, "tags");
    const char *message = NULL;
    if (!yaml_string(yaml_get(node, "message"), &message, error))
        return FALSE;
    if (message)
        hook->message =
            g_utf8_substring(message, 0, MIN(g_utf8_strlen(message, -1), MESSAGE_CHARACTERS));
    if (yaml_length(tags) > POLICY_MAX_TAGS)
        return yaml_fail(tags, error, "a hook may have at most %d tags", POLICY_MAX_TAGS);
    return yaml_strings(tags, &hook->tags, error);
}

static gboolean parse_shared(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *ignore = yaml_get(node, "ignore"), *slower = yaml_get(node, "slowerThan");
    if (!parse_args(yaml_get(node, "args"), hook, error))
        return FALSE;
    if (slower && !hook_is_paired(hook))
        return yaml_fail(slower, error, "\"slowerThan\" needs \"%s\"",
                         hook->kind == HOOK_KPROBE ? "return: true" : "until");
    return yaml_string(yaml_get(node, "name"), &hook->name, error) &&
           check_name(yaml_get(node, "name"), error) &&
           yaml_duration(slower, &hook->slower_than_us, error) &&
           yaml_check_map(ignore, WORDS("callNotFound"), error) &&
           yaml_bool(yaml_get(ignore, "callNotFound"), &hook->optional, error) &&
           parse_labels(node, hook, error) &&
           parse_selectors(yaml_get(node, "selectors"), hook, error);
}

gboolean parse_kprobe(const YamlNode *node, const ListEntry *entry, PolicyHook *hook,
                      GError **error)
{
    const YamlNode *call = entry && entry->value ? entry->value : yaml_get(node, "call");
    hook->kind = HOOK_KPROBE;
    hook->syscall_given = yaml_get(node, "syscall") != NULL;
    if (!parse_check_keys(
            node, WORDS("call", "syscall", "return", "returnArg", "returnArgAction", SHARED_KEYS),
            WORDS("data"), error) ||
        !parse_word(node, "call", &hook->place.name, error))
        return FALSE;
    hook->in_scheduler = g_str_has_prefix(call->text, SCHEDULER_PREFIX);
    const char *prefix = hook->in_scheduler ? SCHEDULER_PREFIX : "";
    if (((!entry || entry->value) && !check_name_after(call, prefix, ".*?[]!", error)) ||
        !yaml_bool(yaml_get(node, "syscall"), &hook->syscall, error))
        return FALSE;
    hook->place.location = call->location;
    if (entry) {
        hook->place.name = entry->value ? entry->value->text : entry->glob;
        hook->regex = entry->regex;
        hook->syscall |= entry->is_syscall;
    }
    if (hook->in_scheduler && hook->syscall)
        return yaml_fail(call, error, "\"%s\" is a function of the scheduler, not a system call",
                         call->text);
    hook->place.name += strlen(prefix);
    return parse_task(yaml_get(node, "task"), &hook->place.task, error) &&
           parse_return(node, hook, error) && parse_shared(node, hook, error);
}

static gboolean parse_event(const YamlNode *node, PolicyPlace *place, GError **error)
{
    const YamlNode *event = yaml_get(node, "event");
    if (event)
        place->location = event->location;
    return parse_word(node, "subsystem", &place->subsystem, error) &&
           parse_word(node, "event", &place->name, error) &&
           check_name(yaml_get(node, "subsystem"), error) && check_name(event, error) &&
           parse_task(yaml_get(node, "task"), &place->task, error);
}

gboolean parse_tracepoint(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *until = yaml_get(node, "until");
    gboolean raw = FALSE;
    if (!yaml_check_map(node, WORDS("subsystem", "event", "raw", "until", SHARED_KEYS), error) ||
        !parse_event(node, &hook->place, error) || !yaml_bool(yaml_get(node, "raw"), &raw, error) ||
        !yaml_check_map(until, WORDS("subsystem", "event", "task"), error) ||
        (until && !parse_event(until, &hook->until, error)))
        return FALSE;
    hook->kind = raw ? HOOK_RAW_TRACEPOINT : HOOK_TRACEPOINT;
    return parse_shared(node, hook, error);
}
