/*
 * parse.c
 *    Checking set_engine's arguments against a table.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
#include "utils/varlena.h"

#include "aggregate/state.h"
#include "aggregate/vet.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "engine/engine.h"

/*
 * Those of core's aggregates and ours that give the same answer when applied to
 * their own results.  Of other people's aggregates we cannot tell.
 */
static const char *const repeatable_aggregates[] = {
	"any",
	"any_value",
	"anylast",
	"argmax",
	"argmin",
	"bit_and",
	"bit_or",
	"bit_xor",
	"bool_and",
	"bool_or",
	"every",
	"groupbitor",
	"groupuniqarrayarray",
	"max",
	"maxmap",
	"min",
	"minmap",
	"range_agg",
	"range_intersect_agg",
	"string_agg",
	"sum",
	"summap",
	"bool_sum", /* from here on, those of the dialect */
	"first_elements",
	"fold_map",
	"grouparrayarray",
	"last_given",
	"nullable_sum",
	"sum_nested",
};

static void
refuse(const char *argument, const Engine *engine, Node *expr, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot use %s in %s", sql_expression_text(expr, engine->relid, NULL), argument),
			errdetail("%s", detail), errhint("%s", hint));
}

static void
refuse_argument(const Engine *engine, const char *value, const char *argument, const char *takers)
{
	if (value != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the %s engine does not take %s", engine_name(engine->kind), argument),
				errhint("Leave it out, or choose %s.", takers));
}

static List *
list_items(Node *row, const char *argument)
{
	if (row == NULL || !IsA(row, RowExpr))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("%s must be a list with commas between its items", argument));
	return castNode(RowExpr, row)->args;
}

static bool
reads_only_user_columns(Node *expr)
{
	Bitmapset *columns = NULL;

	pull_varattnos(expr, 1, &columns);
	return bms_next_member(columns, -1) > -FirstLowInvalidHeapAttributeNumber;
}

static void
check_key(const Engine *engine, Node *key)
{
	if (!reads_only_user_columns(key) || checkExprHasSubLink(key))
		refuse("order_by", engine, key,
			   "A key is computed from the table's ordinary columns alone.",
			   "Name a column, or an expression on columns.");
	if (contain_mutable_functions((Node *) expression_planner((Expr *) key)))
		refuse("order_by", engine, key, "It is not immutable, so it cannot be indexed.",
			   "Name the time zone, as in (ts AT TIME ZONE 'UTC')::date, or store the value in a "
			   "column.");
	if (exprType(key) == RECORDOID ||
		!OidIsValid(lookup_type_cache(exprType(key), TYPECACHE_LT_OPR)->lt_opr))
		refuse("order_by", engine, key,
			   psprintf("Type %s has no default ordering.", format_type_be(exprType(key))),
			   "Cast it to a type that has one.");
}

static void
parse_keys(Engine *engine, const char *text)
{
	List *keys = list_items(
		sql_parse_expression(psprintf("ROW(%s\n)", text), engine->relid, InvalidOid, "order_by"),
		"order_by");

	/* ClickHouse has parentheses around the list. */
	if (list_length(keys) == 1 && IsA(linitial(keys), RowExpr))
		keys = list_items(linitial(keys), "order_by");
	foreach_ptr (Node, key, keys)
	{
		check_key(engine, key);
		engine->keys = list_append_unique(engine->keys, key);
	}
	if (list_length(engine->keys) > INDEX_MAX_KEYS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("order_by cannot have more than %d items", INDEX_MAX_KEYS));
}

static bool
is_repeatable(const Aggref *rule)
{
	if (!engine_rule_is(rule, "pg_catalog", NULL) && !engine_rule_is(rule, EXTENSION_SCHEMA, NULL))
		return true;
	for (size_t i = 0; i < lengthof(repeatable_aggregates); i++)
		if (strcmp(get_func_name(rule->aggfnoid), repeatable_aggregates[i]) == 0)
			return true;
	return false;
}

static void
check_rule(const Engine *engine, Node *expr)
{
	Aggref *rule = (Aggref *) expr;
	Oid type;

	if (!IsA(expr, Aggref) || engine_rule_column(rule) == InvalidAttrNumber ||
		rule->aggkind != AGGKIND_NORMAL || rule->aggdistinct || rule->aggfilter ||
		!reads_only_user_columns(expr) || checkExprHasSubLink(expr) ||
		contain_volatile_functions(expr))
		refuse("merge_with", engine, expr,
			   "Each item is a plain aggregate whose first argument is the column that it merges.",
			   "Write it like max(peak).");
	foreach_ptr (Aggref, aggref, engine->rules)
		if (engine_rule_column(aggref) == engine_rule_column(rule))
			refuse("merge_with", engine, expr, "The column already has an aggregate.",
				   "Name each column once.");

	type = getBaseType(get_atttype(engine->relid, engine_rule_column(rule)));
	if (state_is_type(type))
	{
		if (!engine_rule_is(rule, EXTENSION_SCHEMA, NULL))
			refuse("merge_with", engine, expr, "A state is merged by the aggregate that made it.",
				   "Leave the column out.");
	}
	else if (!is_repeatable(rule))
		refuse("merge_with", engine, expr,
			   "Applied to its own results, the aggregate gives another answer.",
			   "Store a state in the column, such as that of avgState().");
	else if (!can_coerce_type(1, &rule->aggtype, &type, COERCION_ASSIGNMENT))
		refuse("merge_with", engine, expr,
			   psprintf("It gives type %s, and the column is of type %s.",
						format_type_be(rule->aggtype), format_type_be(type)),
			   "Choose an aggregate that returns the type that it takes.");
}

