/*
 * tests.c
 *    The conditions of a reader that a provider may be given.
 *
 * Only a key's own comparisons are sure to treat all rows of a group alike, not to
 * fail on the key of a group that is gone, and to run none of the reader's code.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "overlay/node.h"

typedef struct Extraction
{
	List *operands; /* with NULL for one that is not to be tested */
	Index relid;
	List *comparands;
	bool varies;
} Extraction;

static Node *
unlabeled(Node *expr)
{
	while (IsA(expr, RelabelType))
		expr = (Node *) ((RelabelType *) expr)->arg;
	return expr;
}

static int
position_of(List *operands, Node *expr)
{
	foreach_ptr (Node, operand, operands)
		if (operand != NULL && equal(unlabeled(operand), unlabeled(expr)))
			return foreach_current_index(operand);
	return -1;
}

static Oid
family_of(Node *operand)
{
	return lookup_type_cache(exprType(operand), TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

int
tests_find_key(List *keys, Node *expr, Oid family, Oid collation)
{
	int key = position_of(keys, expr);

	return key >= 0 && family_of(list_nth(keys, key)) == family &&
				   exprCollation(list_nth(keys, key)) == collation
			   ? key
			   : -1;
}

/* Columns of other relations will become parameters. */
static bool
find_parameter(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) ||
		(IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC))
		return true;
	return expression_tree_walker(node, find_parameter, context);
}

bool
tests_value_varies(Node *expr)
{
	return find_parameter(expr, NULL);
}

static Node *
as_operand(const Extraction *from, Node *expr)
{
	int position = position_of(from->operands, expr);
	Node *operand = position < 0 ? NULL : list_nth(from->operands, position);

	if (operand == NULL)
		return NULL;
	return applyRelabelType((Node *) makeVar(1, position + 1, exprType(operand),
											 exprTypmod(operand), exprCollation(operand), 0),
							exprType(expr), exprTypmod(expr), exprCollation(expr),
							COERCE_IMPLICIT_CAST, -1, false);
}

static bool
reads_relation(Node *node, void *relid)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return (Index) ((Var *) node)->varno == *(Index *) relid;
	return expression_tree_walker(node, reads_relation, relid);
}

/* Records of any types can be compared, and a reader's own type may bring the reader's code. */
static bool
is_of_known_type(Oid opno, Node *operand, Oid type)
{
	Oid left;
	Oid right;

	op_input_types(opno, &left, &right);
	return type == right ? type != RECORDOID : type == getBaseType(exprType(operand));
}

static List *
as_arguments(Extraction *from, Oid opno, Oid collation, Node *left, Node *right, bool is_list)
{
	int position = position_of(from->operands, left);
	Node *operand = position < 0 ? NULL : list_nth(from->operands, position);
	Param *parameter;

	if (operand == NULL || exprCollation(operand) != collation ||
		!op_in_opfamily(opno, family_of(operand)) ||
		!is_of_known_type(opno, operand,
						  is_list ? get_element_type(exprType(right)) : exprType(right)))
		return NIL;
	if (IsA(right, Const))
		return list_make2(as_operand(from, left), right);
	if (reads_relation(right, &from->relid) || contain_volatile_functions(right) ||
		contain_subplans(right))
		return NIL;

	parameter = makeNode(Param);
	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = list_length(from->comparands);
	parameter->paramtype = exprType(right);
	parameter->paramtypmod = -1;
	parameter->paramcollid = exprCollation(right);
	from->comparands = lappend(from->comparands, right);
	from->varies |= tests_value_varies(right);
	return list_make2(as_operand(from, left), parameter);
}

/* With the operand on its left. */
static Node *
as_comparison(Extraction *from, const OpExpr *clause)
{
	Node *left = linitial(clause->args);
	Node *right = lsecond(clause->args);
	Oid opno = clause->opno;
	List *arguments = as_arguments(from, opno, clause->inputcollid, left, right, false);

	if (arguments == NIL && position_of(from->operands, right) >= 0)
		arguments = as_arguments(from, opno = get_commutator(opno), clause->inputcollid, right,
								 left, false);
	if (arguments == NIL)
		return NULL;
	return (Node *) make_opclause(opno, BOOLOID, false, linitial(arguments), lsecond(arguments),
								  InvalidOid, clause->inputcollid);
}

