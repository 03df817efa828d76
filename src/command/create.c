/*
 * create.c
 *    The steps of create_view that all kinds share.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "aggregate/vet.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/guard.h"
#include "command/command.h"
#include "refreshable/timetable.h"
#include "shard/shard.h"
#include "view/privacy.h"
#include "view/row_security.h"
#include "view/tuning.h"
#include "view/view.h"

static DefinitionKind
requested_kind(const ViewRequest *request)
{
	if (view_option_is_set(request->refresh))
		return KIND_REFRESHABLE;
	return OidIsValid(request->target) ? KIND_INCREMENTAL : KIND_LIVE;
}

/* What the call does not give, the view is not to have. */
static void
replace_view(Oid relid, ViewRequest *request)
{
	Definition *def = definition_require_owned(relid, ShareUpdateExclusiveLock);
	List *settings = NIL;

	for (const ViewOption *option = view_options; option->name != NULL; option++)
		if (*view_option_in(request, option) == NULL)
			*view_option_in(request, option) = "";
	foreach_node (DefElem, setting, def->settings)
		if (owner_is_tuning(setting->defname))
			settings = lappend(settings, makeDefElem(setting->defname, NULL, -1));
	request->settings = list_concat(settings, request->settings);
	request->replacing = true;
	view_change(relid, request, requested_kind(request) == KIND_LIVE);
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
		return ", or use ALTER MATERIALIZED VIEW ... SET (matview_ch.live) or alter_view()";
	return ", since or_replace replaces only what create_view() made";
}

void
view_build(Definition *def, ViewRequest *request)
{
	OwnerContext context;
	Query *query;

	(void) tuning_apply(def, request->settings);
	(void) view_set_options(def, request);
	definition_check_part_names(def, request->target);
	definition_enter(&context, def);

	query = view_parse_query(request->query);
	if (def->kind == KIND_LIVE && shard_drives(def, query))
		def->kind = KIND_SHARDED;
	view_check_options(def->kind, request);
	row_security_check_query(def, query, request);
	view_decide_wait(def, query, request);
	view_kind(def)->create(def, view_store_query(def, query), request);
	guard_storage(def);
	view_refuse_writes(def);
	privacy_protect_storage(def);

	owner_leave(&context);
	timetable_warn_if_unattended();
}

Oid
view_create(RangeVar *name, ViewRequest *request, bool or_replace)
{
	Oid existing;
	Oid namespace = RangeVarGetAndCheckCreationNamespace(name, NoLock, &existing);
	Definition *def;

	if (isAnyTempNamespace(namespace))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot create a view in a temporary schema"),
				errhint("Name an ordinary schema."));
	if (OidIsValid(existing) && or_replace && is_replaceable(existing))
	{
		replace_view(existing, request);
		return existing;
	}
	if (OidIsValid(existing))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists", name->relname),
				errhint("Choose another name%s.", other_way_to_use(existing)));

	def = definition_new(requested_kind(request), namespace, name->relname);
	view_build(def, request);
	return def->relid;
}
