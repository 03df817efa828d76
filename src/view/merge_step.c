/*
 * merge_step.c
 *    Merging and expiry, for live views and state tables alike.
 */
#include "postgres.h"

#include "engine/engine.h"
#include "totals/jobs.h"
#include "view/merge_step.h"

MergeOutcome
merge_step(const Definition *def, MergeStep *step)
{
	return def->kind == KIND_STATE_TABLE ? engine_merge_step(def, step)
										 : live_merge_step(def, step);
}

MergeOutcome
merge_expire_step(const Definition *def, MergeStep *step)
{
	return def->kind == KIND_STATE_TABLE ? engine_expire_step(def, step)
										 : live_expire_step(def, step);
}
