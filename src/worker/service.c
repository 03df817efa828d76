/*
 * service.c
 *    Whether background workers can be counted on in this database.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"

#include "base/settings.h"
#include "worker/service.h"

Service
service_for(Lane lane)
{
	Service service = SERVICE_PROMPT;
	Mailbox *box;

	if (RecoveryInProgress())
		return SERVICE_STANDBY;
	if (post_office == NULL)
		return SERVICE_NOT_PRELOADED;
	if (!setting_background)
		return SERVICE_OFF;

	LWLockAcquire(post_office->lock, LW_SHARED);
	box = mailbox_find(MyDatabaseId);

	/* The setting may have changed since this session began. */
	if (box != NULL && box->roster.disabled && !mailbox_has(box, MAIL_SETTINGS))
		service = SERVICE_OFF;
	else if (post_office->launcher == NULL ||
			 (box ? box->roster.starving != DT_NOEND : post_office->used == MAX_MAILBOXES))
		service = SERVICE_NO_PROCESS_SLOT;
	else if (box != NULL && box->roster.claims[lane] != DT_NOEND)
		service = SERVICE_POOL_FULL;
	LWLockRelease(post_office->lock);
	return service;
}

const char *
service_explanation(Service service)
{
	static const char *const explanations[] = {
		[SERVICE_POOL_FULL] = "All the workers that matview_ch.max_workers allows are busy.",
		[SERVICE_NO_PROCESS_SLOT] =
			"No background worker slot is free; raise max_worker_processes.",
		[SERVICE_OFF] = "matview_ch.background is off.",
		[SERVICE_NOT_PRELOADED] = "matview_ch is not in shared_preload_libraries.",
		[SERVICE_STANDBY] = "This server is a standby.",
	};

	return explanations[service];
}
