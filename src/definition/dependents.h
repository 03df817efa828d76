/*
 * dependents.h
 *    Finding objects through what they depend on.
 */
#ifndef MATVIEW_CH_DEFINITION_DEPENDENTS_H
#define MATVIEW_CH_DEFINITION_DEPENDENTS_H

#include "access/attnum.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_trigger.h"
#include "nodes/pg_list.h"

/* The relations whose rules, or triggers, use it.  Their OIDs may repeat. */
extern List *dependents_by_rule(Oid relid);
extern List *dependents_by_trigger(Oid funcid);

/*
 * The ObjectAddresses, each once, of the relations whose rules use a column (0 for any part of
 * the relation), and of the functions whose bodies do.
 */
extern List *dependents_by_query(Oid relid, AttrNumber column);

/* The objects of any kind that depend on a type. */
extern int dependents_count_of_type(Oid type);

/*
 * Calls `visit` for each object that depends directly on this one, or on any column if it
 * names none.
 */
typedef void (*DependentVisitor)(const ObjectAddress *dependent, void *arg);
extern void dependents_visit(const ObjectAddress *object, DependentVisitor visit, void *arg);

/* The relation that a row of pg_rewrite or pg_trigger is on; invalid if the row is gone. */
extern Oid dependents_relation_of(Oid classid, Oid objectid);

/* A copy of a row of pg_trigger, even one that this command has just made; NULL if it is gone. */
extern Form_pg_trigger dependents_trigger_row(Oid trigger);

#endif
