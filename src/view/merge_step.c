/*
 * merge_step.c
 *    Merging and expiry, for live views and state tables alike.
 */
#include "postgres.h"

#include "engine/engine.h"
#include "slice/slice.h"
#include "totals/jobs.h"
#include "view/merge_step.h"
#include "view/tuning.h"

typedef struct Step
{
	MergeOutcome (*take)(const Definition *def, MergeStep *step);
	const Definition *def;
	MergeStep *step;
	MergeOutcome outcome;
} Step;

static void
take_step(void *arg)
{
	Step *step = arg;

	step->outcome = step->take(step->def, step->step);
}

static MergeOutcome
run(Step step)
{
	tuning_run_timed(step.def, take_step, &step);
	if (step.step->rows > 0)
		tuning_notify(step.def);
	return step.outcome;
}

MergeOutcome
merge_step(const Definition *def, MergeStep *step)
{
	return run((Step){def->kind == KIND_STATE_TABLE ? engine_merge_step
					  : definition_is_sliced(def)	? slice_merge_step
													: live_merge_step,
					  def, step});
}

MergeOutcome
merge_expire_step(const Definition *def, MergeStep *step)
{
	return run((Step){def->kind == KIND_STATE_TABLE ? engine_expire_step
					  : definition_is_sliced(def)	? slice_merge_step
													: live_expire_step,
					  def, step});
}
