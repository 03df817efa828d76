/*
 * program.c
 *    A block's query, compiled so that running it does not start the executor.
 *
 * A row that passes the filter is projected to an input row: the keys, then for
 * each aggregate its FILTER, if any, and its arguments.  A finished group is a
 * row of the keys and the aggregates' results, which HAVING and the select list
 * then read.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "base/accumulator.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/keys.h"
#include "capture/memo.h"
#include "capture/program.h"
#include "split/stored.h"
#include "totals/addition.h"

/* How often to look at the memory of groups that grow without being added to. */
#define ROWS_PER_MEMORY_CHECK 256

/* Each row is compared with all of these. */
#define MAX_UNHASHED_GROUPS 16

/* A group's keys and their null flags follow its accumulations, in one allocation. */
typedef struct BlockGroup
{
	Datum *keys;
	bool *nulls;
	struct BlockGroup *next; /* in the order in which they came */
	Accumulation *states;
	bool *spared; /* of an update: the aggregates that no row has changed */
} BlockGroup;

typedef struct GroupEntry
{
	BlockGroup *group;
	uint32 hash;
	char status;
} GroupEntry;

/* The commonest aggregates are not worth a call. */
typedef enum Shortcut
{
	SHORTCUT_NONE,
	SHORTCUT_COUNT_ROWS,
	SHORTCUT_COUNT_VALUES,
	SHORTCUT_SUM_INT4,
	SHORTCUT_SUM_FLOAT8,
} Shortcut;

typedef struct ProgramAggregate
{
	Shortcut shortcut;
	Accumulator accumulator;
	int filter; /* positions in the input row; -1 if there is no filter */
	int arguments;
	Oid summed;			/* the type of a sum that must be kept from overflowing */
	Bitmapset *columns; /* if it cannot be subtracted: those that decide a row's part in it */
} ProgramAggregate;

struct Program
{
	Query *query;
	ExprState *filter;
	Bitmapset *columns;
	bool uses_domains;

	bool aggregates_rows;
	List *limited_sums; /* ProgramAggregates */
	List *keys;
	int nkeys;
	int naggregates;
	bool hashes_keys; /* false if some key's type has no hash function */
	KeyColumn *key_columns;
	Memo **memos; /* where a key has one, the input row has its column */
	List *aggrefs;
	ProgramAggregate *aggregates;
	ProjectionInfo *input;
	TupleTableSlot *finished;
	ExprState *having;

	ProjectionInfo *output;
	TupleDesc result_desc;
	AccumulatorMemory memory;
};

static inline bool
groups_equal(const Program *program, const BlockGroup *a, const BlockGroup *b)
{
	for (int i = 0; i < program->nkeys; i++)
		if (!key_equal(&program->key_columns[i], a->keys[i], a->nulls[i], b->keys[i], b->nulls[i]))
			return false;
	return true;
}

static inline uint32
hash_group(const Program *program, const BlockGroup *group)
{
	return keys_hash(program->key_columns, program->nkeys, group->keys, group->nulls);
}

#define SH_PREFIX groups
#define SH_ELEMENT_TYPE GroupEntry
#define SH_KEY_TYPE BlockGroup *
#define SH_KEY group
#define SH_HASH_KEY(table, key) hash_group((table)->private_data, key)
#define SH_EQUAL(table, a, b) groups_equal((table)->private_data, a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) ((entry)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static bool
has_simple_shape(const Query *query)
{
	return list_length(query->rtable) == 1 &&
		   linitial_node(RangeTblEntry, query->rtable)->rtekind == RTE_RELATION &&
		   linitial_node(RangeTblEntry, query->rtable)->tablesample == NULL &&
		   !query->hasSubLinks && !query->hasWindowFuncs && !query->hasTargetSRFs &&
		   query->cteList == NIL && query->groupingSets == NIL && query->distinctClause == NIL &&
		   query->sortClause == NIL && query->limitCount == NULL && query->limitOffset == NULL &&
		   query->rowMarks == NIL;
}

static bool
is_unsupported(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Aggref) &&
		(((Aggref *) node)->aggkind != AGGKIND_NORMAL || ((Aggref *) node)->aggorder != NIL ||
		 ((Aggref *) node)->aggdistinct != NIL))
		return true;
	if (IsA(node, GroupingFunc) || (IsA(node, Var) && ((Var *) node)->varattno <= 0))
		return true;
	return expression_tree_walker(node, is_unsupported, context);
}

static bool
checks_domain(Node *node, void *context)
{
	return node != NULL &&
		   (IsA(node, CoerceToDomain) || expression_tree_walker(node, checks_domain, context));
}

