/*
 * explain.c
 *    Saying how a live view is kept, or would be.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "live/live.h"
#include "overlay/unmerged.h"
#include "slice/expand.h"
#include "slice/run.h"
#include "slice/slice.h"
#include "slice/slicing.h"
#include "split/stored.h"
#include "totals/resolve.h"
#include "totals/rollup.h"
#include "totals/total.h"

static void
say(Tuplestorestate *result, TupleDesc desc, const char *topic, const char *detail)
{
	tuplestore_putvalues(result, desc,
						 (Datum[]){CStringGetTextDatum(topic), CStringGetTextDatum(detail)},
						 (bool[]){false, false});
}

static char *
name_of(Oid relid)
{
	return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relid)));
}

char *
live_index_command(const MissingIndex *index)
{
	return psprintf("CREATE INDEX ON %s (%s);", name_of(index->table), index->columns);
}

static const char *
plan_name(int nkeys, bool sums_slices)
{
	return nkeys == 0 ? "one slice" : sums_slices ? "slices and totals" : "slices";
}

const char *
live_plan_name(const Definition *def)
{
	return definition_is_sliced(def)
			   ? plan_name(pg_strtoint32(definition_option(def, OPTION_SLICE_KEYS)),
						   OidIsValid(definition_part(def, PART_SLICES)))
			   : "totals";
}

static char *
size_text(double rows, double bytes)
{
	return psprintf("%.0f rows, %s", rows,
					TextDatumGetCString(DirectFunctionCall1(
						pg_size_pretty, Int64GetDatum((int64) Min(bytes, 1e18)))));
}

static void
say_joined(Query *query, List *followed, Tuplestorestate *result, TupleDesc desc)
{
	foreach_oid (relid, list_difference_oid(sql_query_relations(query), followed))
		say(result, desc, psprintf("change to %s", name_of(relid)),
			"costs nothing, since each read joins it to the totals");
}

static void
explain_slices(Query *query, const Design *design, Tuplestorestate *result, TupleDesc desc)
{
	say(result, desc, "plan", plan_name(design->nkeys, design->sums_slices));
	if (design->nkeys > 0)
		say(result, desc, "slice key", design_key_text(design));
	say(result, desc, "estimated size", size_text(design->rows, design->bytes));
	foreach_ptr (InputPlan, input, design->inputs)
	{
		char *topic = OidIsValid(input->table) ? psprintf("change to %s", name_of(input->table))
											   : psprintf("change of %s", input->values);

		if (input->leads_to_all || input->cost >= design->query_cost)
			say(result, desc, topic, "recomputes the whole query");
		else if (!OidIsValid(input->table))
			say(result, desc, topic, "recomputes the slices of the rows that it passes");
		else
			say(result, desc, topic,
				psprintf("recomputes about %.0f %s for each row, at %.2g%% of the query's cost",
						 input->slices, input->slices > 1 ? "slices" : "slice",
						 100 * input->cost / design->query_cost));
	}
	say_joined(query, design_inputs(design->trace), result, desc);
	foreach_ptr (MissingIndex, index, design->missing)
		say(result, desc, "missing index", live_index_command(index));
}

static void
explain_totals(Query *query, Query *block, Oid source, Tuplestorestate *result, TupleDesc desc)
{
	Plan *plan = run_plan(block, NULL)->planTree;
	List *columns = stored_columns_of(block);
	char *index =
		get_rel_relkind(source) == RELKIND_VIEW ? NULL : live_missing_index(source, columns);

	say(result, desc, "plan", "totals");
	say(result, desc, "estimated size",
		size_text(plan->plan_rows,
				  plan->plan_rows * (plan->plan_width + 2 * SizeofHeapTupleHeader)));
	say(result, desc, psprintf("change to %s", name_of(source)),
		live_may_recompute(columns) ? "is added to its group; a removal may recompute the group"
									: "is added to its group, or subtracted");
	say_joined(query, list_make1_oid(source), result, desc);
	if (index != NULL)
		say(result, desc, "missing index", index);
}

typedef struct Explaining
{
	Query *query;
	Tuplestorestate *result;
	TupleDesc desc;
} Explaining;

static void
explain_draft(void *arg)
{
	Explaining *e = arg;
	Definition *draft = definition_new(KIND_LIVE, InvalidOid, "");
	Design *design = live_design(draft, e->query, &(ViewRequest){.row_filter = "true"});
	Split *split = design ? NULL : split_query(draft, e->query);

	if (design != NULL)
		explain_slices(expand_query(draft, e->query), design, e->result, e->desc);
	else
		explain_totals(e->query, expand_reparse(split->block), split->source, e->result, e->desc);
}

/* A query that cannot be a view may still use one, which the caller goes on to say. */
void
live_explain_query(Query *query, Tuplestorestate *result, TupleDesc desc)
{
	ErrorData *error = subtransaction_try(explain_draft, &(Explaining){query, result, desc});

	if (error == NULL)
		return;
	if (error->sqlerrcode != ERRCODE_FEATURE_NOT_SUPPORTED &&
		error->sqlerrcode != ERRCODE_WRONG_OBJECT_TYPE)
		ReThrowError(error);
	say(result, desc, "no plan",
		error->detail ? psprintf("%s: %s", error->message, error->detail) : error->message);
}

/* Planning may run the owner's functions, and so is done as the owner. */
void
live_explain(const Definition *def, Tuplestorestate *result, TupleDesc desc)
{
	Query *query = view_require_query(def);
	OwnerContext context;

	definition_enter(&context, def);
	if (definition_is_sliced(def))
	{
		Slicing *slicing = slicing_open(def->relid);
		Design *design = design_assess(def, expand_reparse(slicing->body), slicing->nkeys);

		design->sums_slices = slicing->sums_slices;
		explain_slices(expand_query(def, query), design, result, desc);
	}
	else
		explain_totals(query, definition_part_query(def, PART_BLOCK), def->source, result, desc);
	owner_leave(&context);
}

typedef struct Census
{
	Resolver *resolver;
	const Rollup *rollup;
	bool is_everything;
} Census;

static bool
take_row(HeapTuple row, void *arg)
{
	Census *census = arg;

	if (!(census->is_everything = rollup_marks_everything(census->rollup, row)))
		resolver_add(census->resolver, row);
	return !census->is_everything;
}

static int64
count_stale_groups(const Definition *def)
{
	Rollup *rollup = rollup_open(def->relid);
	Census census = {resolver_begin_without_source(rollup, GetActiveSnapshot(), false), rollup,
					 rollup->blind};
	int64 count = 0;
	Total *total;

	if (!census.is_everything)
		unmerged_search(unmerged_open(rollup->inbox, rollup->nkeys, GetActiveSnapshot()), NIL,
						take_row, &census);
	while (!census.is_everything && (total = resolver_next(census.resolver)) != NULL)
		count += total->stale;
	resolver_end(census.resolver);
	return census.is_everything ? -1 : count;
}

int64
live_count_to_recompute(const Definition *def)
{
	int64 count = !OidIsValid(definition_part(def, PART_QUERY)) ? 0
				  : definition_is_sliced(def)					? slice_count_dirty(def)
																: count_stale_groups(def);
	Oid slices = definition_part(def, PART_SLICES);

	return count >= 0 ? count
					  : Max(1, (int64) path_table_rows(
								   OidIsValid(slices) ? slices : definition_part(def, PART_ROWS)));
}
