/*
 * json_column.c
 *    Reads a jsonb value as ClickHouse reads one of its type JSON.
 *
 * To ClickHouse an object is a sorted list of paths, so {"a.b": 1} is {"a": {"b": 1}},
 * and null and {} are nothing.  It takes a string that looks like a time for one.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "dialect/runtime/scalar.h"

typedef struct JsonPath
{
	char *name;
	JsonbValue value;
	const ChType *type; /* if the column gives it one */
} JsonPath;

static bool
is_object(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsObject(value->val.binary.data);
}

/* Adds the paths in the object; with `wanted`, only those on the way to it. */
static List *
collect_paths(List *paths, JsonbContainer *object, const char *prefix, const char *wanted)
{
	JsonbIterator *iterator = JsonbIteratorInit(object);
	JsonbIteratorToken token;
	JsonPath path = {""};

	check_stack_depth();
	while ((token = JsonbIteratorNext(&iterator, &path.value, true)) != WJB_DONE)
	{
		if (token == WJB_KEY)
			path.name =
				psprintf("%s%.*s", prefix, path.value.val.string.len, path.value.val.string.val);
		if (token != WJB_VALUE || path.value.type == jbvNull ||
			(wanted && strncmp(wanted, path.name, strlen(path.name)) != 0))
			continue;
		if (is_object(&path.value))
			paths = collect_paths(paths, path.value.val.binary.data, psprintf("%s.", path.name),
								  wanted);
		else
			paths = lappend(paths, ch_copy(&path));
	}
	return paths;
}

static int
compare_paths(const ListCell *a, const ListCell *b)
{
	return strcmp(((JsonPath *) lfirst(a))->name, ((JsonPath *) lfirst(b))->name);
}

static void write_value(StringInfo out, JsonbValue *value, bool as_json, bool is_quoted);

/* A value whose path has a type is converted to that, and is its zero if it is missing. */
static void
write_member(StringInfo out, JsonbValue *value, const ChType *type)
{
	char *text;
	Datum datum;

	if (!type || (value->type == jbvNull && type->is_nullable))
		write_value(out, value, true, true);
	else if (type->kind == CH_ARRAY)
	{
		appendStringInfoChar(out, '[');
		for (uint32 i = 0; value->type == jbvBinary && !is_object(value) &&
						   i < JsonContainerSize(value->val.binary.data);
			 i++)
		{
			appendStringInfoString(out, i > 0 ? "," : "");
			write_member(out, getIthJsonbValueFromContainer(value->val.binary.data, i),
						 type->element);
		}
		appendStringInfoChar(out, ']');
	}
	else
	{
		text = value->type == jbvString	 ? pnstrdup(value->val.string.val, value->val.string.len)
			   : value->type != jbvNull	 ? JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0)
			   : type->kind == CH_STRING ? ""
										 : "0";
		if (!ch_is_number(type))
			ch_format_json_string(out, text);
		else if (ch_scan(text, type, &datum))
			ch_format(out, datum, ch_type_oid(type), type);
		else
			ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
					errmsg("\"%s\" is not a value of type %s", text, ch_type_text(type)));
	}
}

/*
 * Writes the paths from `first` on that share its first `length` bytes, and returns where
 * they end.
 */
static int
write_object(StringInfo out, List *paths, int first, size_t length)
{
	int i = first;

	check_stack_depth();
	appendStringInfoChar(out, '{');
	while (i < list_length(paths) &&
		   strncmp(((JsonPath *) list_nth(paths, i))->name,
				   ((JsonPath *) list_nth(paths, first))->name, length) == 0)
	{
		JsonPath *path = list_nth(paths, i);
		size_t key_length = strcspn(path->name + length, ".");

		appendStringInfoString(out, i > first ? "," : "");
		ch_format_json_string(out, pnstrdup(path->name + length, key_length));
		appendStringInfoChar(out, ':');
		if (path->name[length + key_length] == '.')
			i = write_object(out, paths, i, length + key_length + 1);
		else
		{
			write_member(out, &path->value, path->type);
			i++;
		}
	}
	appendStringInfoChar(out, '}');
	return i;
}

/* A path that has a type is there even if the object lacks it. */
static List *
all_paths(JsonbContainer *object, const ChType *type)
{
	List *paths = collect_paths(NIL, object, "", NULL);
	ListCell *name;

	foreach (name, type->parameters)
	{
		JsonPath *path = NULL;

		foreach_ptr (JsonPath, other, paths)
			path = strcmp(other->name, lfirst(name)) == 0 ? other : path;
		if (!path)
			paths = lappend(paths, path = ch_copy(&(JsonPath){lfirst(name), {jbvNull}}));
		path->type = list_nth(type->arguments, foreach_current_index(name));
	}
	list_sort(paths, compare_paths);
	return paths;
}

static char *
object_text(JsonbContainer *object, const ChType *type)
{
	StringInfoData text;

	initStringInfo(&text);
	write_object(&text, all_paths(object, type), 0, 0);
	return text.data;
}

/* NULL if the string does not look like a time. */
static const ChType *
scan_time(const char *text, Datum *datum)
{
	bool has_fraction = strchr(text, '.') != NULL;
	const ChType *type =
		strlen(text) <= strlen("2000-01-01")
			? &ch_date
			: ch_datetime_type(has_fraction ? 64 : 32, has_fraction ? 9 : 0, "UTC");
	const char *end = type->kind == CH_DATE ? "2149" : has_fraction ? "2262" : "2106";

	if (strspn(text, "0123456789") != 4 || strcmp(text, "1970") < 0 || strcmp(text, end) > 0)
		return NULL;
	return ch_scan(text, type, datum) ? type : NULL;
}

