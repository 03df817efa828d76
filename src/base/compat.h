/*
 * compat.h
 *    Differences between PostgreSQL versions, made to look like the newest.
 */
#ifndef MATVIEW_CH_COMPAT_H
#define MATVIEW_CH_COMPAT_H

#include "access/attmap.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/storage.h"
#include "common/jsonapi.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parse_relation.h"
#include "postmaster/bgworker.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

/* These let a background worker connect as a role that cannot. */
#if PG_VERSION_NUM < 150011 || (PG_VERSION_NUM >= 160000 && PG_VERSION_NUM < 160007) ||            \
	(PG_VERSION_NUM >= 170000 && PG_VERSION_NUM < 170003)
#error "matview_ch needs at least PostgreSQL 15.11, 16.7 or 17.3"
#endif

#if PG_VERSION_NUM < 160000

static inline bool
object_ownercheck(Oid classid, Oid objectid, Oid roleid)
{
	switch (classid)
	{
		case RelationRelationId:
			return pg_class_ownercheck(objectid, roleid);
		case ExtensionRelationId:
			return pg_extension_ownercheck(objectid, roleid);
		case NamespaceRelationId:
			return pg_namespace_ownercheck(objectid, roleid);
		default:
			elog(ERROR, "unexpected class %u", classid);
	}
}

static inline AclResult
object_aclcheck(Oid classid, Oid objectid, Oid roleid, AclMode mode)
{
	switch (classid)
	{
		case ProcedureRelationId:
			return pg_proc_aclcheck(objectid, roleid, mode);
		case ForeignServerRelationId:
			return pg_foreign_server_aclcheck(objectid, roleid, mode);
		case NamespaceRelationId:
			return pg_namespace_aclcheck(objectid, roleid, mode);
		default:
			elog(ERROR, "unexpected class %u", classid);
	}
}

#define build_attrmap_by_name_if_req(in, out, missing_ok) build_attrmap_by_name_if_req(in, out)
#define flatten_join_alias_vars(root, query, node) flatten_join_alias_vars(query, node)

#endif

#if PG_VERSION_NUM < 180000
#define pg_noreturn _Noreturn
#endif

#if PG_VERSION_NUM < 170000
#define INTERVAL_NOT_FINITE(interval) false
#define LockHeldByMe(tag, mode, or_stronger) LockHeldByMe(tag, mode)
#define makeJsonLexContextCstringLen(lex, json, length, encoding, need_escapes)                    \
	makeJsonLexContextCstringLen(json, length, encoding, need_escapes)
#endif

/* Before 16, a view's rule starts with range table entries for OLD and NEW. */
static inline void
compat_remove_rule_placeholders(Query *query)
{
#if PG_VERSION_NUM < 160000
	query->rtable = list_copy_tail(query->rtable, 2);
	OffsetVarNodes((Node *) query, -2, 0);
#endif
}

/* From 18, grouped expressions are references to a range table entry; this puts them back. */
static inline void
compat_flatten_group_exprs(Query *query)
{
#if PG_VERSION_NUM >= 180000
	if (!query->hasGroupRTE)
		return;
	query->targetList = (List *) flatten_group_exprs(NULL, query, (Node *) query->targetList);
	query->havingQual = flatten_group_exprs(NULL, query, query->havingQual);
	Assert(llast_node(RangeTblEntry, query->rtable)->rtekind == RTE_GROUP);
	query->rtable = list_delete_last(query->rtable);
	query->hasGroupRTE = false;
#endif
}

#if PG_VERSION_NUM < 180000
#define expand_generated_columns_in_expr(node, rel, varno) (node)
#endif

/* From 17, a generated column can get a new expression. */
static inline bool
compat_sets_expression(const AlterTableCmd *command)
{
#if PG_VERSION_NUM >= 170000
	return command->subtype == AT_SetExpression;
#else
	return false;
#endif
}

/* The names and Vars of an entry's columns; a dropped one has an empty name. */
static inline void
compat_expand_rte(RangeTblEntry *rte, int index, List **names, List **vars)
{
#if PG_VERSION_NUM >= 180000
	expandRTE(rte, index, 0, VAR_RETURNING_DEFAULT, -1, true, names, vars);
#else
	expandRTE(rte, index, 0, -1, true, names, vars);
#endif
}

