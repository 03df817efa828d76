/*
 * fit.c
 *    Making the table that a view owns suit a new query.
 *
 * It gains the columns that it lacks.  A column that has the old query's type, and
 * so none that was declared, follows the new one's.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/history.h"
#include "view/fit.h"
#include "view/reshape.h"

static bool
casts(Oid from, Oid to, CoercionContext context)
{
	return can_coerce_type(1, &from, &to, context);
}

/* The old query's value for the column that a new one's goes to, if it had one. */
static Node *
old_value(const Definition *def, List *attnums, const TargetEntry *column,
		  const ViewRequest *request)
{
	Query *old = definition_stored_query(def, PART_QUERY);

	if (request->former != NULL)
		return (Node *) get_tle_by_resno(request->former->targetList, column->resno)->expr;
	foreach_int (attnum, old ? attnums : NIL)
		if (attnum == get_attnum(def->target, column->resname))
			return (Node *) get_tle_by_resno(old->targetList, foreach_current_index(attnum) + 1)
				->expr;
	return NULL;
}

/* Not where the column takes the new type as it is, nor where its history would lose by it. */
static bool
should_follow(const Definition *def, Oid stored, Oid wanted, const ViewRequest *request)
{
	if (request->follows_types || stored == wanted)
		return true;
	if (history_is_only_copy(def))
		return casts(stored, wanted, COERCION_IMPLICIT);
	return request->replacing || !casts(wanted, stored, COERCION_IMPLICIT);
}

static bool
fit_column(const Definition *def, List *attnums, TargetEntry *column, const ViewRequest *request)
{
	AttrNumber attnum = get_attnum(def->target, column->resname);
	Oid wanted = exprType((Node *) column->expr);
	Node *old = old_value(def, attnums, column, request);
	Oid stored;
	int32 typmod;
	Oid collation;

	if (attnum == InvalidAttrNumber)
	{
		sql_run("ALTER TABLE %s ADD %s %s", sql_relation_name(def->target),
				quote_identifier(column->resname), reshape_type_sql(column));
		return true;
	}
	get_atttypetypmodcoll(def->target, attnum, &stored, &typmod, &collation);
	if (old == NULL || exprType(old) != stored || exprTypmod(old) != typmod ||
		!should_follow(def, stored, wanted, request))
		return false;
	reshape_table(def->target, list_make1(column),
				  history_is_only_copy(def) || casts(stored, wanted, COERCION_ASSIGNMENT) ? NULL
																						  : "NULL");
	return !IsBinaryCoercible(stored, wanted);
}

bool
fit_own_table(Definition *def, List *attnums, Query *query, const ViewRequest *request)
{
	List *kept = NIL;
	bool lacks_values = false;

	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
		{
			lacks_values |= fit_column(def, attnums, entry, request);
			kept = lappend_int(kept, get_attnum(def->target, entry->resname));
		}
	if (!request->replacing || history_is_only_copy(def) ||
		list_difference_int(attnums, kept) == NIL)
		return lacks_values;

	/* What replaces a view is to have no more columns than its query. */
	view_publish(def, sql_query_text(query), request);
	foreach_int (attnum, list_difference_int(attnums, kept))
		sql_run("ALTER TABLE %s DROP %s", sql_relation_name(def->target),
				quote_identifier(get_attname(def->target, attnum, false)));
	return lacks_values;
}
