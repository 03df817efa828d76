/*
 * restrict.c
 *    Making a query compute only some of its slices.
 *
 * The conditions go on the tables themselves, since the planner takes none into a
 * set operation or a shared WITH query, and no list of values across a join.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "slice/harmless.h"
#include "slice/restrict.h"
#include "split/bucket.h"
#include "split/template.h"

#define MAX_WIDTH 1024

typedef struct Restriction
{
	int nkeys;
	const KeySet *keys;
	const int64 *widths;
	bool is_general;
} Restriction;

static int64
integer_of(Datum value, Oid type)
{
	return type == INT8OID ? DatumGetInt64(value) : DatumGetInt32(value);
}

/* The values that a key stands for: 1, or as many as its mask lets through. */
static int64
width_of(Node *key)
{
	OpExpr *masked = (OpExpr *) key;
	Oid function = IsA(key, OpExpr) ? get_opcode(masked->opno) : InvalidOid;
	Const *mask = function == F_INT4AND || function == F_INT8AND ? lsecond(masked->args) : NULL;
	int64 bits = mask != NULL && IsA(mask, Const) && !mask->constisnull
					 ? integer_of(mask->constvalue, mask->consttype)
					 : 0;

	return bits < 0 && bits >= -MAX_WIDTH && (-bits & (-bits - 1)) == 0 ? -bits : 1;
}

void
restrict_find_widths(const Trace *trace, int64 *widths)
{
	for (int i = 0; i < trace->nkeys; i++)
	{
		widths[i] = 1;
		foreach_ptr (Mention, mention, trace->mentions)
			if (mention->keys[i] != NULL)
				widths[i] = Max(widths[i], width_of(mention->keys[i]));
	}
}

/* After the keys' own arrays come, for wide ones, the values that they stand for. */
ParamListInfo
restrict_params(const KeySet *keys, const int64 *widths)
{
	ParamListInfo params = run_params(keys, keys->ncolumns);

	for (int i = 0; i < keys->ncolumns; i++)
	{
		Oid type = harmless_carrier(keys->columns[i].type);
		ArrayBuildState *values;

		if (widths[i] == 1)
			continue;
		values = initArrayResult(type, CurrentMemoryContext, false);
		for (uint32 j = 0; j < keys->count; j++)
			for (int64 k = 0; k < widths[i] && !key_entry_is_null(key_set_entry(keys, j), i); k++)
			{
				int64 value =
					integer_of(key_entry_value(keys, key_set_entry(keys, j), i), type) | k;
				Datum datum = Int32GetDatum(value);

				if (type == INT8OID)
					datum = Int64GetDatum(value);
				accumArrayResult(values, datum, false, type, CurrentMemoryContext);
			}
		params->params[keys->ncolumns + i].ptype = get_array_type(type);
		params->params[keys->ncolumns + i].value =
			makeMdArrayResult(values, 1, &values->nelems, &(int){1}, CurrentMemoryContext, false);
	}
	return params;
}

/* As the parser would pass it to its type's equality, which is what an index is matched by. */
static Node *
as_operand(Node *expr, Oid *equals)
{
	Oid input;

	*equals = lookup_type_cache(harmless_carrier(exprType(expr)), TYPECACHE_EQ_OPR)->eq_opr;
	op_input_types(*equals, &input, &input);
	if (IsPolymorphicType(input))
		input = harmless_carrier(exprType(expr));
	return input == exprType(expr)
			   ? expr
			   : (Node *) makeRelabelType((Expr *) expr, input, -1, exprCollation(expr),
										  COERCE_IMPLICIT_CAST);
}

static Node *
is_among(const Restriction *restriction, Node *expr, int number)
{
	ScalarArrayOpExpr *test = makeNode(ScalarArrayOpExpr);
	Oid type = harmless_carrier(exprType(expr));
	Oid collation = exprCollation(expr);

	expr = as_operand(expr, &test->opno);
	if (restriction->keys == NULL)
		return (Node *) make_opclause(test->opno, BOOLOID, false, (Expr *) expr,
									  (Expr *) run_param(number, type, collation), InvalidOid,
									  collation);
	test->useOr = true;
	test->inputcollid = collation;
	test->args = list_make2(expr, run_param(number, get_array_type(type), collation));
	test->location = -1;
	return (Node *) test;
}

static bool
has_null(const KeySet *keys, int column)
{
	for (uint32 i = 0; keys != NULL && i < keys->count; i++)
		if (key_entry_is_null(key_set_entry(keys, i), column))
			return true;
	return false;
}

/* NULL unless an index on a time column could serve better than one on the key itself. */
static Bucket *
bucket_of(Node *key)
{
	Bucket *bucket = bucket_analyze(key);

	return bucket != NULL && bucket->steps != NIL ? bucket : NULL;
}

