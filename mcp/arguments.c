/* A tool's arguments as a table, from which both their schema and their checks derive. */
#include "mcp/arguments.h"

#include <ctype.h>

#include "base/text.h"

static bool is_bytes(json_t *value, int most)
{
    return json_is_string(value) && json_string_length(value) <= (size_t)most;
}

static bool is_text(json_t *value, int most)
{
    return is_bytes(value, most) && json_string_length(value) > 0 &&
           strlen(json_string_value(value)) == json_string_length(value);
}

static bool is_seconds(json_t *value, int most)
{
    return json_is_number(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= most;
}

static bool is_step(json_t *value, int most)
{
    double number = json_number_value(value);

    return number >= 1 && number <= most && number == (int)number;
}

static bool is_switch(json_t *value, int most)
{
    (void)most;
    return json_is_boolean(value);
}

static bool is_variable_name(const char *name)
{
    const char *end = name;

    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return *name && !*end && !isdigit((unsigned char)*name);
}

static bool are_variables(json_t *variables, int most)
{
    for (void *at = json_object_iter(variables); at; at = json_object_iter_next(variables, at)) {
        const char *name = json_object_iter_key(at);

        if (!is_variable_name(name) || !value_text(variables, name) ||
            !is_bytes(json_object_iter_value(at), most))
            return false;
    }
    return json_is_object(variables);
}

static const struct {
    const char *name;
    bool (*fits)(json_t *value, int most);
    const char *wanted, *unit; /* around the limit, if there is a unit */
} types[] = {
    [ARGUMENT_TEXT] = {"string", is_text, "a string with no NUL, of 1 to", "bytes"},
    [ARGUMENT_BYTES] = {"string", is_bytes, "a string of at most", "bytes"},
    [ARGUMENT_SECONDS] = {"number", is_seconds, "a number from 0 to", "seconds"},
    [ARGUMENT_STEP] = {"integer", is_step, "the number of a step, from 1", NULL},
    [ARGUMENT_SWITCH] = {"boolean", is_switch, "true or false", NULL},
    [ARGUMENT_VARIABLES] = {"object", are_variables,
                            "an object from names such as MY_NAME to strings of at most", "bytes"},
};

static json_t *schema_of(const struct tool_argument *row)
{
    json_t *schema = json_pack("{ss ss}", "type", types[row->type].name, "description", row->help);

    if (row->type == ARGUMENT_SECONDS)
        json_object_update_new(schema, json_pack("{si si}", "minimum", 0, "maximum", row->most));
    if (row->type == ARGUMENT_STEP)
        json_object_set_new(schema, "minimum", json_integer(1));
    if (row->type == ARGUMENT_VARIABLES)
        json_object_set_new(schema, "additionalProperties", json_pack("{ss}", "type", "string"));
    return schema;
}

json_t *arguments_schema(const struct tool_argument *table)
{
    json_t *properties = json_object(), *required = json_array();

    for (; table->name; table++) {
        json_object_set_new(properties, table->name, schema_of(table));
        if (table->required)
            json_array_append_new(required, json_string(table->name));
    }
    return json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
                     required, "additionalProperties", false);
}

static int check_known(const struct tool_argument *table, const char *name, struct error *error)
{
    AUTO_BUFFER struct buffer names = {0};

    for (; table->name; table++) {
        if (text_equal(table->name, name))
            return 0;
        buffer_format(&names, "%s%s", names.length ? ", " : "", table->name);
    }
    return error_set(error, EINVAL, "there is no argument \"%.60s\"; this tool takes %s", name,
                     buffer_text(&names));
}

int arguments_check(const struct tool_argument *table, json_t *arguments, struct error *error)
{
    for (void *at = json_object_iter(arguments); at; at = json_object_iter_next(arguments, at))
        if (check_known(table, json_object_iter_key(at), error) < 0)
            return -EINVAL;
    for (const struct tool_argument *row = table; row->name; row++) {
        if (json_is_null(json_object_get(arguments, row->name)))
            json_object_del(arguments, row->name);

        json_t *value = json_object_get(arguments, row->name);
        if (!value && row->required)
            return error_set(error, EINVAL, "the argument \"%s\" is missing", row->name);
        if (!value || types[row->type].fits(value, row->most))
            continue;
        if (!types[row->type].unit)
            return error_set(error, EINVAL, "\"%s\" must be %s", row->name,
                             types[row->type].wanted);
        return error_set(error, EINVAL, "\"%s\" must be %s %d %s", row->name,
                         types[row->type].wanted, row->most, types[row->type].unit);
    }
    return 0;
}
