/*
 * multiset.c
 *    The difference of two multisets of byte strings, in bounded memory.
 *
 * A hash table counts each distinct string.  If it outgrows the memory for
 * hashing, both sides are split by hash into files, and each pair of files is
 * then a smaller case of the same problem.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/nodeHash.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/memutils.h"

#include "refreshable/multiset.h"

/* Splitting uses the upper half of a hash, a few bits at each depth; tables use the lower. */
#define SPLIT_BITS 6
#define SPLIT_WAYS (1 << SPLIT_BITS)
#define MAX_DEPTH (32 / SPLIT_BITS)

/* As it is in a file, before its bytes. */
typedef struct Header
{
	uint64 hash;
	int64 number; /* how many copies are added, or the tag of the one that is removed */
	uint32 length;
	uint32 is_removal;
} Header;

typedef struct Member
{
	Header header;
	const char *data;
	struct Member *next; /* in order of arrival */
} Member;

typedef struct MemberEntry
{
	Member *member;
	uint32 hash;
	char status;
} MemberEntry;

#define SH_PREFIX members
#define SH_ELEMENT_TYPE MemberEntry
#define SH_KEY_TYPE Member *
#define SH_KEY member
#define SH_HASH_KEY(table, key) ((uint32) (key)->header.hash)
#define SH_EQUAL(table, a, b)                                                                      \
	((a)->header.length == (b)->header.length &&                                                   \
	 memcmp((a)->data, (b)->data, (a)->header.length) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) ((entry)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct Multiset
{
	MultisetCallbacks callbacks;
	int depth;
	MemoryContext context; /* holds this struct and its files */

	/* Until it spills. */
	MemoryContext table_context;
	members_hash *table;
	Member *first;
	Member **last;

	/* Afterwards.  In each file the additions come first. */
	BufFile *files[SPLIT_WAYS];
};

static Multiset *
create_at_depth(const MultisetCallbacks *callbacks, int depth)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch multiset", ALLOCSET_DEFAULT_SIZES);
	Multiset *set = MemoryContextAllocZero(context, sizeof(Multiset));

	set->callbacks = *callbacks;
	set->depth = depth;
	set->context = context;

	/* Nothing is freed singly, so this kind of context wastes no space on rounding. */
	set->table_context = GenerationContextCreate(context, "matview_ch multiset members", 0,
												 ALLOCSET_DEFAULT_INITSIZE, 64 * 1024);
	set->table = members_create(set->table_context, 256, NULL);
	set->last = &set->first;
	return set;
}

Multiset *
multiset_create(const MultisetCallbacks *callbacks)
{
	return create_at_depth(callbacks, 0);
}

static void
write_to_file(Multiset *set, const Header *header, const char *data)
{
	BufFile **file = &set->files[(header->hash >> (32 + set->depth * SPLIT_BITS)) % SPLIT_WAYS];

	if (*file == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(set->context);

		*file = BufFileCreateTemp(false);
		MemoryContextSwitchTo(old);
	}
	BufFileWrite(*file, unconstify(Header *, header), sizeof(Header));
	BufFileWrite(*file, unconstify(char *, data), header->length);
}

static void
spill(Multiset *set)
{
	for (Member *member = set->first; member != NULL; member = member->next)
		write_to_file(set, &member->header, member->data);
	MemoryContextDelete(set->table_context);
	set->table = NULL;
	set->first = NULL;
}

static void
add_to_table(Multiset *set, Member *added)
{
	bool found;
	MemberEntry *entry = members_insert(set->table, added, &found);
	Member *member;

	if (found)
	{
		entry->member->header.number += added->header.number;
		return;
	}

	member =
		MemoryContextAlloc(set->table_context, MAXALIGN(sizeof(Member)) + added->header.length);
	member->header = added->header;
	member->data =
		memcpy((char *) member + MAXALIGN(sizeof(Member)), added->data, added->header.length);
	member->next = NULL;
	entry->member = member;
	*set->last = member;
	set->last = &member->next;

	if (set->table->members > 1 && set->depth < MAX_DEPTH &&
		MemoryContextMemAllocated(set->table_context, false) > get_hash_memory_limit())
		spill(set);
}

static void
remove_from_table(Multiset *set, Member *removed)
{
	MemberEntry *entry = members_lookup(set->table, removed);

	if (entry != NULL && entry->member->header.number > 0)
		entry->member->header.number--;
	else
		set->callbacks.absent(removed->header.number, set->callbacks.arg);
}

static void
apply(Multiset *set, const Header *header, const char *data)
{
	Member member = {*header, data};

	if (set->table == NULL)
		write_to_file(set, header, data);
	else if (header->is_removal)
		remove_from_table(set, &member);
	else
		add_to_table(set, &member);
}

void
multiset_add(Multiset *set, const void *data, uint32 length)
{
	Header header = {hash_bytes_extended(data, length, 0), 1, length, false};

	apply(set, &header, data);
}

void
multiset_remove(Multiset *set, const void *data, uint32 length, int64 tag)
{
	Header header = {hash_bytes_extended(data, length, 0), tag, length, true};

	apply(set, &header, data);
}

/* False at the end of the file, if that is allowed to come here. */
static bool
read_from_file(BufFile *file, void *buffer, size_t length, bool may_end)
{
	size_t got = BufFileRead(file, buffer, length);

	if (got != length && !(got == 0 && may_end))
		ereport(
			ERROR, errcode_for_file_access(),
			errmsg("could not read from temporary file: read only %zu of %zu bytes", got, length));
	return got == length;
}

static void
finish_file(Multiset *set, BufFile *file)
{
	Multiset *part = create_at_depth(&set->callbacks, set->depth + 1);
	StringInfoData buffer;
	Header header;

	if (BufFileSeek(file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind temporary file"));

	initStringInfo(&buffer);
	while (read_from_file(file, &header, sizeof(Header), true))
	{
		CHECK_FOR_INTERRUPTS();
		enlargeStringInfo(&buffer, header.length);
		read_from_file(file, buffer.data, header.length, false);
		apply(part, &header, buffer.data);
	}
	pfree(buffer.data);
	BufFileClose(file);
	multiset_finish(part);
}

void
multiset_finish(Multiset *set)
{
	for (Member *member = set->first; member != NULL; member = member->next)
		for (int64 i = 0; i < member->header.number; i++)
		{
			CHECK_FOR_INTERRUPTS();
			set->callbacks.left(unconstify(char *, member->data), set->callbacks.arg);
		}

	for (int i = 0; i < SPLIT_WAYS; i++)
		if (set->files[i] != NULL)
			finish_file(set, set->files[i]);
	MemoryContextDelete(set->context);
}
