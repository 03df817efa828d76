/*
 * trigger.c
 *    The triggers on a source, and what they do when they fire.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "utils/rel.h"

#include "capture/capture.h"
#include "capture/feed.h"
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

	if (change == CHANGE_DELETE)
		feed_push(feed, block_of_store(route->reader, old), SIGN_REMOVED, change, cause);
	else if (change == CHANGE_INSERT || feed->def->kind != KIND_LIVE)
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
	if (!is_on_duty(data) || (!for_row && changed_nothing(data, change)))
		return;

	route = route_open(relid);
	foreach (cell, route->consumers)
	{
		Feed *feed = feed_open(lfirst_oid(cell), change, cause);

		if (feed != NULL)
			(for_row ? push_row : push_statement)(data, route, feed, change, cause);
	}
	route_close(route);
}
