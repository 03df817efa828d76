/*
 * statement.c
 *    Statements that read a block, planned once and kept with a feed.
 *
 * Core's plan cache starts from text, which a rename would make wrong, so the
 * plans are kept here, and go when the feed does.  What suits a block of one row
 * does not suit a million, so there is a plan for each order of size.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/queryenvironment.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/statement.h"
#include "target/assign.h"

#define BLOCK_NAME "matview_ch_block"
#define STATEMENT_TEXT "matview_ch block query"

/* Each size is this many times the one before. */
#define SIZE_STEP 16
#define NUM_SIZES 6

struct Statement
{
	Feed *feed;
	EphemeralNamedRelationData block;
	QueryEnvironment *environment; /* has the block */
	Query *query;
	List *plans[NUM_SIZES]; /* a rule may add statements */
};

static Statement *
new_statement(Feed *feed, TupleDesc desc)
{
	Statement *statement = palloc0(sizeof(Statement));

	statement->feed = feed;
	statement->block.md.name = BLOCK_NAME;
	statement->block.md.tupdesc = desc;
	statement->block.md.enrtype = ENR_NAMED_TUPLESTORE;
	statement->environment = create_queryEnv();
	register_ENR(statement->environment, &statement->block);
	return statement;
}

static Query *
parse(const Statement *statement, const char *text)
{
	return parse_analyze_fixedparams(linitial(raw_parser(text, RAW_PARSE_DEFAULT)), text, NULL, 0,
									 statement->environment);
}

/* A column for each of the source's attributes, so that Vars and whole rows stay right. */
static Query *
select_from_block(const Statement *statement, Relation source)
{
	Query *query = parse(statement, "SELECT FROM " BLOCK_NAME);
	TupleDesc desc = RelationGetDescr(source);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		Expr *value = attribute->attisdropped
						  ? (Expr *) makeNullConst(INT4OID, -1, InvalidOid)
						  : (Expr *) makeVar(1, i + 1, attribute->atttypid, attribute->atttypmod,
											 attribute->attcollation, 0);

		query->targetList =
			lappend(query->targetList,
					makeTargetEntry(value, i + 1, pstrdup(NameStr(attribute->attname)), false));
	}
	query->targetList =
		(List *) expand_generated_columns_in_expr((Node *) query->targetList, source, 1);
	return query;
}

typedef struct Substitution
{
	Oid source;
	Query *block;
} Substitution;

static bool
substitute_block(Node *node, Substitution *substitution)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *entry = (RangeTblEntry *) node;

		if (entry->rtekind == RTE_RELATION && entry->relid == substitution->source)
			compat_make_subquery_entry(entry, copyObject(substitution->block));
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, substitute_block, substitution,
								 QTW_EXAMINE_RTES_AFTER);
	return expression_tree_walker(node, substitute_block, substitution);
}

Statement *
statement_of_query(Feed *feed)
{
	Relation source = table_open(feed->def->source, AccessShareLock);
	Statement *statement = new_statement(feed, CreateTupleDescCopyConstr(RelationGetDescr(source)));
	Substitution substitution = {feed->def->source, select_from_block(statement, source)};

	statement->query = copyObject(feed->query);
	(void) substitute_block((Node *) statement->query, &substitution);
	table_close(source, NoLock);
	return statement;
}

Statement *
statement_of_insert(Feed *feed, List *attnums)
{
	Statement *statement = new_statement(feed, ExecCleanTypeFromTL(feed->query->targetList));

	statement->query = parse(statement, psprintf("INSERT INTO %s (%s) TABLE " BLOCK_NAME,
												 sql_relation_name(feed->def->target),
												 target_column_list(feed->def->target, attnums)));
	return statement;
}

static bool
set_block_size(Node *node, double *rows)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		if (((RangeTblEntry *) node)->rtekind == RTE_NAMEDTUPLESTORE)
			((RangeTblEntry *) node)->enrtuples = *rows;
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, set_block_size, rows, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, set_block_size, rows);
}

static List *
make_plans(const Statement *statement, double rows)
{
	Query *query = copyObject(statement->query);
	MemoryContext old;
	List *plans;

	(void) set_block_size((Node *) query, &rows);
	AcquireRewriteLocks(query, true, false);
	plans = pg_plan_queries(QueryRewrite(query), STATEMENT_TEXT, 0, NULL);
	foreach_node (PlannedStmt, plan, plans)
		foreach_oid (relid, plan->relationOids)
			feed_watch(statement->feed, relid);

	old = MemoryContextSwitchTo(statement->feed->context);
	plans = copyObject(plans);
	MemoryContextSwitchTo(old);
	return plans;
}

/* Taking the locks is what brings news of a change. */
static bool
lock_and_validate(const Statement *statement, List *plans)
{
	foreach_node (PlannedStmt, plan, plans)
		foreach_ptr (RangeTblEntry, entry, plan->rtable)
			if (OidIsValid(entry->relid) && entry->rellockmode != NoLock)
				LockRelationOid(entry->relid, entry->rellockmode);
	return plans != NIL && statement->feed->entry->valid;
}

static List *
plans_for(Statement *statement, int64 rows)
{
	int size = 0;

	for (int64 rest = rows; rest >= SIZE_STEP && size < NUM_SIZES - 1; rest /= SIZE_STEP)
		size++;
	if (!lock_and_validate(statement, statement->plans[size]))
		statement->plans[size] = make_plans(statement, (double) rows);
	return statement->plans[size];
}

static void
run_plan(const Statement *statement, PlannedStmt *plan, DestReceiver *dest)
{
	QueryDesc *desc;

	if (plan->utilityStmt != NULL)
	{
		ProcessUtility(plan, STATEMENT_TEXT, true, PROCESS_UTILITY_QUERY, NULL, NULL, dest, NULL);
		return;
	}
	desc = CreateQueryDesc(plan, STATEMENT_TEXT, GetActiveSnapshot(), InvalidSnapshot, dest, NULL,
						   statement->environment, 0);
	ExecutorStart(desc, 0);
	compat_executor_run(desc);
	ExecutorFinish(desc);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
}

void
statement_run(Statement *statement, Tuplestorestate *rows, DestReceiver *dest)
{
	statement->block.reldata = rows;
	foreach_ptr (PlannedStmt, plan, plans_for(statement, tuplestore_tuple_count(rows)))
	{
		CommandCounterIncrement();

		/* Whoever passes on rows that the transaction's snapshot lacks has pushed a later one. */
		PushCopiedSnapshot(IsolationUsesXactSnapshot() ? GetActiveSnapshot()
													   : GetTransactionSnapshot());
		UpdateActiveSnapshotCommandId();
		run_plan(statement, plan, dest);
		PopActiveSnapshot();
	}
}
