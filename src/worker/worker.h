/*
 * worker.h
 *    Starting the background workers.
 */
#ifndef MATVIEW_CH_WORKER_H
#define MATVIEW_CH_WORKER_H

/* Does nothing unless the library is being preloaded. */
extern void worker_init(void);

#endif
