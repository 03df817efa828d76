/*
 * placements.c
 *    The views of a Citus table's shards.
 *
 * PART_TEMPLATE is a plain view of the shards' query, on the Citus table itself,
 * which Citus copies to every node and keeps up with renames.  A node makes a
 * view from it when it arrives, and when a shard does.  To move or split a shard,
 * Citus makes an empty table and copies rows into it, which fills the view.
 */
#include "postgres.h"

#include "catalog/pg_rewrite.h"
#include "nodes/makefuncs.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/dependents.h"
#include "shard/engine.h"
#include "shard/request.h"

List *placements_doomed = NIL;

static bool is_routing = false;

static Oid
marker_function(void)
{
	Oid argtype = TEXTOID;

	return sql_own_function("for_each_shard", 1, &argtype);
}

/*
 * A template without its last column, and the request that is there; NULL for any other
 * relation.
 */
static Query *
read_template(Oid viewid, char **request)
{
	Query *query = get_rel_relkind(viewid) == RELKIND_VIEW ? sql_view_query(viewid) : NULL;
	FuncExpr *call = query && query->targetList
						 ? (FuncExpr *) llast_node(TargetEntry, query->targetList)->expr
						 : NULL;
	Const *argument;

	if (call == NULL || !IsA(call, FuncExpr) || call->funcid != marker_function())
		return NULL;
	compat_flatten_group_exprs(query);
	argument = linitial(call->args);
	if (!IsA(argument, Const) || argument->constisnull || list_length(query->rtable) != 1 ||
		linitial_node(RangeTblEntry, query->rtable)->rtekind != RTE_RELATION)
		return NULL;
	*request = quote_literal_cstr(TextDatumGetCString(argument->constvalue));
	query->targetList = list_delete_last(query->targetList);
	return query;
}

/* The Citus table at the start of a chain of templates, or invalid. */
static Oid
source_of(Oid relid)
{
	char *request;
	Query *template = read_template(relid, &request);

	check_stack_depth();
	if (template != NULL)
		return source_of(request_table_of(template));
	return citus_table(relid) != NULL ? relid : InvalidOid;
}

static Oid
owner_of(Oid viewid)
{
	Relation view = relation_open(viewid, AccessShareLock);
	Oid owner = view->rd_rel->relowner;

	relation_close(view, NoLock);
	return owner;
}

static void
enter_as_owner(OwnerContext *context, Oid viewid)
{
	request_enter(context, owner_of(viewid), NIL);
}

static void
collect_view(const ObjectAddress *dependent, void *views)
{
	if (dependent->classId == RewriteRelationId)
		*(List **) views = lappend_oid(
			*(List **) views, dependents_relation_of(RewriteRelationId, dependent->objectId));
}

static List *
all_templates(void)
{
	List *views = NIL;

	if (OidIsValid(marker_function()))
		dependents_visit(&(ObjectAddress){ProcedureRelationId, marker_function()}, collect_view,
						 &views);
	return views;
}

static char *
serve(const char *request, List *changes)
{
	return request_serve(psprintf("%s::jsonb || %s::jsonb", request, request_json(changes)));
}

/*
 * Gives a shard its view, unless it has it, and returns its name.  Call it as the owner.  It gives
 * NULL while the views of a chain are getting a new one.
 */
static char *
keep(Oid relid, Oid shard)
{
	char *schema = get_namespace_name(get_rel_namespace(relid));
	char *request;
	Query *template = read_template(relid, &request);
	List *changes;
	char *from;
	char *name;

	check_stack_depth();
	if (template == NULL)
		return sql_relation_name(shard);
	if (owner_of(relid) != GetUserId() || (from = keep(request_table_of(template), shard)) == NULL)
		return NULL;
	name = psprintf(
		"%s%s",
		*(char **) linitial(request_rows(psprintf("SELECT %s::jsonb ->> 'prefix'", request))),
		strrchr(get_rel_name(shard), '_'));
	if (!OidIsValid(get_relname_relid(name, get_rel_namespace(relid))))
	{
		changes = list_make4("schema", schema, "name", name);
		changes = request_add(changes, "source", from);
		(void) serve(request,
					 request_add(changes, "query", request_query(template, false, "", from)));
	}
	return quote_qualified_identifier(schema, name);
}

/* The shards' tables that are on this node.  `ids` is a FROM clause with the column "shardid". */
static List *
find_shards(Oid source, const char *ids, bool missing_ok)
{
	List *shards = NIL;
	ListCell *cell;

	foreach (cell, request_rows(psprintf(
					   "SELECT shard_name('%u', shardid) FROM %s ORDER BY shardid", source, ids)))
	{
		List *name = textToQualifiedNameList(cstring_to_text(*(char **) lfirst(cell)));
		Oid shard = get_relname_relid(strVal(llast(name)), get_rel_namespace(source));

		if (OidIsValid(shard))
			shards = lappend_oid(shards, shard);
		else if (!missing_ok)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("cannot see shard \"%s\", to give it a view", strVal(llast(name))),
				errhint(
					"If this transaction has made it, start with SET LOCAL citus.multi_shard_modify_mode TO 'sequential'."));
	}
	return shards;
}

