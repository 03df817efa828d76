/*
 * type_names.c
 *    Reads and writes types as ClickHouse spells them.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "dialect/type/types.h"
#include "dialect/type/zone.h"

typedef struct Spelling
{
	const char *name;
	ChType type;
	int min_args;
	int max_args;

	/* Fills in a copy of `type` from the arguments, or returns another. */
	const ChType *(*finish)(ChType *type, const ChNode *node);
} Spelling;

static int
integer_argument(const ChNode *node, int min, int max)
{
	long value = node->kind == NODE_INTEGER ? strtol(node->text, NULL, 10) : (long) min - 1;

	if (value < min || value > max)
		ch_error(node->spot, ERRCODE_INVALID_PARAMETER_VALUE,
				 "type's argument must be an integer from %d to %d", min, max);
	return value;
}

static const ChType *
finish_decimal(ChType *type, const ChNode *node)
{
	int next = 0;

	if (type->size == 0)
		type->size =
			node->args ? integer_argument(ch_arg(node, next++), 1, CH_MAX_DECIMAL_DIGITS) : 10;
	if (next < list_length(node->args))
		type->scale = integer_argument(ch_arg(node, next), 0, type->size);
	return type;
}

static const ChType *
finish_fixed_string(ChType *type, const ChNode *node)
{
	type->size = integer_argument(ch_arg(node, 0), 1, 0xFFFFFF);
	return type;
}

static const ChType *
finish_datetime(ChType *type, const ChNode *node)
{
	int next = 0;

	/* DateTime(3) is DateTime64(3), but DateTime(0) is not. */
	if (node->args && (type->bits == 64 || ch_arg(node, 0)->kind == NODE_INTEGER))
		type->scale = integer_argument(ch_arg(node, next++), 0, 9);
	if (type->scale > 0)
		type->bits = 64;
	if (next < list_length(node->args))
	{
		if (ch_arg(node, next)->kind != NODE_STRING)
			ch_error(node->spot, ERRCODE_INVALID_PARAMETER_VALUE, "time zone must be a string");
		type->zone = ch_check_zone(ch_arg(node, next)->text, node->spot);
	}
	return type;
}

static int
compare_labels(const ListCell *a, const ListCell *b)
{
	return ((ChLabel *) lfirst(a))->number - ((ChLabel *) lfirst(b))->number;
}

static const ChType *
finish_enum(ChType *type, const ChNode *node)
{
	int limit = type->bits == 8 ? PG_INT8_MAX : PG_INT16_MAX;
	int number = 0;
	ListCell *cell;

	foreach_ptr (ChNode, item, node->args)
	{
		ChNode *name = item->kind == NODE_TUPLE ? ch_arg(item, 0) : item;

		if (name->kind != NODE_STRING || ch_find_label(type, name->text))
			ch_error(item->spot, ERRCODE_INVALID_PARAMETER_VALUE,
					 "labels of an enum must be distinct strings");
		number = item == name ? number + 1 : integer_argument(ch_arg(item, 1), -limit - 1, limit);
		type->labels = lappend(type->labels, ch_copy(&(ChLabel){name->text, number}));
		if (number != (int8) number)
			type->bits = 16;
	}
	type->bits = Max(type->bits, 8);
	list_sort(type->labels, compare_labels);
	for_each_from (cell, type->labels, 1)
	{
		if (compare_labels(cell - 1, cell) == 0)
			ch_error(node->spot, ERRCODE_INVALID_PARAMETER_VALUE,
					 "numbers of an enum must be distinct");
	}
	return type;
}

static const ChType *
finish_nullable(ChType *type, const ChNode *node)
{
	const ChType *inner = ch_type_from_node(ch_arg(node, 0));

	if ((inner->kind >= CH_ARRAY && !inner->is_json) || inner->is_nullable)
		ch_error(node->spot, ERRCODE_DATATYPE_MISMATCH, "type %s cannot be Nullable",
				 ch_type_text(inner));
	return ch_nullable_if(inner, true);
}

static const ChType *
finish_low_cardinality(ChType *type, const ChNode *node)
{
	*type = *ch_type_from_node(ch_arg(node, 0));
	type->is_low_cardinality = true;
	return type;
}

static const ChType *
finish_container(ChType *type, const ChNode *node)
{
	const ChType *first = ch_type_from_node(ch_arg(node, 0));

	return type->kind == CH_ARRAY
			   ? ch_array_type(first, node->spot)
			   : ch_map_type(first, ch_type_from_node(ch_arg(node, 1)), node->spot);
}

