/*
 * design.c
 *    Choosing, by the planner's estimates, how a live view is kept.
 *
 * A design is judged by what a merged read costs, what a backlog adds to that,
 * and what it stores, each as a share of the query's own cost or tables.
 */
#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "definition/tree.h"
#include "slice/design.h"
#include "slice/expand.h"
#include "slice/restrict.h"
#include "slice/run.h"
#include "split/bucket.h"
#include "split/helper.h"
#include "split/splitter.h"
#include "split/stability.h"
#include "split/template.h"

/* The backlog that designs are compared under: this share of each table's rows has changed. */
#define BACKLOG 0.001

#define READ_WEIGHT 4.0
#define STORAGE_WEIGHT 0.1

/* Totals cost readers no lookups in other tables, and can answer other queries too. */
#define QUICK_READ 0.02
#define WITHOUT_TOTALS 0.02

/* The planner expects no more groups than this for each row, however many several keys make. */
#define MOST_GROUPS 0.099
#define BEYOND_MOST_GROUPS 4

/*
 * Tables grow, and an empty window fills.  So no query counts as cheaper than this, and
 * among keys that cost the same today, the one with more values and fewer missing indexes wins.
 */
#define LEAST_QUERY_COST 100
#define COARSE_WEIGHT 0.5
#define INDEX_WEIGHT 0.005

/*
 * Keys of several columns are looked up column by column, which finds more than the
 * planner thinks.
 */
#define COLUMN_WEIGHT 0.03

/*
 * Slices that would be more than this share of the largest table's rows are made
 * wider.  Neighbouring numbers mostly come at the same time, and so share their groups.
 */
#define MANY_SLICES 0.2
#define WIDTH 128
#define WIDE_SAVING 16
#define MINUTE_SAVING 2
#define FEW_GROUPS 50
#define LOADED_ROWS 10000 /* more than the planner assumes of an empty table */

typedef struct Choice
{
	const Definition *def;
	Query *query;
	InputCheck check;
	const void *arg;
	Split *split;
	List *designs;
} Choice;

List *
design_inputs(const Trace *trace)
{
	List *inputs = NIL;

	foreach_ptr (Mention, mention, trace->mentions)
		inputs = list_concat_unique_oid(inputs, tree_path(mention->relid));
	list_sort(inputs, list_oid_cmp);
	return list_concat(inputs, trace->views);
}

Design *
design_assess(const Definition *def, Query *body, int nkeys)
{
	Design *design = palloc(sizeof(Design));
	Plan *whole = run_plan(body, NULL)->planTree;
	Trace *trace = trace_query(NULL, body, nkeys);
	int64 widths[MAX_SLICE_KEYS];
	bool is_general;

	*design = (Design){.body = body,
					   .nkeys = nkeys,
					   .trace = trace_query(def, body, nkeys),
					   .rows = whole->plan_rows,
					   .bytes = whole->plan_rows * (whole->plan_width + 2 * SizeofHeapTupleHeader),
					   .query_cost = whole->total_cost};
	restrict_find_widths(trace, widths);
	design->slice_cost =
		nkeys > 0
			? run_cost(run_plan(restrict_query(trace, NULL, widths, &is_general), NULL)) * widths[0]
			: whole->total_cost;
	design->inputs = path_plan_inputs(design->trace, design->slice_cost, &design->missing);
	return design;
}

static Definition *
draft_of(const Definition *def)
{
	Definition *draft = palloc(sizeof(Definition));

	*draft = *def;
	draft->namespace = InvalidOid;
	return draft;
}

/* Pricing may have put the body there, which runs as the owner and is no part of the final step. */
static void
forget_totals(Split *split)
{
	*rt_fetch(split->totals, split->level->rtable) =
		(RangeTblEntry){T_RangeTblEntry, .rtekind = RTE_RESULT};
}

static Cost
final_step_cost(const Definition *def, Split *split, Query *stored, const char *columns)
{
	Plan *rows = run_plan(stored, NULL)->planTree;
	char *text = psprintf("SELECT %s%s FROM (%s) AS s (%s) OFFSET 0", columns,
						  split->reads_unknown ? ", NULL::pg_catalog.int2[] AS unknown" : "",
						  sql_query_text(stored), columns);
	PlannedStmt *whole =
		run_plan(sql_parse_select(split_final_sql(draft_of(def), split, text)), NULL);

	return Max(0, run_cost(whole) - rows->total_cost) + 2 * cpu_tuple_cost * rows->plan_rows;
}

static double
room_for_groups(const Query *block, const Plan *plan)
{
	return list_length(block->groupClause) > 1 && plan->lefttree != NULL &&
				   plan->plan_rows >= MOST_GROUPS * plan->lefttree->plan_rows
			   ? BEYOND_MOST_GROUPS
			   : 1;
}

