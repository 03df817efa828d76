/*
 * holder.c
 *    Keeping a query in the catalog.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/skey.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "commands/view.h"
#include "rewrite/rewriteSupport.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/holder.h"

/* The parentheses also keep psql, which splits a dump, from counting a column called begin. */
#define BODY "SELECT FROM (%s) AS stored WHERE false"

/* Anyone can write a function by hand, so each subquery must be known to stand on its own. */
List *
holder_queries(Oid funcid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(funcid));
	List *queries = NIL;
	Node *body = NULL;
	bool isnull;
	Datum tree;

	if (!HeapTupleIsValid(tuple))
		return NIL;
	tree = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &isnull);
	if (!isnull && ((Form_pg_proc) GETSTRUCT(tuple))->pronargs == 0)
		body = stringToNode(TextDatumGetCString(tree));
	ReleaseSysCache(tuple);

	foreach_ptr (Query, statement, body != NULL && IsA(body, List) ? linitial((List *) body) : NIL)
	{
		if (statement->commandType != CMD_SELECT || statement->targetList != NIL ||
			statement->cteList != NIL || list_length(statement->rtable) != 1 ||
			linitial_node(RangeTblEntry, statement->rtable)->rtekind != RTE_SUBQUERY)
			return NIL;
		queries = lappend(queries, linitial_node(RangeTblEntry, statement->rtable)->subquery);
	}
	return queries;
}

Query *
holder_query(const ObjectAddress *holder)
{
	List *queries;

	if (holder->classId == RelationRelationId)
		return sql_view_query(holder->objectId);
	queries = holder_queries(holder->objectId);
	return list_length(queries) == 1 ? linitial(queries) : NULL;
}

/* At the session's end such an object would take the function along, and fire no event trigger. */
static void
refuse_temporary(Oid funcid)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(ProcedureRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(funcid));
	scan = systable_beginscan(depend, DependDependerIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend row = (Form_pg_depend) GETSTRUCT(tuple);
		ObjectAddress used = {row->refclassid, row->refobjid};

		if (is_objectclass_supported(used.classId) &&
			isAnyTempNamespace(get_object_namespace(&used)))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a view cannot use %s, which is temporary",
						   getObjectDescription(&used, false)),
					errhint("Create it in an ordinary schema."));
	}
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
}

void
holder_create(const char *name, List *queries)
{
	int nest_level = NewGUCNestLevel();
	char *signature = psprintf("%s()", name);
	char *body = "";

	foreach_ptr (char, sql, queries)
		body = psprintf("%s" BODY ";\n", body, sql);

	/* The check would apply the session's row_security to a query that nobody is running. */
	(void) set_config_option("check_function_bodies", "off", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	sql_run("CREATE FUNCTION %s RETURNS pg_catalog.void LANGUAGE sql BEGIN ATOMIC %s END",
			signature, body);
	AtEOXact_GUC(true, nest_level);
	refuse_temporary(
		DatumGetObjectId(DirectFunctionCall1(regprocedurein, CStringGetDatum(signature))));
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
	CommandCounterIncrement();
	refuse_temporary(function->objectId);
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
