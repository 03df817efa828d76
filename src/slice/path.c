/*
 * path.c
 *    Choosing how each table's changes lead to slices, and writing that down.
 *
 * A table that has the key itself is a root.  Any other hangs from a partner that
 * is nearer to one.  A path goes through the tables as they are now, and needs no old
 * rows: if one on the way has changed too, the one nearest the root has its own entry.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/plannodes.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/tree.h"
#include "slice/harmless.h"
#include "slice/input.h"
#include "slice/path.h"
#include "slice/run.h"
#include "overlay/key_set.h"

#define ALIAS "changed"

/* Smaller tables are scanned as quickly as they are looked up. */
#define WORTH_AN_INDEX 1000

typedef struct Link
{
	Mention *mention;
	struct Link *parent; /* NULL for a root */
	List *matches;		 /* with the parent */
	InputPlan *plan;
} Link;

double
path_table_rows(Oid relid)
{
	return run_plan(sql_parse_select(psprintf("SELECT FROM %s", sql_relation_name(relid))), NULL)
		->planTree->plan_rows;
}

static char *
text_of(const Mention *mention, Node *expr, const char *alias)
{
	return psprintf("(%s)", sql_expression_text(expr, mention->relid, alias));
}

static char *
match_text(const Link *link, const Match *match, const char *alias, const char *parent_alias)
{
	char *own = text_of(link->mention, match->own, alias);
	char *other = text_of(match->partner, match->other, parent_alias);
	StringInfoData test;

	if (OidIsValid(match->collation))
		own = psprintf("(%s COLLATE %s)", own, generate_collation_name(match->collation));
	initStringInfo(&test);
	if (match->own_is_left)
		generate_operator_clause(&test, own, exprType(match->own), match->operator, other,
								 exprType(match->other));
	else
		generate_operator_clause(&test, other, exprType(match->other), match->operator, own,
								 exprType(match->own));
	return match->or_null ? psprintf("(%s OR %s IS NULL)", test.data, other) : test.data;
}

/* Goes from a table, which the statement has under that alias, to its root. */
static void
write_path(InputPlan *plan, const Link *link, int nkeys, char *alias, List *tables,
		   List *conditions)
{
	List *keys = NIL;
	ListCell *cell;

	for (;;)
	{
		char *next = psprintf("t%d", list_length(tables) + 1);

		foreach (cell, strcmp(alias, ALIAS) != 0 ? link->mention->filters : NIL)
			conditions = lappend(conditions, text_of(link->mention, lfirst(cell), alias));
		if (link->parent == NULL)
			break;
		foreach_ptr (Match, match, link->matches)
			conditions = lappend(conditions, match_text(link, match, alias, next));
		link = link->parent;
		tables = lappend(
			tables, psprintf(", %s AS %s", sql_relation_name(link->mention->relid), alias = next));
	}
	for (int i = 0; i < nkeys; i++)
		keys = lappend(keys, sql_expression_text(trace_bare(link->mention->keys[i]),
												 link->mention->relid, alias));
	plan->keys = sql_join(keys, ", ");
	plan->rest = psprintf("%s%s%s", sql_join(tables, ""), conditions ? " WHERE " : "",
						  sql_join(conditions, " AND "));
}

static char *
statement_of(const InputPlan *plan)
{
	List *used = NIL;
	int member = -1;

	if (!OidIsValid(plan->table))
		return psprintf("SELECT %s FROM (SELECT %s AS was, ROW() AS _mv_used) AS " ALIAS "%s",
						plan->keys, plan->values, plan->rest);
	while ((member = bms_next_member(plan->used, member)) >= 0)
	{
		AttrNumber attnum = member + FirstLowInvalidHeapAttributeNumber;

		used = lappend(
			used, attnum > 0
					  ? psprintf("t.%s", quote_identifier(get_attname(plan->table, attnum, false)))
					  : "pg_catalog.num_nulls(t.*)");
	}
	return psprintf(
		"SELECT %s FROM (SELECT %sROW(%s) AS _mv_used FROM %s AS t WHERE %s) AS " ALIAS "%s",
		plan->keys, plan->values, sql_join(used, ", "), sql_relation_name(tree_root(plan->table)),
		sql_join(plan->filters, " OR "), plan->rest);
}

