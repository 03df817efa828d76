/*
 * index.c
 *    Indexes on a view, which are made on what it stores.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/plannodes.h"
#include "optimizer/optimizer.h"
#include "parser/parse_target.h"
#include "parser/parser.h"
#include "tcop/dest.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "view/index.h"
#include "view/view.h"

typedef struct Renaming
{
	List *from; /* raw expressions */
	List *to;	/* Strings */
} Renaming;

typedef struct Work
{
	const Definition *def;
	IndexStmt *index;
} Work;

static IndexStmt *
parse_index(const char *command)
{
	List *statements = raw_parser(command, RAW_PARSE_DEFAULT);

	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("columns must be a list of columns or expressions"),
				errhint("Write it as it would stand in CREATE INDEX."));
	return castNode(IndexStmt, linitial_node(RawStmt, statements)->stmt);
}

static Node *
column_named(char *name)
{
	ColumnRef *column = makeNode(ColumnRef);

	column->fields = list_make1(makeString(name));
	column->location = -1;
	return (Node *) column;
}

static IndexElem *
element_of(char *name, Node *expr)
{
	IndexElem *element = makeNode(IndexElem);

	element->name = name;
	element->expr = expr;
	return element;
}

static char *
new_name(const Renaming *renaming, Node *expr)
{
	ListCell *from;
	ListCell *to;

	forboth (from, renaming->from, to, renaming->to)
		if (equal(lfirst(from), expr))
			return strVal(lfirst(to));
	return NULL;
}

static bool
rename_references(Node *node, Renaming *renaming)
{
	char *name;

	if (node != NULL && IsA(node, ColumnRef) && (name = new_name(renaming, node)) != NULL)
		((ColumnRef *) node)->fields = list_make1(makeString(name));
	return raw_expression_tree_walker(node, rename_references, renaming);
}

static void
rename_elements(List *elements, Renaming *renaming)
{
	foreach_ptr (IndexElem, element, elements)
	{
		char *name =
			new_name(renaming, element->name ? column_named(element->name) : element->expr);

		if (name == NULL)
			(void) rename_references(element->expr, renaming);
		else
		{
			element->name = name;
			element->expr = NULL;
		}
	}
}

Oid
index_map_to_target(const Definition *def, IndexStmt *index, List *attnums)
{
	Renaming renaming = {0};
	ListCell *name;
	ListCell *attnum;

	forboth (name, view_column_names(def->relid), attnum, attnums)
	{
		List *fields = list_make3(makeString(get_namespace_name(def->namespace)),
								  makeString(def->name), lfirst(name));

		for (int skipped = 0; skipped < list_length(fields); skipped++)
		{
			ColumnRef *column = makeNode(ColumnRef);

			column->fields = list_copy_tail(fields, skipped);
			renaming.from = lappend(renaming.from, column);
			renaming.to = lappend(renaming.to,
								  makeString(get_attname(def->target, lfirst_int(attnum), false)));
		}
	}
	rename_elements(index->indexParams, &renaming);
	return def->target;
}

/* INCLUDE takes no expressions, so the index gets the stored columns that they read. */
static List *
included_columns(Oid storage, List *elements)
{
	List *columns = NIL;

	foreach_node (IndexElem, element, elements)
		if (element->name != NULL)
			columns = lappend(columns, element);
		else
			foreach_node (Var, var, pull_vars_of_level(element->expr, 0))
				columns = list_append_unique(
					columns, element_of(get_attname(storage, var->varattno, false), NULL));
	return columns;
}

/* INCLUDE and WHERE go through the kind as further elements; the AND makes the latter boolean. */
static Oid
map_to_storage(const Definition *def, IndexStmt *index)
{
	int nkeys = list_length(index->indexParams);
	bool is_partial = index->whereClause != NULL;
	List *elements = list_concat(index->indexParams, index->indexIncludingParams);
	Oid storage;

	foreach_node (IndexElem, element, index->indexIncludingParams)
		if (element->name == NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("expressions are not supported in included columns"));
	if (is_partial)
		elements = lappend(
			elements,
			element_of(NULL, (Node *) makeBoolExpr(AND_EXPR, list_make1(index->whereClause), -1)));
	index->indexParams = elements;
	index->whereClause = NULL;
	storage = view_kind(def)->map_index(def, index);

	elements = index->indexParams;
	if (is_partial)
	{
		index->whereClause =
			linitial(castNode(BoolExpr, llast_node(IndexElem, elements)->expr)->args);
		elements = list_delete_last(elements);
	}
	index->indexIncludingParams = included_columns(storage, list_copy_tail(elements, nkeys));
	index->indexParams = list_truncate(elements, nkeys);
	return storage;
}

static void
point_at(IndexStmt *index, Oid relid)
{
	index->relation =
		makeRangeVar(get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid), -1);
}

void
index_redirect(const Definition *def, IndexStmt *index)
{
	List *names = NIL;
	Oid storage = def->relid;

	foreach_ptr (IndexElem, element, index->indexParams)
	{
		char *name = element->name ? element->name : FigureIndexColname(element->expr);

		names = lappend(names, name ? name : "expr");
	}
	if (get_rel_relkind(def->relid) != RELKIND_MATVIEW)
		storage = map_to_storage(def, index);
	if (index->idxname == NULL)
		index->idxname = ChooseRelationName(def->name, sql_join(names, "_"), "idx",
											get_rel_namespace(storage), false);
	point_at(index, storage);

	if (index->unique && def->kind == KIND_LIVE)
	{
		ereport(NOTICE, errmsg("index \"%s\" will not be unique", index->idxname),
				errdetail("A live view shows what its query gives, and refuses no row."));
		index->unique = index->nulls_not_distinct = false;
	}
}