static const ChType *
finish_json(ChType *type, const ChNode *node)
{
	foreach_ptr (ChNode, item, node->args)
	{
		type->parameters = lappend(type->parameters, (char *) item->alias);
		type->arguments =
			lappend(type->arguments, (ChType *) ch_undecorated(ch_type_from_node(item)));
	}
	return type;
}

/* Nested is an array of named tuples, unless it is a column's own type: see parse_ddl.c. */
static const ChType *
finish_tuple(ChType *type, const ChNode *node)
{
	const ChType *tuple;

	foreach_ptr (const ChNode, field, node->args)
	{
		if ((field->alias != NULL) != (ch_arg(node, 0)->alias != NULL))
			ch_error(field->spot, ERRCODE_SYNTAX_ERROR,
					 "all elements of a tuple need a name, or none");
		type->fields = lappend(type->fields, (ChType *) ch_type_from_node(field));
		if (field->alias)
			type->field_names = lappend(type->field_names, (char *) field->alias);
	}
	tuple = ch_tuple_type(type->fields, type->field_names, node->spot);
	return type->kind == CH_ARRAY ? ch_array_type(tuple, node->spot) : tuple;
}

/* The literals in quantile(0.9), when that names an aggregate.  A string keeps its quotes. */
List *
ch_parameter_texts(const ChNode *function)
{
	List *texts = NIL;

	foreach_ptr (const ChNode, parameter, function->args)
	{
		if (parameter->kind < NODE_INTEGER || parameter->kind > NODE_STRING)
			ch_error(parameter->spot, ERRCODE_SYNTAX_ERROR, "parameter must be a literal");
		texts = lappend(texts, parameter->kind == NODE_STRING ? ch_quote_string(parameter->text)
															  : (char *) parameter->text);
	}
	return texts;
}

static const ChType *
finish_state(ChType *type, const ChNode *node)
{
	int first = ch_arg(node, 0)->kind == NODE_INTEGER; /* a version of the stored format */
	const ChNode *function = first < list_length(node->args) ? ch_arg(node, first) : NULL;
	ListCell *cell;

	if (!function || function->kind != NODE_TYPE)
		ch_error(node->spot, ERRCODE_SYNTAX_ERROR, "type must name an aggregate function");
	type->parameters = ch_parameter_texts(function);
	for_each_from (cell, node->args, first + 1)
		type->arguments = lappend(type->arguments, (ChType *) ch_type_from_node(lfirst(cell)));
	type->function = function->text;
	return type;
}

static const ChType *
finish_simple_state(ChType *type, const ChNode *node)
{
	const ChNode *function = ch_arg(node, 0);

	*type = *ch_type_from_node(ch_arg(node, 1));
	if (type->kind == CH_STATE)
		ch_error(node->spot, ERRCODE_DATATYPE_MISMATCH,
				 "SimpleAggregateFunction cannot hold a state");
	type->function = function->kind == NODE_TYPE ? function->text : "";
	if (function->args && type->kind == CH_ARRAY)
		type->parameters =
			list_make1(psprintf("%d", integer_argument(ch_arg(function, 0), 1, PG_INT32_MAX)));
	return type;
}

