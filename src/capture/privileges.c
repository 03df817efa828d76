/*
 * privileges.c
 *    Whether a view's owner may still run it, and what its writers may see.
 *
 * This is asked beforehand, since the executor's error would fail the writer.  Where only
 * running the code can tell, it runs in a subtransaction.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rowsecurity.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rls.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "capture/privileges.h"
#include "split/footprint.h"

typedef struct Inquiry
{
	Oid owner;
	CacheEntry *entry;
	List *entered; /* functions */
} Inquiry;

static bool lacks_privilege(Node *node, void *context);

static bool
may_not_call(Oid function, void *context)
{
	Inquiry *inquiry = context;
	HeapTuple tuple;
	bool isnull;
	Datum body;

	if (object_aclcheck(ProcedureRelationId, function, inquiry->owner, ACL_EXECUTE) != ACLCHECK_OK)
		return true;

	/* What it calls in its turn can be known only if its body is stored parsed. */
	if (function < FirstNormalObjectId || list_member_oid(inquiry->entered, function) ||
		(tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function))) == NULL ||
		((Form_pg_proc) GETSTRUCT(tuple))->prosecdef)
		return false;
	inquiry->entered = lappend_oid(inquiry->entered, function);
	body = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &isnull);
	return !isnull && lacks_privilege(stringToNode(TextDatumGetCString(body)), inquiry);
}

static bool
lacks_privilege_as(Oid role, Node *node, Inquiry *inquiry)
{
	OwnerContext context;
	bool lacks;

	owner_enter(&context, role, NIL);
	lacks = lacks_privilege(node, inquiry);
	owner_leave(&context);
	return lacks;
}

/* A view's tables are checked against its owner, but its functions against the caller. */
static bool
may_not_expand(Oid relid, Inquiry *inquiry)
{
	Relation view;
	Oid role;

	if (inquiry->entry != NULL)
		cache_watch(inquiry->entry, relid);
	if (get_rel_relkind(relid) != RELKIND_VIEW ||
		(view = try_relation_open(relid, AccessShareLock)) == NULL)
		return false;
	role = RelationHasSecurityInvoker(view) ? inquiry->owner : view->rd_rel->relowner;
	relation_close(view, AccessShareLock);
	return lacks_privilege_as(role, (Node *) sql_view_query(relid), inquiry);
}

static bool
lacks_privilege(Node *node, void *context)
{
	FuncExpr *call = (FuncExpr *) node;

	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_RELATION &&
			   may_not_expand(((RangeTblEntry *) node)->relid, context);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, lacks_privilege, context,
								 QTW_EXAMINE_RTES_BEFORE) ||
			   !compat_check_permissions((Query *) node, false);
	if (IsA(node, FuncExpr) && call->funcid == F_NEXTVAL && IsA(linitial(call->args), Const))
	{
		Oid sequence = DatumGetObjectId(linitial_node(Const, call->args)->constvalue);

		return may_not_expand(sequence, context) ||
			   pg_class_aclcheck(sequence, GetUserId(), ACL_USAGE | ACL_UPDATE) != ACLCHECK_OK;
	}
	return check_functions_in_node(node, may_not_call, context) ||
		   expression_tree_walker(node, lacks_privilege, context);
}

/* Its checks, and the defaults of the columns that the query leaves out. */
static List *
code_of_target(const Definition *def, Query *query)
{
	Relation target = try_relation_open(def->target, AccessShareLock);
	TupleConstr *constraints = target ? RelationGetDescr(target)->constr : NULL;
	List *given = NIL;
	List *defaults = NIL;

	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			given = lappend_int(given, get_attnum(def->target, entry->resname));
	for (int i = 0; constraints != NULL && i < constraints->num_defval; i++)
		if (!list_member_int(given, constraints->defval[i].adnum))
			defaults = lappend(defaults, stringToNode(constraints->defval[i].adbin));
	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		defaults = lappend(defaults, stringToNode(constraints->check[i].ccbin));
	if (target != NULL)
		relation_close(target, AccessShareLock);
	return defaults;
}

/* With no policy, row-level security refuses every row. */
static bool
is_closed(Oid table, Oid role)
{
	Relation rel = check_enable_rls(table, role, true) == RLS_ENABLED
					   ? try_relation_open(table, AccessShareLock)
					   : NULL;
	bool closed = rel != NULL && (rel->rd_rsdesc == NULL || rel->rd_rsdesc->policies == NIL);

	if (rel != NULL)
		relation_close(rel, AccessShareLock);
	return closed;
}

/* Transition tables hold every row, whatever the owner has since been denied. */
bool
privileges_suffice(const Definition *def, Query *query, CacheEntry *entry)
{
	Inquiry inquiry = {def->owner, entry};
	List *code = list_make1(query);

	if (def->kind == KIND_INCREMENTAL)
	{
		if (entry != NULL)
			cache_watch(entry, def->target);
		if (!definition_may_write_target(def) || is_closed(def->target, def->owner))
			return false;
		foreach_oid (relid, sql_query_relations(query))
			if (relid != def->target && check_enable_rls(relid, def->owner, true) == RLS_ENABLED)
				return false;
		code = list_concat(code, code_of_target(def, query));
	}
	return !lacks_privilege_as(def->owner, (Node *) code, &inquiry) &&
		   check_enable_rls(def->source, def->owner, true) != RLS_ENABLED;
}

