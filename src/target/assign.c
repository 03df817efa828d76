/*
 * assign.c
 *    Matches a query's columns to those of the table that takes its rows.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "target/assign.h"

void
target_check(Relation target, AclMode privileges)
{
	char relkind = target->rd_rel->relkind;
	const char *name = RelationGetRelationName(target);

	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("target \"%s\" is not a table", name),
				errdetail_relkind_not_supported(relkind));
	if (target->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("temporary table \"%s\" cannot be a target", name),
				errdetail("Other sessions write to a view's target."));
	citus_refuse(RelationGetRelid(target), "a view's target");
	if (IsSystemRelation(target))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("system catalog \"%s\" cannot be a target", name));
	if (pg_class_aclmask(RelationGetRelid(target), GetUserId(), privileges, ACLMASK_ALL) !=
		privileges)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, name);
}

/* The query's column as a Var, cast to the attribute's type. */
static Node *
assigned_value(TargetEntry *column, int varno, Relation target, Form_pg_attribute attribute)
{
	Var *var = makeVarFromTargetEntry(varno, column);
	Node *value =
		coerce_to_target_type(NULL, (Node *) var, var->vartype, attribute->atttypid,
							  attribute->atttypmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of target \"%s\" is of type %s but the query gives type %s",
					   NameStr(attribute->attname), RelationGetRelationName(target),
					   format_type_be(attribute->atttypid), format_type_be(var->vartype)),
				errhint("Cast the column in the query."));
	assign_expr_collations(NULL, value);
	return value;
}

static Form_pg_attribute
writable_attribute(Relation target, const char *name)
{
	int attnum = attnameAttNum(target, name, false);
	Form_pg_attribute attribute;

	if (attnum == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("target \"%s\" has no column \"%s\"", RelationGetRelationName(target), name),
				errhint("Columns are matched by name.  Use AS in the query, or add the column."));

	attribute = TupleDescAttr(RelationGetDescr(target), attnum - 1);
	if (attribute->attgenerated || attribute->attidentity == ATTRIBUTE_IDENTITY_ALWAYS)
		ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("cannot write to column \"%s\" of target \"%s\"", name,
					   RelationGetRelationName(target)),
				errdetail("The column is defined as GENERATED ALWAYS."),
				errhint("Leave it out of the query."));
	return attribute;
}

List *
target_match(Query *query, Relation target)
{
	List *attnums = NIL;

	foreach_node (TargetEntry, column, query->targetList)
	{
		Form_pg_attribute attribute;

		if (column->resjunk)
			continue;
		attribute = writable_attribute(target, column->resname);
		if (list_member_int(attnums, attribute->attnum))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" specified more than once", column->resname));
		assigned_value(column, 1, target, attribute);
		attnums = lappend_int(attnums, attribute->attnum);
	}
	return attnums;
}

char *
target_column_list(Oid target, List *attnums)
{
	StringInfoData list;

	initStringInfo(&list);
	foreach_int (attnum, attnums)
		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
						 quote_identifier(get_attname(target, attnum, false)));
	return list.data;
}

static Node *
omitted_value(Relation target, Form_pg_attribute attribute)
{
	Node *value;

	if (attribute->attisdropped)
		return (Node *) makeNullConst(INT4OID, -1, InvalidOid);
	if (attribute->attgenerated)
		return (Node *) makeNullConst(attribute->atttypid, attribute->atttypmod,
									  attribute->attcollation);

	value = build_column_default(target, attribute->attnum);
	if (value != NULL)
		return value;

	/* By way of a cast, since a domain may forbid NULL. */
	value = (Node *) makeNullConst(getBaseType(attribute->atttypid), -1, attribute->attcollation);
	return coerce_to_domain(value, InvalidOid, -1, attribute->atttypid, COERCION_IMPLICIT,
							COERCE_IMPLICIT_CAST, -1, false);
}

List *
target_row(Query *query, int varno, Relation target, List *attnums)
{
	TupleDesc desc = RelationGetDescr(target);
	TargetEntry **columns = palloc0(desc->natts * sizeof(TargetEntry *));
	List *row = NIL;
	ListCell *column;
	ListCell *attnum;

	/* Junk columns come last, so the shorter list ends before them. */
	forboth (column, query->targetList, attnum, attnums)
		columns[lfirst_int(attnum) - 1] = lfirst_node(TargetEntry, column);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		Node *value = columns[i] != NULL ? assigned_value(columns[i], varno, target, attribute)
										 : omitted_value(target, attribute);

		row = lappend(row, makeTargetEntry((Expr *) value, attribute->attnum,
										   pstrdup(NameStr(attribute->attname)), false));
	}
	pfree(columns);
	return row;
}

Query *
target_row_query(Query *query, Relation target, List *attnums)
{
	ParseState *pstate = make_parsestate(NULL);
	Query *outer = makeNode(Query);
	RangeTblRef *from = makeNode(RangeTblRef);

	from->rtindex =
		addRangeTableEntryForSubquery(pstate, query, makeAlias("result", NIL), false, true)
			->p_rtindex;

	outer->commandType = CMD_SELECT;
	outer->canSetTag = true;
	outer->rtable = pstate->p_rtable;
	outer->jointree = makeFromExpr(list_make1(from), NULL);
	outer->targetList = target_row(query, from->rtindex, target, attnums);
	free_parsestate(pstate);
	return outer;
}
