/* The guest's modinfo, which prints a module's .modinfo section as kmod's does. */
#include "guest/agent/modules/modules.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "Usage: modinfo [-adlp] [-F FIELD] MODULE|FILE...\n"
#define SECTION ".modinfo"
#define VALUE_COLUMN 16

/* "key=value" strings, the last of which has its NUL too. */
typedef struct {
    const char *start, *end;
} Fields;

static const struct option long_options[] = {
    {"field", required_argument, NULL, 'F'}, {"author", no_argument, NULL, 'a'},
    {"description", no_argument, NULL, 'd'}, {"license", no_argument, NULL, 'l'},
    {"parameters", no_argument, NULL, 'p'},  {NULL},
};

/* NULL unless the image has @size bytes at @offset. */
static const void *part_of(const WireQueue *image, uint64_t offset, uint64_t size)
{
    size_t total = wire_size(image);
    return offset <= total && size <= total - offset ? wire_head(image) + offset : NULL;
}

static bool find_fields(const WireQueue *image, Fields *fields)
{
    const Elf64_Ehdr *elf = part_of(image, 0, sizeof *elf);
    if (!elf || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_shstrndx >= elf->e_shnum)
        return false;
    const Elf64_Shdr *sections = part_of(image, elf->e_shoff, elf->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < elf->e_shnum; i++) {
        const char *name = part_of(image, sections[elf->e_shstrndx].sh_offset + sections[i].sh_name,
                                   sizeof SECTION);
        const char *text = part_of(image, sections[i].sh_offset, sections[i].sh_size);
        if (name && memcmp(name, SECTION, sizeof SECTION) == 0 && text && sections[i].sh_size) {
            *fields = (Fields){.start = text, .end = text + sections[i].sh_size};
            return fields->end[-1] == '\0';
        }
    }
    return false;
}

/* The text after "@key=NAME:", where NAME is that of @parameter, "NAME:..."; or NULL. */
static const char *parameter_field(Fields fields, const char *key, const char *parameter)
{
    size_t key_length = strlen(key), length = strcspn(parameter, ":") + 1;
    for (const char *field = fields.start; field < fields.end; field += strlen(field) + 1)
        if (strncmp(field, key, key_length) == 0 && field[key_length] == '=' &&
            strncmp(field + key_length + 1, parameter, length) == 0 && parameter[length - 1])
            return field + key_length + 1 + length;
    return NULL;
}

/* Whether to print the value of @key. If so, this has printed what comes before it. */
static bool begin_line(const char *key, const char *only)
{
    if (!only)
        printf("%s:%*s", key, strlen(key) < VALUE_COLUMN ? VALUE_COLUMN - 1 - (int)strlen(key) : 1,
               "");
    return !only || strcasecmp(key, only) == 0;
}

/* A parameter's description and its type are two fields, which share a line. */
static void print_fields(Fields fields, const char *only)
{
    for (const char *field = fields.start; field < fields.end; field += strlen(field) + 1) {
        const char *equals = strchr(field, '=');
        if (!equals)
            continue;
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)(equals - field), field);
        const char *value = equals + 1;
        bool is_type = strcmp(key, "parmtype") == 0;
        if ((is_type && parameter_field(fields, "parm", value)) ||
            !begin_line(is_type ? "parm" : key, only))
            continue;
        const char *type =
            strcmp(key, "parm") == 0 ? parameter_field(fields, "parmtype", value) : NULL;
        if (type)
            printf("%s (%s)\n", value, type);
        else
            puts(value);
    }
}

static bool show_image(const WireQueue *image, const char *only, char *problem)
{
    Fields fields;
    if (!find_fields(image, &fields)) {
        snprintf(problem, MODULE_PROBLEM_BYTES, "it is not an uncompressed kernel module");
        return false;
    }
    print_fields(fields, only);
    return true;
}

static bool show_file(const char *path, const char *only, char *problem)
{
    WireQueue image = {0};
    int fd = open(path, O_RDONLY);
    bool good = fd >= 0 && queue_read_all(&image, fd);
    if (!good)
        snprintf(problem, MODULE_PROBLEM_BYTES, "%s", strerror(errno));
    good = good && show_image(&image, only, problem);
    fd_close(&fd);
    wire_clear(&image);
    return good;
}

static bool show_module(const char *name, const char *only, char *problem)
{
    ModuleList list;
    bool good = module_find(name, &list, problem);
    if (good && list.count == 0) {
        if (begin_line("name", only))
            puts(name);
        if (begin_line("filename", only))
            puts("(builtin)");
    }
    for (size_t i = 0; good && i < list.count; i++) {
        WireQueue image = {0};
        good = !list.items[i].wanted || (module_fetch(list.items[i].name, &image, problem) &&
                                         show_image(&image, only, problem));
        wire_clear(&image);
    }
    free(list.items);
    return good;
}

int modinfo_main(int argc, char **argv)
{
    static const char *const short_fields[] = {
        ['a'] = "author", ['d'] = "description", ['l'] = "license", ['p'] = "parm"};
    const char *only = NULL;
    int key;
    while ((key = getopt_long(argc, argv, "F:adlp", long_options, NULL)) != -1 && key != '?')
        only = key == 'F' ? optarg : short_fields[key];
    if (key == '?' || optind == argc) {
        fputs(USAGE, stderr);
        return 1;
    }

    int status = 0;
    for (char **name = argv + optind; *name; name++) {
        char problem[MODULE_PROBLEM_BYTES];
        if (!(strstr(*name, ".ko") ? show_file : show_module)(*name, only, problem)) {
            fprintf(stderr, "modinfo: %s: %s\n", *name, problem);
            status = 1;
        }
    }
    return status;
}