static List *
add_domain_checks(List *code, Oid type)
{
	DomainConstraintRef *domain = palloc(sizeof(DomainConstraintRef));

	InitDomainConstraintRef(type, domain, CurrentMemoryContext, false);
	foreach_ptr (DomainConstraintState, check, domain->constraints)
		code = lappend(code, copyObject(check->check_expr));
	return code;
}

/* All that an insert into a table may evaluate, with its triggers as calls of their functions. */
static List *
code_of_insert(Relation table)
{
	TupleDesc desc = RelationGetDescr(table);
	List *code = NIL;

	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		code = lappend(code, makeFuncExpr(table->trigdesc->triggers[i].tgfoid, TRIGGEROID, NIL,
										  InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
	for (int i = 0; desc->constr != NULL && i < desc->constr->num_check; i++)
		code = lappend(code, stringToNode(desc->constr->check[i].ccbin));
	for (int i = 0; desc->constr != NULL && i < desc->constr->num_defval; i++)
		code = lappend(code, stringToNode(desc->constr->defval[i].adbin));
	for (int i = 0; i < desc->natts; i++)
		if (get_typtype(TupleDescAttr(desc, i)->atttypid) == TYPTYPE_DOMAIN)
			code = add_domain_checks(code, TupleDescAttr(desc, i)->atttypid);
	foreach_oid (indexid, RelationGetIndexList(table))
	{
		Relation index = index_open(indexid, AccessShareLock);

		code = list_concat(code, RelationGetIndexExpressions(index));
		code = list_concat(code, RelationGetIndexPredicate(index));
		index_close(index, AccessShareLock);
	}
	foreach_ptr (RowSecurityPolicy, policy, table->rd_rsdesc ? table->rd_rsdesc->policies : NIL)
		code = lappend(
			code, copyObject(policy->with_check_qual ? policy->with_check_qual : policy->qual));
	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		code = list_concat(code, copyObject(RelationGetPartitionKey(table)->partexprs));
	return code;
}

static List *
code_of_inserts(Oid target, CacheEntry *entry)
{
	List *code = NIL;

	foreach_oid (member,
				 OidIsValid(target) ? find_all_inheritors(target, AccessShareLock, NULL) : NIL)
	{
		Relation table = relation_open(member, AccessShareLock);

		cache_watch(entry, member);
		code = list_concat(code, code_of_insert(table));
		relation_close(table, NoLock);
	}
	return code;
}

/* A subtransaction uses up a transaction ID, so not while all that the code names is at hand. */
bool
privileges_are_in_doubt(const Definition *def, Query *query, CacheEntry *entry)
{
	List *code = code_of_inserts(def->target, entry);
	Footprint calls = footprint_of(def, list_make2(query, code));
	AclMode all = ACL_SELECT;
	bool in_doubt = calls.builds_statements && !superuser_arg(def->owner);

	foreach_oid (function, calls.functions)
		if (func_volatile(function) == PROVOLATILE_VOLATILE)
			all |= ACL_INSERT | ACL_UPDATE | ACL_DELETE;
	foreach_oid (function, calls.functions)
		in_doubt |= object_aclcheck(ProcedureRelationId, function, def->owner, ACL_EXECUTE) !=
						ACLCHECK_OK ||
					object_aclcheck(NamespaceRelationId, get_func_namespace(function), def->owner,
									ACL_USAGE) != ACLCHECK_OK;
	foreach_oid (relation, list_concat(calls.relations, sql_query_relations((Query *) code)))
	{
		cache_watch(entry, relation);
		in_doubt |= pg_class_aclmask(relation, def->owner, all, ACLMASK_ALL) != all ||
					object_aclcheck(NamespaceRelationId, get_rel_namespace(relation), def->owner,
									ACL_USAGE) != ACLCHECK_OK;
	}
	return in_doubt;
}

/* A policy or a RAISE gives the same code for one row, which its writer should hear of. */
bool
privileges_try(void (*body)(void *arg), void *arg)
{
	ErrorData *error = subtransaction_try(body, arg);

	if (error != NULL &&
		(error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE || error->filename == NULL ||
		 (strcmp(error->filename, "aclchk.c") != 0 && strcmp(error->filename, "sequence.c") != 0)))
		ReThrowError(error);
	return error == NULL;
}

bool
privileges_read_all(List *relids, Oid role)
{
	foreach_oid (relid, relids)
		if (pg_class_aclcheck(relid, role, ACL_SELECT) != ACLCHECK_OK ||
			check_enable_rls(relid, role, true) == RLS_ENABLED)
			return false;
	return true;
}
