/*
 * service.h
 *    Whether background workers can be counted on in this database.
 */
#ifndef MATVIEW_CH_SERVICE_H
#define MATVIEW_CH_SERVICE_H

#include "base/mailbox.h"

typedef enum Service
{
	SERVICE_PROMPT,
	SERVICE_POOL_FULL,
	SERVICE_NO_PROCESS_SLOT,

	/* From here on, there are no workers. */
	SERVICE_OFF,
	SERVICE_NOT_PRELOADED,
	SERVICE_STANDBY,
} Service;

extern Service service_for(Lane lane);

/* Why due work waits, as a sentence; NULL for SERVICE_PROMPT. */
extern const char *service_explanation(Service service);

#endif