static bool
joins(Node *node)
{
	return IsA(node, Query) && ((Query *) node)->setOperations == NULL &&
		   list_length(((Query *) node)->rtable) > 1;
}

/* A union has no statistics, so its groups are counted by branch. */
static double
groups_of_several(const Form *form)
{
	double groups = 0;

	foreach_ptr (Query, query, form_branches(form))
	{
		Query *block = copyObject(form->rows);
		Plan *plan;

		block->targetList = list_truncate(block->targetList, form->nkeyable);
		linitial_node(RangeTblEntry, block->rtable)->subquery = query;
		plan = run_plan(block, NULL)->planTree;
		groups += plan->plan_rows * room_for_groups(block, plan);
	}
	return Min(groups, PG_INT32_MAX);
}

/*
 * Nor has the final step of several levels any.  It must do all that the query does besides
 * grouping, and may well join by nested loops.
 */
static Cost
read_cost_of(const Definition *def, const Form *form, Cost query_cost)
{
	Query *stored = copyObject(form->rows);
	Cost least = 0;

	if (form->only_orders)
		return 0;
	if (form->depth < 0)
	{
		double groups = groups_of_several(form);

		forget_totals(form->split);
		least = Max(0, query_cost - run_cost(run_plan(stored, NULL))) +
				groups * (4 * cpu_tuple_cost + (expand_contains((Node *) form->split->final, joins)
													? groups * cpu_operator_cost
													: 0));
		stored->limitCount = template_expand(psprintf("%.0f::int8", groups), NIL, NULL);
	}
	return Max(least, final_step_cost(def, form->split, stored, sql_join(form->names, ", ")));
}

static bool
is_timestamp(Node *expr)
{
	return IsA(expr, Var) && (getBaseType(exprType(expr)) == TIMESTAMPOID ||
							  getBaseType(exprType(expr)) == TIMESTAMPTZOID);
}

/*
 * Without statistics, the planner would take a time for one of 200 values.  Nor has it
 * any for a join with the totals, so the size of what readers must join counts too.
 */
static double
score_totals(const Definition *def, Split *split, Cost query_cost)
{
	Query *block = expand_reparse(split->block);
	Cost read_cost = final_step_cost(
		def, split, block, stored_column_list(split->columns, list_length(split->columns), NULL));
	double joined = 0;

	foreach_ptr (StoredColumn, column, split->columns)
		if (column->kind == STORED_KEY && is_timestamp(column->expr))
			return READ_WEIGHT;
	read_cost *= room_for_groups(block, run_plan(block, NULL)->planTree);
	forget_totals(split);
	foreach_oid (relid, sql_query_relations(split->final))
		joined += path_table_rows(relid);
	return READ_WEIGHT * read_cost / query_cost +
		   joined / (joined + path_table_rows(split->source) + 1);
}

/* The share of changes that make a group be summed again from all of its slices. */
static double
chance_of_resumming(List *columns)
{
	double chance = 0;

	foreach_ptr (StoredColumn, column, columns)
		chance = Max(chance, column->kind >= STORED_STATE ? 1
							 : column->kind >= STORED_MIN ? 0.01
														  : 0);
	return chance;
}

/* Neighbouring rows share their buckets of time, but few other values. */
static double
groups_of_neighbours(const Form *form)
{
	Query *rows = copyObject(form->rows);
	ListCell *cell;

	foreach (cell, rows->groupClause)
	{
		int place = get_sortgroupclause_tle(lfirst(cell), rows->targetList)->resno - 1;

		if (bucket_analyze(((StoredColumn *) list_nth(form->split->columns, place))->expr) != NULL)
			rows->groupClause = foreach_delete_current(rows->groupClause, cell);
	}
	return rows->groupClause ? run_plan(rows, NULL)->planTree->plan_rows : 1;
}

/* As just after a load.  Any column then seems to have 200 values. */
static bool
lacks_statistics(const Design *design)
{
	foreach_ptr (InputPlan, input, design->inputs)
	{
		int attnum = bms_prev_member(input->used, -1) + FirstLowInvalidHeapAttributeNumber;

		if (attnum > 0 &&
			!SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(input->table),
								   Int16GetDatum(attnum), BoolGetDatum(has_subclass(input->table))))
			return true;
	}
	return false;
}

/* The key as one that neighbouring rows share, if that should leave far fewer slices; else NULL. */
static Node *
wider_key(const Design *design, double largest)
{
	Node *key = linitial(design->keys);

	if (!design->sums_slices || design->nkeys > 1 || !IsA(key, Var) ||
		(design->rows < MANY_SLICES * largest && !is_timestamp(key)) ||
		(groups_of_neighbours(design->form) > FEW_GROUPS &&
		 (largest < LOADED_ROWS || !lacks_statistics(design))))
		return NULL;
	if (exprType(key) == INT4OID || exprType(key) == INT8OID)
		return template_expand(psprintf("$1 & '%d'::%s", -WIDTH, format_type_be(exprType(key))),
							   design->keys, NULL);
	return is_timestamp(key) ? template_expand("date_trunc('minute', $1)", design->keys, NULL)
							 : NULL;
}

