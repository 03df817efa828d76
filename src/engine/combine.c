/*
 * combine.c
 *    Merging the rows of one key without the executor, for readers and for merges.
 *
 * The expressions are parsed from the text of rules.c, so the result is that of its SQL.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/sortsupport.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/subscribed.h"
#include "definition/triggers.h"
#include "engine/combine.h"
#include "overlay/key_set.h"
#include "overlay/unmerged.h"
#include "split/stability.h"

/* How a column comes by its value: from an aggregate's result, or from the merged row. */
typedef struct Rule
{
	int position;
	ExprState *value;
	Accumulator accumulator;
	Accumulation state;
	List *arguments; /* ExprStates */
} Rule;

/* Something by which the survivor is chosen. */
typedef struct Rank
{
	ExprState *value;
	SortSupportData comparator;
} Rank;

typedef struct Compiled
{
	List *rules;
	List *generated; /* Rules too */
	List *ranks;
	ExprState *outlasts;
	List *settings;
	AccumulatorMemory memory;
	TupleTableSlot *survivor; /* empty before the first row */
	bool is_complete;		  /* no error cut it short */
} Compiled;

static TupleDesc
describe_inbox(const Combiner *combiner)
{
	Relation inbox =
		OidIsValid(combiner->inbox) ? table_open(combiner->inbox, AccessShareLock) : NULL;
	TupleDesc desc = inbox ? CreateTupleDescCopy(RelationGetDescr(inbox)) : NULL;
	bool fits = inbox != NULL && inbox->rd_tableam == GetHeapamTableAmRoutine() &&
				desc->natts == combiner->nkeys + 1;

	for (int i = 0; fits && i < desc->natts; i++)
		fits = TupleDescAttr(desc, i)->atttypid ==
			   (i < combiner->nkeys ? combiner->key_columns[i].type : TEXTOID);
	if (!fits)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the internal objects of table \"%s\" have been altered", combiner->def->name),
			errhint("Give it the plain engine with set_engine(), and then its own again."));
	unmerged_close_inbox(inbox);
	return desc;
}

/*
 * A restore may read the table before the definition has its seal, which nothing announces
 * to us.
 */
static void *
build_combiner(CacheEntry *entry, Oid relid)
{
	Combiner *combiner = palloc0(sizeof(Combiner));
	Definition *def = definition_find(relid);

	if (def == NULL)
	{
		def = definition_find_unsealed(relid);
		entry->valid = false;
		combiner->is_blind = true;
	}
	if (def == NULL || def->kind != KIND_STATE_TABLE ||
		!engine_merges(combiner->engine = engine_load(def)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("table \"%s\" has no engine that merges", get_rel_name(relid)));
	cache_watch(entry, combiner->inbox = definition_part(def, PART_INBOX));
	entry->watches_types = true;

	combiner->entry = entry;
	combiner->def = def;
	combiner->keys = (List *) expression_planner((Expr *) combiner->engine->keys);
	combiner->key_columns = key_set_columns_of(combiner->engine->keys);
	combiner->nkeys = list_length(combiner->keys);
	combiner->keys_call_users_code = stability_calls_users_code((Node *) combiner->engine->keys);
	combiner->index = engine_find_index(relid, combiner->engine->keys);
	combiner->inbox_desc = describe_inbox(combiner);
	combiner->is_blind |= triggers_inspect(relid, NULL).missing || definition_is_subscribed(def);
	return combiner;
}

Combiner *
combiner_open(Oid relid)
{
	return cache_lookup(build_combiner, relid)->value;
}

char *
combiner_read_entry(const Combiner *combiner, HeapTuple row, Datum *values, bool *nulls)
{
	bool isnull;
	Datum error = heap_getattr(row, combiner->nkeys + 1, combiner->inbox_desc, &isnull);

	for (int i = 0; i < combiner->nkeys; i++)
		values[i] = heap_getattr(row, i + 1, combiner->inbox_desc, &nulls[i]);
	return isnull ? NULL : TextDatumGetCString(error);
}

static ExprState *
compile_expression(const Combiner *combiner, Node *expr)
{
	Relation table = table_open(combiner->engine->relid, NoLock);

	expr = expand_generated_columns_in_expr(expr, table, 1);
	table_close(table, NoLock);
	if (stability_of(expr, NULL) != STABILITY_FIXED)
		combiner->compiled->settings = combiner->def->settings;
	return ExecInitExpr(expression_planner((Expr *) expr), NULL);
}

static Query *
parse_on_table(const Engine *engine, const char *select, const char *rest)
{
	return sql_parse_select(
		psprintf("SELECT %s FROM %s AS t %s", select, engine_table_sql(engine), rest));
}

static Node *
parse_expression(const Engine *engine, const char *text)
{
	return (Node *) linitial_node(TargetEntry, parse_on_table(engine, text, "")->targetList)->expr;
}

static Rule *
compile_rule(const Combiner *combiner, int position, Node *value)
{
	Form_pg_attribute column = TupleDescAttr(combiner->engine->desc, position);
	Rule *rule = palloc0(sizeof(Rule));

	if (IsA(value, Aggref))
	{
		CaseTestExpr *result = makeNode(CaseTestExpr);

		accumulator_init(&rule->accumulator, (Aggref *) value, &combiner->compiled->memory);
		foreach_node (TargetEntry, arg, ((Aggref *) value)->args)
			rule->arguments =
				lappend(rule->arguments, compile_expression(combiner, (Node *) arg->expr));
		if (stability_of(value, NULL) != STABILITY_FIXED)
			combiner->compiled->settings = combiner->def->settings;
		result->typeId = exprType(value);
		result->typeMod = -1;
		result->collation = exprCollation(value);
		value = (Node *) result;
	}
	value = coerce_to_target_type(NULL, value, exprType(value), column->atttypid, column->atttypmod,
								  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" cannot take its merged value", NameStr(column->attname)));
	rule->position = position;
	rule->value = compile_expression(combiner, value);
	return rule;
}

