/*
 * multiset.h
 *    The difference of two multisets of byte strings, in bounded memory.
 *
 * Add all members of the first, then remove those of the second, then finish.
 * Once the set has spilled, callbacks are put off until it is finished.
 */
#ifndef MATVIEW_CH_REFRESHABLE_MULTISET_H
#define MATVIEW_CH_REFRESHABLE_MULTISET_H

typedef struct Multiset Multiset;

typedef struct MultisetCallbacks
{
	/* A string was to be removed that was not there, or not that many times. */
	void (*absent)(int64 tag, void *arg);

	/* A string was left at the end; called once for each copy.  `data` is MAXALIGNed. */
	void (*left)(void *data, void *arg);
	void *arg;
} MultisetCallbacks;

extern Multiset *multiset_create(const MultisetCallbacks *callbacks);
extern void multiset_add(Multiset *set, const void *data, uint32 length);
extern void multiset_remove(Multiset *set, const void *data, uint32 length, int64 tag);

/* Also frees the set. */
extern void multiset_finish(Multiset *set);

#endif