/* Printing takes the first entry that fits.  Names in capitals are read in any case. */
static const Spelling spellings[] = {
	{"Int8", {CH_INT, 8, true}},
	{"Int16", {CH_INT, 16, true}},
	{"Int32", {CH_INT, 32, true}},
	{"Int64", {CH_INT, 64, true}},
	{"UInt8", {CH_INT, 8}},
	{"UInt16", {CH_INT, 16}},
	{"UInt32", {CH_INT, 32}},
	{"UInt64", {CH_INT, 64}},
	{"Int128", {CH_INT, 128, true, .is_wide = true}},
	{"Int256", {CH_INT, 256, true, .is_wide = true}},
	{"UInt128", {CH_INT, 128, .is_wide = true}},
	{"UInt256", {CH_INT, 256, .is_wide = true}},
	{"Float32", {CH_FLOAT, 32, true}},
	{"Float64", {CH_FLOAT, 64, true}},
	{"BFloat16", {CH_FLOAT, 32, true, .is_bfloat = true}},
	{"Bool", {CH_BOOL, 8}},
	{"Decimal", {CH_DECIMAL, 0, true}, 0, 2, finish_decimal},
	{"Decimal32", {CH_DECIMAL, 0, true, .size = 9}, 1, 1, finish_decimal},
	{"Decimal64", {CH_DECIMAL, 0, true, .size = 18}, 1, 1, finish_decimal},
	{"Decimal128", {CH_DECIMAL, 0, true, .size = 38}, 1, 1, finish_decimal},
	{"Decimal256", {CH_DECIMAL, 0, true, .size = 76}, 1, 1, finish_decimal},
	{"String", {CH_STRING}},
	{"FixedString", {CH_STRING}, 1, 1, finish_fixed_string},
	{"String", {CH_BYTES}},
	{"FixedString", {CH_BYTES}},
	{"Date", {CH_DATE, 16}},
	{"Date32", {CH_DATE, 32}},
	{"DateTime", {CH_DATETIME, 32}, 0, 2, finish_datetime},
	{"DateTime64", {CH_DATETIME, 64, .scale = 3}, 0, 2, finish_datetime},
	{"UUID", {CH_UUID}},
	{"IPv4", {CH_IP, 32}},
	{"IPv6", {CH_IP, 128}},
	{"Enum8", {CH_ENUM, 8}, 1, CH_MAX_COLUMNS, finish_enum},
	{"Enum16", {CH_ENUM, 16}, 1, CH_MAX_COLUMNS, finish_enum},
	{"Enum", {CH_ENUM}, 1, CH_MAX_COLUMNS, finish_enum},
	{"Array", {CH_ARRAY}, 1, 1, finish_container},
	{"Map", {CH_MAP}, 2, 2, finish_container},
	{"Tuple", {CH_TUPLE}, 1, CH_MAX_COLUMNS, finish_tuple},
	{"Nested", {CH_ARRAY}, 1, CH_MAX_COLUMNS, finish_tuple},
	{"AggregateFunction", {CH_STATE}, 1, CH_MAX_COLUMNS, finish_state},
	{"Nothing", {CH_NOTHING}},
	{"SimpleAggregateFunction", {0}, 2, 2, finish_simple_state},
	{"Nullable", {0}, 1, 1, finish_nullable},
	{"LowCardinality", {0}, 1, 1, finish_low_cardinality},
	{"JSON", {CH_FOREIGN, .is_json = true, .sql_name = "jsonb"}, 0, CH_MAX_COLUMNS, finish_json},
	{"Dynamic", {CH_FOREIGN, 1, .is_nullable = true, .is_json = true, .sql_name = "jsonb"}},
	{"TINYINT", {CH_INT, 8, true}, 0, 1},
	{"SMALLINT", {CH_INT, 16, true}, 0, 1},
	{"INT", {CH_INT, 32, true}, 0, 1},
	{"INTEGER", {CH_INT, 32, true}, 0, 1},
	{"BIGINT", {CH_INT, 64, true}, 0, 1},
	{"FLOAT", {CH_FLOAT, 32, true}},
	{"REAL", {CH_FLOAT, 32, true}},
	{"DOUBLE", {CH_FLOAT, 64, true}},
	{"BOOL", {CH_BOOL, 8}},
	{"BOOLEAN", {CH_BOOL, 8}},
	{"DECIMAL", {CH_DECIMAL, 0, true}, 0, 2, finish_decimal},
	{"NUMERIC", {CH_DECIMAL, 0, true}, 0, 2, finish_decimal},
	{"TEXT", {CH_STRING}},
	{"LONGTEXT", {CH_STRING}},
	{"BLOB", {CH_STRING}},
	{"CHAR", {CH_STRING}, 0, 1},
	{"VARCHAR", {CH_STRING}, 0, 1},
	{"DATE", {CH_DATE, 16}},
	{"DATETIME", {CH_DATETIME, 32}, 0, 2, finish_datetime},
	{"TIMESTAMP", {CH_DATETIME, 32}, 0, 2, finish_datetime},
	{"DATETIME64", {CH_DATETIME, 64, .scale = 3}, 0, 2, finish_datetime},
	{"ENUM", {CH_ENUM}, 1, CH_MAX_COLUMNS, finish_enum},
	{NULL},
};

/* It does not know the aggregates: for a type that may be a state, use ch_declared_type(). */
const ChType *
ch_type_from_node(const ChNode *node)
{
	char *capitals;

	if (node->kind != NODE_TYPE)
		ch_error(node->spot, ERRCODE_SYNTAX_ERROR, "syntax error: expected a type");
	capitals = pstrdup(node->text);
	for (char *c = capitals; *c; c++)
		*c = pg_ascii_toupper(*c);

	for (const Spelling *entry = spellings; entry->name; entry++)
	{
		if (strcmp(entry->name, node->text) != 0 && strcmp(entry->name, capitals) != 0)
			continue;
		if (list_length(node->args) < entry->min_args || list_length(node->args) > entry->max_args)
			ch_error(node->spot, ERRCODE_SYNTAX_ERROR, "wrong number of arguments for type %s",
					 node->text);
		return entry->finish ? entry->finish(ch_copy(&entry->type), node) : &entry->type;
	}
	ch_refuse(node->spot, psprintf("type \"%s\"", node->text), NULL);
}

