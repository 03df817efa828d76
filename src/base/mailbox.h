/*
 * mailbox.h
 *    Where wake-ups for a database wait in shared memory.
 *
 * A database has a mailbox from its first wake-up until its scheduler finds
 * no definition in it, whether or not that scheduler is running.
 */
#ifndef MATVIEW_CH_MAILBOX_H
#define MATVIEW_CH_MAILBOX_H

#include "port/atomics.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#define MAX_MAILBOXES 1024

/* A set of relations.  It is lossy: OIDs that are equal modulo its size share a bit. */
#define RELSET_WORDS 32
#define RELSET_WORD(relid) ((relid) / 32 % RELSET_WORDS)
#define RELSET_BIT(relid) ((uint32) 1 << ((relid) % 32))

typedef struct RelationSet
{
	uint32 words[RELSET_WORDS];
} RelationSet;

static inline bool
relation_set_contains(const RelationSet *set, Oid relid)
{
	return (set->words[RELSET_WORD(relid)] & RELSET_BIT(relid)) != 0;
}

typedef enum Mail
{
	/* These two come with a set of relations. */
	MAIL_WRITTEN, /* merge these in due course */
	MAIL_URGENT,  /* look at these now */

	MAIL_DEFINITIONS, /* read the definitions again, and look at everything */
	MAIL_PREPARED,	  /* a prepared transaction holds wake-ups that nobody will send */
	MAIL_SETTINGS,	  /* ALTER DATABASE changed a setting, which takes a new connection */
} Mail;

#define NUM_MAIL_SETS (MAIL_URGENT + 1)
#define MAIL_FLAG(mail) ((uint32) 1 << (mail))

typedef struct Mailbox
{
	Oid dbid;		  /* invalid if the mailbox is free; changes under the lock */
	Latch *scheduler; /* NULL while none runs; the launcher is woken instead */
	pg_atomic_uint32 flags;
	pg_atomic_uint32 sets[NUM_MAIL_SETS][RELSET_WORDS];
} Mailbox;

typedef struct PostOffice
{
	LWLock *lock;
	Latch *launcher;
	pg_atomic_uint32 databases_changed;
	int used; /* no mailbox from here on was ever in use */
	Mailbox boxes[MAX_MAILBOXES];
} PostOffice;

/* NULL unless the library was preloaded. */
extern PostOffice *post_office;

extern void mailbox_request_memory(void);
extern void mailbox_attach_memory(void);

/* NULL if it has none. */
extern Mailbox *mailbox_find(Oid dbid);

/* Finds or makes one, and leaves `mail` in it.  NULL if all are taken. */
extern Mailbox *mailbox_open(Oid dbid, Mail mail);

/* Frees it, unless it has mail and `force` is false. */
extern bool mailbox_close(Mailbox *box, bool force);

extern void mailbox_post(Mailbox *box, Mail mail);
extern void mailbox_post_relations(Mailbox *box, Mail mail, int word, uint32 bits);

extern bool mailbox_has(Mailbox *box, Mail mail);

/* Takes the mail out, if there is any.  `set` is for the kinds that have one. */
extern bool mailbox_collect(Mailbox *box, Mail mail, RelationSet *set);

/* Has the launcher read pg_database again. */
extern void mailbox_post_databases(void);

extern void mailbox_wake_launcher(void);

#endif
