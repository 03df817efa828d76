/*
 * guise.c
 *    Making a caller's session look like one of a view's owner.
 *
 * refresh_view() and its like work in the caller's transaction, so they cannot
 * have a session of their own.  But policies and views decide what a role sees
 * by session_user and by custom settings, and the caller must lend neither.
 * Nor may it lend what is open to anyone in the session: its cursors, its dblink
 * connections, and the text of its statements.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc_tables.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/portal.h"
#include "utils/syscache.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/guise.h"

typedef struct HiddenCursor
{
	Portal portal;
	int options;
	bool at_end;
	bool pinned;
} HiddenCursor;

/* What to go back to. */
typedef struct Guise
{
	SubTransactionId subxact;
	int nest_level;
	Oid session_user;
	bool session_user_is_superuser;
	Oid role;
	bool role_is_superuser;
	List *cursors;
	bool hides;
	const char *statement;
} Guise;

/* The innermost comes last.  In TopTransactionContext. */
static List *guises = NIL;

static object_access_hook_type next_object_access_hook;

/* Core expects these to change only while no other switch of user is in force. */
static void
set_identity(const Guise *identity)
{
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(user, 0);
	SetSessionAuthorization(identity->session_user, identity->session_user_is_superuser);
	SetCurrentRoleId(identity->role, identity->role_is_superuser);
	SetUserIdAndSecContext(user, security);
}

/*
 * A cursor that is at its end and cannot scroll gives no row.  Changing its status
 * instead would mislead the clean-up after an error.  The pin keeps it from being closed.
 */
static void
hide_cursors(Guise *guise)
{
	SPI_connect();
	if (SPI_execute("SELECT name FROM pg_catalog.pg_cursor()", false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not list the session's cursors");
	MemoryContextSwitchTo(TopTransactionContext);
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		char *name = SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1);
		Portal portal = GetPortalByName(name);
		HiddenCursor *cursor;

		pfree(name);
		if (portal == NULL || portal->status != PORTAL_READY)
			continue;
		cursor = palloc(sizeof(HiddenCursor));
		*cursor =
			(HiddenCursor){portal, portal->cursorOptions, portal->atEnd, portal->portalPinned};
		guise->cursors = lappend(guise->cursors, cursor);
		portal->cursorOptions |= CURSOR_OPT_NO_SCROLL;
		portal->atEnd = portal->portalPinned = true;
		portal->visible = false;
	}
	SPI_finish();
}

static bool
reaches_into_session(Oid function)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	bool isnull = true;
	Datum library = tuple ? SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_probin, &isnull) : 0;

	return function == F_PG_PREPARED_STATEMENT ||
		   (!isnull && strstr(TextDatumGetCString(library), "dblink") != NULL);
}

/* These cannot be hidden, so the functions that reach them are refused. */
static void
refuse_to_lend(ObjectAccessType access, Oid classid, Oid objectid, int subid, void *arg)
{
	if (next_object_access_hook)
		next_object_access_hook(access, classid, objectid, subid, arg);
	foreach_ptr (Guise, guise, access == OAT_FUNCTION_EXECUTE ? guises : NIL)
		if (guise->hides && reaches_into_session(objectid))
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("another role's view cannot call %s() in this session",
						   get_func_name(objectid)),
					errdetail("It could use what the session has opened or prepared."),
					errhint("Do this as the view's owner, or leave a refresh to a worker with "
							"wait => false."));
}

static void
take_off(Guise *guise)
{
	foreach_ptr (HiddenCursor, cursor, guise->cursors)
	{
		cursor->portal->cursorOptions = cursor->options;
		cursor->portal->atEnd = cursor->at_end;
		cursor->portal->portalPinned = cursor->pinned;
		cursor->portal->visible = true;
	}
	set_identity(guise);

	/* An error that ends the statement has forgotten its text already. */
	if (debug_query_string != NULL)
		debug_query_string = guise->statement;
	guises = list_delete_last(guises);
	list_free_deep(guise->cursors);
	pfree(guise);
}

