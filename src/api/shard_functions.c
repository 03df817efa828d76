/*
 * shard_functions.c
 *    The SQL functions behind sharded views.
 */
#include "postgres.h"

#include "fmgr.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "base/foreach.h"
#include "shard/shard.h"

PG_FUNCTION_INFO_V1(matview_ch_shards_handler);
PG_FUNCTION_INFO_V1(matview_ch_is_routed);
PG_FUNCTION_INFO_V1(matview_ch_shards_of);

Datum
matview_ch_shards_handler(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(shard_scan_routine());
}

Datum
matview_ch_is_routed(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(shard_is_routed());
}

Datum
matview_ch_shards_of(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Definition *def = definition_peek(PG_GETARG_OID(0));
	bool is_sharded = def != NULL && definition_format_is_known(def) && def->kind == KIND_SHARDED;

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr (ShardStatus, shard, is_sharded ? shard_statuses(def) : NIL)
	{
		const char *texts[] = {shard->shard, shard->server, shard->status, shard->detail};
		Datum values[] = {[4] = Int64GetDatum(shard->unmerged_rows),
						  Int64GetDatum(shard->total_bytes)};
		bool nulls[] = {[4] = shard->unmerged_rows < 0, shard->total_bytes < 0};

		for (size_t i = 0; i < lengthof(texts); i++)
			if (!(nulls[i] = texts[i] == NULL))
				values[i] = CStringGetTextDatum(texts[i]);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
