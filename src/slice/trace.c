/*
 * trace.c
 *    Finding out which rows of each table can matter to one slice of a query.
 *
 * This file finds the tables, and learns facts where the query's conditions imply them.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "base/foreach.h"
#include "definition/history.h"
#include "definition/subscribed.h"
#include "slice/expand.h"
#include "slice/fact.h"
#include "slice/harmless.h"
#include "slice/trace.h"
#include "split/splitter.h"
#include "split/stability.h"
#include "split/template.h"

typedef struct Walk
{
	const Definition *def;
	Trace *trace;
	List *levels; /* innermost first */
	bool in_history;
} Walk;

Node *
trace_bare(Node *expr)
{
	while (IsA(expr, RelabelType) &&
		   harmless_carrier(exprType(expr)) ==
			   harmless_carrier(exprType((Node *) ((RelabelType *) expr)->arg)))
		expr = (Node *) ((RelabelType *) expr)->arg;
	return expr;
}

/* That one side of an equality has a partner in the table that the other comes from. */
static bool
make_match(const Walk *walk, OpExpr *test, int side, Fact *fact)
{
	*fact = (Fact){
		FACT_MATCH, list_nth(test->args, side),
		.match = {.operator= test->opno, .collation = test->inputcollid, .own_is_left = side == 0}};
	fact->match.partner =
		fact_origin(walk->trace, walk->levels, list_nth(test->args, 1 - side), &fact->match.other);
	return fact->match.partner != NULL;
}

static Node *
as_output(Node *node, void *context)
{
	Param *output = (Param *) node;

	if (node == NULL || !IsA(node, Param))
		return expression_tree_mutator(node, as_output, context);
	return (Node *) makeVar(1, output->paramid, output->paramtype, output->paramtypmod,
							output->paramcollid, 0);
}

/*
 * Under NOT, it matters whether IN is false or NULL.  So a NULL on either side
 * meets every row of the other, and one that an outer join has made has no row to be found by.
 */
static void
learn_from_in(const Walk *walk, Node *node, bool negated)
{
	Query *level = linitial(walk->levels);
	SubLink *link = (SubLink *) node;
	ListCell *cell;

	foreach (cell, IsA(node, BoolExpr) ? ((BoolExpr *) node)->args : NIL)
		learn_from_in(walk, lfirst(cell), negated || is_notclause(node));
	if (!IsA(node, SubLink) || link->subLinkType != ANY_SUBLINK ||
		(negated && !fact_is_equality(link->testexpr)))
		return;

	foreach (cell, split_conjuncts(link->testexpr))
	{
		Fact fact;

		if (!fact_is_equality(lfirst(cell)) || !make_match(walk, lfirst(cell), 1, &fact) ||
			(negated && !fact_has_own_row(level, fact.match.partner)))
			continue;
		fact.expr = as_output(fact.expr, NULL);
		fact.match.or_null = negated;
		if (harmless_for_readers(fact.expr))
			fact_push_into_query(walk->trace, castNode(Query, link->subselect), fact);
	}
}

/* `scope` is the part of the join tree whose rows are lost if they do not meet the condition. */
static void
learn_from_condition(const Walk *walk, Node *scope, Node *condition)
{
	Query *level = linitial(walk->levels);
	ListCell *cell;

	learn_from_in(walk, condition, false);

	/* What a user's function gives must not be written down, since it may be replaced. */
	if (!stability_calls_users_code(condition) && !checkExprHasSubLink(condition))
		condition =
			(Node *) canonicalize_qual((Expr *) eval_const_expressions(NULL, condition), false);

	foreach (cell, scope ? split_conjuncts(condition) : NIL)
	{
		Fact fact = {FACT_FILTER, lfirst(cell)};

		fact_push_into_join(walk->trace, level, scope, fact);
		for (int side = 0; side < 2 && fact_is_equality(lfirst(cell)); side++)
			if (make_match(walk, lfirst(cell), side, &fact))
				fact_push_into_join(walk->trace, level, scope, fact);
	}
}

static bool
follows_time(Node *node)
{
	return (IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, CoerceViaIO)) &&
		   !expand_needs_rows(node) && expand_reads_clock(node) && !expression_returns_set(node) &&
		   OidIsValid(harmless_carrier(exprType(node)));
}

static void
add_clock(Trace *trace, Clock clock)
{
	trace->clocks = lappend(trace->clocks, memcpy(palloc(sizeof(Clock)), &clock, sizeof(Clock)));
}