static void
take_off_since(SubTransactionId since)
{
	while (guises != NIL && ((Guise *) llast(guises))->subxact >= since)
		take_off(llast(guises));
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_ABORT)
		take_off_since(TopSubTransactionId);
}

static void
at_subtransaction_end(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					  void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		take_off_since(subxact);
}

static void
set_custom(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

/* A custom setting cannot be removed; once it has been reset, it is empty. */
static void
hide_custom_settings(void)
{
	int count;
	struct config_generic **settings = compat_guc_variables(&count);

	for (int i = 0; i < count; i++)
		if ((settings[i]->flags & GUC_CUSTOM_PLACEHOLDER) && settings[i]->source >= PGC_S_USER)
			set_custom(settings[i]->name, settings[i]->reset_source >= PGC_S_USER ? "" : NULL);
}

static void
apply_if_custom(const char *assignment)
{
	char *name;
	char *value;

	ParseLongOption(assignment, &name, &value);
	if (strchr(name, '.') != NULL && (GetConfigOption(name, true, false) == NULL ||
									  (GetConfigOptionFlags(name, true) & GUC_CUSTOM_PLACEHOLDER)))
		set_custom(name, value);
	compat_free_option(name);
	compat_free_option(value);
}

/* As ApplySetting(), which would also change settings that mean something to the server. */
static void
apply_custom_settings(Oid dbid, Oid role)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(dbid));
	ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(role));
	scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true, NULL, 2, keys);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		bool isnull;
		Datum array = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
								   RelationGetDescr(catalog), &isnull);
		Datum *assignments;
		int count = 0;

		if (!isnull)
			deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT,
							  &assignments, NULL, &count);
		for (int i = 0; i < count; i++)
			apply_if_custom(TextDatumGetCString(assignments[i]));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

void
guise_begin(Oid owner)
{
	static bool registered = false;
	Oid outer_user = GetOuterUserId();
	bool outer_user_is_superuser = superuser_arg(outer_user);
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
	Guise *guise = palloc(sizeof(Guise));

	if (!registered)
	{
		RegisterXactCallback(at_transaction_end, NULL);
		RegisterSubXactCallback(at_subtransaction_end, NULL);
		next_object_access_hook = object_access_hook;
		object_access_hook = refuse_to_lend;
		registered = true;
	}
	*guise = (Guise){.subxact = GetCurrentSubTransactionId(),
					 .nest_level = NewGUCNestLevel(),
					 .session_user = GetSessionUserId(),
					 .session_user_is_superuser = GetSessionUserIsSuperuser(),
					 .role = GetCurrentRoleId(),
					 .role_is_superuser = outer_user_is_superuser,
					 .hides = owner != GetUserId(),
					 .statement = debug_query_string};
	guises = lappend(guises, guise);
	MemoryContextSwitchTo(old);

	/* The outer user stays, since it tells as whom the transaction will commit. */
	if (owner != GetSessionUserId())
		set_identity(&(Guise){.session_user = owner,
							  .session_user_is_superuser = superuser_arg(owner),
							  .role = outer_user,
							  .role_is_superuser = outer_user_is_superuser});
	if (!guise->hides)
		return;
	hide_cursors(guise);
	if (debug_query_string != NULL)
		debug_query_string = "";

	/* Each overrides those before it. */
	hide_custom_settings();
	apply_custom_settings(InvalidOid, InvalidOid);
	apply_custom_settings(MyDatabaseId, InvalidOid);
	apply_custom_settings(InvalidOid, owner);
	apply_custom_settings(MyDatabaseId, owner);
}

void
guise_end(void)
{
	Guise *guise = llast(guises);

	AtEOXact_GUC(false, guise->nest_level);
	citus_stay_sequential();
	take_off(guise);
}
