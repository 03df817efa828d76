/*
 * vet.c
 *	  Finding out beforehand that a call of an aggregate would fail on every row.
 *
 * The aggregates take "any" and polymorphic arguments, and look at their types
 * when the first row comes.  In a view that row would be some writer's.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "aggregate/aggregation.h"
#include "aggregate/quantile_level.h"
#include "aggregate/state.h"
#include "aggregate/vet.h"
#include "base/foreach.h"

/* An anonymous row's type says nothing of its fields. */
static void
vet_fields(Node *value)
{
	List *fields = IsA(value, RowExpr)	   ? castNode(RowExpr, value)->args
				   : IsA(value, ArrayExpr) ? castNode(ArrayExpr, value)->elements
										   : NIL;

	foreach_ptr (Node, field, fields)
	{
		(void) key_type_of(exprType(field), exprCollation(field));
		vet_fields(field);
	}
}

static void
vet_values(const StateKind *kind, const StateAggregateInfo *info, List *arguments, Oid collation)
{
	Inputs inputs = {.collation = collation};
	Writer out;

	for (int i = 0; i < info->nvalues; i++)
		inputs.argument_types[i] = exprType(list_nth(arguments, i));
	aggregation_prepare(kind, &inputs, CurrentMemoryContext);
	if (inputs.key_type != NULL)
		vet_fields(linitial(arguments));

	/* A plain aggregate can order by more types than a state can hold. */
	if (info->form == STATE_FORM_STATE && inputs.ordering.type != NULL)
	{
		writer_init(&out, 0, false);
		ordering_write(&out, &inputs.ordering);
	}
}

static void
vet_parameter(Node *argument)
{
	Const *value = (Const *) eval_const_expressions(NULL, argument);

	if (!IsA(value, Const) || value->constisnull)
		return;
	if (value->consttype == INT4OID)
		top_k_check(DatumGetInt32(value->constvalue));
	else
		quantile_check_levels(&(Parameter){value->consttype, value->constvalue});
}

static void
vet_aggregate(Oid aggregate, List *arguments, Oid collation)
{
	StateAggregateInfo info;

	if ((aggregate == F_MIN_ANYARRAY || aggregate == F_MAX_ANYARRAY) &&
		!OidIsValid(lookup_type_cache(exprType(linitial(arguments)), TYPECACHE_CMP_PROC)->cmp_proc))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("cannot order values of type %s", format_type_be(exprType(linitial(arguments)))),
			errhint("Cast them to a type that has an order, such as text[]."));
	if (!state_describe_aggregate(aggregate, &info))
		return;
	if (info.form == STATE_FORM_PLAIN || info.form == STATE_FORM_STATE)
		vet_values(kind_of_aggregate(aggregate), &info, arguments, collation);
	if (list_length(arguments) > info.nvalues &&
		kind_of_aggregate(aggregate) != &state_window_funnel)
		vet_parameter(llast(arguments));
}

static bool
finalizes_with_parameter(const FuncExpr *call)
{
	return list_length(call->args) == 2 &&
		   get_func_namespace(call->funcid) == get_namespace_oid("matview_ch", true) &&
		   strcmp(get_func_name(call->funcid), "finalizeaggregation") == 0;
}

static bool
vet_node(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, vet_node, context, 0);

	if (IsA(node, Aggref))
		vet_aggregate(((Aggref *) node)->aggfnoid, get_tlist_exprs(((Aggref *) node)->args, false),
					  ((Aggref *) node)->inputcollid);
	else if (IsA(node, WindowFunc))
		vet_aggregate(((WindowFunc *) node)->winfnoid, ((WindowFunc *) node)->args,
					  ((WindowFunc *) node)->inputcollid);
	else if (IsA(node, FuncExpr) && finalizes_with_parameter((FuncExpr *) node) &&
			 exprType(node) !=
				 INT2OID) /* which may be a funnel's, with a window for its parameter */
		vet_parameter(lsecond(((FuncExpr *) node)->args));
	return expression_tree_walker(node, vet_node, context);
}

void
state_vet_calls(Node *node)
{
	(void) vet_node(node, NULL);
}
