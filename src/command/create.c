/*
 * create.c
 *    The steps of create_view that all kinds share.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "aggregate/vet.h"
#include "base/compat.h"
#include "base/sql.h"
#include "capture/guard.h"
#include "command/command.h"
#include "refreshable/timetable.h"
#include "view/privacy.h"
#include "view/row_security.h"
#include "view/view.h"

static DefinitionKind
requested_kind(const ViewRequest *request)
{
	if (view_option_is_set(request->refresh))
		return KIND_REFRESHABLE;
	return OidIsValid(request->target) ? KIND_INCREMENTAL : KIND_LIVE;
}

/* Setting each gives it the form in which it would be stored. */
static void
check_same_settings(const Definition *def, List *settings)
{
	OwnerContext context;
	ListCell *cell;

	owner_enter(&context, GetUserId(), list_concat_copy(def->settings, settings));
	foreach (cell, def->settings)
	{
		DefElem *stored = lfirst(cell);

		if (strcmp(GetConfigOption(stored->defname, false, false), strVal(stored->arg)) != 0)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot change setting \"%s\" of view \"%s\"", stored->defname, def->name),
				errdetail("Its rows were computed with the value \"%s\".", strVal(stored->arg)),
				errhint("Drop the view and create it again."));
	}
	owner_leave(&context);
}

static Oid
replace_view(Oid relid, ViewRequest *request)
{
	Definition *def = definition_require_owned(relid, ShareUpdateExclusiveLock);
	Oid target = OidIsValid(request->target) ? request->target : definition_part(def, PART_ROWS);

	if (def->kind != requested_kind(request) || (def->kind != KIND_LIVE && def->target != target))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot change the kind or target of %s view \"%s\"",
					   definition_kind_name(def->kind), def->name),
				errhint("Drop the view and create it again."));

	check_same_settings(def, request->settings);
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		if (*view_option_in(request, option) == NULL)
			*view_option_in(request, option) = "";
	request->replacing = true;
	view_alter(relid, request);
	return get_relname_relid(def->name, def->namespace);
}

static bool
is_replaceable(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_VIEW && definition_find(relid) != NULL;
}

static const char *
other_way_to_use(Oid existing)
{
	if (is_replaceable(existing))
		return ", or pass or_replace => true";
	if (get_rel_relkind(existing) == RELKIND_MATVIEW)
		return ", or give the materialized view a schedule with alter_view()";
	return ", since or_replace replaces only what create_view() made";
}

Oid
view_create(RangeVar *name, ViewRequest *request, bool or_replace)
{
	Oid existing;
	Oid namespace = RangeVarGetAndCheckCreationNamespace(name, NoLock, &existing);
	Definition *def;
	OwnerContext context;
	Query *query;

	if (isAnyTempNamespace(namespace))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot create a view in a temporary schema"),
				errhint("Name an ordinary schema."));
	if (OidIsValid(existing) && or_replace && is_replaceable(existing))
		return replace_view(existing, request);
	if (OidIsValid(existing))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists", name->relname),
				errhint("Choose another name%s.", other_way_to_use(existing)));

	owner_enter(&context, GetUserId(), request->settings);
	def = definition_new(requested_kind(request), namespace, name->relname);
	owner_leave(&context);
	view_check_options(def->kind, request);
	definition_check_part_names(def, request->target);

	definition_enter(&context, def);
	query = view_parse_query(request->query);
	row_security_check_query(def, query, request);
	definition_store_view(def, PART_QUERY, sql_query_text(query));
	view_kind(def)->create(def, definition_part_query(def, PART_QUERY), request);
	guard_storage(def);
	privacy_protect_storage(def);
	owner_leave(&context);
	timetable_warn_if_unattended();
	return def->relid;
}
