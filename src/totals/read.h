/*
 * read.h
 *    Reading a live view's totals: its merged rows, overlaid with those of the inbox's groups.
 */
#ifndef MATVIEW_CH_READ_H
#define MATVIEW_CH_READ_H

#include "overlay/overlay.h"
#include "totals/rollup.h"

extern const OverlayProvider totals_provider;

/*
 * Refuses to read a part but through the view, or a blanket grant would get around its
 * row_filter.
 */
extern void totals_check_reader(const Definition *def, Relation part, Oid reader);

#endif