static Expr *
prepare(Program *program, Node *expr)
{
	program->uses_domains |= checks_domain(expr, NULL);
	expr = (Node *) expression_planner((Expr *) expr);
	program->uses_domains |= checks_domain(expr, NULL);
	return (Expr *) expr;
}

static ExprState *
compile_condition(Program *program, Node *condition)
{
	return condition ? ExecInitQual(list_make1(prepare(program, condition)), NULL) : NULL;
}

static ProjectionInfo *
compile_projection(Program *program, List *exprs)
{
	List *columns = NIL;

	foreach_ptr (Node, expr, exprs)
		columns = lappend(columns, makeTargetEntry(prepare(program, expr),
												   foreach_current_index(expr) + 1, NULL, false));
	return ExecBuildProjectionInfo(columns, program->memory.scratch,
								   MakeTupleTableSlot(ExecTypeFromExprList(exprs), &TTSOpsVirtual),
								   NULL, NULL);
}

static int
position_in(List *exprs, Node *expr)
{
	ListCell *cell;

	foreach (cell, exprs)
		if (equal(lfirst(cell), expr))
			return foreach_current_index(cell);
	return -1;
}

/* Also finds the aggregates, and the columns that a grouped primary key determines. */
static bool
collect_group_columns(Node *node, void *context)
{
	Program *program = context;

	if (node == NULL || list_member(program->keys, node))
		return false;
	if (IsA(node, Var))
		program->keys = lappend(program->keys, node);
	else if (IsA(node, Aggref))
		program->aggrefs = list_append_unique(program->aggrefs, node);
	else
		return expression_tree_walker(node, collect_group_columns, context);
	return false;
}

static Node *
read_finished_group(Node *node, void *context)
{
	Program *program = context;
	int position;

	if (node == NULL)
		return NULL;
	if (IsA(node, Aggref))
		position = list_length(program->keys) + position_in(program->aggrefs, node);
	else if ((position = position_in(program->keys, node)) < 0)
		return expression_tree_mutator(node, read_finished_group, context);
	return (Node *) makeVar(1, position + 1, exprType(node), exprTypmod(node), exprCollation(node),
							0);
}

/* An argument may fail on the very rows that the filter keeps from it. */
static Expr *
guarded(Expr *argument, Expr *filter)
{
	CaseExpr *guard;
	CaseWhen *when;

	if (filter == NULL || IsA(argument, Var) || IsA(argument, Const))
		return argument;
	when = makeNode(CaseWhen);
	when->expr = filter;
	when->result = argument;
	guard = makeNode(CaseExpr);
	guard->casetype = exprType((Node *) argument);
	guard->casecollid = exprCollation((Node *) argument);
	guard->args = list_make1(when);
	guard->defresult = (Expr *) makeNullConst(guard->casetype, -1, guard->casecollid);
	return (Expr *) guard;
}

static Shortcut
shortcut_for(const Aggref *aggref)
{
	switch (FLOAT8PASSBYVAL ? aggref->aggfnoid : InvalidOid)
	{
		case F_COUNT_:
			return SHORTCUT_COUNT_ROWS;
		case F_COUNT_ANY:
			return SHORTCUT_COUNT_VALUES;
		case F_SUM_INT4:
			return SHORTCUT_SUM_INT4;
		case F_SUM_FLOAT8:
			return SHORTCUT_SUM_FLOAT8;
		default:
			return SHORTCUT_NONE;
	}
}

static bool
compile_grouping(Program *program)
{
	List *inputs = list_copy(program->keys);
	ListCell *cell;

	program->nkeys = list_length(program->keys);
	program->naggregates = list_length(program->aggrefs);
	program->hashes_keys = true;
	program->key_columns = palloc(sizeof(KeyColumn) * list_length(program->keys));
	program->memos = palloc(sizeof(Memo *) * list_length(program->keys));
	foreach (cell, program->keys)
	{
		int i = foreach_current_index(cell);

		if (!key_column_init(&program->key_columns[i], exprType(lfirst(cell)),
							 exprCollation(lfirst(cell))))
			return false;
		program->hashes_keys &=
			program->key_columns[i].by_image || program->key_columns[i].hash != NULL;
		program->memos[i] = memo_create(lfirst(cell));
		if (program->memos[i] != NULL)
			lfirst(list_nth_cell(inputs, i)) = program->memos[i]->bucket->column;
	}

	program->aggregates = palloc0(sizeof(ProgramAggregate) * list_length(program->aggrefs));
	foreach (cell, program->aggrefs)
	{
		ProgramAggregate *aggregate = &program->aggregates[foreach_current_index(cell)];
		Aggref *aggref = lfirst(cell);

		accumulator_init(&aggregate->accumulator, aggref, &program->memory);
		aggregate->shortcut = shortcut_for(aggref);
		aggregate->filter = aggref->aggfilter ? list_length(inputs) : -1;
		if (aggref->aggfilter != NULL)
			inputs = lappend(inputs, aggref->aggfilter);
		aggregate->arguments = list_length(inputs);
		foreach_node (TargetEntry, argument, aggref->args)
			inputs = lappend(inputs, guarded(argument->expr, aggref->aggfilter));
	}

	program->input = compile_projection(program, inputs);
	program->finished = MakeTupleTableSlot(
		ExecTypeFromExprList(list_concat_copy(program->keys, program->aggrefs)), &TTSOpsVirtual);
	return true;
}