static Design *
design_for(const Definition *def, Form *form, List *keys)
{
	bool is_finer;
	Design *design = design_assess(def, form_body(form, keys, &is_finer), list_length(keys));

	design->form = form;
	design->keys = keys;
	design->sums_slices = is_finer && form->split->block != NULL;
	return design;
}

static double
table_rows(const Design *design, double *largest)
{
	double total = 0;

	*largest = 1;
	foreach_ptr (InputPlan, input, design->inputs)
		if (OidIsValid(input->table))
		{
			*largest = Max(*largest, input->table_rows);
			total += input->table_rows;
		}
	return Max(total, 1);
}

/* Has the table all of the key as its own? */
static bool
is_root(const Trace *trace, const Mention *mention)
{
	for (int i = 0; i < trace->nkeys; i++)
		if (!mention->needs_condition[i])
			return false;
	return trace->nkeys > 0;
}

static char *
keys_of(const Trace *trace, const Mention *root, const char *alias)
{
	List *keys = NIL;

	for (int i = 0; i < trace->nkeys; i++)
		keys = lappend(keys, sql_expression_text(root->keys[i], root->relid, alias));
	return sql_join(keys, ", ");
}

static double
count_keys(const Trace *trace)
{
	foreach_ptr (Mention, mention, trace->mentions)
		if (is_root(trace, mention))
			return run_plan(sql_parse_select(psprintf("SELECT DISTINCT %s FROM %s AS t",
													  keys_of(trace, mention, "t"),
													  sql_relation_name(mention->relid))),
							NULL)
				->planTree->plan_rows;
	return 1;
}

/* A backlog costs the whole query at most.  What one change costs then tells designs apart. */
static void
score(Design *design, Cost query_cost, Cost read_cost)
{
	double largest;
	double total = table_rows(design, &largest);
	double stored = design->rows / (design->nkeys == 0 || !wider_key(design, largest) ? 1
									: is_timestamp(linitial(design->keys)) ? MINUTE_SAVING
																		   : WIDE_SAVING);
	Cost resumming = design->sums_slices
						 ? chance_of_resumming(design->form->split->columns) * 10 * cpu_tuple_cost *
							   stored / run_plan(design->form->rows, NULL)->planTree->plan_rows
						 : 0;
	double backlog = 0;
	double one = 0;

	foreach_ptr (InputPlan, input, design->inputs)
	{
		double share = input->leads_to_all ? 1 : Min(1, (input->cost + resumming) / query_cost);

		backlog += OidIsValid(input->table) ? BACKLOG * input->table_rows * share : share;
		one += input->table_rows / total * share;
	}
	design->score = READ_WEIGHT * read_cost / query_cost + backlog / (1 + backlog) + one +
					STORAGE_WEIGHT * stored / total + COARSE_WEIGHT / count_keys(design->trace) +
					INDEX_WEIGHT * list_length(design->missing) + COLUMN_WEIGHT * design->nkeys +
					(design->form->split->block ? 0 : WITHOUT_TOTALS);
	elog(DEBUG1, "score %.3f (read %.3f, backlog %.3f) for %s by %s", design->score,
		 read_cost / query_cost, backlog, design->form->split->block ? "totals" : "rows",
		 design_key_text(design));
}

static int
compare_scores(const ListCell *a, const ListCell *b)
{
	double first = ((Design *) lfirst(a))->score;
	double second = ((Design *) lfirst(b))->score;

	return (first > second) - (first < second);
}

/*
 * Totals in the same slices as the best design's rows cost only a few more sums, and can answer
 * queries on the tables.  Not with a subquery, though; and for a LIMIT, rows may have an index.
 */
static List *
prefer_totals(List *designs)
{
	Design *best = linitial(designs);
	ListCell *cell;

	if (best->nkeys == 0 || best->form->split->block != NULL || !best->form->only_orders ||
		best->form->split->level->limitCount != NULL)
		return designs;
	foreach (cell, designs)
	{
		Design *other = lfirst(cell);
		Query *block = other->nkeys > 0 ? other->form->split->block : NULL;

		if (block != NULL && !block->hasSubLinks && other->form->only_orders &&
			strcmp(design_key_text(other), design_key_text(best)) == 0)
			return lcons(other, list_delete_cell(designs, cell));
	}
	return designs;
}

static void
try_totals(void *arg)
{
	Choice *choice = arg;

	choice->split = split_query(choice->def, choice->query);
	if (get_rel_relkind(choice->split->source) == RELKIND_MATVIEW ||
		tree_parents(choice->split->source) != NIL)
		split_refuse("totals of this table", NULL, HINT_REFRESHABLE);
}

