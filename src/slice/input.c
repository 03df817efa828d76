/*
 * input.c
 *    Reading the statements in which a sliced view's inputs are stored.
 *
 * The view's owner can replace them, and writers run parts of them with their own
 * rights, so nothing is taken on trust.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/sql.h"
#include "definition/holder.h"
#include "slice/harmless.h"
#include "slice/input.h"
#include "split/template.h"

List *
input_statements(const Definition *def)
{
	return holder_queries(definition_part(def, PART_PLAN));
}

static bool
is_row_of(Node *expr, Query *changed)
{
	return changed->rtable == NIL ? !contain_var_clause(expr)
								  : IsA(expr, Var) && ((Var *) expr)->varattno > 0;
}

/* NULL if the statement does not have the form. */
static Input *
input_read(Query *statement)
{
	Input *input = palloc0(sizeof(Input));
	Query *changed =
		statement->rtable ? linitial_node(RangeTblEntry, statement->rtable)->subquery : NULL;

	if (changed == NULL || changed->targetList == NIL ||
		list_length(changed->targetList) > MAX_INPUT_VALUES + 1 ||
		list_length(changed->rtable) > 1 || !harmless_for_writers(changed->jointree->quals))
		return NULL;
	*input =
		(Input){statement, changed,
				changed->rtable ? linitial_node(RangeTblEntry, changed->rtable)->relid : InvalidOid,
				.leads_to_all = statement->targetList == NIL,
				.nvalues = list_length(changed->targetList) - 1};
	input->is_key = changed->rtable != NIL && !input->leads_to_all &&
					list_length(statement->rtable) == 1 &&
					list_length(statement->targetList) == input->nvalues;
	if (!OidIsValid(input->table) && (changed->rtable != NIL || input->nvalues != 1))
		return NULL;

	for (int i = 0; i < input->nvalues; i++)
	{
		Node *value = (Node *) list_nth_node(TargetEntry, changed->targetList, i)->expr;
		Oid type = harmless_carrier(exprType(value));
		Var *key = input->is_key
					   ? (Var *) list_nth_node(TargetEntry, statement->targetList, i)->expr
					   : NULL;

		if (!OidIsValid(type) || !is_row_of(value, changed) ||
			!key_column_init(&input->columns[i], type, exprCollation(value)))
			return NULL;

		/* Values that are equal by their own collation may be told apart on the way. */
		input->columns[i].by_image = true;
		input->is_key &= key != NULL && IsA(key, Var) && key->varattno == i + 1;
	}
	return input;
}

Input *
input_parse(const char *statement)
{
	Input *input = input_read(sql_parse_select(statement));

	if (input == NULL)
		elog(ERROR, "unusable input of a live view: %s", statement);
	return input;
}

void
input_place(Input *input, List **types)
{
	Bitmapset *taken = NULL;

	for (int i = 0; i < input->nvalues; i++)
	{
		int place = 0;

		while (
			place < list_length(*types) &&
			(list_nth_oid(*types, place) != input->columns[i].type || bms_is_member(place, taken)))
			place++;
		if (place == list_length(*types))
			*types = lappend_oid(*types, input->columns[i].type);
		taken = bms_add_member(taken, input->places[i] = place);
	}
}

bool
input_fit_log(TupleDesc log)
{
	return log->natts >= LOG_TRAILING_COLUMNS &&
		   TupleDescAttr(log, log->natts - 2)->atttypid == INT2OID &&
		   TupleDescAttr(log, log->natts - 1)->atttypid == INT2OID;
}

List *
input_read_all(List *statements, TupleDesc log)
{
	int nvalues = log->natts - LOG_TRAILING_COLUMNS;
	List *inputs = NIL;
	List *types = NIL;
	ListCell *cell;

	if (!input_fit_log(log))
		return NIL;
	for (int i = 0; i < nvalues; i++)
		types = lappend_oid(types, TupleDescAttr(log, i)->atttypid);
	for_each_from (cell, statements, 1)
	{
		Input *input = input_read(lfirst(cell));

		if (input == NULL)
			return NIL;
		input_place(input, &types);
		inputs = lappend(inputs, input);
	}
	return list_length(types) == nvalues ? inputs : NIL;
}

/* A clock's one value is left for the planner to fold, so that it can judge the range. */
Query *
input_path(const Input *input)
{
	Query *path = copyObject(input->statement);
	RangeTblEntry *changed = linitial(path->rtable);
	List *arguments = NIL;
	List *arrays = NIL;
	Query *values;

	for (int i = 0; i < input->nvalues; i++)
	{
		arguments = lappend(arguments, run_param(i + 1, get_array_type(input->columns[i].type),
												 input->columns[i].collation));
		arrays = lappend(arrays, psprintf("unnest($%d)", i + 1));
	}
	values = castNode(
		Query,
		castNode(SubLink, template_expand(OidIsValid(input->table)
											  ? psprintf("EXISTS (SELECT * FROM ROWS FROM (%s))",
														 sql_join(arrays, ", "))
											  : "EXISTS (SELECT $1[1])",
										  arguments, NULL))
			->subselect);
	for (int i = 0; i < input->nvalues; i++)
	{
		TargetEntry *value = list_nth(values->targetList, i);
		Node *was = (Node *) list_nth_node(TargetEntry, input->changed->targetList, i)->expr;

		value->expr = (Expr *) makeRelabelType(value->expr, exprType(was), exprTypmod(was),
											   exprCollation(was), COERCE_IMPLICIT_CAST);
	}
	values->targetList = lappend(values->targetList,
								 makeTargetEntry((Expr *) makeNullConst(RECORDOID, -1, InvalidOid),
												 input->nvalues + 1, "used", false));
	changed->subquery = values;
	return path;
}

TupleTableSlot *
input_make_entry(TupleTableSlot *entry, int number, Sign sign, int count, const int *places,
				 const Datum *values, const bool *nulls)
{
	int last = entry->tts_tupleDescriptor->natts - 1;

	ExecStoreAllNullTuple(entry);
	for (int i = 0; i < count; i++)
	{
		entry->tts_values[places ? places[i] : i] = values[i];
		entry->tts_isnull[places ? places[i] : i] = nulls[i];
	}
	entry->tts_values[last - 1] = Int16GetDatum(number);
	entry->tts_values[last] = Int16GetDatum(sign);
	entry->tts_isnull[last - 1] = entry->tts_isnull[last] = false;
	return entry;
}