static Node *
as_test(Extraction *from, Node *clause)
{
	check_stack_depth();
	if (IsA(clause, BoolExpr))
	{
		List *parts = NIL;

		foreach_ptr (Node, arg, ((BoolExpr *) clause)->args)
			if (llast(parts = lappend(parts, as_test(from, arg))) == NULL)
				return NULL;
		return (Node *) makeBoolExpr(((BoolExpr *) clause)->boolop, parts, -1);
	}
	if (IsA(clause, NullTest))
	{
		NullTest *test = makeNode(NullTest);

		*test = *(NullTest *) clause;
		test->arg = (Expr *) as_operand(from, (Node *) test->arg);
		return test->arg != NULL && !test->argisrow ? (Node *) test : NULL;
	}
	if (IsA(clause, ScalarArrayOpExpr))
	{
		ScalarArrayOpExpr *test = makeNode(ScalarArrayOpExpr);

		*test = *(ScalarArrayOpExpr *) clause;
		test->args = as_arguments(from, test->opno, test->inputcollid, linitial(test->args),
								  lsecond(test->args), true);
		return test->args != NIL ? (Node *) test : NULL;
	}
	if (IsA(clause, OpExpr) && list_length(((OpExpr *) clause)->args) == 2)
		return as_comparison(from, (OpExpr *) clause);
	return as_operand(from, clause);
}

bool
tests_add(List *tests, List **comparands, Node *clause, List *operands, Index relid)
{
	Extraction from = {operands, relid, list_copy(*comparands)};
	Node *test = as_test(&from, clause);
	ListCell *kind = list_nth_cell(tests, from.varies ? TESTS_VARYING : TESTS_FIXED);

	if (test == NULL)
		return false;
	fix_opfuncids(test);
	lfirst(kind) = lappend(lfirst(kind), test);
	*comparands = from.comparands;
	return true;
}

Node *
tests_pin(Node *expr, void *pinned)
{
	ListCell *cell;

	if (pinned == NIL)
		return expr;
	foreach (cell, (List *) pinned)
		if (equal(lfirst(cell), expr))
			return (Node *) makeVar(INNER_VAR, foreach_current_index(cell) + 1, exprType(expr),
									exprTypmod(expr), exprCollation(expr), 0);
	return expression_tree_mutator(expr, tests_pin, pinned);
}

typedef struct Binding
{
	List *comparands; /* ExprStates */
	ExprContext *econtext;
} Binding;

static Node *
bind_parameters(Node *node, void *context)
{
	Binding *binding = context;
	Param *parameter = (Param *) node;
	Const *value;
	Datum datum;

	if (node == NULL || !IsA(node, Param))
		return expression_tree_mutator(node, bind_parameters, context);
	value = makeNullConst(parameter->paramtype, -1, parameter->paramcollid);
	datum = ExecEvalExprSwitchContext(list_nth(binding->comparands, parameter->paramid),
									  binding->econtext, &value->constisnull);
	if (!value->constisnull)
		value->constvalue = value->constlen == -1
								? PointerGetDatum(PG_DETOAST_DATUM_COPY(datum))
								: datumCopy(datum, value->constbyval, value->constlen);
	return (Node *) value;
}

List *
tests_bind(List *conditions, List *comparands, ExprContext *econtext)
{
	return (List *) bind_parameters((Node *) conditions, &(Binding){comparands, econtext});
}

/* Comparing a date with a timestamptz depends on TimeZone. */
Node *
overlay_immutable(List *conditions)
{
	List *fixed = NIL;

	foreach_ptr (Node, condition, conditions)
		if (!contain_mutable_functions(condition))
			fixed = lappend(fixed, condition);
	return (Node *) make_ands_explicit(fixed);
}
