/*
 * engine.c
 *    Storing and loading engines, and working out each column's role.
 *
 * PART_ENGINE is a query of what the user named, so that it follows renames:
 *
 *    SELECT sku AS key1, max(peak) AS rule1 FROM stock GROUP BY sku
 *    SELECT id AS key1, v AS version, gone AS is_deleted, _mv_order AS arrival FROM accounts
 *
 * Roles are not stored, so a column that is added later gets the usual one.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "aggregate/state.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "engine/engine.h"

const EngineTraits engine_traits[] = {
	[ENGINE_PLAIN] = {"plain"},
	[ENGINE_NULL] = {"null", .stores_nothing = true},
	[ENGINE_SUMMING] = {"summing", MERGES_COLUMNS, .sums = true},
	[ENGINE_AGGREGATING] = {"aggregating", MERGES_COLUMNS},
	[ENGINE_REPLACING] = {"replacing", MERGES_WINNER},
};

char *
engine_list_names(void)
{
	List *names = NIL;

	for (size_t i = 0; i < lengthof(engine_traits); i++)
		names = lappend(names, pstrdup(engine_traits[i].name));
	return sql_join(names, ", ");
}

const char *
engine_name(EngineKind kind)
{
	return engine_traits[kind].name;
}

bool
engine_find_kind(const char *name, EngineKind *kind)
{
	for (size_t i = 0; name != NULL && i < lengthof(engine_traits); i++)
		if (pg_strcasecmp(name, engine_traits[i].name) == 0)
		{
			*kind = i;
			return true;
		}
	return false;
}

bool
engine_merges(const Engine *engine)
{
	return engine_traits[engine->kind].merge != MERGES_NOTHING;
}

/* The user column that an expression is, or InvalidAttrNumber. */
static AttrNumber
column_of(Node *expr)
{
	return IsA(expr, Var) ? Max(castNode(Var, expr)->varattno, 0) : InvalidAttrNumber;
}

/* An implicit cast has become an explicit one by the time that a rule is read back. */
static Node *
strip_casts(Node *expr)
{
	if (IsA(expr, FuncExpr) && castNode(FuncExpr, expr)->funcformat != COERCE_EXPLICIT_CALL &&
		castNode(FuncExpr, expr)->funcformat != COERCE_SQL_SYNTAX)
		return strip_casts(linitial(castNode(FuncExpr, expr)->args));
	if (IsA(expr, RelabelType))
		return strip_casts((Node *) castNode(RelabelType, expr)->arg);
	if (IsA(expr, ArrayCoerceExpr))
		return strip_casts((Node *) castNode(ArrayCoerceExpr, expr)->arg);
	if (IsA(expr, CoerceViaIO))
		return strip_casts((Node *) castNode(CoerceViaIO, expr)->arg);
	if (IsA(expr, CoerceToDomain))
		return strip_casts((Node *) castNode(CoerceToDomain, expr)->arg);
	if (IsA(expr, CollateExpr))
		return strip_casts((Node *) castNode(CollateExpr, expr)->arg);
	return expr;
}

AttrNumber
engine_rule_column(const Aggref *rule)
{
	if (rule->args == NIL)
		return InvalidAttrNumber;
	return column_of(strip_casts((Node *) linitial_node(TargetEntry, rule->args)->expr));
}

bool
engine_rule_is(const Aggref *rule, const char *schema, const char *name)
{
	return strcmp(get_namespace_name(get_func_namespace(rule->aggfnoid)), schema) == 0 &&
		   (name == NULL || strcmp(get_func_name(rule->aggfnoid), name) == 0);
}

static void mark_placing_column(Engine *engine, AttrNumber attnum);

static void
mark_placing_columns(Engine *engine, Node *expr)
{
	foreach_node (Var, var, pull_var_clause(expr, 0))
		mark_placing_column(engine, var->varattno);
}

/* A merge that changed such a column would move the row to another key or partition. */
static void
mark_placing_column(Engine *engine, AttrNumber attnum)
{
	if (attnum <= 0)
		return;
	engine->columns[attnum - 1].places_row = true;
	if (TupleDescAttr(engine->desc, attnum - 1)->attgenerated)
		mark_placing_columns(engine, engine->columns[attnum - 1].expr);
}

static void
mark_partition_columns(Engine *engine, Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	PartitionKey key = RelationGetPartitionKey(rel);
	List *attnums = NIL;

	for (int i = 0; i < key->partnatts; i++)
		attnums = lappend_int(attnums, key->partattrs[i]);
	foreach_node (Var, var, pull_var_clause((Node *) key->partexprs, 0))
		attnums = lappend_int(attnums, var->varattno);

	/* By name, since a partition may have its columns in another order. */
	foreach_int (attnum, attnums)
		if (attnum > 0)
			mark_placing_column(engine,
								get_attnum(engine->relid, get_attname(relid, attnum, false)));
	table_close(rel, NoLock);
}

static bool
is_next_number(Node *expr)
{
	expr = strip_casts(expr);
	return IsA(expr, FuncExpr) && castNode(FuncExpr, expr)->funcid == F_NEXTVAL;
}

