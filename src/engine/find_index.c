/*
 * find_index.c
 *    Finding the index by which a merge or expiry reaches only the rows that it changes.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "engine/engine.h"

/* An expression as the planner compares it with an index's, collation aside. */
static Node *
bare(Node *expr)
{
	expr = (Node *) expression_planner((Expr *) expr);
	while (IsA(expr, RelabelType))
		expr = (Node *) castNode(RelabelType, expr)->arg;
	return expr;
}

static bool
index_starts_with(Relation index, List *exprs)
{
	List *index_exprs = RelationGetIndexExpressions(index);
	int next_expr = 0;

	if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
		RelationGetIndexPredicate(index) != NIL ||
		IndexRelationGetNumberOfKeyAttributes(index) < list_length(exprs))
		return false;

	for (int i = 0; i < list_length(exprs); i++)
	{
		Node *expr = list_nth(exprs, i);
		Node *wanted = bare(expr);
		AttrNumber attnum = index->rd_index->indkey.values[i];

		if (index->rd_indcollation[i] != exprCollation(expr) ||
			index->rd_opfamily[i] !=
				lookup_type_cache(exprType(expr), TYPECACHE_BTREE_OPFAMILY)->btree_opf)
			return false;
		if (attnum != InvalidAttrNumber
				? !IsA(wanted, Var) || castNode(Var, wanted)->varattno != attnum
				: !equal(wanted, bare(list_nth(index_exprs, next_expr++))))
			return false;
	}
	return true;
}

Oid
engine_find_index(Oid relid, List *exprs)
{
	Relation rel = table_open(relid, AccessShareLock);
	Oid found = InvalidOid;

	foreach_oid (indexid, RelationGetIndexList(rel))
	{
		Relation index = index_open(indexid, AccessShareLock);

		if (!OidIsValid(found) && index_starts_with(index, exprs))
			found = indexid;
		index_close(index, AccessShareLock);
	}
	table_close(rel, NoLock);
	return found;
}
