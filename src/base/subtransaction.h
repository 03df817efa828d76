/*
 * subtransaction.h
 *    Doing something that may fail without ending the transaction.
 */
#ifndef MATVIEW_CH_SUBTRANSACTION_H
#define MATVIEW_CH_SUBTRANSACTION_H

/* Calls `body` in the current memory context.  Returns NULL, or the error that undid its work. */
extern ErrorData *subtransaction_try(void (*body)(void *arg), void *arg);

/* The same for a caller who needs no more than whether it worked.  A cancel is not caught. */
extern bool subtransaction_succeeds(void (*body)(void *arg), void *arg);

#endif
