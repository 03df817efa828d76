/*
 * triggers.h
 *    The triggers on a source's tables, and whether they are in place.
 */
#ifndef MATVIEW_CH_DEFINITION_TRIGGERS_H
#define MATVIEW_CH_DEFINITION_TRIGGERS_H

#include "utils/reltrigger.h"
#include "utils/snapshot.h"

typedef enum TriggerRole
{
	TRIGGER_CARRIES,   /* passes changes on; views miss them if a user turns it off */
	TRIGGER_BEGINS,	   /* notes that a statement is writing: see writes.h */
	TRIGGER_GENERATES, /* does nothing, on partitions with generated columns */
	TRIGGER_ALONE,	   /* does the work of the first kind on a partition that stands alone */
	TRIGGER_RETIRED,   /* does nothing; format 1 had it */
} TriggerRole;

typedef struct CaptureTrigger
{
	const char *name;
	int16 type; /* as in pg_trigger */
	char fires;
	TriggerRole role;
} CaptureTrigger;

#define NUM_CAPTURE_TRIGGERS 9

extern const CaptureTrigger capture_triggers[NUM_CAPTURE_TRIGGERS];

/* NULL unless that is the name and type of one of ours. */
extern const CaptureTrigger *triggers_find(const char *name, int16 type);
extern bool triggers_have_name(const char *name);

typedef struct TreeHealth
{
	bool missing; /* some table's changes would not be passed on */
	bool leaving; /* DETACH CONCURRENTLY has begun on some table, and not finished */
} TreeHealth;

/* Of a table and its descendants, as `snapshot` (NULL for now) has them.  It locks none. */
extern TreeHealth triggers_inspect(Oid top, Snapshot snapshot);

/*
 * Sets pg_trigger.tgenabled, and fires no event trigger.  The caller keeps other such
 * changes out.
 */
extern void triggers_set_firing(Oid trigger, char fires);

#endif
