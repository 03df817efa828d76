/*
 * agenda.c
 *    A scheduler's list of the jobs in its database, with their due times.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "base/settings.h"
#include "refreshable/outlook.h"
#include "worker/agenda.h"
#include "worker/pool.h"
#include "worker/process.h"

/* The first and the longest pause after each kind of setback. */
#define BUSY_MS 10, 1000
#define FAILED_MS 500, 60000
#define SWOLLEN_MS 1000, 30000

#define RESTORE_POLL_MS 200

/* Expiry takes at most this share of the time, and less where nothing has changed for long. */
#define EXPIRY_PAUSE_PER_SEARCH 50
#define QUIET_TIME_PER_EXPIRY 10
#define MAX_QUIET_PAUSE (5 * USECS_PER_MINUTE)

typedef struct Task
{
	bool applies;
	TimestampTz due;
	TimestampTz not_before;
	int setbacks;
} Task;

typedef struct Entry
{
	Oid relid;
	Oid owner;
	TransactionId version; /* of the definition */
	Task tasks[NUM_JOB_KINDS];
	int swollen_looks;

	/* Its jobs share a lock, so only one runs at a time. */
	bool running;
	JobKind running_kind;

	bool stale; /* the refresh's due time must be worked out again */
	bool restoring;
	RelationSet *upstreams;
} Entry;

/* In order of relid. */
static Entry *entries = NULL;
static int nentries = 0;

static RelationSet urgent_before_load;

#define FOR_EACH_ENTRY(entry) for (Entry *entry = entries; entry < entries + nentries; entry++)

static int
compare_relid(const void *relid, const void *entry)
{
	Oid first = *(const Oid *) relid;
	Oid second = ((const Entry *) entry)->relid;

	return (first > second) - (first < second);
}

static Entry *
find_entry(Oid relid)
{
	return nentries ? bsearch(&relid, entries, nentries, sizeof(Entry), compare_relid) : NULL;
}

static void
forget_upstreams(Entry *entry)
{
	if (entry->upstreams != NULL)
		pfree(entry->upstreams);
	entry->upstreams = NULL;
}

static Entry
load_entry(const Definition *def, Mailbox *box)
{
	const Entry *old = find_entry(def->relid);
	Entry entry = old ? *old : (Entry){.relid = def->relid};
	bool changed = entry.version != def->version || entry.owner != def->owner;

	entry.owner = def->owner;
	entry.version = def->version;
	for (JobKind kind = 0; kind < NUM_JOB_KINDS; kind++)
	{
		Task *task = &entry.tasks[kind];

		task->applies = job_applies(def, kind);
		if (old == NULL || !task->applies)
			task->due = TIME_NEVER;
		if (changed)
			task->not_before = task->setbacks = 0;
	}

	entry.stale = entry.tasks[JOB_REFRESH].applies;
	if (entry.tasks[JOB_EXPIRE].applies)
		entry.tasks[JOB_EXPIRE].due = GetCurrentTimestamp();
	if (entry.tasks[JOB_MERGE].applies && changed && entries != NULL)
		mailbox_post_relations(box, MAIL_WRITTEN, RELSET_WORD(def->relid), RELSET_BIT(def->relid));
	return entry;
}

void
agenda_load(Mailbox *box)
{
	Entry *loaded;
	List *defs;

	FOR_EACH_ENTRY (entry)
		forget_upstreams(entry);

	process_begin_transaction();
	defs = process_has_extension() ? definition_list() : NIL;
	loaded = MemoryContextAlloc(TopMemoryContext, sizeof(Entry) * list_length(defs));
	foreach_ptr (Definition, def, defs)
		loaded[foreach_current_index(def)] = load_entry(def, box);

	if (entries != NULL)
		pfree(entries);
	entries = loaded;
	nentries = list_length(defs);
	process_commit();

	agenda_note_urgent(&urgent_before_load, false);
	urgent_before_load = (RelationSet){0};
}

bool
agenda_is_empty(void)
{
	return nentries == 0;
}

void
agenda_note_written(const RelationSet *set, TimestampTz due)
{
	FOR_EACH_ENTRY (entry)
	{
		Task *merge = &entry->tasks[JOB_MERGE];

		if (merge->applies && relation_set_contains(set, entry->relid))
			merge->due = Min(merge->due, due);
	}
}

void
agenda_note_urgent(const RelationSet *set, bool load_pending)
{
	for (int word = 0; load_pending && word < RELSET_WORDS; word++)
		urgent_before_load.words[word] |= set->words[word];

	agenda_note_written(set, GetCurrentTimestamp());
	FOR_EACH_ENTRY (entry)
	{
		if (relation_set_contains(set, entry->relid))
		{
			entry->tasks[JOB_REFRESH].not_before = entry->tasks[JOB_MERGE].not_before = 0;
			entry->stale = entry->tasks[JOB_REFRESH].applies;
		}
		else if (entry->upstreams != NULL && relation_sets_overlap(set, entry->upstreams))
			entry->stale = true;
	}
}

/*
 * Nothing tells us when a row will expire.  But one that has outlived a long
 * quiet spell has a long life, and can outlive it by a little more.
 */
static void
plan_expiry(Task *expiry, const JobReport *report, TimestampTz now)
{
	/* It is on hold.  The end of that makes it due, and may have come while the job ran. */
	if (report->result == JOB_IDLE)
		return;

	expiry->not_before = Max(TimestampTzPlusMilliseconds(now, setting_expiry_interval),
							 now + report->duration_us * EXPIRY_PAUSE_PER_SEARCH);
	expiry->due = now + Min(report->quiet_us / QUIET_TIME_PER_EXPIRY, MAX_QUIET_PAUSE);
}