/* Checks the current user's privileges on the relations of one query level. */
static inline bool
compat_check_permissions(Query *query, bool raise)
{
#if PG_VERSION_NUM >= 160000
	return ExecCheckPermissions(query->rtable, query->rteperminfos, raise);
#else
	return ExecCheckRTPerms(query->rtable, raise);
#endif
}

static inline IndexScanDesc
compat_index_beginscan(Relation table, Relation index, Snapshot snapshot, int nkeys)
{
#if PG_VERSION_NUM >= 180000
	return index_beginscan(table, index, snapshot, NULL, nkeys, 0);
#else
	return index_beginscan(table, index, snapshot, nkeys, 0);
#endif
}

static inline bool
compat_pathkey_descends(const PathKey *pathkey)
{
#if PG_VERSION_NUM >= 180000
	return pathkey->pk_cmptype == COMPARE_GT;
#else
	return pathkey->pk_strategy == BTGreaterStrategyNumber;
#endif
}

static inline Path *
compat_foreign_path(PlannerInfo *root, RelOptInfo *rel, double rows, Cost startup, Cost total,
					List *pathkeys, Relids outer, List *private)
{
#if PG_VERSION_NUM >= 180000
	return (Path *) create_foreignscan_path(root, rel, NULL, rows, 0, startup, total, pathkeys,
											outer, NULL, NIL, private);
#elif PG_VERSION_NUM >= 170000
	return (Path *) create_foreignscan_path(root, rel, NULL, rows, startup, total, pathkeys, outer,
											NULL, NIL, private);
#else
	return (Path *) create_foreignscan_path(root, rel, NULL, rows, startup, total, pathkeys, outer,
											NULL, private);
#endif
}

/* The role as which a foreign table is read: a view's owner, or the current user. */
static inline Oid
compat_foreign_scan_user(ForeignScanState *node)
{
	ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
#if PG_VERSION_NUM >= 160000
	Oid user = plan->checkAsUser;
#else
	Oid user = exec_rt_fetch(plan->scan.scanrelid, node->ss.ps.state)->checkAsUser;
#endif

	return OidIsValid(user) ? user : GetUserId();
}

/* Pins a page if it is still in that buffer. */
#if PG_VERSION_NUM >= 160000
#define compat_read_recent_buffer(rel, block, buffer)                                              \
	ReadRecentBuffer((rel)->rd_locator, MAIN_FORKNUM, block, buffer)
#else
#define compat_read_recent_buffer(rel, block, buffer)                                              \
	ReadRecentBuffer((rel)->rd_node, MAIN_FORKNUM, block, buffer)
#endif

/* Runs a started query to its end. */
static inline void
compat_executor_run(QueryDesc *desc)
{
#if PG_VERSION_NUM >= 180000
	ExecutorRun(desc, ForwardScanDirection, 0);
#else
	ExecutorRun(desc, ForwardScanDirection, 0, true);
#endif
}

#if PG_VERSION_NUM >= 180000
#define COMPAT_EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define COMPAT_EXECUTOR_RUN_ARGUMENTS query, direction, count
#else
#define COMPAT_EXECUTOR_RUN_PARAMETERS                                                             \
	QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define COMPAT_EXECUTOR_RUN_ARGUMENTS query, direction, count, once
#endif

#if PG_VERSION_NUM >= 160000
#define COMPAT_CHECK_PERMS_PARAMETERS List *rtable, List *perminfos, bool raises
#define COMPAT_CHECK_PERMS_ARGUMENTS rtable, perminfos, raises
#define COMPAT_IS_CHECKED(entry) ((entry)->perminfoindex != 0)
#define COMPAT_CHECKED_AS(entry) getRTEPermissionInfo(perminfos, entry)->checkAsUser
#else
#define COMPAT_CHECK_PERMS_PARAMETERS List *rtable, bool raises
#define COMPAT_CHECK_PERMS_ARGUMENTS rtable, raises
#define COMPAT_IS_CHECKED(entry) ((entry)->requiredPerms != 0)
#define COMPAT_CHECKED_AS(entry) (entry)->checkAsUser
#endif

