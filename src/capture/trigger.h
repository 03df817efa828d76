/*
 * trigger.h
 *    What the triggers on a source do when they fire.
 */
#ifndef MATVIEW_CH_TRIGGER_H
#define MATVIEW_CH_TRIGGER_H

#include "commands/trigger.h"

#include "definition/triggers.h"

extern void capture_fire(TriggerData *data, const CaptureTrigger *trigger);

#endif
