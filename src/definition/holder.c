/*
 * holder.c
 *    Keeping a query in the catalog.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "commands/view.h"
#include "rewrite/rewriteSupport.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/sql.h"
#include "definition/holder.h"

/* The parentheses also keep psql, which splits a dump, from counting a column called begin. */
#define BODY "SELECT FROM (%s) AS stored WHERE false"

List *
holder_statements(Oid funcid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(funcid));
	List *statements;
	bool isnull;
	Datum tree;
	Node *body;
	ListCell *cell;

	if (!HeapTupleIsValid(tuple))
		return NIL;
	tree = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &isnull);
	body = isnull ? NULL : stringToNode(TextDatumGetCString(tree));
	ReleaseSysCache(tuple);

	statements = body != NULL && IsA(body, List) ? linitial((List *) body) : NIL;
	foreach (cell, statements)
		if (lfirst_node(Query, cell)->commandType != CMD_SELECT ||
			lfirst_node(Query, cell)->hasModifyingCTE)
			return NIL;
	return statements;
}

/* Anyone can write a function by hand, so the subquery must be known to stand on its own. */
Query *
holder_query(const ObjectAddress *holder)
{
	List *statements;
	Query *body;

	if (holder->classId == RelationRelationId)
		return sql_view_query(holder->objectId);
	statements = holder_statements(holder->objectId);
	body = list_length(statements) == 1 ? linitial(statements) : NULL;
	if (body == NULL || body->targetList != NIL || body->cteList != NIL ||
		list_length(body->rtable) != 1 || get_func_nargs(holder->objectId) > 0)
		return NULL;
	return linitial_node(RangeTblEntry, body->rtable)->subquery;
}

void
holder_create(const char *name, const char *sql)
{
	int nest_level = NewGUCNestLevel();

	/* The check would apply the session's row_security to a query that nobody is running. */
	(void) set_config_option("check_function_bodies", "off", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	sql_run("CREATE FUNCTION %s() RETURNS pg_catalog.void LANGUAGE sql BEGIN ATOMIC " BODY "; END",
			name, sql);
	AtEOXact_GUC(true, nest_level);
}

/* As ProcedureCreate() stores a body, and records what it depends on. */
static void
replace_body(const ObjectAddress *function, Query *statement)
{
	Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function->objectId));
	Node *body = (Node *) list_make1(list_make1(statement));
	Datum tree = CStringGetTextDatum(nodeToString(body));

	CatalogTupleUpdate(catalog, &tuple->t_self,
					   heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1,
												 &(int){Anum_pg_proc_prosqlbody}, &tree,
												 &(bool){false}));
	table_close(catalog, RowExclusiveLock);

	deleteDependencyRecordsFor(ProcedureRelationId, function->objectId, true);
	recordDependencyOn(
		function, &(ObjectAddress){NamespaceRelationId, get_func_namespace(function->objectId)},
		DEPENDENCY_NORMAL);
	recordDependencyOnExpr(function, body, NIL, DEPENDENCY_NORMAL);
}

void
holder_replace(const ObjectAddress *holder, const char *sql)
{
	holder_lock(holder, AccessExclusiveLock);
	if (holder->classId == RelationRelationId)
		StoreViewQuery(holder->objectId,
					   sql_name_columns_after(sql_parse_select(sql), holder->objectId), true);
	else
		replace_body(holder, sql_parse_select(psprintf(BODY, sql)));
	CommandCounterIncrement();
}

static HeapTuple
row_of(const ObjectAddress *holder)
{
	Datum id = ObjectIdGetDatum(holder->objectId);

	if (holder->classId == RelationRelationId)
		return SearchSysCacheCopy2(RULERELNAME, id, CStringGetDatum(ViewSelectRuleName));
	return SearchSysCacheCopy1(PROCOID, id);
}

ItemPointerData
holder_version(const ObjectAddress *holder)
{
	return row_of(holder)->t_self;
}

bool
holder_is_new(const ObjectAddress *holder)
{
	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row_of(holder)->t_data));
}

void
holder_lock(const ObjectAddress *holder, LOCKMODE mode)
{
	if (holder->classId == RelationRelationId)
		LockRelationOid(holder->objectId, mode);
	else
		LockDatabaseObject(holder->classId, holder->objectId, 0, mode);
}
