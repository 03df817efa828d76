/*
 * sql.c
 *    Writing, parsing and running SQL text.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteSupport.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"

typedef struct RowReceiver
{
	DestReceiver base;
	RowCallback callback;
	void *arg;
	MemoryContext context;
} RowReceiver;

char *
sql_relation_name(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)), name);
}

char *
sql_function_name(Oid funcid)
{
	return quote_qualified_identifier(get_namespace_name(get_func_namespace(funcid)),
									  get_func_name(funcid));
}

char *
sql_type_name(Oid type, int32 typmod)
{
	return format_type_extended(type, typmod,
								FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

char *
sql_join(List *items, const char *separator)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, items)
		appendStringInfo(&text, "%s%s", foreach_current_index(cell) > 0 ? separator : "",
						 (char *) lfirst(cell));
	return text.data;
}

char *
sql_replace(const char *string, const char *from, const char *to)
{
	if (string == NULL)
		return NULL;
	return TextDatumGetCString(
		DirectFunctionCall3Coll(replace_text, C_COLLATION_OID, CStringGetTextDatum(string),
								CStringGetTextDatum(from), CStringGetTextDatum(to)));
}

bool
sql_extension_is_updated(void)
{
	return OidIsValid(sql_own_function("migrate", 0, NULL));
}

Oid
sql_own_type(const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
						   ObjectIdGetDatum(get_namespace_oid(EXTENSION_SCHEMA, true)));
}

Oid
sql_own_function(const char *name, int nargs, const Oid *argtypes)
{
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						   PointerGetDatum(buildoidvector(argtypes, nargs)),
						   ObjectIdGetDatum(get_namespace_oid(EXTENSION_SCHEMA, true)));
}

/* An error's position is in our argument, not in the statement that the client sent. */
static void
point_into_text(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

Query *
sql_parse_select(const char *text)
{
	ErrorContextCallback errors = {error_context_stack, point_into_text, unconstify(char *, text)};
	List *statements;
	Query *query = NULL;

	error_context_stack = &errors;
	statements = raw_parser(text, RAW_PARSE_DEFAULT);
	if (list_length(statements) == 1 && IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		query = parse_analyze_fixedparams(linitial(statements), text, NULL, 0, NULL);
	error_context_stack = errors.previous;

	if (query == NULL || query->commandType != CMD_SELECT || query->hasModifyingCTE)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("query must be one SELECT statement that changes nothing"),
				errhint("Give just the SELECT: no CREATE VIEW or INSERT before it, and no INTO, "
						"data-modifying WITH query or further statement."));
	return query;
}

/* For ereport().  The usual mistake with a ttl is to give a length of time. */
static int
errhint_expression(Oid type, const char *otherwise)
{
	if (type != TIMESTAMPTZOID)
		return errhint("%s", otherwise);
	return errhint("Give the time at which a row expires, such as: day + interval '30 days'.");
}

/* PL/pgSQL's grammar for expressions takes most of a SELECT, so the rest must be refused. */
static Node *
parse_raw_expression(const char *text, Oid type, const char *what)
{
	RawStmt *raw = linitial(raw_parser(text, RAW_PARSE_PLPGSQL_EXPR));
	SelectStmt *select = castNode(SelectStmt, raw->stmt);
	SelectStmt *bare = makeNode(SelectStmt);

	bare->targetList = select->targetList;
	bare->limitOption = select->limitOption;
	if (list_length(select->targetList) != 1 || !equal(select, bare) ||
		linitial_node(ResTarget, select->targetList)->name != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("%s must be one expression", what),
				errhint_expression(type, "Write it as it would stand after WHERE."));
	return linitial_node(ResTarget, select->targetList)->val;
}

Node *
sql_parse_expression(const char *text, Oid relid, Oid type, const char *what)
{
	ErrorContextCallback errors = {error_context_stack, point_into_text, unconstify(char *, text)};
	ParseState *pstate = make_parsestate(NULL);
	Relation rel = relation_open(relid, AccessShareLock);
	Node *expr;

	pstate->p_sourcetext = text;
	addNSItemToQuery(pstate,
					 addRangeTableEntryForRelation(pstate, rel, AccessShareLock, NULL, false, true),
					 false, true, true);

	error_context_stack = &errors;
	expr = transformExpr(pstate, parse_raw_expression(text, type, what), EXPR_KIND_WHERE);
	if (OidIsValid(type))
	{
		Oid actual = exprType(expr);

		expr = coerce_to_target_type(pstate, expr, actual, type, -1, COERCION_ASSIGNMENT,
									 COERCE_IMPLICIT_CAST, -1);
		if (expr == NULL)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("%s must be of type %s, not type %s", what, format_type_be(type),
						   format_type_be(actual)),
					errhint_expression(type, "Rewrite or cast the expression."));
	}
	assign_expr_collations(pstate, expr);
	error_context_stack = errors.previous;

	free_parsestate(pstate);
	relation_close(rel, NoLock);
	return expr;
}

