/*
 * timeless.c
 *    Keeping text such as 'now' and 'today' out of a live view's totals.
 */
#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "split/template.h"
#include "split/timeless.h"

bool timeless_is_enforced = true;

static bool
holds_times(Oid type)
{
	type = getBaseType(type);
	if (type_is_multirange(type))
		type = get_multirange_range(type);
	if (get_typtype(type) == TYPTYPE_COMPOSITE)
	{
		TupleDesc desc = lookup_rowtype_tupdesc_copy(type, -1);

		for (int i = 0; i < desc->natts; i++)
			if (!TupleDescAttr(desc, i)->attisdropped &&
				holds_times(TupleDescAttr(desc, i)->atttypid))
				return true;
	}
	if (type_is_range(type))
		return holds_times(get_range_subtype(type));
	return type_is_array(type) ? holds_times(get_element_type(type))
							   : TypeCategory(type) == TYPCATEGORY_DATETIME;
}

static bool
casts_text_to_time(Node *node)
{
	Oid from = IsA(node, CoerceViaIO) ? exprType((Node *) ((CoerceViaIO *) node)->arg) : InvalidOid;

	return OidIsValid(from) && TypeCategory(from) == TYPCATEGORY_STRING &&
		   holds_times(exprType(node));
}

/* As whole words, since some time zones have one in their name. */
static const char *
word_for_the_clock(const text *value)
{
	static const char *const words[] = {NOW, TODAY, TOMORROW, YESTERDAY};
	const char *next = VARDATA_ANY(value);
	const char *end = next + VARSIZE_ANY_EXHDR(value);

	for (; next < end; next++)
	{
		const char *start = next;

		while (next < end && isalpha((unsigned char) *next))
			next++;
		for (size_t i = 0; next > start && i < lengthof(words); i++)
			if ((size_t) (next - start) == strlen(words[i]) &&
				pg_strncasecmp(start, words[i], next - start) == 0)
				return words[i];
	}
	return NULL;
}

static bool
reads_json(Node *node)
{
	const char *name = IsA(node, FuncExpr) ? get_func_name(((FuncExpr *) node)->funcid) : "";

	return strstr(name, "_populate_record") != NULL || strstr(name, "_to_record") != NULL;
}

bool
timeless_is_broken_by(Node *node)
{
	Const *constant = casts_text_to_time(node) ? (Const *) ((CoerceViaIO *) node)->arg : NULL;
	ListCell *cell;

	/* Nothing tells which words of a row's text, or of a document, are to be times. */
	foreach (cell,
			 IsA(node, TableFunc) ? ((TableFunc *) node)->coltypes
			 : IsA(node, RangeTblFunction) && reads_json(((RangeTblFunction *) node)->funcexpr)
				 ? ((RangeTblFunction *) node)->funccoltypes
				 : NIL)
		if (holds_times(lfirst_oid(cell)))
			return true;
	if (constant != NULL ? type_is_rowtype(exprType(node)) && !IsA(constant, Const)
						 : reads_json(node) && holds_times(exprType(node)))
		return true;
	return constant != NULL && IsA(constant, Const) && !constant->constisnull &&
		   constant->constlen == -1 &&
		   word_for_the_clock(DatumGetTextPP(constant->constvalue)) != NULL;
}

void
timeless_check(const text *value)
{
	const char *word = timeless_is_enforced ? word_for_the_clock(value) : NULL;

	if (word != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("a live view cannot cast the text \"%s\" to a time", word),
				errdetail("It would mean another time whenever the row is read."),
				errhint("Store the time itself."));
}

static Node *
guard_casts(Node *node, void *function)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
	{
		compat_flatten_group_exprs((Query *) node);
		return (Node *) query_tree_mutator((Query *) node, guard_casts, function, 0);
	}
	node = expression_tree_mutator(node, guard_casts, function);
	if (casts_text_to_time(node))
	{
		CoerceViaIO *cast = (CoerceViaIO *) node;

		cast->arg = (Expr *) makeFuncExpr(
			*(Oid *) function, TEXTOID, list_make1(template_cast((Node *) cast->arg, TEXTOID, -1)),
			exprCollation((Node *) cast->arg), InvalidOid, COERCE_EXPLICIT_CALL);
	}
	return node;
}

Query *
timeless_guard(Query *query)
{
	Oid type = TEXTOID;
	Oid function = sql_own_function("timeless", 1, &type);

	return OidIsValid(function) ? (Query *) guard_casts((Node *) copyObject(query), &function)
								: query;
}
