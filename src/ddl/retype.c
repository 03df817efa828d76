/*
 * retype.c
 *    Letting ALTER COLUMN TYPE pass under our views.
 *
 * Core refuses to change a column that a rule or a function's body depends on,
 * since it cannot parse those anew.  We can.  So for the length of the command we
 * hide the dependencies of our views, and of the plain views through which they
 * read; afterwards each of our views gets its query again.  One that has stored
 * the old values is detached meanwhile, unless they stay as they are.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup.h"
#include "access/htup_details.h"
#include "access/skey.h"
#include "access/stratnum.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_type.h"
#include "storage/lockdefs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "base/owner.h"
#include "base/patience.h"
#include "base/progress.h"
#include "base/sql.h"
#include "command/readers.h"
#include "ddl/retype.h"
#include "definition/definition.h"
#include "definition/dependents.h"
#include "definition/history.h"
#include "definition/part.h"
#include "definition/tree.h"
#include "split/stability.h"
#include "totals/jobs.h"
#include "view/reshape.h"
#include "view/view.h"

/* Added to a column's number in pg_depend. */
#define HIDDEN (MaxHeapAttributeNumber + 1)

struct Retyping
{
	Oid table;
	List *columns; /* ObjectAddresses, in the table and its descendants */
	List *defs;	   /* what depends on them, directly or not */
	List *hidden;  /* OIDs of the relations and functions whose dependencies are */
	List *readers; /* to be given their queries again */
	ViewRequest how;
};

/* Is the new value just the old one, cast? */
static bool
only_casts(const AlterTableCmd *command)
{
	ColumnDef *column = castNode(ColumnDef, command->def);
	Node *value = column->raw_default;

	if (value != NULL && IsA(value, TypeCast) &&
		equal(((TypeCast *) value)->typeName, column->typeName))
		value = ((TypeCast *) value)->arg;
	return value == NULL || (IsA(value, ColumnRef) && equal(llast(((ColumnRef *) value)->fields),
															makeString(command->name)));
}

