/*
 * reconcile.c
 *    One statement that makes all of a diff's changes.
 *
 * It is slower than a DELETE and an INSERT, but constraints judge only its
 * outcome, and foreign keys do not cascade from a row that merely changed.
 *
 * In its text t is the target, o an old row and n a new one.  The columns of n
 * are named c1, c2 and so on, so that ours cannot clash with the user's.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "refreshable/reconcile.h"
#include "target/assign.h"
#include "target/layout.h"

#define IS_OLD "t.tableoid " EQUALS " o.rel AND t.ctid " EQUALS " o.tid"

/* Counting a step's rows makes it finish first, and so free the unique keys that it held. */
#define AFTER_DELETE "(SELECT pg_catalog.count(*) FROM deleted) IS NOT NULL"
#define AFTER_UPDATE "(SELECT pg_catalog.count(*) FROM updated) IS NOT NULL"

static const char *
column_name(Relation target, AttrNumber attnum)
{
	return quote_identifier(NameStr(TupleDescAttr(target->rd_att, attnum - 1)->attname));
}

/* The index may be a partition's, whose columns have other numbers. */
static List *
key_columns(Relation target, Relation index)
{
	List *attnums = NIL;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		char *name =
			get_attname(index->rd_index->indrelid, index->rd_index->indkey.values[i], false);

		attnums = lappend_int(attnums, get_attnum(RelationGetRelid(target), name));
	}
	return attnums;
}

/* A second new row with the same key matches nothing, so that it is inserted and refused. */
static char *
same_key(Relation target, Relation index, List *attnums)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	appendStringInfoString(&text, "n.copy " EQUALS " 1");
	foreach (cell, attnums)
	{
		int i = foreach_current_index(cell);
		AttrNumber attnum = lfirst_int(cell);
		Oid type = TupleDescAttr(target->rd_att, attnum - 1)->atttypid;
		Oid equality = get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
										   index->rd_opcintype[i], BTEqualStrategyNumber);

		appendStringInfoString(&text, " AND ");
		generate_operator_clause(&text, psprintf("t.%s", column_name(target, attnum)), type,
								 equality, psprintf("n.c%d", attnum), type);
	}
	return text.data;
}

static char *
assignments(Relation target, List *attnums)
{
	StringInfoData text;

	initStringInfo(&text);
	foreach_int (attnum, attnums)
		if (TupleDescAttr(target->rd_att, attnum - 1)->attidentity != ATTRIBUTE_IDENTITY_ALWAYS)
			appendStringInfo(&text, "%s%s = n.c%d", text.len > 0 ? ", " : "",
							 column_name(target, attnum), attnum);
	return text.data;
}

static char *
aliases(List *attnums)
{
	StringInfoData text;

	initStringInfo(&text);
	foreach_int (attnum, attnums)
		appendStringInfo(&text, "%sc%d", text.len > 0 ? ", " : "", attnum);
	return text.data;
}

static char *
statement_with_updates(Relation target, Relation index, List *key)
{
	Oid relid = RelationGetRelid(target);
	char *name = sql_relation_name(relid);
	List *written = layout_written_columns(target);
	List *read = list_union_int(written, key);
	char *match = same_key(target, index, key);
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text,
					 "WITH n (copy, %s) AS ("
					 "SELECT pg_catalog.row_number() OVER (PARTITION BY %s), %s FROM new_rows), ",
					 aliases(read), target_column_list(relid, key),
					 target_column_list(relid, read));
	appendStringInfo(&text,
					 "deleted AS (DELETE FROM %s AS t USING old_rows AS o "
					 "WHERE " IS_OLD " AND NOT EXISTS (SELECT FROM n WHERE %s) RETURNING 1), ",
					 name, match);
	appendStringInfo(&text,
					 "updated AS (UPDATE %s AS t SET %s FROM old_rows AS o, n "
					 "WHERE " IS_OLD " AND %s AND " AFTER_DELETE " RETURNING 1) ",
					 name, assignments(target, written), match);
	appendStringInfo(&text,
					 "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM n "
					 "WHERE NOT EXISTS (SELECT FROM %s AS t, old_rows AS o WHERE " IS_OLD
					 " AND %s) "
					 "AND " AFTER_DELETE " AND " AFTER_UPDATE,
					 name, target_column_list(relid, written), aliases(written), name, match);
	return text.data;
}

static char *
statement_without_updates(Relation target)
{
	char *name = sql_relation_name(RelationGetRelid(target));
	char *columns = target_column_list(RelationGetRelid(target), layout_written_columns(target));

	return psprintf("WITH deleted AS (DELETE FROM %s AS t USING old_rows AS o WHERE " IS_OLD
					" RETURNING 1) INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE "
					"SELECT %s FROM new_rows WHERE " AFTER_DELETE,
					name, name, columns, columns);
}

char *
reconcile_statement(Relation target, Oid key)
{
	Relation index;
	List *attnums;
	char *text;

	if (!OidIsValid(key))
		return statement_without_updates(target);

	index = index_open(key, AccessShareLock);
	attnums = key_columns(target, index);

	/* An inheritance child's key may be on columns of its own, and a temporal key is no B-tree. */
	if (list_member_int(attnums, InvalidAttrNumber) || index->rd_index->indisexclusion)
		text = statement_without_updates(target);
	else
		text = statement_with_updates(target, index, attnums);
	index_close(index, NoLock);
	return text;
}