static void
note_success(Entry *entry, JobKind kind, const JobReport *report, TimestampTz now)
{
	Task *merge = &entry->tasks[JOB_MERGE];
	Task *expiry = &entry->tasks[JOB_EXPIRE];

	entry->tasks[kind].setbacks = 0;
	if (report->result == JOB_MORE)
		entry->tasks[kind].due = now;
	else if (kind == JOB_EXPIRE && expiry->applies)
		plan_expiry(expiry, report, now);
	else if (kind == JOB_MERGE) /* one that runs a whole query each time leaves others their turn */
		merge->not_before = now + report->duration_us;
	if (kind == JOB_MERGE && report->rows > 0 && expiry->applies)
		expiry->due = Min(expiry->due, now);

	/* A merge with no rows to take still tidies. */
	if (report->rows > 0)
		entry->swollen_looks = 0;
	if (report->swollen)
	{
		TimestampTz again = process_back_off(SWOLLEN_MS, &entry->swollen_looks);

		if (merge->applies)
			again =
				Max(again, TimestampTzPlusMilliseconds(now, 2 * (int64) setting_merge_interval));
		merge->due = Min(merge->due, again);
	}
}

static void
note_report(Entry *entry, const JobReport *report)
{
	Task *task = &entry->tasks[entry->running_kind];
	TimestampTz now = GetCurrentTimestamp();

	entry->running = false;
	entry->stale = entry->tasks[JOB_REFRESH].applies;
	if (report->result != JOB_BUSY && report->result != JOB_FAILED)
	{
		note_success(entry, entry->running_kind, report, now);
		return;
	}
	task->due = Min(task->due, now);
	task->not_before = report->result == JOB_BUSY ? process_back_off(BUSY_MS, &task->setbacks)
												  : process_back_off(FAILED_MS, &task->setbacks);
}

void
agenda_note_started(Job job)
{
	Entry *entry = find_entry(job.relid);

	entry->running = true;
	entry->running_kind = job.kind;
	entry->tasks[job.kind].due = TIME_NEVER;
}

bool
agenda_note_assignments(List *assignments)
{
	List *running = NIL;

	/* Some may be those of an earlier scheduler. */
	foreach_ptr (const Assignment, assignment, assignments)
	{
		Entry *entry = find_entry(assignment->job.relid);

		if (!assignment->finished)
			running = lappend_oid(running, assignment->job.relid);
		if (entry == NULL)
			continue;
		entry->running = true;
		entry->running_kind = assignment->job.kind;
		if (assignment->finished)
			note_report(entry, &assignment->report);
	}

	/* A runner has died. */
	FOR_EACH_ENTRY (entry)
		if (entry->running && !list_member_oid(running, entry->relid))
			note_report(entry, &(JobReport){JOB_FAILED});
	return running != NIL;
}

static void
assess(Entry *entry)
{
	Definition *def = process_has_extension() ? definition_find(entry->relid) : NULL;
	Task *refresh = &entry->tasks[JOB_REFRESH];
	TimestampTz now = calendar_now();
	Outlook *outlook;

	entry->stale = entry->restoring = false;
	refresh->due = TIME_NEVER;
	forget_upstreams(entry);
	if (def == NULL || def->kind != KIND_REFRESHABLE)
		return;

	outlook = outlook_of(def, now);
	entry->restoring = outlook->hold == HOLD_RESTORING;
	refresh->due = outlook_next_start(outlook);
	if (outlook->unsaved && outlook->hold == HOLD_NONE)
		refresh->due = Min(refresh->due, now);
	if (refresh->due != TIME_NEVER)
		refresh->due = Max(refresh->due, MIN_TIMESTAMP) - setting_clock_offset * USECS_PER_SEC;

	if (outlook->upstream_relids != NIL)
		entry->upstreams = MemoryContextAllocZero(TopMemoryContext, sizeof(RelationSet));
	foreach_oid (upstream, outlook->upstream_relids)
		relation_set_add(entry->upstreams, upstream);
}

TimestampTz
agenda_assess(void)
{
	static TimestampTz next_poll = 0;
	TimestampTz now = GetCurrentTimestamp();
	bool polling = now >= next_poll;
	bool in_transaction = false;
	bool restoring = false;

	if (polling)
		next_poll = TimestampTzPlusMilliseconds(now, RESTORE_POLL_MS);
	FOR_EACH_ENTRY (entry)
	{
		if (!entry->running && (entry->stale || (entry->restoring && polling)))
		{
			if (!in_transaction)
				process_begin_transaction();
			in_transaction = true;
			assess(entry);
		}
		restoring |= entry->restoring;
	}
	if (in_transaction)
		process_commit();
	return restoring ? next_poll : TIME_NEVER;
}

TimestampTz
agenda_first(Lane lane, Job *job)
{
	TimestampTz first = TIME_NEVER;

	FOR_EACH_ENTRY (entry)
		for (JobKind kind = 0; kind < NUM_JOB_KINDS && !entry->running; kind++)
		{
			TimestampTz due = Max(entry->tasks[kind].due, entry->tasks[kind].not_before);

			if (job_lane(kind) == lane && due < first)
			{
				first = due;
				*job = (Job){kind, entry->relid, entry->owner};
			}
		}
	return first;
}

TimestampTz
agenda_hand_back(Mailbox *box)
{
	TimestampTz first = TIME_NEVER;

	FOR_EACH_ENTRY (entry)
	{
		const Task *merge = &entry->tasks[JOB_MERGE];

		if (!merge->applies || (merge->due == TIME_NEVER && !entry->running))
			continue;
		mailbox_post_relations(box, MAIL_WRITTEN, RELSET_WORD(entry->relid),
							   RELSET_BIT(entry->relid));
		first = Min(first, Max(merge->due, merge->not_before));
	}
	return first;
}