const ChType *
ch_type_from_text(const char *text)
{
	return ch_type_from_node(ch_parse_type_text(text));
}

static char *
quote_with(const char *text, char quote)
{
	static const char controls[] = "\b\f\n\r\t";
	char *quoted = palloc(2 * strlen(text) + 3);
	char *next = quoted;

	*next++ = quote;
	for (; *text; text++)
	{
		const char *control = strchr(controls, *text);

		if (control || *text == quote || *text == '\\')
			*next++ = '\\';
		*next++ = control ? "bfnrt"[control - controls] : *text;
	}
	*next++ = quote;
	*next = '\0';
	return quoted;
}

char *
ch_quote_string(const char *text)
{
	return quote_with(text, '\'');
}

const char *
ch_quote_name(const char *name)
{
	return quote_with(name, '`');
}

static List *
add_types(List *args, List *types, List *names)
{
	foreach_ptr (ChType, type, types)
	{
		const char *name =
			names ? ch_readable_name(list_nth(names, foreach_current_index(type))) : "";

		args = lappend(args, psprintf("%s%s%s", name, names ? " " : "", ch_type_text(type)));
	}
	return args;
}

static char *
function_text(const ChType *type)
{
	if (!type->parameters || type->is_json)
		return (char *) type->function;
	return psprintf("%s(%s)", type->function, sql_join(type->parameters, ", "));
}

/* What goes in the parentheses after the type's name. */
static List *
type_arguments(const ChType *type)
{
	List *args = NIL;

	if (type->size > 0)
		args = lappend(args, psprintf("%d", type->size));
	if (type->kind == CH_DECIMAL || (type->kind == CH_DATETIME && type->bits == 64))
		args = lappend(args, psprintf("%d", type->scale));
	if (type->zone)
		args = lappend(args, ch_quote_string(type->zone));
	if (type->kind == CH_MAP)
		args = lappend(args, ch_type_text(type->key));
	if (type->kind == CH_ARRAY || type->kind == CH_MAP)
		args = lappend(args, ch_type_text(type->element));
	args = add_types(args, type->fields, type->field_names);
	foreach_ptr (ChLabel, label, type->labels)
		args = lappend(args, psprintf("%s = %d", ch_quote_string(label->name), label->number));
	if (type->kind == CH_STATE)
		args = lappend(args, function_text(type));
	return add_types(args, type->arguments, type->is_json ? type->parameters : NIL);
}

char *
ch_type_text(const ChType *type)
{
	const Spelling *entry = spellings;
	List *args;
	char *text;

	if (type->is_json)
		return type->arguments ? psprintf("JSON(%s)", sql_join(type_arguments(type), ", "))
			   : type->bits	   ? "Dynamic"
							   : "JSON";
	if (type->kind == CH_FOREIGN || (type->kind == CH_STATE && !type->function))
		return pstrdup(type->sql_name);
	if (type->kind == CH_INTERVAL)
		return psprintf("Interval%s", type->unit);

	while (entry->type.kind != type->kind || entry->type.bits != type->bits ||
		   entry->type.is_signed != type->is_signed || entry->type.is_bfloat != type->is_bfloat)
		entry++;
	if (type->kind != CH_DECIMAL && type->size > 0)
		entry++;
	args = type_arguments(type);
	text = args ? psprintf("%s(%s)", entry->name, sql_join(args, ", ")) : pstrdup(entry->name);

	if (type->is_nullable && type->kind < CH_ARRAY)
		text = psprintf("Nullable(%s)", text);
	if (type->is_low_cardinality)
		text = psprintf("LowCardinality(%s)", text);
	if (type->function && type->kind != CH_STATE)
		text = psprintf("SimpleAggregateFunction(%s, %s)", function_text(type), text);
	return text;
}

/* Quoted only if it has to be. */
const char *
ch_readable_name(const char *name)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

	return name[strspn(name, letters)] == '\0' && !isdigit((unsigned char) *name)
			   ? name
			   : ch_quote_name(name);
}
