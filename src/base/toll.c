/*
 * toll.c
 *    The time that each view has cost its writers since the server started.
 *
 * Writers take no lock for this.  A view has one of a few slots that its key
 * hashes to, and takes the one that has been idle longest if none is its own;
 * which is also how dropped views are forgotten.
 */
#include "postgres.h"

#include "base/toll.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/shmem.h"

#define NUM_SLOTS 8192
#define NUM_CANDIDATES 8

typedef struct Toll
{
	pg_atomic_uint64 key;
	pg_atomic_uint64 blocks;
	pg_atomic_uint64 nanoseconds;
	pg_atomic_uint64 last_used;
} Toll;

static Toll *tolls = NULL;

void
toll_request_memory(void)
{
	RequestAddinShmemSpace(NUM_SLOTS * sizeof(Toll));
}

void
toll_attach_memory(void)
{
	bool found;

	tolls = ShmemInitStruct("matview_ch tolls", NUM_SLOTS * sizeof(Toll), &found);
	for (int i = 0; !found && i < NUM_SLOTS; i++)
	{
		pg_atomic_init_u64(&tolls[i].key, 0);
		pg_atomic_init_u64(&tolls[i].blocks, 0);
		pg_atomic_init_u64(&tolls[i].nanoseconds, 0);
		pg_atomic_init_u64(&tolls[i].last_used, 0);
	}
}

static Toll *
find(Oid relid, bool claims)
{
	uint64 key = (uint64) MyDatabaseId << 32 | relid;
	uint32 hash = murmurhash32(relid ^ murmurhash32(MyDatabaseId));
	Toll *idlest = NULL;

	for (int i = 0; i < NUM_CANDIDATES; i++)
	{
		Toll *toll = &tolls[(hash + i) % NUM_SLOTS];

		if (pg_atomic_read_u64(&toll->key) == key)
			return toll;
		if (idlest == NULL ||
			pg_atomic_read_u64(&toll->last_used) < pg_atomic_read_u64(&idlest->last_used))
			idlest = toll;
	}
	if (!claims)
		return NULL;
	pg_atomic_write_u64(&idlest->blocks, 0);
	pg_atomic_write_u64(&idlest->nanoseconds, 0);
	pg_atomic_write_u64(&idlest->key, key);
	return idlest;
}

void
toll_add(Oid relid, instr_time start)
{
	instr_time time;
	Toll *toll;

	if (tolls == NULL)
		return;
	toll = find(relid, true);
	INSTR_TIME_SET_CURRENT(time);
	pg_atomic_write_u64(&toll->last_used, INSTR_TIME_GET_MICROSEC(time));
	INSTR_TIME_SUBTRACT(time, start);
	pg_atomic_fetch_add_u64(&toll->blocks, 1);
	pg_atomic_fetch_add_u64(&toll->nanoseconds, (int64) (INSTR_TIME_GET_DOUBLE(time) * 1e9));
}

bool
toll_read(Oid relid, int64 *blocks, double *milliseconds)
{
	Toll *toll = tolls ? find(relid, false) : NULL;

	*blocks = toll ? (int64) pg_atomic_read_u64(&toll->blocks) : 0;
	*milliseconds = toll ? (double) pg_atomic_read_u64(&toll->nanoseconds) / 1e6 : 0;
	return tolls != NULL;
}
