/*
 * trigger.h
 *    The triggers on a source, and what they do when they fire.
 */
#ifndef MATVIEW_CH_TRIGGER_H
#define MATVIEW_CH_TRIGGER_H

#include "commands/trigger.h"

typedef struct CaptureTrigger
{
	const char *name;
	int16 type; /* as in pg_trigger */
	char fires;
} CaptureTrigger;

#define NUM_CAPTURE_TRIGGERS 5

extern const CaptureTrigger capture_triggers[NUM_CAPTURE_TRIGGERS];

/* NULL unless the trigger has the name and shape of one of ours. */
extern const CaptureTrigger *capture_trigger_of(const Trigger *trigger);

extern void capture_fire(TriggerData *data);

#endif