static void
describe_table(Engine *engine)
{
	Relation rel = table_open(engine->relid, AccessShareLock);

	engine->desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
	engine->partitioned = rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	engine->columns = palloc0(engine->desc->natts * sizeof(EngineColumn));
	for (int i = 0; i < engine->desc->natts; i++)
		if (TupleDescAttr(engine->desc, i)->attgenerated)
			engine->columns[i].expr = build_column_default(rel, i + 1);
		else if (TupleDescAttr(engine->desc, i)->atthasdef)
			engine->columns[i].is_serial = is_next_number(build_column_default(rel, i + 1));
	table_close(rel, NoLock);

	mark_placing_columns(engine, (Node *) engine->keys);
	if (engine->partitioned)
		foreach_oid (member, find_all_inheritors(engine->relid, NoLock, NULL))
			if (get_rel_relkind(member) == RELKIND_PARTITIONED_TABLE)
				mark_partition_columns(engine, member);
}

static bool
is_number(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID ||
		   type == FLOAT8OID || type == NUMERICOID;
}

static bool
rule_is_among(const Aggref *rule, const char *const *names)
{
	for (; *names != NULL; names++)
		if (engine_rule_is(rule, "pg_catalog", *names) ||
			engine_rule_is(rule, EXTENSION_SCHEMA, *names))
			return true;
	return false;
}

/* A rule that picks one of a column's values cannot change a key that reads nothing else. */
static bool
rule_keeps_place(const Engine *engine, AttrNumber attnum)
{
	static const char *const picking[] = {"argmax", "argmin", "max", "min", NULL};
	const Aggref *rule = (Aggref *) engine->columns[attnum - 1].expr;

	if (rule == NULL || engine->partitioned || !rule_is_among(rule, picking))
		return false;
	foreach_ptr (Node, key, engine->keys)
	{
		Bitmapset *columns = NULL;

		pull_varattnos(key, 1, &columns);
		if (bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, columns) &&
			bms_num_members(columns) > 1)
			return false;
	}
	return true;
}

static ColumnRole
role_of(const Engine *engine, AttrNumber attnum, bool sums_all)
{
	Form_pg_attribute attribute = TupleDescAttr(engine->desc, attnum - 1);
	const EngineColumn *column = &engine->columns[attnum - 1];

	if (attribute->attisdropped)
		return ROLE_DROPPED;
	foreach_ptr (Node, key, engine->keys)
		if (column_of(key) == attnum)
			return ROLE_KEY;
	if (engine_traits[engine->kind].merge != MERGES_COLUMNS)
		return ROLE_KEPT;
	if (attribute->attgenerated)
		return ROLE_GENERATED;
	if ((column->places_row && !rule_keeps_place(engine, attnum)) || attribute->attidentity)
		return ROLE_KEPT;
	if (state_is_type(getBaseType(attribute->atttypid)))
		return ROLE_STATE;
	if (column->expr != NULL)
		return engine_rule_is((Aggref *) column->expr, "pg_catalog", "sum") ||
					   engine_rule_is((Aggref *) column->expr, EXTENSION_SCHEMA, "bool_sum") ||
					   engine_rule_is((Aggref *) column->expr, EXTENSION_SCHEMA, "nullable_sum")
				   ? ROLE_SUMMED
				   : ROLE_COMBINED;
	if (column->is_serial)
		return ROLE_KEPT;
	return sums_all && is_number(getBaseType(attribute->atttypid)) ? ROLE_SUMMED : ROLE_KEPT;
}

static bool
keeps_lone_value(const Aggref *rule)
{
	static const char *const names[] = {"any",	   "any_value", "anylast", "bit_and", "bit_or",
										"bit_xor", "bool_and",	"bool_or", "every",	  "groupbitor",
										"max",	   "min",		NULL};

	return rule_is_among(rule, names);
}

void
engine_assign_roles(Engine *engine)
{
	bool sums_all = engine_traits[engine->kind].sums;
	bool has_sums = false;
	bool has_other_measures = false;

	describe_table(engine);
	foreach_node (Aggref, rule, engine->rules)
	{
		engine->columns[engine_rule_column(rule) - 1].expr = (Node *) rule;
		if (engine_rule_is(rule, "pg_catalog", "sum") ||
			engine_rule_is(rule, EXTENSION_SCHEMA, "sum"))
			sums_all = false;
	}

	for (int i = 0; i < engine->desc->natts; i++)
	{
		EngineColumn *column = &engine->columns[i];

		column->role = role_of(engine, i + 1, sums_all);
		has_sums |= column->role == ROLE_SUMMED;
		engine->changes_lone_rows |=
			column->role == ROLE_COMBINED && !keeps_lone_value((Aggref *) column->expr);
		has_other_measures |= column->role == ROLE_STATE ||
							  (column->role == ROLE_COMBINED &&
							   !engine_rule_is((Aggref *) column->expr, EXTENSION_SCHEMA, "any"));
	}
	engine->drops_zero_rows = engine_traits[engine->kind].sums && has_sums && !has_other_measures;
}

