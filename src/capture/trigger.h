/*
 * trigger.h
 *    The triggers on a source, and what they do when they fire.
 */
#ifndef MATVIEW_CH_TRIGGER_H
#define MATVIEW_CH_TRIGGER_H

#include "commands/trigger.h"
#include "utils/rel.h"

typedef struct CaptureTrigger
{
	const char *name;
	int16 type; /* as in pg_trigger */
	char fires;
	bool partitioned_only;
} CaptureTrigger;

#define NUM_CAPTURE_TRIGGERS 6

extern const CaptureTrigger capture_triggers[NUM_CAPTURE_TRIGGERS];

static inline bool
capture_trigger_belongs_on(const CaptureTrigger *trigger, Relation rel)
{
	return !trigger->partitioned_only || rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
}

/* NULL unless the trigger has the name and shape of one of ours. */
extern const CaptureTrigger *capture_trigger_of(const Trigger *trigger);

extern void capture_fire(TriggerData *data);

#endif
