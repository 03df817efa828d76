/*
 * monitor.c
 *    The functions behind the monitoring views.
 *
 * Anyone may call them, so each hides error texts by itself.  They wait for no
 * job, and give NULL for a view that is dropped meanwhile.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/progress.h"
#include "base/settings.h"
#include "base/sql.h"
#include "base/toll.h"
#include "job/shrink.h"
#include "shard/shard.h"
#include "view/view.h"
#include "worker/status.h"

PG_FUNCTION_INFO_V1(matview_ch_defined_names);
PG_FUNCTION_INFO_V1(matview_ch_definition_of);
PG_FUNCTION_INFO_V1(matview_ch_status_of);
PG_FUNCTION_INFO_V1(matview_ch_refresh_state);
PG_FUNCTION_INFO_V1(matview_ch_unmerged_rows);
PG_FUNCTION_INFO_V1(matview_ch_stored_bytes);
PG_FUNCTION_INFO_V1(matview_ch_sources_of);
PG_FUNCTION_INFO_V1(matview_ch_query_of);
PG_FUNCTION_INFO_V1(matview_ch_settings_of);
PG_FUNCTION_INFO_V1(matview_ch_toll_of);
PG_FUNCTION_INFO_V1(matview_ch_schedule_time);

#define MAX_COLUMNS 16

/* Filled from left to right. */
typedef struct Row
{
	int ncolumns;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
} Row;

typedef struct Described
{
	Oid relid;
	struct varlena *row;
} Described;

static void
add(Row *row, Datum value, bool present)
{
	row->values[row->ncolumns] = value;
	row->nulls[row->ncolumns++] = !present;
}

static void
add_text(Row *row, const char *text)
{
	add(row, text ? CStringGetTextDatum(text) : 0, text != NULL);
}

static void
add_oid(Row *row, Oid oid)
{
	add(row, ObjectIdGetDatum(oid), OidIsValid(oid));
}

static void
add_time(Row *row, TimestampTz time, bool present)
{
	add(row, TimestampTzGetDatum(time), present && !TIMESTAMP_NOT_FINITE(time));
}

static void
add_age(Row *row, TimestampTz since, TimestampTz now)
{
	add(row,
		since <= now ? DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(now),
										   TimestampTzGetDatum(since))
					 : 0,
		since <= now);
}

/* The total is an estimate, and reading is not all of the work. */
static double
fraction_done(const Progress *progress)
{
	return progress->total_rows > 0 ? Min((double) progress->read_rows / progress->total_rows, 0.99)
									: 0;
}

static Datum
row_datum(FunctionCallInfo fcinfo, Row *row)
{
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE ||
		desc->natts != row->ncolumns)
		elog(ERROR, "function's declaration does not match the loaded library");
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), row->values, row->nulls));
}

/* One view of an unknown format must not hide all the others. */
static Definition *
peek(Oid relid)
{
	Definition *def = definition_peek(relid);

	return def != NULL && def->relid == relid ? def : NULL;
}

static Definition *
find_if_known(Oid relid)
{
	Definition *def = peek(relid);

	return def != NULL && definition_format_is_known(def) ? def : NULL;
}

Datum
matview_ch_defined_names(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr (Definition, def, definition_list_names())
	{
		Row row = {0};

		add_oid(&row, def->relid);
		add_text(&row, get_namespace_name(def->namespace));
		add_text(&row, def->name);
		add_oid(&row, def->owner);
		tuplestore_putvalues(result->setResult, result->setDesc, row.values, row.nulls);
	}
	return (Datum) 0;
}

/* NULL if the relation has no definition.  The row lasts as long as the function's call site. */
static struct varlena *
describe_definition(FunctionCallInfo fcinfo, Oid relid)
{
	Definition *def = peek(relid);
	Row row = {0};
	Datum tuple;

	if (def == NULL)
		return NULL;
	add_text(&row, definition_kind_name(def->kind == KIND_SHARDED ? KIND_LIVE : def->kind));
	add_oid(&row, def->target);
	add_text(&row, definition_option(def, "refresh"));
	add_text(&row, definition_option(def, "engine"));
	add_oid(&row, part_find_relation(def->namespace, part_name(def->name, PART_QUERY), def->owner));
	add_oid(&row, definition_part(def, PART_ROWS));
	add_oid(&row, definition_part(def, PART_INBOX));
	tuple = row_datum(fcinfo, &row);
	return memcpy(MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, VARSIZE(DatumGetPointer(tuple))),
				  DatumGetPointer(tuple), VARSIZE(DatumGetPointer(tuple)));
}

/* A correlated subquery on a monitoring view asks about every view again for each outer row. */
Datum
matview_ch_definition_of(PG_FUNCTION_ARGS)
{
	FmgrInfo *site = fcinfo->flinfo;
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Described), .hcxt = site->fn_mcxt};
	Oid relid = PG_GETARG_OID(0);
	Described *described;

	if (site->fn_extra == NULL)
		site->fn_extra = hash_create("matview_ch described definitions", 64, &control,
									 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	described = hash_search(site->fn_extra, &relid, HASH_FIND, NULL);
	if (described == NULL)
	{
		struct varlena *row = describe_definition(fcinfo, relid);

		described = hash_search(site->fn_extra, &relid, HASH_ENTER, NULL);
		described->row = row;
	}
	if (described->row == NULL)
		PG_RETURN_NULL();
	PG_RETURN_POINTER(described->row);
}