/* A condition on the bucket's column that all rows of those keys meet; NULL if there is none. */
static Node *
within_ranges(const Restriction *restriction, const Bucket *bucket, int column)
{
	const KeySet *keys = restriction->keys;
	Oid type = exprType((Node *) bucket->column);
	Datum *values;
	int count = 0;
	List *ranges;

	if (keys == NULL)
		return template_expand("$1 >= $2 AND $1 <= $3",
							   list_make3(bucket->column, run_param(1, type, InvalidOid),
										  run_param(2, type, InvalidOid)),
							   NULL);
	values = palloc(sizeof(Datum) * keys->count);
	for (uint32 i = 0; i < keys->count; i++)
		if (!key_entry_is_null(key_set_entry(keys, i), column))
			values[count++] = key_entry_value(keys, key_set_entry(keys, i), column);
	ranges = bucket_ranges(bucket, harmless_carrier(keys->columns[column].type), values, count);
	return list_length(ranges) > 1 ? (Node *) make_orclause(ranges)
		   : ranges				   ? linitial(ranges)
								   : NULL;
}

static Node *
condition_on_key(Restriction *restriction, Node *key, int column)
{
	Bucket *bucket = bucket_of(key);
	Node *ranges = bucket ? within_ranges(restriction, bucket, column) : NULL;
	Node *condition;

	if (restriction->widths[column] > 1 && width_of(key) == restriction->widths[column])
		condition = is_among(restriction, key = get_leftop(key), restriction->nkeys + column + 1);
	else
		condition = is_among(restriction, key, column + 1);

	/*
	 * The ranges are a little too wide.  In this form the planner does not count their rows
	 * off twice.
	 */
	if (ranges != NULL)
		condition = template_expand("$1 AND nullif($2, false) IS NOT NULL",
									list_make2(ranges, condition), NULL);
	if (has_null(restriction->keys, column))
		condition =
			template_expand("$1 OR $2 IS NULL",
							list_make2(condition, ranges ? (Node *) bucket->column : key), NULL);
	restriction->is_general &= bucket == NULL && !has_null(restriction->keys, column);
	return condition;
}

/* Testing each column on its own would find, and look up, every combination. */
static Node *
condition_on_tuple(const Mention *mention, List *columns)
{
	List *arguments = NIL;
	List *arrays = NIL;
	StringInfoData tests;

	initStringInfo(&tests);
	foreach_int (column, columns)
	{
		Node *key = copyObject(mention->keys[column]);
		Oid type = harmless_carrier(exprType(key));
		int n = foreach_current_index(column) + 1;

		IncrementVarSublevelsUp(key, 1, 0);
		arguments = list_concat(
			arguments,
			list_make2(key, run_param(column + 1, get_array_type(type), exprCollation(key))));
		arrays = lappend(arrays, psprintf("unnest($%d)", 2 * n));
		appendStringInfoString(&tests, " AND ");
		generate_operator_clause(&tests, psprintf("$%d", 2 * n - 1), exprType(key),
								 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
								 psprintf("k.%c", 'a' + n - 1), type);
	}
	return template_expand(psprintf("EXISTS (SELECT FROM ROWS FROM (%s) AS k (%.*s) WHERE true%s)",
									sql_join(arrays, ", "), 3 * list_length(columns) - 2,
									"a, b, c, d", tests.data),
						   arguments, NULL);
}

static Node *
condition_on_mention(Restriction *restriction, const Mention *mention)
{
	List *conditions = NIL;
	List *columns = NIL;
	bool is_plain = restriction->keys != NULL;

	for (int i = 0; i < restriction->nkeys; i++)
		if (mention->needs_condition[i] && OidIsValid(harmless_carrier(exprType(mention->keys[i]))))
		{
			columns = lappend_int(columns, i);
			conditions =
				lappend(conditions, condition_on_key(restriction, copyObject(mention->keys[i]), i));
			is_plain &= IsA(trace_bare(mention->keys[i]), Var) && !has_null(restriction->keys, i);
		}
	if (!is_plain || list_length(columns) < 2)
		return sql_conjunction(conditions);
	mention->level->hasSubLinks = true;
	return condition_on_tuple(mention, columns);
}

/* SQL has no way to write this, but the planner takes it. */
static Node *
filter_entry(Node *node, int index, Node *condition)
{
	ListCell *cell;

	if (IsA(node, RangeTblRef))
		return ((RangeTblRef *) node)->rtindex == index
				   ? (Node *) makeFromExpr(list_make1(node), condition)
				   : node;
	foreach (cell, IsA(node, FromExpr) ? ((FromExpr *) node)->fromlist : NIL)
		lfirst(cell) = filter_entry(lfirst(cell), index, condition);
	if (IsA(node, JoinExpr))
	{
		((JoinExpr *) node)->larg = filter_entry(((JoinExpr *) node)->larg, index, condition);
		((JoinExpr *) node)->rarg = filter_entry(((JoinExpr *) node)->rarg, index, condition);
	}
	return node;
}

Query *
restrict_query(Trace *trace, const KeySet *keys, const int64 *widths, bool *is_general)
{
	Restriction restriction = {trace->nkeys, keys, widths, true};

	foreach_ptr (Mention, mention, trace->mentions)
	{
		Node *condition = condition_on_mention(&restriction, mention);

		if (condition == NULL)
			continue;
		ChangeVarNodes(condition, 1, mention->index, 0);
		(void) filter_entry((Node *) mention->level->jointree, mention->index, condition);
	}
	*is_general = restriction.is_general;
	return trace->query;
}
