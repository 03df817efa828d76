/*
 * publish.c
 *    The view that users name, and who may see which of its rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "base/sql.h"
#include "catalog/expression.h"
#include "view/cycle.h"
#include "view/view.h"

static const Part expression_parts[] = {PART_SCOPE, PART_TTL, PART_ROW_FILTER};

/* The rule of CREATE OR REPLACE VIEW: columns may only be added, at the end. */
static bool
can_replace_in_place(Oid viewid, Query *query)
{
	Relation view = relation_open(viewid, AccessExclusiveLock);
	TupleDesc desc = RelationGetDescr(view);
	bool compatible = list_length(query->targetList) >= desc->natts;

	for (int i = 0; compatible && i < desc->natts; i++)
	{
		TargetEntry *column = list_nth(query->targetList, i);
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		compatible = !column->resjunk &&
					 strcmp(column->resname, NameStr(attribute->attname)) == 0 &&
					 exprType((Node *) column->expr) == attribute->atttypid &&
					 exprTypmod((Node *) column->expr) == attribute->atttypmod &&
					 exprCollation((Node *) column->expr) == attribute->attcollation;
	}
	relation_close(view, NoLock);
	return compatible;
}

static void
collect_command(TupleTableSlot *slot, void *commands)
{
	bool isnull;

	*(List **) commands =
		lappend(*(List **) commands, TextDatumGetCString(slot_getattr(slot, 1, &isnull)));
}

/* The commands that give a new view the old one's grants, on those of its columns that remain. */
static List *
grant_commands(const Definition *def, Query *query)
{
	List *commands = NIL;
	StringInfoData columns;
	ListCell *cell;

	initStringInfo(&columns);
	foreach (cell, query->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			appendStringInfo(&columns, ", %s",
							 quote_literal_cstr(lfirst_node(TargetEntry, cell)->resname));
	sql_run_query(
		sql_parse_select(psprintf(
			"SELECT * FROM matview_ch.grant_commands('%u', ARRAY[''%s]::pg_catalog.name[])",
			def->relid, columns.data)),
		sql_row_receiver(collect_command, &commands));
	return commands;
}

static void
recreate(Definition *def, const char *select, Query *query)
{
	List *grants = grant_commands(def, query);
	char *comment = GetComment(def->relid, RelationRelationId, 0);
	ObjectAddress view;
	ListCell *cell;

	ObjectAddressSet(view, RelationRelationId, def->relid);
	performDeletion(&view, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();

	sql_run("CREATE VIEW %s AS %s", definition_name_sql(def), select);
	def->relid = get_relname_relid(def->name, def->namespace);
	CreateComments(def->relid, RelationRelationId, 0, comment);
	foreach (cell, grants)
		sql_run("%s", (char *) lfirst(cell));
}

/* The stored expressions read the view, so they must step aside while it is made anew. */
static void
recreate_with_expressions(Definition *def, const char *select, Query *query,
						  const ViewRequest *request)
{
	const char *given[] = {request->scope, request->ttl, request->row_filter};
	char *kept[lengthof(expression_parts)];

	for (size_t i = 0; i < lengthof(expression_parts); i++)
	{
		kept[i] = given[i] == NULL ? expression_text(def, expression_parts[i]) : NULL;
		definition_drop_part(def, expression_parts[i]);
	}
	recreate(def, select, query);
	for (size_t i = 0; i < lengthof(expression_parts); i++)
		if (kept[i] != NULL)
			expression_store(def, expression_parts[i],
							 expression_parse(def, expression_parts[i], kept[i]));
}

void
view_publish(Definition *def, const char *select, const ViewRequest *request)
{
	char *name = definition_name_sql(def);
	Query *query = sql_parse_select(select);
	char *filter;

	if (!OidIsValid(def->relid))
	{
		sql_run("CREATE VIEW %s AS %s", name, select);
		def->relid = get_relname_relid(def->name, def->namespace);
	}
	else if (can_replace_in_place(def->relid, query))
		sql_run("CREATE OR REPLACE VIEW %s AS %s", name, select);
	else
		recreate_with_expressions(def, select, query, request);

	/* The filter is an expression on the view, so it can be parsed only now. */
	if (request->row_filter != NULL)
		expression_store(def, PART_ROW_FILTER,
						 view_option_is_set(request->row_filter)
							 ? expression_parse(def, PART_ROW_FILTER, request->row_filter)
							 : NULL);
	filter = expression_text(def, PART_ROW_FILTER);
	if (filter != NULL)
		sql_run("CREATE OR REPLACE VIEW %s WITH (security_barrier) AS "
				"SELECT * FROM (%s) AS %s WHERE %s",
				name, select, quote_identifier(def->name), filter);
}

static bool
has_row_security(Oid relid)
{
	Relation rel = relation_open(relid, AccessShareLock);
	bool enabled = rel->rd_rel->relrowsecurity;

	relation_close(rel, NoLock);
	return enabled;
}

void
view_check_relation_security(const Definition *def, Oid relid, const ViewRequest *request)
{
	bool filtered = request->row_filter != NULL ? view_option_is_set(request->row_filter)
												: OidIsValid(definition_part(def, PART_ROW_FILTER));

	if (!has_row_security(relid))
		return;
	if (check_enable_rls(relid, def->owner, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"view \"%s\" cannot read table \"%s\", whose row-level security applies to the view's owner",
				def->name, get_rel_name(relid)),
			errhint(
				"Let a role that bypasses the policies own the view, and give it a row_filter."));
	if (!filtered)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"view \"%s\" would show every reader the rows that row-level security protects in table \"%s\"",
				def->name, get_rel_name(relid)),
			errhint("Give the view a row_filter; 'true' shares everything."));
}

void
view_check_row_security(const Definition *def, Query *query, const ViewRequest *request)
{
	ListCell *cell;

	foreach (cell, cycle_relations(query))
		view_check_relation_security(def, lfirst_oid(cell), request);
}

/* With no policy, row security hides a table's rows from all but its owner, as whom views read. */
void
view_protect_storage(const Definition *def)
{
	static const Part storage[] = {PART_ROWS, PART_INBOX};
	bool filtered = OidIsValid(definition_part(def, PART_ROW_FILTER));

	for (size_t i = 0; i < lengthof(storage); i++)
	{
		Oid relid = definition_part(def, storage[i]);

		if (OidIsValid(relid) && has_row_security(relid) != filtered)
			sql_run("ALTER TABLE %s %s ROW LEVEL SECURITY", sql_relation_name(relid),
					filtered ? "ENABLE" : "DISABLE");
	}
}
