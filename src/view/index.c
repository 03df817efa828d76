/*
 * index.c
 *    create_index: an index on what a view stores.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "view/view.h"

/* Takes the column list from the parse, so that the rest of the text can have no effect. */
static IndexStmt *
parse_columns(const char *command)
{
	List *statements = raw_parser(command, RAW_PARSE_DEFAULT);
	IndexStmt *index = castNode(IndexStmt, linitial_node(RawStmt, statements)->stmt);

	if (list_length(statements) != 1 || index->whereClause != NULL || index->options != NIL ||
		index->indexIncludingParams != NIL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("columns must be a list of columns or expressions"),
				errhint("Write it as it would stand in the parentheses of CREATE INDEX."));
	return index;
}

void
view_define_index(Oid relid, IndexStmt *index, const char *command)
{
	PlannedStmt *statement = makeNode(PlannedStmt);

	index->relation =
		makeRangeVar(get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid), -1);
	statement->commandType = CMD_UTILITY;
	statement->utilityStmt = (Node *) index;
	ProcessUtility(statement, command, false, PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver,
				   NULL);
	CommandCounterIncrement();
}

void
view_create_index(Oid relid, const char *columns)
{
	Definition *def = definition_require_owned(relid, ShareUpdateExclusiveLock);
	const ViewKind *kind = view_kind(def);
	char *command = psprintf("CREATE INDEX ON storage (%s\n)", columns);
	IndexStmt *index = parse_columns(command);
	OwnerContext context;
	Oid storage;

	definition_enter(&context, def);
	if (kind->map_index != NULL)
		storage = kind->map_index(def, index);
	else
		storage = get_rel_relkind(relid) == RELKIND_MATVIEW ? relid : def->target;
	view_define_index(storage, index, command);
	owner_leave(&context);
}
