/*
 * row_format.h
 *    The formats of rows, after FORMAT.
 */
#ifndef MATVIEW_CH_ROW_FORMAT_H
#define MATVIEW_CH_ROW_FORMAT_H

#include "dialect/query/lookup.h"
#include "dialect/runtime/scalar.h"

typedef enum ChLayout
{
	LAYOUT_NULL,
	LAYOUT_RAW,
	LAYOUT_TSV,
	LAYOUT_CSV,
	LAYOUT_JSON_OBJECT,
	LAYOUT_JSON_ARRAY,
} ChLayout;

typedef struct ChFormat
{
	ChLayout layout;
	int header_lines; /* names, then types */
} ChFormat;

extern const ChFormat *ch_find_format(const ChStatement *statement);

/* A row is a list of ChItems. */
extern List *ch_header(const ChFormat *format, const ChStep *step, int line);
extern void ch_write_row(StringInfo out, const ChFormat *format, List *names, List *row);

/* read_rows.c.  The statement's data as the rows of VALUES for these columns. */
extern List *ch_read_rows(const ChStatement *statement, const ChTable *table, List *columns);

#endif