static char *
string_text(const JsonbValue *value)
{
	char *text = pnstrdup(value->val.string.val, value->val.string.len);
	Datum datum;
	const ChType *type = scan_time(text, &datum);
	StringInfoData time;

	if (!type)
		return text;
	initStringInfo(&time);
	ch_format(&time, datum, ch_type_oid(type), type);
	return time.data;
}

static void
write_array(StringInfo out, JsonbContainer *array, bool as_json)
{
	appendStringInfoChar(out, '[');
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		appendStringInfoString(out, i > 0 ? "," : "");
		write_value(out, getIthJsonbValueFromContainer(array, i), as_json, true);
	}
	appendStringInfoChar(out, ']');
}

static void
write_value(StringInfo out, JsonbValue *value, bool as_json, bool is_quoted)
{
	check_stack_depth();
	if (value->type == jbvString && as_json)
		ch_format_json_string(out, string_text(value));
	else if (value->type == jbvString)
		appendStringInfoString(out, is_quoted ? ch_quote_string(string_text(value))
											  : string_text(value));
	else if (is_object(value))
	{
		char *text = object_text(value->val.binary.data, &ch_dynamic);

		appendStringInfoString(out, is_quoted && !as_json ? ch_quote_string(text) : text);
	}
	else if (value->type == jbvBinary)
		write_array(out, value->val.binary.data, as_json);
	else if (value->type == jbvNumeric)
	{
		char *digits = numeric_normalize(value->val.numeric);

		if (strchr(digits, '.') || strlen(digits) > 20)
			ch_format_float(out, strtod(digits, NULL), false);
		else
			appendStringInfoString(out, digits);
	}
	else
		appendStringInfoString(out, value->type == jbvBool ? (value->val.boolean ? "true" : "false")
									: as_json			   ? "null"
														   : "NULL");
}

void
ch_format_dynamic(StringInfo out, Jsonb *jsonb, const ChType *type, bool as_json)
{
	JsonbValue value;

	if (!JsonbExtractScalar(&jsonb->root, &value))
		JsonbToJsonbValue(jsonb, &value);
	if (is_object(&value))
		appendStringInfoString(out, object_text(&jsonb->root, type));
	else
		write_value(out, &value, as_json, false);
}

PG_FUNCTION_INFO_V1(matview_ch_json_member);
Datum
matview_ch_json_member(PG_FUNCTION_ARGS)
{
	char *wanted = text_to_cstring(PG_GETARG_TEXT_PP(1));

	foreach_ptr (JsonPath, path, collect_paths(NIL, &PG_GETARG_JSONB_P(0)->root, "", wanted))
		if (strcmp(path->name, wanted) == 0)
			PG_RETURN_JSONB_P(JsonbValueToJsonb(&path->value));
	PG_RETURN_NULL();
}

static const char *inferred_type(const JsonbValue *value);

static const char *
inferred_array_type(JsonbContainer *array)
{
	const char *common = NULL;

	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		const char *type = inferred_type(getIthJsonbValueFromContainer(array, i));

		if (!type || !common || strcmp(type, common) == 0)
			common = type ? type : common;
		else if (strstr("Int64 UInt64 Float64", type) && strstr("Int64 UInt64 Float64", common))
			common = *type == 'F' || *common == 'F' ? "Float64" : "UInt64";
		else if (strchr("DS", *type) && strchr("DS", *common))
			common = "String";
		else
			return "Array(Dynamic)";
	}
	common = common ? common : "String";
	return psprintf(strchr("AJ", *common) ? "Array(%s)" : "Array(Nullable(%s))", common);
}

/* The name of the type that ClickHouse gives the value; NULL for null. */
static const char *
inferred_type(const JsonbValue *value)
{
	const ChType *time;
	const char *digits;
	Datum datum;

	check_stack_depth();
	switch (value->type)
	{
		case jbvString:
			time = scan_time(pnstrdup(value->val.string.val, value->val.string.len), &datum);
			return !time				   ? "String"
				   : time->kind == CH_DATE ? "Date"
				   : time->scale		   ? "DateTime64(9)"
										   : "DateTime";
		case jbvNumeric:
			digits = DatumGetCString(
				DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
			return ch_scan(digits, &ch_int64, &datum)		  ? "Int64"
				   : ch_scan(digits, &ch_wide_uint64, &datum) ? "UInt64"
															  : "Float64";
		case jbvBool:
			return "Bool";
		case jbvBinary:
			return is_object(value) ? "JSON(max_dynamic_types=16, max_dynamic_paths=256)"
									: inferred_array_type(value->val.binary.data);
		default:
			return NULL;
	}
}

PG_FUNCTION_INFO_V1(matview_ch_json_path_types);
Datum
matview_ch_json_path_types(PG_FUNCTION_ARGS)
{
	StringInfoData map;

	initStringInfo(&map);
	foreach_ptr (const JsonPath, path,
				 all_paths(&PG_GETARG_JSONB_P(0)->root, ch_remembered(fcinfo, 1, ch_read_type)))
	{
		appendStringInfoString(&map, map.len > 0 ? "," : "");
		ch_format_json_string(&map, path->name);
		appendStringInfoChar(&map, ':');
		ch_format_json_string(&map,
							  path->type ? ch_type_text(path->type) : inferred_type(&path->value));
	}
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(psprintf("{%s}", map.data)));
}