static List *
placed_here(Oid source, bool missing_ok)
{
	return find_shards(
		source,
		psprintf("pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_local_group "
				 "USING (groupid) WHERE logicalrelid = '%u'::regclass",
				 source),
		missing_ok);
}

void
placements_fill_template(Oid viewid, bool missing_ok)
{
	Oid source = get_rel_relkind(viewid) == RELKIND_VIEW ? source_of(viewid) : InvalidOid;
	OwnerContext context;

	if (!OidIsValid(source))
		return;

	/* The views that roll it up have gone with its own. */
	enter_as_owner(&context, viewid);
	foreach_oid (template, all_templates())
		foreach_oid (shard, source_of(template) == source ? placed_here(source, missing_ok) : NIL)
			(void) keep(template, shard);
	owner_leave(&context);
}

void
placements_clear_template(Oid viewid)
{
	OwnerContext context;
	char *request;

	if (read_template(viewid, &request) == NULL)
		return;
	enter_as_owner(&context, viewid);
	(void) serve(request, list_make2("action", "drop"));
	owner_leave(&context);
}

/*
 * A split registers its shards only at its end, and a user's table may have a name like a shard's.
 * So an unregistered one counts only while Citus is building it.
 */
static bool
is_shard_of(Oid relid, Oid source)
{
	const char *id = strrchr(get_rel_name(relid), '_');
	bool is_being_built = debug_query_string != NULL &&
						  strstr(debug_query_string, "worker_apply_shard_ddl_command") != NULL;

	if (id == NULL || id[1] < '1' || id[1] > '9' || strlen(++id) > 18 ||
		strspn(id, "0123456789") != strlen(id))
		return false;
	return list_member_oid(
		is_being_built ? find_shards(source, psprintf("CAST(%s AS int8) AS shardid", id), true)
					   : placed_here(source, true),
		relid);
}

/* A new shard gets its owner and grants in further commands, before its rows. */
void
placements_follow_table(Oid relid)
{
	ListCell *cell;

	foreach (cell,
			 get_rel_name(relid) && !part_is_name(get_rel_name(relid)) ? all_templates() : NIL)
	{
		Oid source = source_of(lfirst_oid(cell));
		OwnerContext context;

		if (!OidIsValid(source) || get_rel_namespace(source) != get_rel_namespace(relid))
			continue;
		enter_as_owner(&context, lfirst_oid(cell));
		if (pg_class_aclmask(relid, GetUserId(), ACL_SELECT | ACL_TRIGGER, ACLMASK_ALL) ==
				(ACL_SELECT | ACL_TRIGGER) &&
			is_shard_of(relid, source))
			(void) keep(lfirst_oid(cell), relid);
		owner_leave(&context);
	}
}

/*
 * A node that is being added gets each view as a superuser, and only then hears whose it is.  So
 * nodes act on ALTER VIEW, and never on CREATE VIEW.
 */
void
placements_place(Definition *def, Oid source, List *arguments)
{
	Definition *upstream = definition_upstream(def);
	char *template = definition_part_sql(def, PART_TEMPLATE);
	char *query = request_query(request_block(def), upstream != NULL,
								psprintf(", matview_ch.for_each_shard(%s) AS request",
										 request_json(list_concat(request_keep(def), arguments))),
								upstream ? definition_part_sql(upstream, PART_TEMPLATE)
										 : sql_relation_name(source));

	if (pg_class_aclmask(source, def->owner, ACL_SELECT | ACL_TRIGGER, ACLMASK_ALL) !=
		(ACL_SELECT | ACL_TRIGGER))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for table %s", get_rel_name(source)),
			errdetail(
				"Following a Citus table's changes takes the SELECT and TRIGGER privileges on it."),
			errhint("Have them granted, or use a refreshable view."));

	citus_run_everywhere(psprintf("CREATE VIEW %s AS %s", template, query));
	if (!citus_has_copied(definition_part(def, PART_TEMPLATE)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("Citus did not send the query of view \"%s\" to its nodes", def->name),
			errhint(
				"Use only objects that Citus can distribute, and leave citus.create_object_propagation at its default."));
	citus_run_everywhere(psprintf("ALTER VIEW %s SET (security_invoker = true)", template));
	placements_fill_template(definition_part(def, PART_TEMPLATE), false);
}

/* Citus has a connection for each role, so it is as the caller if possible, who may hold locks. */
void
placements_drop(const Definition *def)
{
	OwnerContext context;

	if (!OidIsValid(definition_part(def, PART_TEMPLATE)))
		return;
	owner_enter(&context, has_privs_of_role(GetUserId(), def->owner) ? GetUserId() : def->owner,
				NIL);

	/* Citus may drop the shards that are here over a connection, which would wait for our locks. */
	if (!list_member_oid(placements_doomed, source_of(definition_part(def, PART_TEMPLATE))))
		placements_clear_template(definition_part(def, PART_TEMPLATE));
	definition_drop_part(def, PART_TEMPLATE);
	owner_leave(&context);
}