static bool
is_text(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

static bool
keeps_values(Oid table, AttrNumber attnum, const AlterTableCmd *command)
{
	ColumnDef *column = castNode(ColumnDef, command->def);
	Var *old = makeVar(1, attnum, InvalidOid, -1, InvalidOid, 0);
	Node *value;
	Oid type;
	int32 typmod;

	get_atttypetypmodcoll(table, attnum, &old->vartype, &old->vartypmod, &old->varcollid);
	typenameTypeIdAndMod(NULL, column->typeName, &type, &typmod);
	if (!only_casts(command) ||
		(type != old->vartype && !(is_text(type) && is_text(old->vartype))) ||
		GetColumnDefCollation(NULL, column, type) != old->varcollid)
		return false;

	/* The planner knows which new limits no value can exceed. */
	value = (Node *) expression_planner(
		(Expr *) coerce_to_target_type(NULL, (Node *) old, old->vartype, type, typmod,
									   COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1));
	while (IsA(value, RelabelType))
		value = (Node *) ((RelabelType *) value)->arg;
	return IsA(value, Var);
}

static bool
is_integer(Oid type)
{
	type = getBaseType(type);
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
reads_column(Node *expr, AttrNumber attnum)
{
	Bitmapset *read = NULL;

	pull_varattnos(expr, 1, &read);
	return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, read);
}

/* A quotient of integers is rounded, and one of other numbers is not. */
static bool
divides(Node *node, AttrNumber *attnum)
{
	if (node != NULL && IsA(node, OpExpr) && is_integer(exprType(node)) &&
		strcmp(get_opname(((OpExpr *) node)->opno), "/") == 0 && reads_column(node, *attnum))
		return true;
	return expression_tree_walker(node, divides, attnum);
}

/* Is a cast of what is stored the same as what would be stored for the cast values? */
static bool
commutes_with_cast(const StoredColumn *column, AttrNumber attnum, Oid old, Oid new)
{
	Aggref *call = IsA(column->expr, Aggref) ? (Aggref *) column->expr : NULL;
	Node *value = call && list_length(call->args) == 1 && call->aggfilter == NULL
					  ? (Node *) linitial_node(TargetEntry, call->args)->expr
					  : column->expr;
	bool is_bare = IsA(strip_implicit_coercions(value), Var);
	bool keeps_order = TypeCategory(old) == TypeCategory(new) &&
					   TypeCategory(old) != TYPCATEGORY_ENUM &&
					   TypeCategory(old) != TYPCATEGORY_USER;

	if (!reads_column(column->expr, attnum) || old == new || (is_integer(old) && is_integer(new)) ||
		(is_text(old) && is_text(new)))
		return true;

	/* A state records the types of its values, and merges with no others but those above. */
	if (column->kind == STORED_STATE && call != NULL && reads_column((Node *) call->args, attnum))
		return false;
	if (is_bare && (column->kind == STORED_KEY || column->kind == STORED_COUNT))
		return true;
	if (is_bare && (column->kind == STORED_MIN || column->kind == STORED_MAX))
		return keeps_order;
	return keeps_order && !divides(column->expr, &attnum) &&
		   (new == NUMERICOID || can_coerce_type(1, &old, &new, COERCION_IMPLICIT));
}

/* Totals whose rows are gone can only be cast.  Would that be wrong for this view's? */
static bool
cast_misleads(const Definition *def, Oid table, const AlterTableCmd *command)
{
	AttrNumber attnum = get_attnum(table, command->name);
	Oid old = get_atttype(table, attnum);
	Oid new = typenameTypeId(NULL, castNode(ColumnDef, command->def)->typeName);

	while (definition_upstream(def) != NULL)
		def = definition_upstream(def);
	if (def->source != table || !definition_part_reads(def, PART_BLOCK, table, attnum))
		return false;
	foreach_ptr (StoredColumn, column, stored_columns_of(definition_stored_query(def, PART_BLOCK)))
		if (!commutes_with_cast(column, attnum, old, new))
			return true;
	return !only_casts(command);
}

/* Rows are cast under the session's settings, and history under its view's.  One that differs. */
static DefElem *
disputed_setting(const Definition *def, Oid table, const AlterTableCmd *command)
{
	Oid old = get_atttype(table, get_attnum(table, command->name));
	Oid new = typenameTypeId(NULL, castNode(ColumnDef, command->def)->typeName);
	Stability stability = stability_of(
		coerce_to_target_type(NULL, (Node *) makeVar(1, 1, old, -1, InvalidOid, 0), old, new, -1,
							  COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1),
		NULL);

	foreach_ptr (DefElem, setting,
				 stability == STABILITY_FIXED ? NIL : owner_deciding_settings(def->settings))
		if ((stability != STABILITY_ZONE || strcmp(setting->defname, "TimeZone") == 0) &&
			strcmp(strVal(setting->arg), GetConfigOption(setting->defname, false, false)) != 0)
			return setting;
	return NULL;
}

/* A view whose totals cannot be cast is filled anew, if that gives it all of them again. */
static bool
must_refill(const Definition *def, Oid table, const AlterTableCmd *command)
{
	AttrNumber attnum = get_attnum(table, command->name);
	int lost = COVERS_NONE | COVERS_SOME;
	DefElem *setting;
	OwnerContext context;
	bool misleads;

	if (attnum <= 0 || !history_is_only_copy(def))
		return false;
	misleads = def->kind == KIND_LIVE && history_is_held(def) && cast_misleads(def, table, command);
	setting =
		definition_part_reads(def, PART_QUERY, table, attnum) || definition_upstream(def) != NULL
			? disputed_setting(def, table, command)
			: NULL;
	if (!misleads && setting == NULL)
		return false;
	if (history_policy(def) == ON_CHANGE_IGNORE)
		lost |= COVERS_ALL | COVERS_MORE;
	definition_enter(&context, def);
	if (def->kind == KIND_LIVE ? live_has_groups(live_lock(def, true), NULL, lost)
							   : !tree_is_empty(def->target))
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"cannot convert the history of %s view \"%s\" to the new values of column \"%s\"",
				definition_kind_name(def->kind), def->name, command->name),
			errdetail(
				"It has totals that cannot be computed again, and would not agree with new ones."),
			!misleads ? errhint("Run the command with the view's setting: SET %s = %s.",
								setting->defname, quote_literal_cstr(strVal(setting->arg)))
			: only_casts(command)
				? errhint(
					  "First give the view a query without what it computes from that column, or create another view.")
				: errhint(
					  "Use only a cast, which the older totals get too, and then UPDATE the rows."));
	owner_leave(&context);
	return def->kind == KIND_LIVE;
}