static void
compile_ranks(const Combiner *combiner, List *order)
{
	Query *query =
		parse_on_table(combiner->engine, "", psprintf("ORDER BY %s", sql_join(order, ", ")));

	foreach_ptr (SortGroupClause, clause, query->sortClause)
	{
		Node *expr = get_sortgroupclause_expr(clause, query->targetList);
		Rank *rank = palloc0(sizeof(Rank));

		rank->value = compile_expression(combiner, expr);
		rank->comparator.ssup_cxt = CurrentMemoryContext;
		rank->comparator.ssup_collation = exprCollation(expr);
		rank->comparator.ssup_nulls_first = clause->nulls_first;
		PrepareSortSupportFromOrderingOp(clause->sortop, &rank->comparator);
		combiner->compiled->ranks = lappend(combiner->compiled->ranks, rank);
	}
}

static void
compile(Combiner *combiner)
{
	MemoryContext old = MemoryContextSwitchTo(combiner->entry->context);
	Compiled *compiled = combiner->compiled = palloc0(sizeof(Compiled));
	const Engine *engine = combiner->engine;
	List *order;
	OwnerContext context;

	combiner->entry->busy = true;
	definition_enter(&context, combiner->def);
	accumulator_memory_init(&compiled->memory);
	compiled->survivor = MakeTupleTableSlot(engine->desc, &TTSOpsMinimalTuple);
	for (int i = 0; i < engine->desc->natts; i++)
	{
		char *aggregate = engine_combined_sql(engine, i + 1);

		if (aggregate != NULL)
			compiled->rules = lappend(
				compiled->rules, compile_rule(combiner, i, parse_expression(engine, aggregate)));
		else if (engine->columns[i].role == ROLE_GENERATED &&
				 TupleDescAttr(engine->desc, i)->attgenerated == ATTRIBUTE_GENERATED_STORED)
			compiled->generated =
				lappend(compiled->generated, compile_rule(combiner, i, engine->columns[i].expr));
	}
	if ((order = engine_survivor_order(engine)) != NIL)
		compile_ranks(combiner, order);
	if (engine->drops_zero_rows)
		compiled->outlasts = compile_expression(
			combiner, parse_expression(engine, engine_nonzero_sql(engine, false)));
	owner_leave(&context);
	compiled->is_complete = true;
	combiner->entry->busy = false;
	MemoryContextSwitchTo(old);
}