/* The columns of one of a query's own range table entries that it reads, at any depth. */
static inline Bitmapset *
compat_selected_columns(Query *query, RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 160000
	return getRTEPermissionInfo(query->rteperminfos, entry)->selectedCols;
#else
	return entry->selectedCols;
#endif
}

/* Makes a table's range table entry read a subquery instead, with no check of the table. */
static inline void
compat_make_subquery_entry(RangeTblEntry *entry, Query *subquery)
{
	*entry = (RangeTblEntry){.type = T_RangeTblEntry,
							 .rtekind = RTE_SUBQUERY,
							 .subquery = subquery,
							 .alias = entry->alias,
							 .eref = entry->eref,
							 .inFromCl = entry->inFromCl};
}

/*
 * Appends a copy of one query's range table entry to another's, with the privileges that
 * it needs.
 */
static inline void
compat_copy_entry(Query *to, const Query *from, RangeTblEntry *entry)
{
	RangeTblEntry *copy = copyObject(entry);

	to->rtable = lappend(to->rtable, copy);
#if PG_VERSION_NUM >= 160000
	if (entry->perminfoindex == 0)
		return;
	to->rteperminfos =
		lappend(to->rteperminfos, copyObject(getRTEPermissionInfo(from->rteperminfos, entry)));
	copy->perminfoindex = list_length(to->rteperminfos);
#endif
}

/* Where the grouped expressions are, if they have not been put back; else NULL. */
static inline List **
compat_group_exprs(Query *query)
{
#if PG_VERSION_NUM >= 180000
	foreach_node (RangeTblEntry, entry, query->rtable)
	{
		if (entry->rtekind == RTE_GROUP)
			return &entry->groupexprs;
	}
#endif
	return NULL;
}

/* From 16, a Var knows the outer joins that can make it NULL. */
#if PG_VERSION_NUM >= 160000
#define compat_nulling_joins(var) ((var)->varnullingrels)
#define compat_set_nulling_joins(var, joins) ((var)->varnullingrels = (joins))
#else
#define compat_nulling_joins(var) NULL
#define compat_set_nulling_joins(var, joins) ((void) (joins))
#endif

/* From 18, NOT NULL can be NOT VALID. */
static inline bool
compat_is_not_null(TupleDesc desc, AttrNumber attnum)
{
#if PG_VERSION_NUM >= 180000
	return TupleDescCompactAttr(desc, attnum - 1)->attnullability == ATTNULLABLE_VALID;
#else
	return TupleDescAttr(desc, attnum - 1)->attnotnull;
#endif
}

/* Gives an executor state the range table that was built in `pstate`, of one entry. */
static inline void
compat_init_range_table(EState *estate, ParseState *pstate)
{
#if PG_VERSION_NUM >= 180000
	ExecInitRangeTable(estate, pstate->p_rtable, pstate->p_rteperminfos, bms_make_singleton(1));
#elif PG_VERSION_NUM >= 160000
	ExecInitRangeTable(estate, pstate->p_rtable, pstate->p_rteperminfos);
#else
	ExecInitRangeTable(estate, pstate->p_rtable);
#endif
}

/* Indexes a new row, and returns the deferrable indexes that must check it again. */
static inline List *
compat_insert_index_tuples(ResultRelInfo *table, TupleTableSlot *slot, EState *estate)
{
#if PG_VERSION_NUM >= 160000
	return ExecInsertIndexTuples(table, slot, estate, false, false, NULL, NIL, false);
#else
	return ExecInsertIndexTuples(table, slot, estate, false, false, NULL, NIL);
#endif
}

/* Tells the relation cache that `kept` takes the new file of `transient`, and gives it its own. */
static inline void
compat_exchange_file_ages(Relation kept, Relation transient)
{
	transient->rd_createSubid = kept->rd_createSubid;
#if PG_VERSION_NUM >= 160000
	transient->rd_newRelfilelocatorSubid = kept->rd_newRelfilelocatorSubid;
	transient->rd_firstRelfilelocatorSubid = kept->rd_firstRelfilelocatorSubid;
	RelationAssumeNewRelfilelocator(kept);
#else
	transient->rd_newRelfilenodeSubid = kept->rd_newRelfilenodeSubid;
	transient->rd_firstRelfilenodeSubid = kept->rd_firstRelfilenodeSubid;
	RelationAssumeNewRelfilenode(kept);
#endif
}