static void
hide_whole(Retyping *retyping, const Definition *def)
{
	retyping->hidden = lappend_oid(retyping->hidden, def->relid);
	foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
		retyping->hidden = lappend_oid(retyping->hidden, object->address.objectId);
}

/* A plain view that none of ours reads is left to core. */
static void
consider(Retyping *retyping, const ObjectAddress *holder)
{
	Oid viewid = holder->objectId;
	Definition *def = definition_peek_object(holder);
	Definition *whole = definition_of_part(retyping->table);
	List *readers;

	if (list_member_oid(retyping->hidden, viewid) ||
		(holder->classId == RelationRelationId ? get_rel_relkind(viewid) != RELKIND_VIEW
											   : def == NULL))
		return;
	if (def != NULL &&
		(def->kind == KIND_STATE_TABLE ||
		 (whole != NULL && whole->relid == def->relid && definition_is_entered(def))))
	{
		hide_whole(retyping, def);
		return;
	}
	if (def != NULL && !definition_format_is_known(def))
		return;

	readers = definition_list_readers(def ? def->relid : viewid);
	if (def != NULL)
		hide_whole(retyping, def);
	else if (readers != NIL)
		retyping->hidden = lappend_oid(retyping->hidden, viewid);
	retyping->defs = list_concat(retyping->defs, def ? lcons(def, readers) : readers);
}

static void
add_column(Retyping *retyping, List *tables, const AlterTableCmd *command)
{
	AttrNumber attnum = get_attnum(retyping->table, command->name);
	ListCell *table;

	if (attnum <= 0)
		return;
	foreach (table, tables)
	{
		ObjectAddress *column = palloc(sizeof(ObjectAddress));

		ObjectAddressSubSet(*column, RelationRelationId, lfirst_oid(table),
							get_attnum(lfirst_oid(table), command->name));
		retyping->columns = lappend(retyping->columns, column);
		foreach_ptr (ObjectAddress, object,
					 dependents_by_query(column->objectId, column->objectSubId))
			consider(retyping, object);
	}
	retyping->how.truncates |= castNode(ColumnDef, command->def)->raw_default != NULL;
	retyping->how.keeps_values &=
		retyping->hidden == NIL || keeps_values(retyping->table, attnum, command);
}

static Retyping *
survey(Oid table, List *commands)
{
	Retyping *retyping = palloc(sizeof(Retyping));
	List *tables = find_all_inheritors(table, NoLock, NULL);

	*retyping = (Retyping){table, .how = {.follows_types = true, .keeps_values = true}};
	foreach_ptr (AlterTableCmd, command, commands)
		add_column(retyping, tables, command);
	return retyping->hidden != NIL ? retyping : NULL;
}

/* All at once: to hold a view while waiting for the table would deadlock a user of both. */
static void
lock_all(const Retyping *retyping)
{
	foreach_ptr (Definition, def, retyping->defs)
		progress_interrupt(def->relid, INTERRUPTED_TO_YIELD);
	view_lock_all(patience_want(NIL, retyping->table, AccessExclusiveLock), retyping->defs, NULL,
				  !retyping->how.keeps_values);
}

/* APPEND INCREMENTAL takes a query only while it is detached. */
static bool
must_detach(const Retyping *retyping, const Definition *def)
{
	if (def->kind != KIND_LIVE)
		return def->kind == KIND_REFRESHABLE && OidIsValid(def->source);
	return !retyping->how.keeps_values &&
		   list_member_oid(definition_tables(def), tree_root(retyping->table));
}

static bool
is_table(Oid relid)
{
	char relkind = get_rel_relkind(relid);

	return relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE ||
		   relkind == RELKIND_FOREIGN_TABLE;
}