/* The nodes are asked over new connections, which would wait for this transaction unseen. */
static bool
has_locked_nodes(const Definition *def, Oid source)
{
	return citus_keeps_writers_out(source) ||
		   citus_keeps_writers_out(definition_part(def, PART_TEMPLATE));
}

/* Rows of shard, server, success and answer. */
static List *
ask(Oid source, List *request)
{
	return request_rows(psprintf("SELECT * FROM matview_ch.ask_placements('%u', %s)", source,
								 request_json(request)));
}

List *
placements_command(const Definition *def, Oid source, List *request)
{
	List *rows;
	ListCell *cell;

	if (has_locked_nodes(def, source))
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg(
				"cannot reach the shards of view \"%s\" in a transaction that has changed it or its table",
				def->name),
			errhint("Commit first."));
	rows = ask(source, request);
	foreach (cell, rows)
	{
		char **row = lfirst(cell);

		if (row[2][0] != 't')
			ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
					errmsg("shards of view \"%s\" on node %s: %s", def->name, row[1], row[3]));
	}
	return rows;
}

/*
 * Citus would run the view's query under its nodes' settings, and at another moment than
 * the view.
 */
void
placements_check(const Definition *def, Oid source, List *request, Tuplestorestate *result)
{
	List *selects = NIL;
	ListCell *cell;

	foreach (cell, placements_command(def, source, request))
	{
		char **row = lfirst(cell);

		if (row[3] != NULL)
			selects = lappend(
				selects,
				psprintf(
					"SELECT problem, \"row\" OPERATOR(pg_catalog.||) pg_catalog.jsonb_build_object('shard', %s) "
					"FROM pg_catalog.jsonb_to_recordset(%s) AS _ (problem pg_catalog.text, \"row\" pg_catalog.jsonb)",
					quote_literal_cstr(row[0]), quote_literal_cstr(row[3])));
	}
	foreach_ptr (char, select, selects)
		sql_run_query(sql_parse_select(select), sql_store_receiver(result));
}

List *
placements_statuses(const Definition *def, Oid source)
{
	List *statuses = NIL;
	ListCell *cell;

	foreach (cell, has_locked_nodes(def, source) ? NIL : ask(source, request_new(def, "status")))
	{
		char **row = lfirst(cell);
		bool success = row[2][0] == 't';

		statuses = lappend(statuses, status_of_shard(row[0], row[1], success ? row[3] : NULL,
													 success ? NULL : row[3]));
	}
	return statuses;
}

/*
 * One row of each shard stands for it, so that Citus sends the call wherever a query of the table
 * would go, over the connections that made this transaction's writes.  An empty shard has no
 * totals.  To look for a row that meets the conditions could take a scan, so they hold only while
 * Citus prunes.
 */
char *
placements_select(const Definition *def, Oid source, const Wanted *wanted)
{
	Var *column = citus_table(source)->column;
	char *routing = "true";
	ListCell *cell;

	foreach (cell, column ? make_ands_implicit((Expr *) wanted->rows->jointree->quals) : NIL)
	{
		Node *condition = eval_const_expressions(NULL, lfirst(cell));
		List *vars = pull_var_clause(condition, 0);

		if ((IsA(condition, OpExpr) || IsA(condition, ScalarArrayOpExpr)) &&
			list_length(vars) == 1 && linitial_node(Var, vars)->varattno == column->varattno &&
			!contain_mutable_functions(condition))
			routing = psprintf("%s AND (%s OR matview_ch.is_routed())", routing,
							   sql_expression_text(condition, source, NULL));
	}
	return psprintf(
		"SELECT totals.* FROM (SELECT tableoid AS member FROM %s WHERE %s LIMIT 1) AS shard, "
		"matview_ch.shard_totals(shard.member, %s, %s, %s) AS totals (%s) LIMIT " INT64_FORMAT,
		sql_relation_name(source), routing,
		quote_literal_cstr(definition_option(def, OPTION_PREFIX)),
		quote_literal_cstr(wanted->columns), quote_literal_cstr(wanted->condition),
		wanted->definitions, PG_INT64_MAX / 2);
}

QueryDesc *
placements_plan(Query *select, DestReceiver *dest)
{
	int nest_level = NewGUCNestLevel();
	QueryDesc *desc;

	citus_limit_each_shard();
	is_routing = true;
	PG_TRY();
	{
		desc = sql_plan(sql_rewrite(select), dest);
	}
	PG_FINALLY();
	{
		is_routing = false;
	}
	PG_END_TRY();
	AtEOXact_GUC(true, nest_level);
	return desc;
}

bool
shard_is_routed(void)
{
	return !is_routing;
}
