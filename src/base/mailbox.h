/*
 * mailbox.h
 *    Where wake-ups for a database wait in shared memory.
 *
 * A database has a mailbox from its first wake-up until its scheduler finds
 * no definition in it, whether or not that scheduler is running.
 */
#ifndef MATVIEW_CH_MAILBOX_H
#define MATVIEW_CH_MAILBOX_H

#include "datatype/timestamp.h"
#include "port/atomics.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#define MAX_MAILBOXES 1024

/*
 * A set of relations, in which several can share a bit.  Views made in a row
 * have OIDs at equal distances, which this hash spreads evenly.
 */
#define RELSET_WORDS 32
#define RELSET_HASH(relid) ((uint32) (relid) *0x9e3779b9U >> 22)
#define RELSET_WORD(relid) (RELSET_HASH(relid) / 32)
#define RELSET_BIT(relid) ((uint32) 1 << (RELSET_HASH(relid) % 32))

typedef struct RelationSet
{
	uint32 words[RELSET_WORDS];
} RelationSet;

static inline bool
relation_set_contains(const RelationSet *set, Oid relid)
{
	return (set->words[RELSET_WORD(relid)] & RELSET_BIT(relid)) != 0;
}

static inline void
relation_set_add(RelationSet *set, Oid relid)
{
	set->words[RELSET_WORD(relid)] |= RELSET_BIT(relid);
}

static inline bool
relation_sets_overlap(const RelationSet *a, const RelationSet *b)
{
	for (int word = 0; word < RELSET_WORDS; word++)
		if (a->words[word] & b->words[word])
			return true;
	return false;
}

typedef enum Mail
{
	/* These three come with a set of relations. */
	MAIL_WRITTEN, /* merge these in due course */
	MAIL_AWAITED, /* merge these soon, since readers pay for the wait */
	MAIL_URGENT,  /* look at these now */

	MAIL_DEFINITIONS, /* read the definitions again now */
	MAIL_PREPARED,	  /* the same in due course: a prepared transaction may have changed them */
	MAIL_SETTINGS,	  /* settings changed, so workers must connect anew; the launcher takes it */
} Mail;

#define NUM_MAIL_SETS (MAIL_URGENT + 1)
#define MAIL_FLAG(mail) ((uint32) 1 << (mail))

/* Refreshes queue for runners apart from merges and expiry. */
typedef enum Lane
{
	LANE_REFRESH,
	LANE_MERGE,
} Lane;

#define NUM_LANES (LANE_MERGE + 1)

/*
 * What the launcher and the schedulers know of a database, under the lock.  A
 * time that does not apply is DT_NOEND.
 */
typedef struct Roster
{
	int pid;	   /* of its scheduler, or 0 */
	bool disabled; /* it takes no connections, or has matview_ch.background off */

	/* While it has no scheduler: when it needs one, and how long to hold back regardless. */
	TimestampTz start_at;
	TimestampTz hold_until;
	int failed_starts;

	/* MAIL_WRITTEN stays in the mailbox from when it is noticed until the interval has passed. */
	TimestampTz written_at;
	int merge_interval;

	/* The due times of the oldest work that waits: for a runner, or for a process slot. */
	TimestampTz claims[NUM_LANES];
	TimestampTz starving;
} Roster;

static inline TimestampTz
roster_merge_time(const Roster *roster)
{
	if (roster->written_at == DT_NOEND)
		return DT_NOEND;
	return roster->written_at + roster->merge_interval * INT64CONST(1000);
}

typedef struct Mailbox
{
	Oid dbid;		  /* invalid if the mailbox is free; changes under the lock */
	Latch *scheduler; /* NULL while none runs; the launcher is woken instead */
	Roster roster;
	pg_atomic_uint32 flags;
	pg_atomic_uint32 sets[NUM_MAIL_SETS][RELSET_WORDS];
} Mailbox;

typedef struct PostOffice
{
	LWLock *lock;
	Latch *launcher;
	int used; /* no mailbox from here on was ever in use */
	Mailbox boxes[MAX_MAILBOXES];
} PostOffice;

/* NULL unless the library was preloaded. */
extern PostOffice *post_office;

/* Those in use.  Hold the lock. */
#define FOR_EACH_MAILBOX(box) for (Mailbox *box = mailbox_next(NULL); box; box = mailbox_next(box))
extern Mailbox *mailbox_next(Mailbox *box);

extern void mailbox_request_memory(void);
extern void mailbox_attach_memory(void);

/* NULL if it has none. */
extern Mailbox *mailbox_find(Oid dbid);

/* Finds or makes one, and leaves `mail` in it.  NULL if all are taken. */
extern Mailbox *mailbox_open(Oid dbid, Mail mail);

/* Frees it, unless it has mail and `force` is false. */
extern bool mailbox_close(Mailbox *box, bool force);

extern void mailbox_post(Mailbox *box, Mail mail);
extern void mailbox_post_everywhere(Mail mail);
extern void mailbox_post_relations(Mailbox *box, Mail mail, int word, uint32 bits);
extern void mailbox_post_all_written(Mailbox *box);

extern bool mailbox_has(Mailbox *box, Mail mail);

/* Takes the mail out, if there is any.  `set` is for the kinds that have one. */
extern bool mailbox_collect(Mailbox *box, Mail mail, RelationSet *set);

extern void mailbox_wake_launcher(void);

#endif
