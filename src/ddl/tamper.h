/*
 * tamper.h
 *    Refusing commands that would damage a view's parts.
 */
#ifndef MATVIEW_CH_DDL_TAMPER_H
#define MATVIEW_CH_DDL_TAMPER_H

#include "catalog/objectaddress.h"
#include "nodes/nodes.h"

/* Call it before any command. */
extern void tamper_refuse(Node *statement);

/* And this one when a relation has got a new rule. */
extern void tamper_refuse_query(const ObjectAddress *holder);

/* After a command has changed a relation's options. */
extern void tamper_refuse_options(Oid relid);

#endif