/* Other styles write a zone as an abbreviation, and China's CST is read back as America's. */
int
sql_use_exact_literals(void)
{
	static const char *const settings[][2] = {
		{"DateStyle", "ISO"},
		{"IntervalStyle", "postgres"},
		{"extra_float_digits", "1"},
	};
	int nest_level = NewGUCNestLevel();

	for (size_t i = 0; i < lengthof(settings); i++)
		(void) set_config_option(settings[i][0], settings[i][1], PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
	return nest_level;
}

/* In ORDER BY and DISTINCT ON, a bare name means an output column if there is one. */
static bool
sorts_by_shadowed_column(Query *query)
{
	foreach_ptr (SortGroupClause, clause,
				 list_concat_copy(query->sortClause, query->distinctClause))
	{
		Var *key = (Var *) get_sortgroupclause_expr(clause, query->targetList);

		foreach_ptr (TargetEntry, output, IsA(key, Var) ? query->targetList : NIL)
			if (output->resname != NULL && !equal(output->expr, key) &&
				strcmp(output->resname,
					   get_rte_attribute_name(linitial(query->rtable), key->varattno)) == 0)
				return true;
	}
	return false;
}

static char *
query_text(Query *query, bool pretty, bool qualifies)
{
	int nest_level = sql_use_exact_literals();
	char *text;

	query = copyObject(query);

	/* Before 16.5, core qualifies no column of a query that has one range table entry. */
	if (list_length(query->rtable) == 1 && (qualifies || sorts_by_shadowed_column(query)))
	{
		RangeTblEntry *unused = makeNode(RangeTblEntry);

		unused->rtekind = RTE_RESULT;
		unused->eref = makeAlias("*RESULT*", NIL);
		query->rtable = lappend(query->rtable, unused);
	}
	text = pg_get_querydef(query, pretty);
	AtEOXact_GUC(false, nest_level);
	return text;
}

char *
sql_query_text(Query *query)
{
	return query_text(query, false, false);
}

char *
sql_query_pretty_text(Query *query)
{
	return query_text(query, true, false);
}

char *
sql_query_viewdef(Query *query)
{
	return psprintf("%s;", query_text(query, true, COMPAT_VIEWS_QUALIFY_COLUMNS));
}

char *
sql_expression_text(Node *expr, Oid relid, const char *alias)
{
	List *context = deparse_context_for(alias ? alias : get_rel_name(relid), relid);
	int nest_level = sql_use_exact_literals();
	char *text = deparse_expression(expr, context, alias != NULL, false);

	AtEOXact_GUC(false, nest_level);
	return text;
}

Query *
sql_view_query(Oid viewid)
{
	HeapTuple rule =
		SearchSysCache2(RULERELNAME, ObjectIdGetDatum(viewid), CStringGetDatum(ViewSelectRuleName));
	bool isnull;
	Datum action;
	Query *query;

	if (!HeapTupleIsValid(rule))
		return NULL;
	action = SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &isnull);
	query = linitial_node(Query, (List *) stringToNode(TextDatumGetCString(action)));
	ReleaseSysCache(rule);

	compat_remove_rule_placeholders(query);
	return query;
}

static bool
collect_relations(Node *node, List **relids)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		if (castNode(RangeTblEntry, node)->rtekind == RTE_RELATION)
			*relids = list_append_unique_oid(*relids, castNode(RangeTblEntry, node)->relid);
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_relations, relids,
								 QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, collect_relations, relids);
}

List *
sql_query_relations(Query *query)
{
	List *relids = NIL;

	(void) collect_relations((Node *) query, &relids);
	return relids;
}

Node *
sql_conjunction(List *conditions)
{
	return conditions ? (Node *) make_ands_explicit(conditions) : NULL;
}

