/*
 * each_element.c
 *    Evaluates an expression for each element of arrays, which is what a lambda does.
 *
 * A subquery over unnest() cannot stand in a default, a generated column, a key
 * or a compiled block, and cannot see a window or a computed key of GROUP BY.  So
 * the expression comes as text, with $1, $2, ... for the elements and then for the
 * other values that it reads.  It is compiled once for each call site.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/owner.h"
#include "base/sql.h"
#include "split/stability.h"

/* The arguments: the expression, a NULL of the result's type, the number of arrays, the values. */
#define FIRST_VALUE 3

typedef struct Program
{
	ExprState *expression;
	ExprContext *context;
	Oid element_type;
	int narrays;
} Program;

pg_noreturn static void
refuse(const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid call of each_element"),
			errdetail("%s", detail));
}

/* Only pg_catalog is searched, so that the text means the same to every session. */
static Expr *
parse_expression(const char *text, const Oid *types, int ntypes)
{
	char *select = psprintf("SELECT %s", text);
	List *statements = pg_parse_query(select);
	OwnerContext context;
	Query *query;

	if (list_length(statements) != 1)
		refuse("The text is not one expression.");
	owner_enter(&context, GetUserId(), list_make1(owner_empty_search_path()));
	query = parse_analyze_fixedparams(linitial(statements), select, types, ntypes, NULL);
	owner_leave(&context);
	if (query->commandType != CMD_SELECT || list_length(query->targetList) != 1 || query->rtable ||
		query->hasAggs || query->hasWindowFuncs || query->hasTargetSRFs || query->hasSubLinks)
		refuse("The text is not one expression.");
	return linitial_node(TargetEntry, query->targetList)->expr;
}

static Program *
compile(FunctionCallInfo fcinfo)
{
	int nvalues = PG_NARGS() - FIRST_VALUE;
	Program *program = palloc(sizeof(Program));
	ParamListInfo parameters = makeParamList(nvalues);
	Oid *types = palloc(nvalues * sizeof(Oid));
	FuncExpr *call = (FuncExpr *) fcinfo->flinfo->fn_expr;
	Expr *expr;

	if (!call || !IsA(call, FuncExpr) || !IsA(linitial(call->args), Const) ||
		!IsA(lthird(call->args), Const) || PG_ARGISNULL(0) || PG_ARGISNULL(2) ||
		get_fn_expr_variadic(fcinfo->flinfo))
		refuse("The expression and the number of arrays must be constants.");
	program->element_type = get_element_type(get_fn_expr_argtype(fcinfo->flinfo, 1));
	program->narrays = PG_GETARG_INT32(2);
	for (int i = 0; i < nvalues; i++)
	{
		types[i] = get_fn_expr_argtype(fcinfo->flinfo, FIRST_VALUE + i);
		if (i < program->narrays && !OidIsValid(types[i] = get_element_type(types[i])))
			refuse("An argument is not an array.");
		parameters->params[i] = (ParamExternData){.ptype = types[i]};
	}
	if (program->narrays < 1 || program->narrays > nvalues)
		refuse("There are not that many arrays.");

	expr = parse_expression(text_to_cstring(PG_GETARG_TEXT_PP(0)), types, nvalues);
	if (exprType((Node *) expr) != program->element_type)
		refuse("The expression is not of the result's element type.");

	/* A view could neither follow such code, nor know to run it as its owner. */
	if (stability_calls_users_code((Node *) expr))
		refuse("The expression calls a function that is not built in.");
	expr = expression_planner(expr);
	if (func_volatile(fcinfo->flinfo->fn_oid) == PROVOLATILE_IMMUTABLE
			? contain_mutable_functions((Node *) expr)
			: contain_volatile_functions((Node *) expr))
		refuse("The expression can give different results for the same values.");
	program->expression = ExecInitExpr(expr, NULL);
	program->context = CreateStandaloneExprContext();
	program->context->ecxt_param_list_info = parameters;
	return program;
}

PG_FUNCTION_INFO_V1(matview_ch_each_element);
Datum
matview_ch_each_element(PG_FUNCTION_ARGS)
{
	Program *program = fcinfo->flinfo->fn_extra;
	ArrayIterator iterators[FUNC_MAX_ARGS] = {NULL};
	ParamExternData *values;
	ArrayBuildState *result;
	int length = 0;

	if (!program)
	{
		MemoryContext outer = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		fcinfo->flinfo->fn_extra = program = compile(fcinfo);
		MemoryContextSwitchTo(outer);
	}
	values = program->context->ecxt_param_list_info->params;
	for (int i = 0; i < PG_NARGS() - FIRST_VALUE; i++)
	{
		ArrayType *array;

		values[i].value = PG_GETARG_DATUM(FIRST_VALUE + i);
		values[i].isnull = PG_ARGISNULL(FIRST_VALUE + i);
		if (i >= program->narrays)
			continue;
		if (values[i].isnull)
			PG_RETURN_NULL();
		array = DatumGetArrayTypeP(values[i].value);
		if (i > 0 && ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) != length)
			ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
					errmsg("arrays that go in step differ in length"));
		length = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
		iterators[i] = array_create_iterator(array, 0, NULL);
	}

	result = initArrayResult(program->element_type, CurrentMemoryContext, false);
	while (length-- > 0)
	{
		Datum element;
		bool is_null;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < program->narrays; i++)
			array_iterate(iterators[i], &values[i].value, &values[i].isnull);
		element = ExecEvalExprSwitchContext(program->expression, program->context, &is_null);
		accumArrayResult(result, element, is_null, program->element_type, CurrentMemoryContext);
		ResetExprContext(program->context);
	}
	return makeArrayResult(result, CurrentMemoryContext);
}