/*
 * Writers log rows as the root of their tree has them, so without a child's own columns.  A
 * materialized view's refresh gives no rows at all.
 */
static bool
is_opaque(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_MATVIEW ||
		   (!get_rel_relispartition(relid) && tree_parents(relid) != NIL);
}

/* A default partition's bounds change with its siblings; any other's last until it is detached. */
static bool
is_under_default(Oid relid)
{
	List *path = tree_path(relid);

	for (int i = 1; i < list_length(path); i++)
		if (get_default_partition_oid(list_nth_oid(path, i)) == list_nth_oid(path, i - 1))
			return true;
	return false;
}

/*
 * An input by which any change that matters to the mention, and meets `conditions`, leads
 * to all.
 */
static InputPlan *
plan_for(const Mention *mention, List *conditions)
{
	InputPlan *plan = palloc(sizeof(InputPlan));
	Oid relid = mention->relid;
	RangeTblEntry *rte = rt_fetch(mention->index, mention->level->rtable);
	Bitmapset *used =
		is_opaque(relid) ? NULL : bms_copy(compat_selected_columns(mention->level, rte));
	List *filters = is_opaque(relid) ? NIL : mention->filters;
	ListCell *cell;

	/* An update of the columns that place a row may move it in or out. */
	if (is_opaque(relid) || is_under_default(relid))
		used = bms_add_member(used, InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber);
	else if (tree_parents(relid) != NIL)
		filters = list_concat(make_ands_implicit(get_partition_qual_relid(relid)), filters);
	pull_varattnos((Node *) filters, 1, &used);
	foreach_ptr (Node, filter, filters)
		conditions = lappend(conditions, text_of(mention, filter, "t"));

	/* Writers get the text, in which a folded constant may be a call again. */
	foreach (cell, conditions)
		if (!harmless_for_writers(
				sql_parse_select(psprintf("SELECT FROM %s AS t WHERE %s", sql_relation_name(relid),
										  (char *) lfirst(cell)))
					->jointree->quals))
			conditions = foreach_delete_current(conditions, cell);
	*plan = (InputPlan){relid,
						.leads_to_all = true,
						.keys = "",
						.values = "",
						.rest = "",
						.used = used,
						.filters = list_make1(
							conditions ? psprintf("(%s)", sql_join(conditions, " AND ")) : "true")};
	return plan;
}

/* The distinct columns that the expressions read; NIL if the log cannot hold them. */
static List *
logged_columns(List *exprs)
{
	List *columns = list_concat_unique(NIL, pull_vars_of_level((Node *) exprs, 0));

	foreach_ptr (Node, column, columns)
		if (!OidIsValid(harmless_carrier(exprType(column))))
			return NIL;
	return list_length(columns) <= MAX_INPUT_VALUES ? columns : NIL;
}

static List *
own_exprs(const Link *link, int nkeys)
{
	List *exprs = NIL;

	for (int i = 0; i < nkeys && link->parent == NULL; i++)
		exprs = lappend(exprs, link->mention->keys[i]);
	foreach_ptr (Match, match, link->matches)
		exprs = lappend(exprs, match->own);
	return exprs;
}

static void
price(InputPlan *plan, Cost slice_cost)
{
	Input *input = input_parse(statement_of(plan));
	KeySet *one = key_set_create(input->columns, input->nvalues);
	bool nulls[MAX_INPUT_VALUES];
	PlannedStmt *path;

	memset(nulls, true, sizeof(nulls));
	(void) key_set_add(one, (Datum[MAX_INPUT_VALUES]){0}, nulls);
	path = input->is_key ? NULL : run_plan(input_path(input), run_params(one, 0));
	plan->slices = path ? path->planTree->plan_rows : 1;
	plan->cost = (path ? run_cost(path) : 0) + plan->slices * slice_cost;
}