/* NULL if the command changes no type that concerns us. */
static Retyping *
survey_command(AlterTableStmt *statement, List **commands)
{
	Oid table;

	*commands = NIL;
	foreach_node (AlterTableCmd, cmd, statement->cmds)
		if (cmd->subtype == AT_AlterColumnType)
			*commands = lappend(*commands, cmd);
	table = *commands ? definition_owned_relation(statement->relation) : InvalidOid;
	return is_table(table) ? survey(table, *commands) : NULL;
}

/* Nothing could be cast while they are detached, so those with history stay, to be refused. */
List *
retype_detach_sharded(AlterTableStmt *statement)
{
	List *commands;
	Retyping *retyping = survey_command(statement, &commands);
	List *defs = NIL;
	List *readers;

	foreach_ptr (Definition, def, retyping ? retyping->defs : NIL)
		if (def->kind == KIND_SHARDED && history_is_held(def) &&
			OidIsValid(definition_part(def, PART_QUERY)))
			return NIL;
		else if (def->kind == KIND_SHARDED)
			defs = lappend(defs, def);
	readers = readers_among(defs);
	readers_detach(readers, (ViewRequest){0});
	return readers;
}

Retyping *
retype_begin(AlterTableStmt *statement)
{
	List *commands;
	List *detached = NIL;
	Retyping *retyping = survey_command(statement, &commands);
	Oid table;

	if (retyping == NULL)
		return NULL;
	table = retyping->table;
	foreach_ptr (Definition, def, retyping->defs)
		if (def->kind == KIND_SHARDED && OidIsValid(definition_part(def, PART_QUERY)))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot alter type of a column that view \"%s\" reads on the shards",
					   def->name),
				errdetail(
					"A sharded view of the column holds history, or matview_ch is not preloaded."),
				errhint(
					"Detach the view with alter_view(query => ''), change the column everywhere, and give it its query again."));
	lock_all(retyping);
	if ((retyping = survey(table, commands)) == NULL)
		return NULL;

	retyping->readers = readers_among(retyping->defs);
	foreach_ptr (ViewReader, reader, retyping->readers)
	{
		Definition *def = definition_require(reader->relid, NoLock);

		foreach_ptr (AlterTableCmd, command, commands)
			reader->refills |= must_refill(def, table, command);
		if (must_detach(retyping, def))
			detached = lappend(detached, reader);
	}
	readers_detach(detached, retyping->how);
	return retyping;
}

/* Moves the hidden objects' dependencies on a column from one number to another. */
static void
renumber(const Retyping *retyping, Oid table, int from, int to)
{
	Relation depend = table_open(DependRelationId, RowExclusiveLock);
	ScanKeyData keys[3];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	ScanKeyInit(&keys[2], Anum_pg_depend_refobjsubid, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(from));
	scan = systable_beginscan(depend, DependReferenceIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = heap_copytuple(systable_getnext(scan))))
	{
		Form_pg_depend row = (Form_pg_depend) GETSTRUCT(tuple);
		bool is_rule = row->classid == RewriteRelationId;
		Oid holder = is_rule ? reshape_view_of_rule(row->objid) : row->objid;

		if ((!is_rule && row->classid != ProcedureRelationId) ||
			(to > from && !list_member_oid(retyping->hidden, holder)))
			continue;
		row->refobjsubid = to;
		CatalogTupleUpdate(depend, &tuple->t_self, tuple);
	}
	systable_endscan(scan);
	table_close(depend, RowExclusiveLock);
	CommandCounterIncrement();
}

void
retype_hide(Retyping *retyping)
{
	Definition *engine;

	/* A state table's parts may have been made anew since they were listed. */
	if ((engine = definition_find(retyping->table)) != NULL)
		hide_whole(retyping, engine);
	foreach_ptr (ObjectAddress, column, retyping->columns)
		renumber(retyping, column->objectId, column->objectSubId, column->objectSubId + HIDDEN);
}

void
retype_parse_anew(const Retyping *retyping)
{
	foreach_ptr (ObjectAddress, column, retyping->columns)
		renumber(retyping, column->objectId, column->objectSubId + HIDDEN, column->objectSubId);
	reshape_follow(retyping->columns, retyping->how.keeps_values);
}

void
retype_end(const Retyping *retyping)
{
	readers_renew(retyping->readers, retyping->how);
}

bool
retype_keeps_values(const Retyping *retyping)
{
	return retyping != NULL && retyping->how.keeps_values;
}
