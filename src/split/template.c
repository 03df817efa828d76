/*
 * template.c
 *    Building expression trees from short pieces of SQL.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"

#include "base/owner.h"
#include "split/template.h"

/*
 * Collations are assigned with these in the place of the arguments.  Once constants are folded, an
 * argument has no COLLATE from which to derive its own again.  No real Param's number is negative.
 */
static Node *
stand_in(Node *argument, int number)
{
	Param *param;

	if (IsA(argument, Const))
		return copyObject(argument);
	param = makeNode(Param);
	param->paramid = -number;
	param->paramtype = exprType(argument);
	param->paramtypmod = exprTypmod(argument);
	param->paramcollid = exprCollation(argument);
	param->location = -1;
	return (Node *) param;
}

static Node *
fill_in(Node *node, void *arguments)
{
	if (node != NULL && IsA(node, Param) && ((Param *) node)->paramid < 0)
		return copyObject(list_nth(arguments, -((Param *) node)->paramid - 1));
	if (node != NULL && IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, fill_in, arguments, 0);
	return expression_tree_mutator(node, fill_in, arguments);
}

static Node *
resolve_argument(ParseState *pstate, ParamRef *reference)
{
	if (reference->number < 1 || reference->number > list_length(pstate->p_ref_hook_state))
		return NULL;
	return stand_in(list_nth(pstate->p_ref_hook_state, reference->number - 1), reference->number);
}

static bool
add_filter(Node *node, void *filter)
{
	Aggref *aggref = (Aggref *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Aggref))
		return expression_tree_walker(node, add_filter, filter);
	aggref->aggfilter =
		aggref->aggfilter ? make_andclause(list_make2(filter, aggref->aggfilter)) : filter;
	return false;
}

Node *
template_expand(const char *text, List *arguments, Node *filter)
{
	RawStmt *raw = linitial(raw_parser(text, RAW_PARSE_PLPGSQL_EXPR));
	ResTarget *target = linitial(castNode(SelectStmt, raw->stmt)->targetList);
	ParseState *pstate = make_parsestate(NULL);
	OwnerContext context;
	Node *expr;

	pstate->p_paramref_hook = resolve_argument;
	pstate->p_ref_hook_state = arguments;

	owner_enter(&context, GetUserId(), list_make1(owner_empty_search_path()));
	expr = transformExpr(pstate, target->val, EXPR_KIND_SELECT_TARGET);
	owner_leave(&context);
	assign_expr_collations(pstate, expr);
	free_parsestate(pstate);

	expr = fill_in(expr, arguments);
	if (filter != NULL)
		add_filter(expr, filter);
	return expr;
}

Node *
template_cast(Node *expr, Oid type, int32 typmod)
{
	Node *cast;

	if (exprType(expr) == type && (typmod == -1 || exprTypmod(expr) == typmod))
		return expr;
	cast = coerce_to_target_type(NULL, stand_in(expr, 1), exprType(expr), type, typmod,
								 COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
	if (cast == NULL)
		elog(ERROR, "cannot cast type %u to type %u", exprType(expr), type);
	assign_expr_collations(NULL, cast);
	return fill_in(cast, list_make1(expr));
}
