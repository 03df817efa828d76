/*
 * vacancy.h
 *    Where the partitions were whose rows a view has kept.
 */
#ifndef MATVIEW_CH_CAPTURE_VACANCY_H
#define MATVIEW_CH_CAPTURE_VACANCY_H

#include "definition/definition.h"

#define OPTION_VACATED "vacated"

/* `bounds` is a partition's constraint on the columns of `source`. */
extern void vacancy_record(const Definition *view, Node *bounds, Oid source);
extern bool vacancy_overlaps(const Definition *def, Node *bounds, Oid source);

#endif
