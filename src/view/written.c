/*
 * written.c
 *    A query's text as it was written, to be parsed anew once types have changed.
 *
 * The casts that the parser added for the old types must not be in it.  A tree tells them from
 * the query's own, but a dump writes them out, as 0.1.0 did.  So any cast that the parser would
 * add again is left out, except those that the definition lists as having been written.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "view/view.h"

/* Their numbers, each between spaces. */
#define OPTION_CASTS "casts"

/* What is to be replaced in the deparser's text, and with what. */
typedef struct Edits
{
	List *from;
	List *to;
} Edits;

static Node *
unknown_literal(char *text)
{
	return (Node *) makeConst(UNKNOWNOID, -1, InvalidOid, -2, CStringGetDatum(text), false, false);
}

/* A literal beside a string or an enum most likely had no type, and then fits either. */
static Node *
untyped(Node *node, Node *other)
{
	Const *literal = (Const *) node;
	Oid type = exprType(other);
	Oid output;
	bool is_varlena;

	if (!IsA(node, Const) || literal->constisnull || IsA(other, Const) ||
		!(type == TEXTOID || type == VARCHAROID || type_is_enum(type)) ||
		(literal->consttype != type && (literal->consttype != TEXTOID || type != VARCHAROID)))
		return node;
	getTypeOutputInfo(literal->consttype, &output, &is_varlena);
	return unknown_literal(OidOutputFunctionCall(output, literal->constvalue));
}

/* Only IN leaves a list's literals without a type.  The deparser never writes it, so we do. */
static void
write_as_in(ScalarArrayOpExpr *test, Edits *edits)
{
	ArrayExpr *array = lsecond(test->args);
	List *items = NIL;
	char *token;
	ListCell *cell;

	if (!IsA(array, ArrayExpr) || list_length(array->elements) < 2 ||
		array->element_typeid != exprType(linitial(test->args)) ||
		strcmp(get_opname(test->opno), test->useOr ? "=" : "<>") != 0)
		return;
	foreach (cell, array->elements)
	{
		Const *item = (Const *) untyped(lfirst(cell), linitial(test->args));

		if (item == lfirst(cell))
			return;
		items = lappend(items, quote_literal_cstr(DatumGetCString(item->constvalue)));
	}
	token = OidOutputFunctionCall(F_UUID_OUT, OidFunctionCall0(F_GEN_RANDOM_UUID));
	array->elements = list_make1(unknown_literal(token));
	edits->from =
		lappend(edits->from, psprintf("%s (ARRAY['%s'])", test->useOr ? "= ANY" : "<> ALL", token));
	edits->to = lappend(edits->to,
						psprintf("%s (%s)", test->useOr ? "IN" : "NOT IN", sql_join(items, ", ")));
}

/* IN gives its list the type of what it tests, which an array's own elements would not. */
static bool
has_borrowed_type(ArrayExpr *array)
{
	foreach_ptr (Node, element, array->elements)
		if (exprType(strip_implicit_coercions(element)) == array->element_typeid)
			return false;
	return !array->multidims;
}

/* Beside an operator, the parser never makes a literal a varchar. */
static Node *
operand_as_written(Node *node, Node *other)
{
	return exprType(node) == VARCHAROID ? node : untyped(node, other);
}

/* Written out, the casts that the parser added would be the query's own, whatever types it gets. */
static Node *
as_written(Node *node, void *context)
{
	List *args;

	if (node == NULL)
		return NULL;

	/* The deparser takes a bare column in a join's list for no more than that column. */
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, as_written, context,
										   QTW_IGNORE_JOINALIASES);
	node = strip_implicit_coercions(node);
	if (IsA(node, ArrayExpr) && has_borrowed_type((ArrayExpr *) node))
		return copyObject(node);
	node = expression_tree_mutator(node, as_written, context);
	if (IsA(node, OpExpr) && list_length(args = ((OpExpr *) node)->args) == 2)
		((OpExpr *) node)->args = list_make2(operand_as_written(linitial(args), lsecond(args)),
											 operand_as_written(lsecond(args), linitial(args)));
	else if (IsA(node, ScalarArrayOpExpr) && context != NULL)
		write_as_in((ScalarArrayOpExpr *) node, context);
	return node;
}

char *
view_query_text(Query *query)
{
	Edits edits = {0};
	char *sql = sql_query_text((Query *) as_written((Node *) query, &edits));
	ListCell *from;
	ListCell *to;

	forboth (from, edits.from, to, edits.to)
	{
		/* The operator has been given its schema, so IN would find another. */
		if (strstr(sql, lfirst(from)) == NULL)
			return sql_query_text((Query *) as_written((Node *) query, NULL));
		sql = sql_replace(sql, lfirst(from), lfirst(to));
	}
	return sql;
}