Query *
sql_name_columns_after(Query *query, Oid viewid)
{
	foreach_ptr (TargetEntry, column, query->targetList)
	{
		char *name = column->resjunk ? NULL : get_attname(viewid, column->resno, true);

		if (name != NULL)
			column->resname = name;
	}
	return query;
}

static uint64
run_text(const char *text, Snapshot snapshot)
{
	/* A view's parts are this server's alone, and Citus is not to copy them to its other nodes. */
	bool makes_part = InSecurityRestrictedOperation() && strncmp(text, "CREATE ", 7) == 0;
	int nest_level = makes_part ? NewGUCNestLevel() : 0;
	int result;
	uint64 rows;

	if (makes_part)
		citus_keep_local();
	SPI_connect();
	if (snapshot == InvalidSnapshot)
		result = SPI_execute(text, false, 0);
	else
		result = SPI_execute_snapshot(SPI_prepare(text, 0, NULL), NULL, NULL, snapshot,
									  InvalidSnapshot, false, true, 0);
	if (result < 0)
		elog(ERROR, "could not run \"%s\": %s", text, SPI_result_code_string(result));
	rows = SPI_processed;
	SPI_finish();
	if (makes_part)
		AtEOXact_GUC(true, nest_level);
	return rows;
}

/* va_start must be repeated for each try, and in the variadic function itself. */
#define FORMAT_ARGUMENTS(buffer, fmt)                                                              \
	for (initStringInfo(buffer);;)                                                                 \
	{                                                                                              \
		va_list args;                                                                              \
		int needed;                                                                                \
                                                                                                   \
		va_start(args, fmt);                                                                       \
		needed = appendStringInfoVA(buffer, fmt, args);                                            \
		va_end(args);                                                                              \
		if (needed == 0)                                                                           \
			break;                                                                                 \
		enlargeStringInfo(buffer, needed);                                                         \
	}

uint64
sql_run(const char *fmt, ...)
{
	StringInfoData text;

	FORMAT_ARGUMENTS(&text, fmt);
	return run_text(text.data, InvalidSnapshot);
}

uint64
sql_run_at(Snapshot snapshot, const char *fmt, ...)
{
	StringInfoData text;

	FORMAT_ARGUMENTS(&text, fmt);
	return run_text(text.data, snapshot);
}

Query *
sql_rewrite(Query *query)
{
	query = copyObject(query);
	AcquireRewriteLocks(query, true, false);
	return linitial_node(Query, QueryRewrite(query));
}

QueryDesc *
sql_plan(Query *query, DestReceiver *dest)
{
	const char *text = "matview_ch internal query";
	PlannedStmt *plan =
		pg_plan_query(query, text, IsInParallelMode() ? 0 : CURSOR_OPT_PARALLEL_OK, NULL);

	return CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot, dest, NULL, NULL, 0);
}

static QueryDesc *
start_query(Query *query, DestReceiver *dest, int eflags)
{
	QueryDesc *desc = sql_plan(sql_rewrite(query), dest);

	ExecutorStart(desc, eflags);
	return desc;
}

uint64
sql_run_query(Query *query, DestReceiver *dest)
{
	QueryDesc *desc = start_query(query, dest, 0);
	uint64 rows;

	compat_executor_run(desc);
	rows = desc->estate->es_processed;
	ExecutorFinish(desc);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
	return rows;
}

void
sql_check_privileges(Query *query)
{
	QueryDesc *desc = start_query(query, None_Receiver, EXEC_FLAG_EXPLAIN_ONLY);

	ExecutorEnd(desc);
	FreeQueryDesc(desc);
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;
	MemoryContext old = MemoryContextSwitchTo(receiver->context);

	receiver->callback(slot, receiver->arg);
	MemoryContextSwitchTo(old);
	return true;
}

static void
start_receiving(DestReceiver *self, int operation, TupleDesc desc)
{
}

static void
stop_receiving(DestReceiver *self)
{
}

DestReceiver *
sql_row_receiver(RowCallback callback, void *arg)
{
	RowReceiver *receiver = palloc(sizeof(RowReceiver));

	*receiver =
		(RowReceiver){{receive_row, start_receiving, stop_receiving, stop_receiving, DestNone},
					  callback,
					  arg,
					  CurrentMemoryContext};
	return &receiver->base;
}

static void
store_row(TupleTableSlot *row, void *store)
{
	tuplestore_puttupleslot(store, row);
}

DestReceiver *
sql_store_receiver(Tuplestorestate *store)
{
	return sql_row_receiver(store_row, store);
}
