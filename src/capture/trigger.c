/*
 * trigger.c
 *    What the triggers on a source do when they fire.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/guard.h"
#include "capture/log.h"
#include "capture/moved.h"
#include "capture/program.h"
#include "capture/route.h"
#include "capture/shuffle.h"
#include "capture/trigger.h"
#include "definition/tree.h"
#include "definition/writes.h"

/* Will one of our triggers of this type fire on the table, in this session's replication role? */
static bool
fires(const TriggerData *data, int16 type)
{
	const TriggerDesc *triggers = data->tg_relation->trigdesc;
	char wanted = SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA
					  ? TRIGGER_FIRES_ON_REPLICA
					  : TRIGGER_FIRES_ON_ORIGIN;

	for (int i = 0; i < triggers->numtriggers; i++)
		if (triggers->triggers[i].tgtype == type &&
			triggers->triggers[i].tgfoid == data->tg_trigger->tgfoid)
			return triggers->triggers[i].tgenabled == TRIGGER_FIRES_ALWAYS ||
				   triggers->triggers[i].tgenabled == wanted;
	return false;
}

/* Only if its end will be seen too. */
static void
begin_write(const TriggerData *data, int event)
{
	static const int16 closing[] = {[TRIGGER_EVENT_INSERT] = TRIGGER_TYPE_INSERT,
									[TRIGGER_EVENT_DELETE] = TRIGGER_TYPE_DELETE,
									[TRIGGER_EVENT_UPDATE] = TRIGGER_TYPE_UPDATE,
									[TRIGGER_EVENT_TRUNCATE] = TRIGGER_TYPE_TRUNCATE};

	if (fires(data, closing[event]))
		writes_begin(RelationGetRelid(data->tg_relation), event);
}

/* In the replica role both kinds fire, and a row must go through only one. */
static bool
is_on_duty(const TriggerData *data)
{
	bool replica = SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA;
	Route *route;

	if (!TRIGGER_FIRED_FOR_ROW(data->tg_event))
		return !replica || fires(data, capture_triggers[0].type);
	if (!replica)
		return false;
	route = route_open(RelationGetRelid(data->tg_relation));
	route_close(route);
	return !writes_are_open(route->source, ~0, NULL);
}

static bool
stands_alone(Relation table)
{
	for (int i = 0; table->rd_rel->relispartition && i < table->trigdesc->numtriggers; i++)
		if (strcmp(table->trigdesc->triggers[i].tgname, ALONE_TRIGGER) == 0)
			return true;
	return false;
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

	foreach_oid (consumer, route->consumers)
	{
		Feed *feed = feed_open(consumer, CHANGE_INSERT, cause);

		if (feed != NULL && feed_open(consumer, CHANGE_UPDATE, cause) == NULL)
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

/* Rows that are only changing their partition are an update, whatever the statement. */
static void
push_to_views(const TriggerData *data, Change change, Cause cause)
{
	Oid relid = RelationGetRelid(data->tg_relation);
	bool for_row = TRIGGER_FIRED_FOR_ROW(data->tg_event);
	bool is_open = !for_row;
	Route *route = route_open(relid);
	Shuffle *shuffle = NULL;

	if (!for_row && change == CHANGE_DELETE && route->is_default)
		shuffle_note_deleted(route->source, block_of_store(route->reader, data->tg_oldtable));
	else if (!for_row && change == CHANGE_INSERT && shuffle_is_under_way(route->source))
		shuffle = shuffle_split(route->source, block_of_store(route->reader, data->tg_newtable));

	if (route->loggers != NIL && !for_row)
		log_changes(route->loggers, route->reader, data->tg_oldtable, data->tg_newtable);
	else if (route->loggers != NIL)
	{
		log_block(route->loggers, block_of_row(route->reader, data->tg_trigslot));
		if (data->tg_newslot != NULL)
			log_block(route->loggers, block_of_row(route->reader, data->tg_newslot));
	}

	foreach_oid (consumer, route->consumers)
	{
		Feed *feed;

		/* The live views have their rows by now, and the other views' queries may read them. */
		if (is_open && foreach_current_index(consumer) == route->nlive)
		{
			writes_end(relid, data->tg_event & TRIGGER_EVENT_OPMASK);
			is_open = false;
		}
		if (shuffle != NULL)
			shuffle_push(shuffle, consumer, change, cause);
		else if ((feed = feed_open(consumer, change, cause)) != NULL)
			(for_row ? push_row : push_statement)(data, route, feed, change, cause);
	}
	if (is_open)
		writes_end(relid, data->tg_event & TRIGGER_EVENT_OPMASK);
	if (shuffle != NULL)
		shuffle_end(shuffle);
	route_close(route);

	if (!for_row && change == CHANGE_DELETE)
		guard_follow_deletion(route->consumers);
	if (cause == CAUSE_EXPIRY)
		capture_require_filled(route->consumers);
}

void
capture_fire(TriggerData *data, const CaptureTrigger *trigger)
{
	Oid relid = RelationGetRelid(data->tg_relation);
	int event = data->tg_event & TRIGGER_EVENT_OPMASK;
	bool for_row = TRIGGER_FIRED_FOR_ROW(data->tg_event);
	Change change = event == TRIGGER_EVENT_INSERT	? CHANGE_INSERT
					: event == TRIGGER_EVENT_UPDATE ? CHANGE_UPDATE
													: CHANGE_DELETE;

	if (trigger->role == TRIGGER_BEGINS)
		begin_write(data, event);
	if (trigger->role == TRIGGER_ALONE && stands_alone(data->tg_relation))
		push_to_views(data, change, cause_of(relid));
	if (trigger->role != TRIGGER_CARRIES)
		return;
	if (event == TRIGGER_EVENT_TRUNCATE)
	{
		writes_end(relid, event);
		capture_truncated(relid);
		return;
	}
	if (stands_alone(data->tg_relation))
	{
		if (!for_row)
			writes_end(relid, event);
		return;
	}
	if (!is_on_duty(data))
		return;

	if (!for_row && change == CHANGE_UPDATE &&
		moved_rows_among_inserts(relid, count_rows(data, data->tg_newtable)))
		refuse_moves_among_inserts(relid, cause_of(relid));
	if (!for_row && changed_nothing(data, change))
		writes_end(relid, event);
	else if (!for_row && change == CHANGE_INSERT && moved_rows_only(relid))
		push_to_views(data, CHANGE_UPDATE, cause_of(relid));
	else
		push_to_views(data, change, cause_of(relid));
}