/* A list of bare columns means their sums. */
static const char *
expand_bare_columns(const char *text)
{
	List *names;
	ListCell *cell;

	if (strchr(text, '(') != NULL && text[strspn(text, " \t\n")] != '"')
		return text;
	if (strstr(text, "\"(") != NULL || !SplitIdentifierString(pstrdup(text), ',', &names))
		return text;
	foreach (cell, names)
		lfirst(cell) = psprintf("pg_catalog.sum(%s)", quote_identifier(lfirst(cell)));
	return sql_join(names, ", ");
}

static void
parse_rules(Engine *engine, const char *text)
{
	Query *query = sql_parse_select(psprintf("SELECT ROW(%s\n) FROM %s", expand_bare_columns(text),
											 sql_relation_name(engine->relid)));
	bool intact = list_length(query->rtable) == 1 && list_length(query->targetList) == 1 &&
				  linitial_node(RangeTblEntry, query->rtable)->relid == engine->relid;
	Node *row = intact ? (Node *) linitial_node(TargetEntry, query->targetList)->expr : NULL;
	ListCell *cell;

	foreach (cell, list_items(row, "merge_with"))
	{
		check_rule(engine, lfirst(cell));
		state_vet_calls(lfirst(cell));
		engine->rules = lappend(engine->rules, lfirst(cell));
	}
}

static AttrNumber
find_column(const Engine *engine, const char *name)
{
	AttrNumber attnum = get_attnum(engine->relid, name);

	if (attnum <= 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", name,
					   get_rel_name(engine->relid)));
	return attnum;
}

static void
parse_replacing_columns(Engine *engine, const EngineRequest *request)
{
	Oid type;

	if (request->version != NULL)
	{
		engine->version = find_column(engine, request->version);
		type = get_atttype(engine->relid, engine->version);
		if (!OidIsValid(lookup_type_cache(type, TYPECACHE_GT_OPR)->gt_opr))
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("version column \"%s\" is of type %s, which has no ordering",
						   request->version, format_type_be(type)),
					errhint("Use a number or a time."));
	}
	if (request->is_deleted != NULL)
	{
		engine->is_deleted = find_column(engine, request->is_deleted);
		type = getBaseType(get_atttype(engine->relid, engine->is_deleted));
		if (type != BOOLOID && type != INT2OID && type != INT4OID && type != INT8OID)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("is_deleted column \"%s\" is of type %s", request->is_deleted,
						   format_type_be(type)),
					errhint("Use a boolean or an integer."));
	}
}

static void
check_arguments(const Engine *engine, const EngineRequest *request)
{
	if (engine_traits[engine->kind].merge != MERGES_COLUMNS)
		refuse_argument(engine, request->merge_with, "merge_with", "summing or aggregating");
	if (engine_traits[engine->kind].merge != MERGES_WINNER)
	{
		refuse_argument(engine, request->version, "version", "replacing");
		refuse_argument(engine, request->is_deleted, "is_deleted", "replacing");
	}
	if (engine_traits[engine->kind].stores_nothing)
	{
		refuse_argument(engine, request->order_by, "order_by", "an engine that stores rows");
		refuse_argument(engine, request->ttl, "ttl", "an engine that stores rows");
	}
	if (engine_merges(engine) && request->order_by == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the %s engine needs order_by", engine_name(engine->kind)),
				errhint("List the columns that identify a row; '' merges all rows into one."));
}

Engine *
engine_parse(Oid relid, const EngineRequest *request)
{
	Engine *engine = palloc0(sizeof(Engine));
	ListCell *cell;

	engine->relid = relid;
	if (!engine_find_kind(request->engine, &engine->kind))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown engine \"%s\"", request->engine),
				errhint("The engines are: %s.", engine_list_names()));
	check_arguments(engine, request);

	if (request->order_by != NULL)
		parse_keys(engine, request->order_by);
	if (request->merge_with != NULL)
		parse_rules(engine, request->merge_with);
	parse_replacing_columns(engine, request);
	engine_assign_roles(engine);

	foreach (cell, engine->rules)
	{
		ColumnRole role = engine->columns[engine_rule_column(lfirst(cell)) - 1].role;

		if (role == ROLE_KEY || role == ROLE_KEPT || role == ROLE_GENERATED)
			refuse("merge_with", engine, lfirst(cell),
				   "A merge cannot change a generated column, nor one that the key or a partition "
				   "key reads.",
				   "Leave the column out.");
	}
	return engine;
}