/* NULL if the log cannot hold what it would need. */
static Link *
make_link(Mention *mention, Link *parent, List *matches, int nkeys, Cost slice_cost)
{
	Link *link = palloc(sizeof(Link));
	List *conditions = NIL;
	List *columns;
	ListCell *cell;

	*link = (Link){mention, parent, matches};
	if (is_opaque(mention->relid) || (columns = logged_columns(own_exprs(link, nkeys))) == NIL)
		return NULL;

	/* A NULL has no partner, and would only lead to the slice of that key. */
	foreach_ptr (Match, match, mention->matches)
		if (!match->or_null && list_member(columns, trace_bare(match->own)))
			conditions = list_append_unique(conditions, trace_bare(match->own));
	foreach (cell, conditions)
		lfirst(cell) = psprintf("%s IS NOT NULL", text_of(mention, lfirst(cell), "t"));

	link->plan = plan_for(mention, conditions);
	link->plan->leads_to_all = false;
	foreach_ptr (Node, column, columns)
		link->plan->values = psprintf("%s%s, ", link->plan->values,
									  sql_expression_text(column, mention->relid, "t"));
	write_path(link->plan, link, nkeys, ALIAS, NIL, NIL);
	price(link->plan, slice_cost);
	return link;
}

static Link *
link_of(List *links, const Mention *mention)
{
	foreach_ptr (Link, link, links)
		if (link->mention == mention)
			return link;
	return NULL;
}

static bool
is_under_not_in(const Link *link)
{
	return link->matches != NIL && ((Match *) linitial(link->matches))->or_null;
}

/*
 * A NULL under NOT IN leads everywhere, which only a writer can say quickly; so it comes
 * first or not at all.
 */
static Link *
cheapest_link(Mention *mention, List *parents, int nkeys, Cost slice_cost)
{
	Link *best = NULL;

	foreach_ptr (Link, parent, parents)
	{
		List *matches = NIL;
		Match *loose = NULL;
		Link *link;

		foreach_ptr (Match, match, is_under_not_in(parent) ? NIL : mention->matches)
		{
			if (match->partner != parent->mention)
				continue;
			if (match->or_null && harmless_for_writers(match->own))
				loose = match;
			else if (!match->or_null && logged_columns(list_make1(match->own)) != NIL)
				matches = lappend(matches, match);
		}
		if (matches == NIL && loose != NULL)
			matches = list_make1(loose);
		link = matches ? make_link(mention, parent, matches, nkeys, slice_cost) : NULL;
		if (link != NULL && (best == NULL || link->plan->cost < best->plan->cost))
			best = link;
	}
	return best;
}

/* Breadth first, since each table on the way is a further lookup, and mostly fans out. */
static List *
link_mentions(const Trace *trace, Cost slice_cost)
{
	List *links = NIL;
	List *parents = NIL;

	do
	{
		List *children = NIL;

		foreach_ptr (Mention, mention, trace->mentions)
		{
			bool is_root = links == NIL && trace->nkeys > 0;
			Link *link;

			for (int i = 0; i < trace->nkeys; i++)
				is_root &= mention->keys[i] != NULL;
			if (link_of(links, mention) == NULL &&
				(link = is_root
							? make_link(mention, NULL, NIL, trace->nkeys, slice_cost)
							: cheapest_link(mention, parents, trace->nkeys, slice_cost)) != NULL)
				children = lappend(children, link);
		}
		links = list_concat(links, parents = children);
	} while (parents != NIL);
	return links;
}

static InputPlan *
plan_for_clock(const Clock *clock, List *links, int nkeys)
{
	InputPlan *plan = palloc(sizeof(InputPlan));
	Link *link = link_of(links, clock->mention);
	int nest_level = sql_use_exact_literals();
	char *value = deparse_expression(clock->value, NIL, false, true);
	char *own;

	AtEOXact_GUC(false, nest_level);
	*plan = (InputPlan){.leads_to_all = link == NULL || is_under_not_in(link),
						.keys = "",
						.values = value,
						.rest = ""};
	if (plan->leads_to_all)
		return plan;

	/* Both ways, since a reader's transaction may have begun before the last merge. */
	own = text_of(clock->mention, clock->own, "t1");
	write_path(
		plan, link, nkeys, "t1",
		list_make1(psprintf(", %s AS t1", sql_relation_name(clock->mention->relid))),
		list_make2(psprintf("%s OPERATOR(pg_catalog.>=) least(" ALIAS ".was, %s)", own, value),
				   psprintf("%s OPERATOR(pg_catalog.<=) greatest(" ALIAS ".was, %s)", own, value)));
	plan->slices = link->plan->slices;
	plan->cost = link->plan->cost;
	return plan;
}