void
combiner_enter(OwnerContext *context, Combiner *combiner)
{
	Assert(engine_can_combine(combiner->engine));
	if (combiner->compiled == NULL || !combiner->compiled->is_complete)
		compile(combiner);
	owner_enter(context, combiner->def->owner, combiner->compiled->settings);
}

void
combiner_start(Combiner *combiner)
{
	Compiled *compiled = combiner->compiled;

	combiner->entry->busy = true;
	ExecClearTuple(compiled->survivor);
	accumulator_memory_reset(&compiled->memory);
	foreach_ptr (Rule, rule, compiled->rules)
		accumulator_start(&rule->accumulator, &rule->state);
}

static NullableDatum
evaluate(const Compiled *compiled, ExprState *expr, TupleTableSlot *row)
{
	NullableDatum result;

	compiled->memory.scratch->ecxt_scantuple = row;
	result.value = ExecEvalExpr(expr, compiled->memory.scratch, &result.isnull);
	return result;
}

static int
rank_row(const Compiled *compiled, TupleTableSlot *row)
{
	int order = 0;
	ListCell *cell;

	foreach (cell, compiled->ranks)
		if (order == 0)
		{
			Rank *rank = lfirst(cell);
			NullableDatum a = evaluate(compiled, rank->value, row);
			NullableDatum b = evaluate(compiled, rank->value, compiled->survivor);

			order = ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &rank->comparator);
		}
	return order;
}

int
combiner_add(Combiner *combiner, TupleTableSlot *row)
{
	Compiled *compiled = combiner->compiled;
	MemoryContext old = MemoryContextSwitchTo(compiled->memory.scratch->ecxt_per_tuple_memory);
	int order = TTS_EMPTY(compiled->survivor) ? -1 : rank_row(compiled, row);

	compiled->memory.scratch->ecxt_scantuple = row;
	foreach_ptr (Rule, rule, compiled->rules)
	{
		Datum values[FUNC_MAX_ARGS];
		bool nulls[FUNC_MAX_ARGS];

		foreach_ptr (ExprState, argument, rule->arguments)
			values[foreach_current_index(argument)] = ExecEvalExpr(
				argument, compiled->memory.scratch, &nulls[foreach_current_index(argument)]);
		accumulator_add(&rule->accumulator, &rule->state, values, nulls);
	}
	if (order < 0)
		ExecCopySlot(compiled->survivor, row);
	MemoryContextSwitchTo(old);
	ResetExprContext(compiled->memory.scratch);
	return order;
}

static void
apply_rule(const Compiled *compiled, const Rule *rule, TupleTableSlot *row)
{
	NullableDatum result = evaluate(compiled, rule->value, row);

	row->tts_values[rule->position] = result.value;
	row->tts_isnull[rule->position] = result.isnull;
}

bool
combiner_finish(Combiner *combiner, TupleTableSlot *merged)
{
	Compiled *compiled = combiner->compiled;
	ExprContext *scratch = compiled->memory.scratch;
	MemoryContext old = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);
	TupleTableSlot *row = compiled->survivor;
	bool is_left = !TTS_EMPTY(row);

	if (is_left)
		slot_getallattrs(row);
	foreach_ptr (Rule, rule, is_left ? compiled->rules : NIL)
	{
		scratch->caseValue_datum =
			accumulator_finish(&rule->accumulator, &rule->state, &scratch->caseValue_isNull);
		apply_rule(compiled, rule, row);
	}
	if (is_left && compiled->outlasts != NULL)
		is_left = DatumGetBool(evaluate(compiled, compiled->outlasts, row).value);
	foreach_ptr (Rule, rule, is_left ? compiled->generated : NIL)
		apply_rule(compiled, rule, row);
	MemoryContextSwitchTo(old);

	for (int i = 0; is_left && i < row->tts_tupleDescriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, i);

		if (!(merged->tts_isnull[i] = row->tts_isnull[i] || column->attisdropped))
			merged->tts_values[i] = datumCopy(row->tts_values[i], column->attbyval, column->attlen);
	}
	ExecClearTuple(row);
	accumulator_memory_reset(&compiled->memory);
	combiner->entry->busy = false;
	return is_left;
}
