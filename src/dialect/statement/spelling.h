/*
 * spelling.h
 *    Keeps the dialect's comments from outliving what they spell.
 */
#ifndef MATVIEW_CH_SPELLING_H
#define MATVIEW_CH_SPELLING_H

#include "engine/engine.h"

/* These two come after the change. */
extern void ch_follow_ddl(Node *statement);
extern void ch_follow_set_engine(Oid relid, const EngineRequest *request);

/* This may come before it, since a view can be made anew under another OID. */
extern void ch_follow_new_query(Oid relid);

#endif