/* A table that the query names twice mostly needs one entry for both. */
static List *
add_plan(List *plans, InputPlan *plan)
{
	foreach_ptr (InputPlan, other, plans)
	{
		if (other->table == plan->table && strcmp(other->keys, plan->keys) == 0 &&
			strcmp(other->values, plan->values) == 0 && strcmp(other->rest, plan->rest) == 0)
		{
			other->used = bms_join(other->used, plan->used);
			other->filters = list_concat(other->filters, plan->filters);
			return plans;
		}
	}
	return lappend(plans, plan);
}

static bool
has_index_on_any(Oid relid, List *columns)
{
	Relation table = table_open(relid, AccessShareLock);
	bool found = false;

	foreach_oid (indexid, RelationGetIndexList(table))
	{
		Relation index = index_open(indexid, AccessShareLock);

		foreach_node (Var, column, index->rd_index->indisvalid ? columns : NIL)
			found |= index->rd_index->indkey.values[0] == column->varattno;
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);
	return found;
}

static void
want_index(const Mention *mention, List *exprs, List **missing)
{
	MissingIndex *index = palloc(sizeof(MissingIndex));
	List *columns = list_concat_unique(NIL, pull_vars_of_level((Node *) exprs, 0));
	List *names = NIL;
	ListCell *cell;

	if (mention->may_be_gone || has_index_on_any(mention->relid, columns) ||
		path_table_rows(mention->relid) < WORTH_AN_INDEX)
		return;
	foreach_ptr (Node, column, columns)
		names = lappend(names, sql_expression_text(column, mention->relid, NULL));
	*index = (MissingIndex){mention->relid, sql_join(names, ", ")};
	foreach (cell, *missing)
		if (((MissingIndex *) lfirst(cell))->table == index->table &&
			strcmp(((MissingIndex *) lfirst(cell))->columns, index->columns) == 0)
			return;
	*missing = lappend(*missing, index);
}

/* A path looks up the parent, and a slice the child. */
static void
want_indexes(const Link *link, int nkeys, List **missing)
{
	List *others = NIL;

	want_index(link->mention, own_exprs(link, nkeys), missing);
	foreach_ptr (Match, match, link->matches)
		others = lappend(others, match->other);
	if (link->parent != NULL)
		want_index(link->parent->mention, others, missing);
}

List *
path_plan_inputs(const Trace *trace, Cost slice_cost, List **missing)
{
	List *links = link_mentions(trace, slice_cost);
	List *plans = NIL;

	foreach_ptr (Mention, mention, trace->mentions)
	{
		Link *link = link_of(links, mention);

		plans = add_plan(plans, link ? link->plan : plan_for(mention, NIL));
		if (link != NULL && is_under_not_in(link))
			plans = add_plan(
				plans,
				plan_for(mention,
						 list_make1(psprintf(
							 "%s IS NULL",
							 text_of(mention, ((Match *) linitial(link->matches))->own, "t")))));
		if (link != NULL)
			want_indexes(link, trace->nkeys, missing);
	}
	foreach_ptr (Clock, clock, trace->clocks)
	{
		InputPlan *plan = plan_for_clock(clock, links, trace->nkeys);

		plans = add_plan(plans, plan);
		if (!plan->leads_to_all)
			want_index(clock->mention, list_make1(clock->own), missing);
	}
	foreach_ptr (InputPlan, plan, plans)
	{
		plan->statement = statement_of(plan);
		plan->table_rows = OidIsValid(plan->table) ? path_table_rows(plan->table) : 0;
	}
	return plans;
}
