/*
 * trigger.c
 *    The triggers on a source, and what they do when they fire.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/moved.h"
#include "capture/program.h"
#include "capture/route.h"
#include "capture/trigger.h"

/*
 * Logical replication fires only row triggers, and does so in the replica role.
 * In that role the row trigger therefore stands in for the first three.
 */
const CaptureTrigger capture_triggers[NUM_CAPTURE_TRIGGERS] = {
	{"matview_ch_insert", TRIGGER_TYPE_INSERT, TRIGGER_FIRES_ON_ORIGIN},
	{"matview_ch_update", TRIGGER_TYPE_UPDATE, TRIGGER_FIRES_ON_ORIGIN},
	{"matview_ch_delete", TRIGGER_TYPE_DELETE, TRIGGER_FIRES_ON_ORIGIN},
	{"matview_ch_truncate", TRIGGER_TYPE_TRUNCATE, TRIGGER_FIRES_ALWAYS},
	{"matview_ch_replica",
	 TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE,
	 TRIGGER_FIRES_ON_REPLICA},

	/* It does nothing but load the library: see moved.c. */
	{"matview_ch_merge", TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_UPDATE, TRIGGER_FIRES_ON_ORIGIN, true},
};

const CaptureTrigger *
capture_trigger_of(const Trigger *trigger)
{
	for (int i = 0; i < NUM_CAPTURE_TRIGGERS; i++)
		if (trigger->tgtype == capture_triggers[i].type &&
			strcmp(trigger->tgname, capture_triggers[i].name) == 0)
			return &capture_triggers[i];
	return NULL;
}

/* However the triggers have been enabled, a row must go through only one. */
static bool
is_on_duty(const TriggerData *data)
{
	return (TRIGGER_FIRED_FOR_ROW(data->tg_event) != 0) ==
		   (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA);
}

static void
push_row(const TriggerData *data, Route *route, Feed *feed, Change change, Cause cause)
{
	if (change != CHANGE_INSERT && feed->def->kind == KIND_LIVE)
		feed_push(feed, block_of_row(route->reader, data->tg_trigslot), SIGN_REMOVED, change,
				  cause);
	if (change != CHANGE_DELETE)
		feed_push(feed,
				  block_of_row(route->reader,
							   change == CHANGE_UPDATE ? data->tg_newslot : data->tg_trigslot),
				  SIGN_ADDED, change, cause);
}

static void
push_statement(const TriggerData *data, Route *route, Feed *feed, Change change, Cause cause)
{
	Tuplestorestate *old = data->tg_oldtable;
	Tuplestorestate *new = data->tg_newtable;

	if (new == NULL)
		feed_push(feed, block_of_store(route->reader, old), SIGN_REMOVED, change, cause);
	else if (old == NULL || feed->def->kind != KIND_LIVE)
		feed_push(feed, block_of_store(route->reader, new), SIGN_ADDED, change, cause);
	else
	{
		Bitmapset *columns = program_columns(feed->program);

		feed_push(feed, block_of_differences(route->reader, old, new, columns), SIGN_REMOVED,
				  change, cause);
		feed_push(feed, block_of_differences(route->reader, new, old, columns), SIGN_ADDED, change,
				  cause);
	}
}

static int64
count_rows(const TriggerData *data, Tuplestorestate *store)
{
	if (store == NULL)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("trigger \"%s\" lacks a transition table", data->tg_trigger->tgname),
				errhint("Drop this trigger."));
	return tuplestore_tuple_count(store);
}

static bool
changed_nothing(const TriggerData *data, Change change)
{
	int64 old = change == CHANGE_INSERT ? 0 : count_rows(data, data->tg_oldtable);
	int64 new = change == CHANGE_DELETE ? 0 : count_rows(data, data->tg_newtable);

	return old + new == 0;
}

static void
refuse_moves_among_inserts(Oid relid, Cause cause)
{
	Route *route = route_open(relid);
	ListCell *cell;

	foreach (cell, route->consumers)
	{
		Feed *feed = feed_open(lfirst_oid(cell), CHANGE_INSERT, cause);

		if (feed != NULL && feed_open(lfirst_oid(cell), CHANGE_UPDATE, cause) == NULL)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"cannot both insert rows and move rows to another partition in one MERGE into \"%s\"",
					get_rel_name(relid)),
				errdetail("View \"%s\" follows only inserts, and could not tell the two apart.",
						  feed->def->name),
				errhint("Insert and update in separate statements."));
	}
	route_close(route);
}

void
capture_fire(TriggerData *data)
{
	Oid relid = RelationGetRelid(data->tg_relation);
	bool for_row = TRIGGER_FIRED_FOR_ROW(data->tg_event);
	Change change = TRIGGER_FIRED_BY_INSERT(data->tg_event)	  ? CHANGE_INSERT
					: TRIGGER_FIRED_BY_UPDATE(data->tg_event) ? CHANGE_UPDATE
															  : CHANGE_DELETE;
	Cause cause = cause_of(relid);
	Route *route;
	ListCell *cell;

	if (TRIGGER_FIRED_BY_TRUNCATE(data->tg_event))
	{
		capture_truncated(relid);
		return;
	}
	if (TRIGGER_FIRED_BEFORE(data->tg_event) || !is_on_duty(data))
		return;
	if (!for_row && change == CHANGE_UPDATE &&
		moved_rows_among_inserts(relid, count_rows(data, data->tg_newtable)))
		refuse_moves_among_inserts(relid, cause);
	if (!for_row && changed_nothing(data, change))
		return;
	if (!for_row && change == CHANGE_INSERT && moved_rows_only(relid))
		change = CHANGE_UPDATE;

	route = route_open(relid);
	foreach (cell, route->consumers)
	{
		Feed *feed = feed_open(lfirst_oid(cell), change, cause);

		if (feed != NULL)
			(for_row ? push_row : push_statement)(data, route, feed, change, cause);
	}
	route_close(route);
}