/* A transition table has NULL for a column that is generated on reading. */
static void
expand_virtual_columns(Query *query)
{
	Relation rel = relation_open(linitial_node(RangeTblEntry, query->rtable)->relid, NoLock);

	query->targetList =
		(List *) expand_generated_columns_in_expr((Node *) query->targetList, rel, 1);
	query->jointree->quals = expand_generated_columns_in_expr(query->jointree->quals, rel, 1);
	query->havingQual = expand_generated_columns_in_expr(query->havingQual, rel, 1);
	relation_close(rel, NoLock);
}

Program *
program_compile(Query *query)
{
	Program *program;
	List *outputs;

	query = copyObject(query);
	compat_flatten_group_exprs(query);
	if (!has_simple_shape(query))
		return NULL;
	expand_virtual_columns(query);
	if (query_tree_walker(query, is_unsupported, NULL, 0))
		return NULL;

	program = palloc0(sizeof(Program));
	program->query = query;
	accumulator_memory_init(&program->memory);
	pull_varattnos(
		(Node *) list_make3(query->targetList, query->jointree->quals, query->havingQual), 1,
		&program->columns);
	program->filter = compile_condition(program, query->jointree->quals);
	program->result_desc = ExecCleanTypeFromTL(query->targetList);
	outputs = get_tlist_exprs(query->targetList, false);

	program->aggregates_rows = query->hasAggs || query->groupClause || query->havingQual;
	if (program->aggregates_rows)
	{
		program->keys = get_sortgrouplist_exprs(query->groupClause, query->targetList);
		collect_group_columns((Node *) list_make2(outputs, query->havingQual), program);
		if (!compile_grouping(program))
			return NULL;
		outputs = (List *) read_finished_group((Node *) outputs, program);
		program->having =
			compile_condition(program, read_finished_group(query->havingQual, program));
	}
	program->output = compile_projection(program, outputs);
	return program;
}

void
program_limit_sums(Program *program)
{
	List *columns = stored_columns_of(program->query);
	ListCell *cell;

	foreach (cell, program->aggrefs)
	{
		ProgramAggregate *aggregate = &program->aggregates[foreach_current_index(cell)];
		Aggref *aggref = lfirst(cell);
		bool is_irreversible = true;

		if (aggref->aggfnoid == F_SUM_FLOAT8 || aggref->aggfnoid == F_SUM_MONEY ||
			aggref->aggfnoid == F_SUM_INTERVAL)
		{
			aggregate->summed = aggref->aggtype;
			program->limited_sums = lappend(program->limited_sums, aggregate);
		}
		foreach_ptr (StoredColumn, stored, columns)
			if (list_member(pull_var_clause(stored->expr, PVC_INCLUDE_AGGREGATES), aggref))
				is_irreversible &= stored->kind >= STORED_MIN && IsA(stored->expr, Aggref);
		if (is_irreversible)
			pull_varattnos(
				(Node *) list_make3(aggref, program->keys, program->query->jointree->quals), 1,
				&aggregate->columns);
	}

	/* Keys that are equal but stored differently then only make two groups. */
	for (int i = 0; i < program->nkeys; i++)
		program->key_columns[i].by_image |= program->key_columns[i].hash == NULL;
	program->hashes_keys = true;
}

TupleDesc
program_result_desc(const Program *program)
{
	return program->result_desc;
}

bool
program_may_split_groups(const Program *program)
{
	return program->keys != NIL;
}

Bitmapset *
program_columns(const Program *program)
{
	return program->columns;
}

bool
program_uses_domains(const Program *program)
{
	return program->uses_domains;
}