/* Wherever such a comparison stands, time changes it only for the rows that it passes by. */
static bool
learn_from_cutoff(const Walk *walk, OpExpr *test)
{
	if (list_length(test->args) != 2 || test->opno >= FirstGenbkiObjectId ||
		OidIsValid(test->inputcollid) || !compat_operator_orders(test->opno))
		return false;
	for (int side = 0; side < 2; side++)
	{
		Clock clock = {list_nth(test->args, side)};

		if (follows_time(clock.value) &&
			(clock.mention = fact_origin(walk->trace, walk->levels, list_nth(test->args, 1 - side),
										 &clock.own)) != NULL)
		{
			/* A later time of day is not always a later time. */
			if (getBaseType(exprType(clock.own)) == TIMESTAMPTZOID &&
				exprType(clock.value) == TIMESTAMPOID)
				clock.value = template_cast(clock.value, TIMESTAMPTZOID, -1);
			add_clock(walk->trace, clock);
			return true;
		}
	}
	return false;
}

static bool
learn(Node *node, void *context)
{
	Walk walk = *(Walk *) context;
	JoinExpr *join = (JoinExpr *) node;

	if (node == NULL || (IsA(node, OpExpr) && learn_from_cutoff(&walk, (OpExpr *) node)))
		return false;
	if (follows_time(node))
	{
		add_clock(walk.trace, (Clock){node});
		return false;
	}
	if (IsA(node, Query))
	{
		walk.levels = lcons(node, list_copy(walk.levels));
		return query_tree_walker((Query *) node, learn, &walk, QTW_IGNORE_JOINALIASES);
	}

	foreach_ptr (Node, condition,
				 IsA(node, FromExpr) ? split_conjuncts(((FromExpr *) node)->quals) : NIL)
		learn_from_condition(&walk, node, condition);
	foreach_ptr (Node, condition, IsA(node, JoinExpr) ? split_conjuncts(join->quals) : NIL)
		learn_from_condition(&walk,
							 join->jointype == JOIN_INNER	? node
							 : join->jointype == JOIN_LEFT	? join->rarg
							 : join->jointype == JOIN_RIGHT ? join->larg
															: NULL,
							 condition);
	return expression_tree_walker(node, learn, &walk);
}

/* A live view changes when its tables do.  If it has a ttl, it also changes with the time. */
static void
look_into_view(Walk *walk, RangeTblEntry *rte)
{
	Definition *upstream = definition_require(rte->relid, AccessShareLock);
	Query *query = definition_part_query(upstream, PART_QUERY);
	bool is_alien = !equal(owner_deciding_settings(upstream->settings),
						   owner_deciding_settings(walk->def->settings));
	bool expires = OidIsValid(definition_part(upstream, PART_TTL));

	if (query == NULL || definition_is_subscribed(upstream))
		split_refuse(psprintf("live view \"%s\", which does not follow its tables", upstream->name),
					 NULL, HINT_REFRESHABLE);
	query = expand_shared_ctes(expand_query(upstream, query));
	walk->trace->views = list_append_unique_oid(walk->trace->views, upstream->relid);
	walk->in_history |= is_alien || expires || !history_can_be_refilled(upstream);
	if (expires || (is_alien && expand_reads_clock((Node *) query)))
		add_clock(walk->trace, (Clock){template_expand("now()", NIL, NULL)});

	/* Its keys would mean something else under our settings, so no fact may get in. */
	if (is_alien && stability_of((Node *) query, NULL) != STABILITY_FIXED)
		query->limitOffset = (Node *) makeNullConst(INT8OID, -1, InvalidOid);
	compat_make_subquery_entry(rte, query);
}

static bool
find_mentions(Node *node, void *context)
{
	Query *level = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, find_mentions, context);
	foreach_ptr (RangeTblEntry, rte, level->rtable)
	{
		Walk walk = *(Walk *) context;
		Mention *mention;

		if (rte->rtekind == RTE_RELATION && rte->relkind == RELKIND_VIEW && walk.def != NULL)
			look_into_view(&walk, rte);
		(void) range_table_entry_walker(rte, find_mentions, &walk, QTW_IGNORE_JOINALIASES);
		if (rte->rtekind != RTE_RELATION)
			continue;
		mention = palloc(sizeof(Mention));
		*mention = (Mention){level, foreach_current_index(rte) + 1, rte->relid, walk.in_history};
		walk.trace->mentions = lappend(walk.trace->mentions, mention);
	}
	return query_tree_walker(level, find_mentions, context, QTW_IGNORE_RANGE_TABLE);
}

Trace *
trace_query(const Definition *def, Query *query, int nkeys)
{
	Trace *trace = palloc(sizeof(Trace));
	Walk walk = {def, trace};

	Assert(nkeys <= MAX_SLICE_KEYS);
	*trace = (Trace){expand_shared_ctes(query), nkeys};
	(void) find_mentions((Node *) trace->query, &walk);
	(void) learn((Node *) trace->query, &walk);
	fact_push_keys(trace);
	return trace;
}