/* A winner may have lost to a row of another partition, of which the inbox would not tell. */
bool
engine_can_combine(const Engine *engine)
{
	foreach_node (Aggref, rule, engine->rules)
		if (rule->aggorder != NIL)
			return false;
	return engine_merges(engine) &&
		   !(engine->partitioned && engine_traits[engine->kind].merge == MERGES_WINNER);
}

static void
report_damage(const Engine *engine)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the engine of table \"%s\" is damaged", get_rel_name(engine->relid)),
			errhint("Drop function %s(), and call set_engine() again.",
					quote_identifier(part_name(get_rel_name(engine->relid), PART_ENGINE))));
}

static void
read_stored_column(Engine *engine, const TargetEntry *column)
{
	Node *expr = (Node *) column->expr;

	if (strncmp(column->resname, "key", strlen("key")) == 0)
		engine->keys = lappend(engine->keys, expr);
	else if (IsA(expr, Aggref) && engine_rule_column((Aggref *) expr) != InvalidAttrNumber)
		engine->rules = lappend(engine->rules, expr);
	else if (strcmp(column->resname, "version") == 0)
		engine->version = column_of(expr);
	else if (strcmp(column->resname, "is_deleted") == 0)
		engine->is_deleted = column_of(expr);
	else if (strcmp(column->resname, "arrival") == 0)
		engine->arrival = column_of(expr);
	else
		report_damage(engine);
}

static void
load_ttl(const Definition *def, Engine *engine)
{
	Query *query = definition_stored_query(def, PART_TTL);

	if (query != NULL && list_length(query->rtable) == 1 && list_length(query->targetList) == 2 &&
		linitial_node(RangeTblEntry, query->rtable)->relid == def->relid)
		engine->expired = (Node *) lsecond_node(TargetEntry, query->targetList)->expr;
}

Engine *
engine_load(const Definition *def)
{
	Engine *engine = palloc0(sizeof(Engine));
	Query *query = definition_stored_query(def, PART_ENGINE);

	engine->relid = def->relid;

	/* The owner can replace the view, and we index arrays by its attribute numbers. */
	if (query != NULL)
		compat_flatten_group_exprs(query);
	if (query == NULL || list_length(query->rtable) != 1 || query->hasSubLinks ||
		linitial_node(RangeTblEntry, query->rtable)->relid != def->relid ||
		!engine_find_kind(definition_option(def, "engine"), &engine->kind))
		report_damage(engine);

	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			read_stored_column(engine, entry);
	load_ttl(def, engine);
	engine_assign_roles(engine);
	return engine;
}

Engine *
engine_of_table(Oid relid)
{
	Definition *def = definition_find(relid);

	return def != NULL && def->kind == KIND_STATE_TABLE ? engine_load(def) : NULL;
}

static void
append_stored_column(StringInfo list, const char *sql, const char *name)
{
	if (sql != NULL)
		appendStringInfo(list, "%s%s AS %s", list->len > 0 ? ", " : "", sql, name);
}

void
engine_store(Definition *def, const Engine *engine)
{
	bool grouped = engine->keys != NIL && engine->rules != NIL;
	StringInfoData list;

	initStringInfo(&list);
	foreach_ptr (Node, key, engine->keys)
		append_stored_column(&list, sql_expression_text(key, def->relid, "t"),
							 psprintf("key%d", foreach_current_index(key) + 1));
	foreach_ptr (Node, rule, engine->rules)
		append_stored_column(&list, sql_expression_text(rule, def->relid, "t"),
							 psprintf("rule%d", foreach_current_index(rule) + 1));
	append_stored_column(&list, engine_column_sql(engine, engine->version), "version");
	append_stored_column(&list, engine_column_sql(engine, engine->is_deleted), "is_deleted");
	append_stored_column(&list, engine_column_sql(engine, engine->arrival), "arrival");

	definition_store_query(def, PART_ENGINE,
						   psprintf("SELECT %s FROM %s AS t%s%s", list.data,
									definition_name_sql(def), grouped ? " GROUP BY " : "",
									grouped ? engine_expressions_sql(engine, engine->keys) : ""));
	definition_set_option(def, "engine", engine_name(engine->kind));
}

static char *
request_list(const Engine *engine, List *exprs)
{
	return sql_expression_text((Node *) exprs, engine->relid, NULL);
}

/* The arguments that would give this engine again, under the current search_path. */
EngineRequest *
engine_request(const Definition *def, const Engine *engine)
{
	EngineRequest *request = palloc0(sizeof(EngineRequest));

	request->engine = engine_name(engine->kind);
	if (engine_merges(engine) || engine->keys != NIL)
		request->order_by = request_list(engine, engine->keys);
	if (engine->rules != NIL)
		request->merge_with = request_list(engine, engine->rules);
	if (engine->version != InvalidAttrNumber)
		request->version = get_attname(engine->relid, engine->version, false);
	if (engine->is_deleted != InvalidAttrNumber)
		request->is_deleted = get_attname(engine->relid, engine->is_deleted, false);
	request->ttl = expression_text(def, PART_TTL);
	return request;
}
