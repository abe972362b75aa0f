#include "cli/printing.h"

#include <string.h>

static enum format choose_format(const char *name) {
    for (enum format format = 0; format < FORMATS; format++)
        if (!name || strcmp(name, format_names[format]) == 0)
            return format;
    fail(STATUS_USAGE, "no format '%s'; choose from table, csv, json", name);
}

static struct field_list choose_fields(const struct table *table, const char *keys) {
    if (!keys || strcmp(keys, "all") == 0)
        return table_all_fields(table);
    struct field_list fields;
    char problem[256];
    if (!table_parse_fields(table, keys, &fields, problem, sizeof problem))
        fail(STATUS_USAGE, "%s", problem);
    return fields;
}

struct printer printing_choose_printer(const struct table *table,
                                       const struct arguments *arguments) {
    enum format format = choose_format(arguments->values[OPTION_FORMAT]);
    const char *keys = arguments->values[OPTION_FIELDS];
    if (!keys && format == FORMAT_TABLE)
        keys = table->brief_keys;
    return (struct printer){
        .out = stdout, .format = format, .table = table, .fields = choose_fields(table, keys)};
}

struct order printing_choose_order(const struct table *table, const struct arguments *arguments) {
    const char *key = arguments->values[OPTION_SORT];
    if (!key)
        return (struct order){0};
    bool descending = *key == '-';
    struct field_list fields = choose_fields(table, key + descending);
    if (fields.count > 1)
        fail(STATUS_USAGE, "--sort takes one field, not '%s'", key);
    return (struct order){fields.fields[0], descending};
}
