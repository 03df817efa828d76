/*
 * fill_column.c
 *    The trigger behind a DEFAULT that reads other columns.
 *
 * The trigger's own condition, WHEN (new.col IS NULL AND (expr) IS NOT NULL),
 * says what to fill with what.  Core keeps that as a tree, so it follows
 * renames, is dumped, and goes with the table, none of which a function for
 * each table would do.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/rel.h"

/* Lasts for the statement. */
typedef struct Filling
{
	int attnum;
	ExprState *value;
	ExprContext *context;
} Filling;

static Node *
tested_for_null(Node *condition, int position)
{
	List *tests = is_andclause(condition) ? ((BoolExpr *) condition)->args : NIL;

	if (list_length(tests) != 2 || !IsA(list_nth(tests, position), NullTest))
		return NULL;
	return (Node *) list_nth_node(NullTest, tests, position)->arg;
}

static Filling *
prepare_filling(const TriggerData *trigger)
{
	Node *condition =
		trigger->tg_trigger->tgqual ? stringToNode(trigger->tg_trigger->tgqual) : NULL;
	Var *column = (Var *) tested_for_null(condition, 0);
	Node *value = tested_for_null(condition, 1);
	Filling *filling = palloc(sizeof(Filling));

	if (!value || !column || !IsA(column, Var) || column->varattno <= 0 ||
		!(value = coerce_to_target_type(NULL, value, exprType(value), column->vartype,
										column->vartypmod, COERCION_ASSIGNMENT,
										COERCE_IMPLICIT_CAST, -1)))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("trigger \"%s\" does not say what to fill", trigger->tg_trigger->tgname),
				errhint("Give it WHEN (new.column IS NULL AND (value) IS NOT NULL)."));
	filling->attnum = column->varattno;
	filling->value = ExecInitExpr(expression_planner((Expr *) value), NULL);
	filling->context = CreateStandaloneExprContext();
	return filling;
}

PG_FUNCTION_INFO_V1(matview_ch_fill_column);
Datum
matview_ch_fill_column(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;
	Filling *filling = fcinfo->flinfo->fn_extra;
	Datum value;
	bool is_null;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_BEFORE(trigger->tg_event) ||
		!TRIGGER_FIRED_BY_INSERT(trigger->tg_event) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("fill_column must be fired before INSERT, for each row"));
	if (!filling)
	{
		MemoryContext outer = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		fcinfo->flinfo->fn_extra = filling = prepare_filling(trigger);
		MemoryContextSwitchTo(outer);
	}
	filling->context->ecxt_scantuple = trigger->tg_trigslot;
	value = ExecEvalExpr(filling->value, filling->context, &is_null);
	return PointerGetDatum(heap_modify_tuple_by_cols(trigger->tg_trigtuple,
													 RelationGetDescr(trigger->tg_relation), 1,
													 &filling->attnum, &value, &is_null));
}
