/*
 * incremental.c
 *    Creating and altering incremental views.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "incremental/incremental.h"
#include "target/assign.h"
#include "target/measures.h"
#include "view/cycle.h"
#include "view/fit.h"
#include "view/index.h"
#include "view/survey.h"
#include "view/unfed.h"

/* A detached view has no query, and goes by its own column names. */
List *
incremental_columns(const Definition *def)
{
	Query *query = definition_stored_query(def, PART_QUERY);
	List *attnums = NIL;
	ListCell *cell;

	foreach (cell, view_query_names(query ? query : sql_view_query(def->relid)))
	{
		AttrNumber attnum = get_attnum(def->target, strVal(lfirst(cell)));

		if (attnum <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("target \"%s\" of view \"%s\" has no column \"%s\"",
						   get_rel_name(def->target), def->name, strVal(lfirst(cell))),
					errhint("Give the view a new query with alter_view()."));
		attnums = lappend_int(attnums, attnum);
	}
	return attnums;
}

/* Not by way of final(): a function would check the reader's privileges on the target. */
char *
incremental_select(const Definition *def, List *attnums, List *names)
{
	Engine *engine = engine_of_table(def->target);
	List *columns = NIL;

	foreach_int (attnum, attnums)
	{
		char *column = get_attname(def->target, attnum, false);
		char *name = names != NIL ? strVal(list_nth(names, foreach_current_index(attnum))) : column;

		columns = lappend(columns,
						  psprintf("t.%s AS %s", quote_identifier(column), quote_identifier(name)));
	}
	return psprintf("SELECT %s FROM %s AS t WHERE %s", sql_join(columns, ", "),
					engine != NULL && engine_merges(engine)
						? psprintf("(%s)", engine_final_sql(engine, NULL))
						: sql_relation_name(def->target),
					incremental_unbroken_sql(def));
}

char *
incremental_unbroken_sql(const Definition *def)
{
	Oid gaps = definition_part(def, PART_GAPS);

	return OidIsValid(gaps) ? psprintf("matview_ch.unbroken('%u')", gaps) : "true";
}

static bool
forbids_null(Oid type)
{
	Form_pg_type row =
		(Form_pg_type) GETSTRUCT(SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type)));

	return row->typnotnull || (row->typtype == TYPTYPE_DOMAIN && forbids_null(row->typbasetype));
}

/* Unless a trigger or a rule may step in, such a view would fail every insert into its source. */
static void
refuse_missing_values(Relation target, List *attnums)
{
	bool may_fill = target->rd_rel->relkind != RELKIND_RELATION || target->rd_rules != NULL ||
					(target->trigdesc != NULL && target->trigdesc->trig_insert_before_row);

	for (int i = 0; !may_fill && i < RelationGetNumberOfAttributes(target); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(target), i);

		if (!column->attisdropped && (column->attnotnull || forbids_null(column->atttypid)) &&
			!list_member_int(attnums, i + 1) && build_column_default(target, i + 1) == NULL)
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("column \"%s\" of target \"%s\" would be null in every row",
						   NameStr(column->attname), RelationGetRelationName(target)),
					errhint("Select it in the query, or give it a default."));
	}
}

/* Checks a query, and publishes the view.  If it `attaches`, writers are kept out from here on. */
static void
install(Definition *def, Query *query, const ViewRequest *request, bool attaches)
{
	Relation target;
	List *attnums;

	def->source = incremental_source(query);
	if (attaches)
		capture_attach(def->source);

	/* These two locks make views that would close a cycle together wait for each other. */
	target = relation_open(def->target, RowExclusiveLock);
	target_check(target, ACL_INSERT);
	attnums = target_match(query, target);
	if (attnums != NIL)
		refuse_missing_values(target, attnums);
	relation_close(target, NoLock);
	if (attnums == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("query of view \"%s\" has no columns", def->name),
				errhint("Select at least one."));

	cycle_check(def, query);
	incremental_check_groups(def, query, engine_of_table(def->target));
	measures_check(def, query);
	if (!request->follows_upstream)
		incremental_explain(def, query);
	unfed_refuse_source(def);
	guard_create_gaps(def);
	view_publish(def, incremental_select(def, attnums, NIL), request);
}

static void
create_from(Definition *def, Query *query, const ViewRequest *request, Snapshot snapshot)
{
	install(def, query, request, false);
	incremental_populate(def, snapshot);
	capture_attach(def->source);
	cycle_check(def, query);
	definition_store(def);
}

static void
create(Definition *def, Query *query, const ViewRequest *request)
{
	Snapshot snapshot;

	def->target = request->target;
	if (request->populate && !request->wait &&
		survey_create(def, query, request, incremental_source(query), create_from))
		return;
	install(def, query, request, true);
	definition_store(def);

	/* Earlier writers have been waited out, and may have committed after our snapshot. */
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	if (request->populate)
		incremental_populate(def, snapshot);
	UnregisterSnapshot(snapshot);
}

/*
 * Writers of the old source and the new are locked out until commit, so each
 * insert goes through exactly one of the two queries.
 */
static void
alter(Definition *def, Query *query, const ViewRequest *request)
{
	Oid old_source = def->source;

	if (request->query == NULL)
		return;
	if (OidIsValid(old_source) && (query == NULL || incremental_source(query) != old_source))
		capture_lock_for_release(definition_tables(def), def);

	if (query != NULL)
	{
		if (def->target == definition_part(def, PART_ROWS))
			(void) fit_own_table(def, incremental_columns(def), query, request);
		install(def, query, request, true);
		(void) view_store_query(def, query);
	}
	else
	{
		def->source = InvalidOid;
		definition_drop_part(def, PART_QUERY);
	}
	definition_store(def);

	if (OidIsValid(old_source) && old_source != def->source)
		capture_release(old_source);
}

static Oid
map_index(const Definition *def, IndexStmt *index)
{
	return index_map_to_target(def, index, incremental_columns(def));
}

const ViewKind incremental_kind = {
	.create = create,
	.alter = alter,
	.rebuild = incremental_rebuild,
	.check_queries = incremental_check_queries,
	.map_index = map_index,
};