/* The formats of the casts that the parser could add.  A dump moves those of an array about. */
static bool
collect_casts(Node *node, List **formats)
{
	CoercionForm *format = NULL;
	Node *arg = NULL;

	if (node == NULL || IsA(node, ArrayExpr) || IsA(node, ArrayCoerceExpr))
		return false;
	if (IsA(node, Query))
	{
		compat_flatten_group_exprs((Query *) node);
		return query_tree_walker((Query *) node, collect_casts, formats, QTW_IGNORE_JOINALIASES);
	}
	if (IsA(node, RelabelType))
	{
		format = &((RelabelType *) node)->relabelformat;
		arg = (Node *) ((RelabelType *) node)->arg;
	}
	else if (IsA(node, FuncExpr) && list_length(((FuncExpr *) node)->args) == 1)
	{
		format = &((FuncExpr *) node)->funcformat;
		arg = linitial(((FuncExpr *) node)->args);
	}
	if (format != NULL && (*format == COERCE_IMPLICIT_CAST || *format == COERCE_EXPLICIT_CAST) &&
		can_coerce_type(1, &(Oid){exprType(arg)}, &(Oid){exprType(node)}, COERCION_IMPLICIT))
		*formats = lappend(*formats, format);
	return expression_tree_walker(node, collect_casts, formats);
}

static List *
casts_of(Query *query)
{
	List *formats = NIL;

	(void) collect_casts((Node *) query, &formats);
	return formats;
}

static void
parse_and_print(void *text)
{
	*(char **) text = sql_query_text(sql_parse_select(*(char **) text));
}

/* One round trip may regroup conditions or move an array's casts, so both texts make the same. */
char *
view_faithful_text(Query *query)
{
	char *written = view_query_text(query);
	char *full = sql_query_text(query);
	char *actual = written;
	char *expected = full;

	if (strcmp(written, full) == 0 || !subtransaction_succeeds(parse_and_print, &expected))
		return written;
	for (int i = 0; i < 2; i++)
		if (!subtransaction_succeeds(parse_and_print, &actual))
			return full;
	return strcmp(actual, expected) == 0 ? written : full;
}

/* Would the parser put back this explicit cast of the query's, and change nothing else? */
static bool
goes_without_saying(Query *query, CoercionForm *format)
{
	char *text;

	*format = COERCE_IMPLICIT_CAST;
	text = view_query_text(query);
	*format = COERCE_EXPLICIT_CAST;
	return subtransaction_succeeds(parse_and_print, &text) &&
		   strcmp(text, sql_query_text(query)) == 0;
}

Query *
view_store_query(Definition *def, Query *query)
{
	Query *restored = NULL;
	List *restored_casts = NIL;
	char *numbers = NULL;
	ListCell *cell;

	/* As CREATE VIEW would. */
	CheckAttributeNamesTypes(ExecCleanTypeFromTL(query->targetList), RELKIND_VIEW, 0);
	definition_store_query(def, PART_QUERY, view_faithful_text(query));
	query = definition_part_query(def, PART_QUERY);
	foreach (cell, casts_of(copyObject(query)))
	{
		int number = foreach_current_index(cell);

		if (*(CoercionForm *) lfirst(cell) != COERCE_EXPLICIT_CAST)
			continue;
		if (restored == NULL)
			restored_casts = casts_of(restored = sql_parse_select(sql_query_text(query)));
		if (number < list_length(restored_casts) &&
			goes_without_saying(restored, list_nth(restored_casts, number)))
			numbers = psprintf("%s%d ", numbers ? numbers : " ", number);
	}
	definition_set_option(def, OPTION_CASTS, numbers);
	return query;
}

Query *
view_written_query(const Definition *def)
{
	const char *numbers = definition_option(def, OPTION_CASTS);
	Query *query = view_require_query(def);
	ListCell *cell;

	foreach (cell, get_rel_relkind(def->relid) == RELKIND_VIEW ? casts_of(query) : NIL)
		if (*(CoercionForm *) lfirst(cell) == COERCE_EXPLICIT_CAST &&
			!(numbers && strstr(numbers, psprintf(" %d ", foreach_current_index(cell)))) &&
			goes_without_saying(query, lfirst(cell)))
			*(CoercionForm *) lfirst(cell) = COERCE_IMPLICIT_CAST;
	return query;
}

static bool
collect_operator_schemas(Node *node, List **schemas)
{
	Oid opno = InvalidOid;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_operator_schemas, schemas, 0);
	if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
		opno = ((OpExpr *) node)->opno;
	else if (IsA(node, ScalarArrayOpExpr))
		opno = ((ScalarArrayOpExpr *) node)->opno;
	if (OidIsValid(opno))
		*schemas = list_append_unique_oid(
			*schemas, get_object_namespace(&(ObjectAddress){OperatorRelationId, opno}));
	return expression_tree_walker(node, collect_operator_schemas, schemas);
}

char *
view_operator_schemas(Query *query)
{
	List *schemas = NIL;
	char *path = "";

	(void) collect_operator_schemas((Node *) query, &schemas);
	foreach_oid (schema, list_delete_oid(schemas, PG_CATALOG_NAMESPACE))
		path = psprintf("%s, %s", path, quote_identifier(get_namespace_name(schema)));
	return path;
}

DefElem *
view_narrow_search_path(Query *query)
{
	char *path = psprintf("pg_catalog%s, pg_temp", view_operator_schemas(query));

	return makeDefElem("search_path", (Node *) makeString(path), -1);
}