/* The receiver may allocate what must last, so it runs in the caller's context. */
static void
send_row(Program *program, DestReceiver *dest, MemoryContext caller)
{
	TupleTableSlot *row = ExecProject(program->output);
	MemoryContext old = MemoryContextSwitchTo(caller);

	dest->receiveSlot(row, dest);
	MemoryContextSwitchTo(old);
}

static BlockGroup *
start_group(Program *program, const BlockGroup *row)
{
	int nkeys = program->nkeys;
	int naggregates = program->naggregates;
	MemoryContext old = MemoryContextSwitchTo(program->memory.lasting->ecxt_per_tuple_memory);
	BlockGroup *group =
		palloc(sizeof(BlockGroup) + (sizeof(Accumulation) + sizeof(bool)) * naggregates +
			   (sizeof(Datum) + sizeof(bool)) * nkeys);

	group->next = NULL;
	group->states = (Accumulation *) (group + 1);
	group->keys = (Datum *) (group->states + naggregates);
	group->nulls = (bool *) (group->keys + nkeys);
	group->spared = group->nulls + nkeys;
	for (int i = 0; row != NULL && i < nkeys; i++)
	{
		const KeyColumn *column = &program->key_columns[i];

		group->nulls[i] = row->nulls[i];
		group->keys[i] = row->nulls[i] || column->by_value
							 ? row->keys[i]
							 : datumCopy(row->keys[i], false, column->length);
	}
	MemoryContextSwitchTo(old);

	for (int i = 0; i < naggregates; i++)
	{
		accumulator_start(&program->aggregates[i].accumulator, &group->states[i]);
		group->spared[i] = program->aggregates[i].columns != NULL;
	}
	return group;
}

static pg_attribute_always_inline void
add_value(const ProgramAggregate *aggregate, Accumulation *state, const Datum *value,
		  const bool *isnull)
{
	if (aggregate->shortcut == SHORTCUT_COUNT_ROWS || aggregate->shortcut == SHORTCUT_COUNT_VALUES)
		state->value += aggregate->shortcut == SHORTCUT_COUNT_ROWS || !*isnull;
	else if (aggregate->shortcut == SHORTCUT_NONE || state->isnull || *isnull)
		accumulator_add(&aggregate->accumulator, state, value, isnull);
	else if (aggregate->shortcut == SHORTCUT_SUM_INT4)
		state->value = Int64GetDatum(DatumGetInt64(state->value) + DatumGetInt32(*value));
	else
		state->value =
			Float8GetDatum(float8_pl(DatumGetFloat8(state->value), DatumGetFloat8(*value)));
}

/* Removing a value and adding it again would have readers recompute the group. */
static pg_attribute_always_inline void
add_to_group(Program *program, RowBlock *block, BlockGroup *group, const BlockGroup *row)
{
	const ProgramAggregate *aggregate = program->aggregates;

	for (int i = 0, count = program->naggregates; i < count; i++, aggregate++)
	{
		int filter = aggregate->filter;

		if (aggregate->columns != NULL)
		{
			if (block->agrees != NULL && block->agrees(block, aggregate->columns))
				continue;
			group->spared[i] = false;
		}
		if (filter < 0 || (!row->nulls[filter] && DatumGetBool(row->keys[filter])))
			add_value(aggregate, &group->states[i], row->keys + aggregate->arguments,
					  row->nulls + aggregate->arguments);
	}
}

static void
send_group(Program *program, const BlockGroup *group, DestReceiver *dest, MemoryContext caller)
{
	TupleTableSlot *slot = program->finished;
	ExprContext *scratch = program->memory.scratch;
	int nkeys = program->nkeys;

	ResetExprContext(scratch);
	ExecClearTuple(slot);
	memcpy(slot->tts_values, group->keys, sizeof(Datum) * nkeys);
	memcpy(slot->tts_isnull, group->nulls, sizeof(bool) * nkeys);
	for (int i = 0; i < program->naggregates; i++)
		if (!(slot->tts_isnull[nkeys + i] = group->spared[i]))
			slot->tts_values[nkeys + i] =
				accumulator_finish(&program->aggregates[i].accumulator, &group->states[i],
								   &slot->tts_isnull[nkeys + i]);

	scratch->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	if (ExecQual(program->having, scratch))
		send_row(program, dest, caller);
}

/* Times that came in order then lie on few pages, which readers take advantage of. */
static void
send_groups(Program *program, const BlockGroup *first, DestReceiver *dest, MemoryContext caller)
{
	for (const BlockGroup *group = first; group != NULL; group = group->next)
	{
		CHECK_FOR_INTERRUPTS();
		send_group(program, group, dest, caller);
	}
	accumulator_memory_reset(&program->memory);
}

