/*
 * ttl.h
 *    Leaving what has expired out of reads, for live views and state tables.
 */
#ifndef MATVIEW_CH_SPLIT_TTL_H
#define MATVIEW_CH_SPLIT_TTL_H

#include "definition/definition.h"

/*
 * A condition that expired rows meet, whoever reads them.  `ttl` is on the columns
 * of `relid`.  Call it as the owner, since it may make helpers.
 */
extern char *ttl_expired_sql(const Definition *def, Node *ttl, Oid relid, const char *alias);

#endif
