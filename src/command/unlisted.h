/*
 * unlisted.h
 *    Keeps the column that numbers a table's rows out of statements that do not name it.
 */
#ifndef MATVIEW_CH_UNLISTED_H
#define MATVIEW_CH_UNLISTED_H

extern void unlisted_init(void);

#endif