/* Moves to the next row that passes the filter.  A block may allocate what must last. */
static inline bool
next_row(Program *program, RowBlock *block, MemoryContext caller)
{
	ExprContext *scratch = program->memory.scratch;

	do
	{
		CHECK_FOR_INTERRUPTS();
		if (!scratch->ecxt_per_tuple_memory->isReset)
			ResetExprContext(scratch);
		MemoryContextSwitchTo(caller);
		scratch->ecxt_scantuple = block->next(block);
		MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);
		if (scratch->ecxt_scantuple == NULL)
			return false;
	} while (!ExecQual(program->filter, scratch));
	return true;
}

/* An input row starts with the keys, so it can stand for its group in a lookup. */
static inline BlockGroup
project_input(Program *program)
{
	TupleTableSlot *slot = ExecProject(program->input);

	for (int i = 0; i < program->nkeys; i++)
		if (program->memos[i] != NULL && !slot->tts_isnull[i])
			slot->tts_values[i] =
				memo_lookup(program->memos[i], slot->tts_values[i], program->memory.scratch);

	return (BlockGroup){slot->tts_values, slot->tts_isnull};
}

static pg_noinline void
send_alone(Program *program, RowBlock *block, const BlockGroup *row, DestReceiver *dest,
		   MemoryContext caller)
{
	BlockGroup *group = start_group(program, row);

	add_to_group(program, block, group, row);
	send_group(program, group, dest, caller);
	pfree(group);
}

/* Sends a row as a group of its own if it has a huge value to be summed. */
static inline bool
send_if_huge(Program *program, RowBlock *block, const BlockGroup *row, DestReceiver *dest,
			 MemoryContext caller)
{
	foreach_ptr (const ProgramAggregate, aggregate, program->limited_sums)
	{
		if (!row->nulls[aggregate->arguments] &&
			addition_is_huge(aggregate->summed, row->keys[aggregate->arguments]))
		{
			send_alone(program, block, row, dest, caller);
			return true;
		}
	}
	return false;
}

static void
run_one_group(Program *program, RowBlock *block, DestReceiver *dest, MemoryContext caller)
{
	BlockGroup *group = program->keys == NIL ? start_group(program, NULL) : NULL;

	while (next_row(program, block, caller))
	{
		BlockGroup row = project_input(program);

		if (send_if_huge(program, block, &row, dest, caller))
			continue;
		if (group == NULL)
			group = start_group(program, &row);
		add_to_group(program, block, group, &row);
	}
	if (group != NULL)
		send_group(program, group, dest, caller);
}

static void
run_hashed(Program *program, RowBlock *block, DestReceiver *dest, MemoryContext caller)
{
	MemoryContext lasting = program->memory.lasting->ecxt_per_tuple_memory;
	groups_hash *table = NULL;
	BlockGroup *first = NULL;
	BlockGroup **end = NULL;
	uint64 rows = 0;

	while (next_row(program, block, caller))
	{
		BlockGroup row = project_input(program);
		GroupEntry *entry;
		bool found;

		if (send_if_huge(program, block, &row, dest, caller))
			continue;
		if (table == NULL)
		{
			table = groups_create(lasting, 64, program);
			end = &first;
		}
		entry = groups_insert(table, &row, &found);
		if (!found)
		{
			*end = entry->group = start_group(program, &row);
			end = &entry->group->next;
		}
		add_to_group(program, block, entry->group, &row);

		/* Half, since the table and the context's blocks both grow by doubling. */
		if ((!found || ++rows % ROWS_PER_MEMORY_CHECK == 0) &&
			(MemoryContextMemAllocated(lasting, true) > (Size) work_mem * 1024 / 2 ||
			 (!program->hashes_keys && table->members > MAX_UNHASHED_GROUPS)))
		{
			send_groups(program, first, dest, caller);
			table = NULL;
		}
	}
	if (table != NULL)
		send_groups(program, first, dest, caller);
}

void
program_run(Program *program, RowBlock *block, DestReceiver *dest)
{
	MemoryContext caller = CurrentMemoryContext;

	block->rewind(block);
	MemoryContextSwitchTo(program->memory.scratch->ecxt_per_tuple_memory);
	if (!program->aggregates_rows)
		while (next_row(program, block, caller))
			send_row(program, dest, caller);
	else if (program->keys == NIL || block->rows == 1)
		run_one_group(program, block, dest, caller);
	else
		run_hashed(program, block, dest, caller);
	MemoryContextSwitchTo(caller);
	accumulator_memory_reset(&program->memory);
}
