/*
 * set_engine.h
 *    Giving a table an engine, and keeping it through the table's DDL.
 */
#ifndef MATVIEW_CH_COMMAND_SET_ENGINE_H
#define MATVIEW_CH_COMMAND_SET_ENGINE_H

#include "engine/engine.h"

/* set_engine.c.  Without request->engine, NULL leaves an argument as it is.  "" clears. */
extern void engine_set(Oid relid, const EngineRequest *request);

/* Before DROP EXTENSION, which would take a table with the null engine along. */
extern void engine_outlive_extension(const Definition *def);

/* For ddl/columns.c, to be called as the owner. */
extern void engine_store_ttl(const Definition *def, const Engine *engine, Node *ttl);
extern void engine_create_final(const Definition *def, const Engine *engine);

/* arrival.c.  Call the first two as the owner, with the table's writers locked out. */
extern void engine_set_arrival_column(const Definition *def, const Engine *old, Engine *engine);
extern void engine_advance_arrival(const Definition *def, const Engine *engine);

/* Readies a state table that a subscription has filled for local writers. */
extern void engine_take_over(Oid relid);

/* optimize.c: the PART_FINAL of the table with this row type, or an error. */
extern Oid engine_final_function(Oid rowtype);
extern void engine_optimize(Oid relid);

#endif
