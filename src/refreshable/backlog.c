/*
 * backlog.c
 *    The source rows that an APPEND INCREMENTAL view has yet to read.
 *
 * The inbox's first column is "copied", false in the marker row.  The others
 * are the source columns that the block selects, in its order.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "definition/identity.h"
#include "definition/tree.h"
#include "definition/triggers.h"
#include "engine/engine.h"
#include "inbox/gap.h"
#include "refreshable/backlog.h"

static void
refuse(const char *construct)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("APPEND INCREMENTAL does not support %s", construct),
			errdetail("Its query must read one plain table, named in its own FROM clause."),
			errhint("Use APPEND without INCREMENTAL, or a scope."));
}

static bool
count_tables(Node *node, void *count)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		*(int *) count += castNode(RangeTblEntry, node)->rtekind == RTE_RELATION;
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, count_tables, count, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, count_tables, count);
}

/* Its place in the range table; 0 if no table is there. */
static int
source_index(Query *query)
{
	foreach_node (RangeTblEntry, rte, query->rtable)
		if (rte->rtekind == RTE_RELATION)
			return foreach_current_index(rte) + 1;
	return 0;
}

Oid
backlog_source(Query *query)
{
	int tables = 0;
	RangeTblEntry *source;
	Engine *engine;

	count_tables((Node *) query, &tables);
	if (tables == 0)
		refuse("a query without a table");
	if (tables > 1 || source_index(query) == 0)
		refuse("joins, or subqueries on tables");

	source = rt_fetch(source_index(query), query->rtable);
	if (source->relkind != RELKIND_RELATION && source->relkind != RELKIND_PARTITIONED_TABLE)
		refuse("views or foreign tables");
	if (!source->inh)
		refuse("ONLY");
	if (source->tablesample != NULL)
		refuse("TABLESAMPLE");
	if (query->rowMarks != NIL)
		refuse("locking clauses");
	if ((engine = engine_of_table(source->relid)) != NULL && engine_merges(engine))
		refuse("tables whose engine merges rows");
	return source->relid;
}

/* One of the inbox's columns.  It is of no domain, which might forbid the marker's NULL. */
static void
append_copied_column(StringInfo block, Oid source, AttrNumber attnum, int number)
{
	Oid type = get_atttype(source, attnum);

	appendStringInfo(block, ", %s", quote_identifier(get_attname(source, attnum, false)));
	if (getBaseType(type) != type)
		appendStringInfo(block, "::%s", sql_type_name(getBaseType(type), -1));
	appendStringInfo(block, " AS c%d", number);
}

void
backlog_create(const Definition *def, Query *query, bool from_start)
{
	Bitmapset *used = compat_selected_columns(query, rt_fetch(source_index(query), query->rtable));
	char *inbox = definition_part_sql(def, PART_INBOX);
	StringInfoData block;
	int member = -1;
	int count = 0;

	initStringInfo(&block);
	appendStringInfoString(&block, "SELECT true AS copied");
	while ((member = bms_next_member(used, member)) >= 0)
	{
		if (member + FirstLowInvalidHeapAttributeNumber <= 0)
			refuse("system columns or whole-row references");
		append_copied_column(&block, def->source, member + FirstLowInvalidHeapAttributeNumber,
							 ++count);
	}
	appendStringInfo(&block, " FROM %s", sql_relation_name(def->source));
	definition_store_query(def, PART_BLOCK, block.data);

	sql_run("CREATE TABLE %s USING heap WITH (" NO_TRUNCATION ") AS %s WITH NO DATA", inbox,
			block.data);
	identity_provide(definition_part(def, PART_INBOX));
	if (from_start)
		sql_run("INSERT INTO %s (copied) VALUES (false)", inbox);
}

/* The inbox's rows with the source's column numbers, and NULL in the columns that are not used. */
static Query *
inbox_as_source(const Definition *def, int width)
{
	Query *inbox =
		sql_parse_select(psprintf("SELECT * FROM %s", definition_part_sql(def, PART_INBOX)));
	Query *block = definition_stored_query(def, PART_BLOCK);
	List *columns = NIL;

	for (int i = 0; i < width; i++)
		columns = lappend(columns, makeTargetEntry((Expr *) makeNullConst(INT4OID, -1, InvalidOid),
												   i + 1, "unused", false));

	if (block == NULL || list_length(block->targetList) != list_length(inbox->targetList))
		elog(ERROR, "inbox of view \"%s\" does not match its block", def->name);
	for (int i = 1; i < list_length(block->targetList); i++)
	{
		Node *copied = list_nth(block->targetList, i);
		Var *original = linitial_node(Var, pull_vars_of_level(copied, 0));
		Expr *value = list_nth_node(TargetEntry, inbox->targetList, i)->expr;

		if (original->varattno < 1 || original->varattno > width ||
			exprType((Node *) value) != getBaseType(original->vartype))
			elog(ERROR, "inbox of view \"%s\" does not match its block", def->name);
		list_nth_node(TargetEntry, columns, original->varattno - 1)->expr =
			(Expr *) applyRelabelType((Node *) value, original->vartype, original->vartypmod,
									  original->varcollid, COERCE_IMPLICIT_CAST, -1, false);
	}
	inbox->targetList = columns;
	return inbox;
}

static bool
inbox_has(const Definition *def, const char *condition)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	uint64 rows = sql_run_at(snapshot, "SELECT FROM %s WHERE %s LIMIT 1",
							 definition_part_sql(def, PART_INBOX), condition);

	UnregisterSnapshot(snapshot);
	return rows > 0;
}

bool
backlog_is_empty(const Definition *def)
{
	return !inbox_has(def, "true");
}

Query *
backlog_query(const Definition *def, Query *query)
{
	RangeTblEntry *source;

	(void) backlog_source(query);
	gap_refuse(def, triggers_inspect(def->source, NULL).missing ? GAP_TRIGGERS
																: gap_find(def, GAP_NONE, NULL));
	LockRelationOid(definition_part(def, PART_INBOX), RowExclusiveLock);

	/* Only a holder of the job lock removes the marker, so the answer will stay true. */
	if (inbox_has(def, "NOT copied"))
	{
		/* A row that we read must be in the inbox that we empty, not on its way there. */
		(void) find_all_inheritors(def->source, AccessShareLock, NULL);
		tree_refuse_pending_triggers(def->source);
		return query;
	}

	source = rt_fetch(source_index(query), query->rtable);
	compat_make_subquery_entry(source, inbox_as_source(def, list_length(source->eref->colnames)));
	return query;
}

/* Not by a statement, which would also see what the query's own functions have inserted. */
void
backlog_consume(const Definition *def)
{
	Relation inbox = table_open(definition_part(def, PART_INBOX), NoLock);
	TableScanDesc scan = table_beginscan(inbox, GetActiveSnapshot(), 0, NULL);
	TupleTableSlot *row = table_slot_create(inbox, NULL);

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		CHECK_FOR_INTERRUPTS();
		simple_table_tuple_delete(inbox, &row->tts_tid, GetActiveSnapshot());
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	table_close(inbox, NoLock);
}
