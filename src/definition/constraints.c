/*
 * constraints.c
 *    The constraints of a target that bear on how it may be written.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/owner.h"
#include "base/sql.h"
#include "definition/constraints.h"

static int
count_triggers(Relation rel)
{
	return rel->trigdesc ? rel->trigdesc->numtriggers : 0;
}

Oid
constraints_referenced_index(List *tables)
{
	Oid index = InvalidOid;
	ListCell *cell;

	foreach (cell, tables)
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);

		for (int i = 0; i < count_triggers(table) && !OidIsValid(index); i++)
			if (RI_FKey_trigger_type(table->trigdesc->triggers[i].tgfoid) == RI_TRIGGER_PK)
				index = table->trigdesc->triggers[i].tgconstrindid;
		table_close(table, NoLock);
	}
	return index;
}

static List *
deferrable_constraints(Relation target, bool only_initially_deferred)
{
	List *constraints = NIL;

	for (int i = 0; i < count_triggers(target); i++)
	{
		Trigger *trigger = &target->trigdesc->triggers[i];

		if (only_initially_deferred ? trigger->tginitdeferred : trigger->tgdeferrable)
			constraints = list_append_unique_oid(constraints, trigger->tgconstraint);
	}
	return constraints;
}

bool
constraints_are_deferrable(Relation target)
{
	return deferrable_constraints(target, false) != NIL;
}

static void
set_mode(List *constraints, const char *mode)
{
	ListCell *cell;

	foreach (cell, constraints)
	{
		HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_constraint constraint;
		char *name;

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for constraint %u", lfirst_oid(cell));
		constraint = (Form_pg_constraint) GETSTRUCT(tuple);
		name = quote_qualified_identifier(get_namespace_name(constraint->connamespace),
										  NameStr(constraint->conname));
		ReleaseSysCache(tuple);
		sql_run("SET CONSTRAINTS %s %s", name, mode);
	}
}

/* Would making its constraints immediate set off checks that were queued before? */
static bool
has_pending_checks(Relation target)
{
	List *tables = NIL;

	for (int i = 0; i < count_triggers(target); i++)
	{
		Trigger *trigger = &target->trigdesc->triggers[i];

		if (!trigger->tgdeferrable)
			continue;
		tables = list_append_unique_oid(tables, RelationGetRelid(target));
		if (OidIsValid(trigger->tgconstrrelid))
			tables = list_append_unique_oid(tables, trigger->tgconstrrelid);
	}
	foreach_oid (table, tables)
	{
		foreach_oid (member, find_all_inheritors(table, NoLock, NULL))
			if (AfterTriggerPendingOnRel(member))
				return true;
	}
	return false;
}

void
constraints_make_immediate(Relation target)
{
	set_mode(deferrable_constraints(target, false), "IMMEDIATE");
}

void
constraints_begin_job(Relation target)
{
	if (!has_pending_checks(target) || !owner_allow_deferring())
		constraints_make_immediate(target);
}

void
constraints_defer_again(Relation target)
{
	set_mode(deferrable_constraints(target, true), "DEFERRED");
}

List *
constraints_checked_columns(Oid table)
{
	Relation rel = relation_open(table, AccessShareLock);
	TupleConstr *constraints = RelationGetDescr(rel)->constr;
	List *names = NIL;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		foreach_node (Var, var, pull_vars_of_level(stringToNode(constraints->check[i].ccbin), 0))
			if (var->varattno > 0)
				names =
					list_append_unique(names, makeString(get_attname(table, var->varattno, false)));
	relation_close(rel, NoLock);
	return names;
}