static bool
is_barrier(Node *node)
{
	return IsA(node, RangeTblEntry) && ((RangeTblEntry *) node)->security_barrier;
}

static void
try_slices(void *arg)
{
	Choice *choice = arg;
	const Definition *def = choice->def;
	Query *query = expand_query(def, choice->query);
	Design *whole = design_for(def, form_whole(query), NIL);
	Cost query_cost = Max(whole->query_cost, LEAST_QUERY_COST);
	List *designs = list_make1(whole);

	/* A final step has no barriers, so a reader's conditions could meet the rows that it drops. */
	bool stores_result = definition_option(def, OPTION_INDEXED) != NULL ||
						 expand_contains((Node *) sql_rewrite(choice->query), is_barrier);

	foreach_oid (input, design_inputs(whole->trace))
		choice->check(def, input, choice->arg);
	score(whole, query_cost, 0);
	foreach_ptr (Form, candidate, form_list(draft_of(def), query))
	{
		Cost read_cost;

		if (candidate->keys == NIL || (stores_result && !candidate->only_orders))
			continue;
		read_cost = read_cost_of(def, candidate, whole->query_cost);
		foreach_ptr (List, key, candidate->keys)
		{
			CHECK_FOR_INTERRUPTS();
			designs = lappend(designs, design_for(def, candidate, key));
			score(llast(designs), query_cost, read_cost);
		}
	}
	choice->designs = list_concat(choice->designs, designs);
}

static void
try_helpers(void *arg)
{
	Choice *choice = arg;
	Design *design = linitial(choice->designs);
	Split *split = design->form ? design->form->split : split_query(choice->def, choice->query);

	forget_totals(split);
	(void) helper_pin(choice->def, split->final);
}

static ErrorData *
refusal_of(void (*attempt)(void *arg), Choice *choice)
{
	ErrorData *error = subtransaction_try(attempt, choice);

	if (error != NULL)
		split_require_refusal(error);
	return error;
}

static bool
reads_one_table(Split *split)
{
	return split->level == split->final && !split->level->hasSubLinks &&
		   split->level->cteList == NIL && list_length(split->level->rtable) == 1;
}

Design *
design_choose(const Definition *def, Query *query, InputCheck check, const void *arg)
{
	Choice choice = {draft_of(def), query, check, arg};
	Design totals = {0};
	bool has_totals = refusal_of(try_totals, &choice) == NULL;
	ErrorData *error;
	Design *design;
	double largest;
	Node *wider;

	/* Some of a user's aggregates cannot be split without making their helpers. */
	choice.def = def;
	if (has_totals || refusal_of(try_totals, &choice) == NULL)
	{
		if (!reads_one_table(choice.split) ||
			(!split_aggregates(query) && (query->hasWindowFuncs || query->hasDistinctOn)))
			totals.score = score_totals(def, choice.split, Max(run_cost(run_plan(query, NULL)), 1));
		if (definition_option(def, OPTION_INDEXED) != NULL &&
			(!reads_one_table(choice.split) || choice.split->regroups ||
			 choice.split->level->hasWindowFuncs))
			totals.score = get_float8_infinity();
		elog(DEBUG1, "score %.3f for totals alone", totals.score);
		choice.designs = list_make1(&totals);
		if (totals.score <= READ_WEIGHT * QUICK_READ && refusal_of(try_helpers, &choice) == NULL)
			return NULL;
	}
	if ((error = refusal_of(try_slices, &choice)) != NULL && choice.designs == NIL)
		ReThrowError(error);

	list_sort(choice.designs, compare_scores);
	choice.designs = prefer_totals(choice.designs);

	/* The whole query as the body leaves the final step nothing to refuse. */
	while (list_length(choice.designs) > 1 && refusal_of(try_helpers, &choice) != NULL)
		choice.designs = list_delete_first(choice.designs);
	if ((design = linitial(choice.designs)) == &totals)
		return NULL;
	(void) table_rows(design, &largest);
	wider = design->nkeys > 0 ? wider_key(design, largest) : NULL;
	return wider ? design_for(def, design->form, list_make1(wider)) : design;
}

char *
design_key_text(const Design *design)
{
	List *texts = NIL;
	List *seen = NIL;

	foreach_ptr (Mention, mention, design->trace->mentions)
	{
		char *text = is_root(design->trace, mention)
						 ? keys_of(design->trace, mention, get_rel_name(mention->relid))
						 : NULL;

		if (text != NULL && !list_member(seen, makeString(text)))
		{
			texts = lappend(texts, text);
			seen = lappend(seen, makeString(text));
		}
	}
	return texts ? sql_join(texts, "; ") : "columns of a live view";
}
