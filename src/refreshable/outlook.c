/*
 * outlook.c
 *    What a view's run state says should happen to it next.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "base/foreach.h"
#include "definition/run_lock.h"
#include "definition/subscribed.h"
#include "refreshable/outlook.h"
#include "refreshable/refresh.h"

Hold
outlook_hold(const Definition *def)
{
	if (run_lock_is_restoring(def->owner))
		return HOLD_RESTORING;
	return definition_is_subscribed(def) ? HOLD_SUBSCRIBED : HOLD_NONE;
}

Clause *
outlook_clause(const Definition *def)
{
	return clause_parse_stored(definition_option(def, "refresh"));
}

Definition *
outlook_find_upstream(const RangeVar *name)
{
	Definition *def;

	if (name->schemaname == NULL)
		return NULL;
	def = definition_find(
		get_relname_relid(name->relname, get_namespace_oid(name->schemaname, true)));
	return def != NULL && def->kind == KIND_REFRESHABLE ? def : NULL;
}

/*
 * A view restored without its run state refreshes at once if that does no harm,
 * and else waits for its next slot.  Returns false for such a view.
 */
static bool
load_position(const Definition *def, Standing *standing, TimestampTz now)
{
	const Clause *clause = standing->clause;

	if (run_position_load(def, &standing->position))
		return true;
	position_begin(standing, clause && !clause->append && clause->cadence != CADENCE_MANUAL, now);
	return false;
}

static void
load_upstreams(Outlook *outlook, TimestampTz now)
{
	foreach_ptr (RangeVar, name, outlook->standing.clause->depends_on)
	{
		Definition *def = outlook_find_upstream(name);
		Standing *upstream = palloc0(sizeof(Standing));

		if (def == NULL || (upstream->clause = outlook_clause(def)) == NULL)
		{
			outlook->missing = name;
			continue;
		}
		(void) load_position(def, upstream, now);
		outlook->standing.upstreams = lappend(outlook->standing.upstreams, upstream);
		outlook->upstream_relids = lappend_oid(outlook->upstream_relids, def->relid);
	}
}

static Hold
refresh_hold(const Definition *def, const Clause *clause)
{
	if (clause == NULL)
		return HOLD_BAD_CLAUSE;
	if (run_command_since(def, COMMAND_STOP) != TIME_NEVER)
		return HOLD_STOPPED;
	return refresh_is_attached(def) ? outlook_hold(def) : HOLD_DETACHED;
}

Outlook *
outlook_of(const Definition *def, TimestampTz now)
{
	Outlook *outlook = palloc0(sizeof(Outlook));
	Standing *standing = &outlook->standing;

	standing->clause = outlook_clause(def);
	outlook->hold = refresh_hold(def, standing->clause);
	outlook->requested = run_command_since(def, COMMAND_REFRESH);
	if (standing->clause != NULL)
		load_upstreams(outlook, now);
	outlook->adopted = outlook->unsaved = !load_position(def, standing, now);

	outlook->due = (Due){TIME_NEVER, false};
	if (standing->clause != NULL)
		outlook->due = position_due(standing, now);

	/* A retry waits for nothing. */
	if (outlook->missing != NULL && standing->position.retry == 0)
	{
		outlook->due.blocked = true;
		if (!calendar_has_slots(standing->clause))
			outlook->due.time = TIME_NEVER;
	}
	else if (outlook->due.time > now && outlook->due.time != TIME_NEVER)
		outlook->unsaved |= position_note_fresh(standing);
	return outlook;
}

TimestampTz
outlook_next_start(const Outlook *outlook)
{
	if (outlook->hold != HOLD_NONE)
		return TIME_NEVER;
	return Min(outlook->requested, outlook->due.blocked ? TIME_NEVER : outlook->due.time);
}

TimestampTz
outlook_unmet_since(const Outlook *outlook)
{
	return Min(outlook->standing.position.unmet_since, outlook->due.time);
}