/* From 18, pg_class counts the all-frozen pages apart from the all-visible ones. */
static inline void
compat_set_frozen_pages(Form_pg_class class, BlockNumber pages)
{
	class->relallvisible = (int32) pages;
#if PG_VERSION_NUM >= 180000
	class->relallfrozen = (int32) pages;
#endif
}

/* Connects a background worker as a role, which needs neither LOGIN nor CONNECT. */
static inline void
compat_connect_as(Oid dbid, Oid role)
{
#if PG_VERSION_NUM >= 170000
	BackgroundWorkerInitializeConnectionByOid(
		dbid, role, BGWORKER_BYPASS_ALLOWCONN | BGWORKER_BYPASS_ROLELOGINCHECK);
#else
	/* Only a parallel worker needs no LOGIN, so start as ParallelWorkerMain() does. */
	SetAuthenticatedUserId(role, false);
	SetSessionAuthorization(role, false);
	InitializingParallelWorker = true;
	BackgroundWorkerInitializeConnectionByOid(dbid, role, BGWORKER_BYPASS_ALLOWCONN);
	InitializingParallelWorker = false;

	StartTransactionCommand();
	SetConfigOption("session_authorization", GetUserNameFromId(role, false), PGC_BACKEND,
					PGC_S_OVERRIDE);
	CommitTransactionCommand();
#endif
}

/* The first needs utils/guc_tables.h.  The second is for the results of ParseLongOption(). */
#if PG_VERSION_NUM < 160000
#define compat_guc_variables(count) (*(count) = GetNumConfigOptions(), get_guc_variables())
#define compat_free_option(string) free(string)
#else
#define compat_guc_variables(count) get_guc_variables(count)
#define compat_free_option(string) pfree(string)
#endif

/* Removes, if the transaction commits, a file of this database that no relation has. */
static inline void
compat_drop_file_at_commit(Oid tablespace, Oid filenode)
{
	RelationData owner = {.rd_backend = -1};

#if PG_VERSION_NUM >= 160000
	owner.rd_locator = (RelFileLocator){tablespace, MyDatabaseId, filenode};
#else
	owner.rd_node = (RelFileNode){tablespace, MyDatabaseId, filenode};
#endif
	RelationDropStorage(&owner);
}

#if PG_VERSION_NUM < 160000
#define RelationMapFilenumberToOid RelationMapFilenodeToOid
#define tuplesort_getdatum(state, forward, copy, value, isnull, abbrev)                            \
	tuplesort_getdatum(state, forward, value, isnull, abbrev)
#endif

#if PG_VERSION_NUM < 180000
#define heap_form_minimal_tuple(desc, values, nulls, extra)                                        \
	heap_form_minimal_tuple(desc, values, nulls)
#endif

/*
 * An expression of a query level, on the inputs of its joins and without references to its
 * groups.
 */
static inline Node *
compat_flatten_vars(Query *level, Node *expr)
{
#if PG_VERSION_NUM >= 180000
	if (level->hasGroupRTE)
		expr = flatten_group_exprs(NULL, level, expr);
#endif
	return flatten_join_alias_vars(NULL, level, expr);
}

/* Is it one of a B-tree's comparisons, or the negator of its equality? */
static inline bool
compat_operator_orders(Oid operator)
{
#if PG_VERSION_NUM >= 180000
	return get_op_index_interpretation(operator) != NIL;
#else
	return get_op_btree_interpretation(operator) != NIL;
#endif
}

/* From 18, a generated column may be absent from the stored row. */
static inline bool
compat_column_is_virtual(Oid relid, AttrNumber attnum)
{
#if PG_VERSION_NUM >= 180000
	return get_attgenerated(relid, attnum) == ATTRIBUTE_GENERATED_VIRTUAL;
#else
	return false;
#endif
}

/* For a query that takes over another's range table. */
static inline void
compat_take_permissions(Query *query, const Query *from)
{
#if PG_VERSION_NUM >= 160000
	query->rteperminfos = from->rteperminfos;
#endif
}

/* Before 16, a view's rule has further range table entries, and so names each column's table. */
#define COMPAT_VIEWS_QUALIFY_COLUMNS (PG_VERSION_NUM < 160000)

#endif