static void
run_statement(IndexStmt *index)
{
	PlannedStmt *statement = makeNode(PlannedStmt);

	statement->commandType = CMD_UTILITY;
	statement->utilityStmt = (Node *) index;
	ProcessUtility(statement, "CREATE INDEX", false, PROCESS_UTILITY_QUERY, NULL, NULL,
				   None_Receiver, NULL);
	CommandCounterIncrement();
}

static void
create_on_view(void *arg)
{
	Work *work = arg;

	index_redirect(work->def, work->index);
	run_statement(work->index);
}

static void
try_parsing(void *command)
{
	(void) parse_index(command);
}

IndexStmt *
index_parse_columns(const char *columns)
{
	char *command = psprintf("CREATE INDEX ON storage %s", columns);

	if (!subtransaction_succeeds(try_parsing, command))
		command = psprintf("CREATE INDEX ON storage (%s\n)", columns);
	return parse_index(command);
}

void
index_create_on_view(const Definition *def, IndexStmt *index)
{
	OwnerContext context;

	(void) view_kind(def);
	definition_enter(&context, def);
	create_on_view(&(Work){def, index});
	owner_leave(&context);
}

static void
map_one(void *arg)
{
	Work *work = arg;

	(void) map_to_storage(work->def, work->index);
}

bool
index_is_beyond_storage(const Definition *def, const IndexStmt *index)
{
	OwnerContext context;
	ErrorData *error;

	definition_enter(&context, def);
	error = subtransaction_try(map_one, &(Work){def, (IndexStmt *) copyObject(index)});
	owner_leave(&context);
	if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
		ReThrowError(error);
	return error != NULL && error->sqlerrcode == ERRCODE_FEATURE_NOT_SUPPORTED;
}

/* From what an index on each of the view's columns would have, back to that column. */
static Renaming
renaming_from_storage(const Definition *def, Oid storage)
{
	Renaming renaming = {0};
	ListCell *cell;

	foreach (cell, view_column_names(def->relid))
	{
		Work work = {def, parse_index(psprintf("CREATE INDEX ON storage (%s)",
											   quote_identifier(strVal(lfirst(cell)))))};
		IndexElem *element;

		if (!subtransaction_succeeds(map_one, &work))
			continue;
		element = linitial(work.index->indexParams);
		if (element->name == NULL)
			element =
				linitial(parse_index(psprintf("CREATE INDEX ON storage ((%s))",
											  sql_expression_text(element->expr, storage, NULL)))
							 ->indexParams);
		renaming.from =
			lappend(renaming.from, element->name ? column_named(element->name) : element->expr);
		renaming.to = lappend(renaming.to, lfirst(cell));
	}
	return renaming;
}

bool
index_is_own(Oid index)
{
	const char *comment = GetComment(index, RelationRelationId, 0);

	return comment != NULL && strcmp(comment, OWN_INDEX_COMMENT) == 0;
}

bool
index_is_like(Oid index, Oid other)
{
	IndexStmt *first = parse_index(pg_get_indexdef_string(index));
	IndexStmt *second = parse_index(pg_get_indexdef_string(other));

	second->idxname = first->idxname;
	second->relation = first->relation;
	return equal(first, second);
}

List *
index_list(Oid relid, const Definition *def)
{
	Oid storage = def ? definition_part(def, PART_ROWS) : relid;
	Renaming renaming = {0};
	List *indexes = NIL;
	List *indexids;
	Relation table;
	ListCell *cell;

	if (!OidIsValid(storage))
		return NIL;
	table = relation_open(storage, AccessShareLock);
	indexids = RelationGetIndexList(table);
	relation_close(table, NoLock);

	foreach (cell, indexids)
	{
		IndexStmt *index = parse_index(pg_get_indexdef_string(lfirst_oid(cell)));

		/* Only the index on its keys is. */
		if ((index->unique || index_is_own(lfirst_oid(cell))) && def != NULL &&
			def->kind == KIND_LIVE)
			continue;
		if (def != NULL && indexes == NIL)
			renaming = renaming_from_storage(def, storage);
		rename_elements(list_concat_copy(index->indexParams, index->indexIncludingParams),
						&renaming);
		(void) rename_references(index->whereClause, &renaming);
		index->idxcomment = GetComment(lfirst_oid(cell), RelationRelationId, 0);
		indexes = lappend(indexes, index);
	}
	return indexes;
}

static bool
is_refusal(const ErrorData *error)
{
	return ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION;
}

void
index_create_again(const Definition *def, List *indexes)
{
	foreach_ptr (IndexStmt, index, indexes)
	{
		Work work = {def, index};
		ErrorData *error = OidIsValid(get_relname_relid(work.index->idxname, def->namespace))
							   ? NULL
							   : subtransaction_try(create_on_view, &work);

		if (error != NULL && !is_refusal(error))
			ReThrowError(error);
		if (error != NULL)
			ereport(WARNING,
					errmsg("could not keep index \"%s\": %s", work.index->idxname, error->message),
					error->detail ? errdetail_internal("%s", error->detail) : 0);
	}
}

static void
replace_on_view(void *arg)
{
	Work *work = arg;

	performDeletion(&(ObjectAddress){RelationRelationId,
									 get_relname_relid(work->index->idxname, work->def->namespace)},
					DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	create_on_view(work);
}

/* One that cannot be made again stays, since its columns may only have got other names. */
void
index_follow_columns(const Definition *def, List *indexes)
{
	foreach_ptr (IndexStmt, index,
				 indexes ? list_difference(indexes, index_list(def->relid, def)) : NIL)
	{
		ErrorData *error = subtransaction_try(replace_on_view, &(Work){def, index});

		if (error != NULL && !is_refusal(error))
			ReThrowError(error);
	}
}