Datum
matview_ch_status_of(PG_FUNCTION_ARGS)
{
	Definition *def = peek(PG_GETARG_OID(0));
	Progress progress = {0};
	Status status;
	bool reports;
	Row row = {0};

	if (def == NULL)
		PG_RETURN_NULL();
	status = definition_format_is_known(def)
				 ? status_of(def)
				 : (Status){false, "Broken",
							"Its definition has a format that this release does not know."};
	add_text(&row, status.name);
	add_text(&row, status.detail);
	reports = status.running && progress_read(def->relid, &progress);
	add(&row, Float8GetDatum(fraction_done(&progress)), reports);
	add(&row, Int64GetDatum(progress.read_rows), reports);
	return row_datum(fcinfo, &row);
}

/* Of the running attempt if it reports progress, else of the last. */
static void
add_attempt(Row *row, const Definition *def, const Position *position, bool running)
{
	Outcome last = {.end_time = position->success_end, .complete = true};
	bool attempted = run_outcome_load(def, JOB_REFRESH, &last) || position->success_id != 0;
	Progress progress = {last.end_time, last.read_rows, last.total_rows, last.written_rows};
	double fraction;

	running = running && progress_read(def->relid, &progress);
	if (running)
		progress.start_time += setting_clock_offset * USECS_PER_SEC;

	fraction = !running && attempted && last.complete ? 1 : fraction_done(&progress);

	add_time(row, progress.start_time, attempted || running);
	add(row, Float8GetDatum(fraction), true);
	add(row, Int64GetDatum(progress.read_rows), true);
	add(row, Int64GetDatum(progress.total_rows), true);
	add(row, Int64GetDatum(progress.written_rows), true);
	if (last.exception == NULL)
		last.exception = "";
	add_text(row, status_may_inspect(def) ? last.exception : NULL);
}

Datum
matview_ch_refresh_state(PG_FUNCTION_ARGS)
{
	Definition *def = find_if_known(PG_GETARG_OID(0));
	TimestampTz now = calendar_now();
	Outlook *outlook;
	const Position *position;
	Status status;
	Row row = {0};

	if (def == NULL || def->kind != KIND_REFRESHABLE)
		PG_RETURN_NULL();
	outlook = outlook_of(def, now);
	position = &outlook->standing.position;
	status = status_of_refreshes(def, outlook, now);

	add_text(&row, status.name);
	add_text(&row, status.detail);
	add_time(&row, position->success_start, position->success_id != 0);
	add_time(&row, position->success_end, position->success_id != 0);
	add_time(&row, outlook->due.time, true);
	add_age(&row, outlook_unmet_since(outlook), now);
	add(&row, Int64GetDatum(position->retry), true);
	add_attempt(&row, def, position, status.running);
	return row_datum(fcinfo, &row);
}

Datum
matview_ch_unmerged_rows(PG_FUNCTION_ARGS)
{
	Definition *def = find_if_known(PG_GETARG_OID(0));
	int64 rows = !def						 ? -1
				 : def->kind == KIND_SHARDED ? shard_summary(def).unmerged_rows
											 : inbox_backlog(def);

	if (rows < 0)
		PG_RETURN_NULL();
	PG_RETURN_INT64(rows);
}

Datum
matview_ch_stored_bytes(PG_FUNCTION_ARGS)
{
	Definition *def = find_if_known(PG_GETARG_OID(0));
	int64 bytes = !def						  ? -1
				  : def->kind == KIND_SHARDED ? shard_summary(def).total_bytes
											  : status_stored_bytes(def);

	if (bytes < 0)
		PG_RETURN_NULL();
	PG_RETURN_INT64(bytes);
}

Datum
matview_ch_sources_of(PG_FUNCTION_ARGS)
{
	Definition *def = peek(PG_GETARG_OID(0));
	List *relids = def ? sql_query_relations(view_find_query(def)) : NIL;
	ArrayBuildState *array = initArrayResult(REGCLASSOID, CurrentMemoryContext, false);

	list_sort(relids, list_oid_cmp);
	foreach_oid (relid, relids)
		accumArrayResult(array, ObjectIdGetDatum(relid), false, REGCLASSOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

Datum
matview_ch_query_of(PG_FUNCTION_ARGS)
{
	Definition *def = peek(PG_GETARG_OID(0));
	Query *query = def != NULL && status_may_inspect(def) ? view_find_query(def) : NULL;

	if (query == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(sql_query_viewdef(query)));
}

Datum
matview_ch_settings_of(PG_FUNCTION_ARGS)
{
	Definition *def = find_if_known(PG_GETARG_OID(0));
	char *settings = def != NULL && status_may_inspect(def) ? view_show_settings(def) : NULL;

	if (settings == NULL)
		PG_RETURN_NULL();
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(settings));
}

Datum
matview_ch_toll_of(PG_FUNCTION_ARGS)
{
	int64 blocks;
	double milliseconds;
	bool is_counted = toll_read(PG_GETARG_OID(0), &blocks, &milliseconds);
	Row row = {0};

	add(&row, Int64GetDatum(blocks), is_counted);
	add(&row, Float8GetDatum(milliseconds), is_counted);
	return row_datum(fcinfo, &row);
}

Datum
matview_ch_schedule_time(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(calendar_now());
}
