/*
 * storage.c
 *    A table's engine, from its definition and from what its comment adds.
 *
 * PARTITION BY makes no partitions.  Its parts follow the sorting key among the
 * definition's keys, which keeps their rows from merging.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dialect/query/storage.h"

/* The first of each kind is its usual name. */
static const ChEngineName engine_names[] = {
	{"MergeTree", ENGINE_PLAIN},
	{"SummingMergeTree", ENGINE_SUMMING, 1},
	{"AggregatingMergeTree", ENGINE_AGGREGATING},
	{"ReplacingMergeTree", ENGINE_REPLACING, 2},
	{"CoalescingMergeTree", ENGINE_AGGREGATING},
	{"CollapsingMergeTree", ENGINE_PLAIN, 1},
	{"VersionedCollapsingMergeTree", ENGINE_PLAIN, 2},
	{"EmbeddedRocksDB", ENGINE_REPLACING},
	{"Null", ENGINE_NULL},
	{"Memory", ENGINE_PLAIN},
	{"Log", ENGINE_PLAIN},
	{"TinyLog", ENGINE_PLAIN},
	{"StripeLog", ENGINE_PLAIN},
	{"Set", ENGINE_PLAIN},
	{"Join", ENGINE_PLAIN, CH_MAX_COLUMNS},
	{"Distributed", ENGINE_PLAIN, 5, .name_argument = 3},
	{"Buffer", ENGINE_PLAIN, 12, .name_argument = 2},
	{"Merge", ENGINE_PLAIN, 2, .name_argument = 2},
	{"Dictionary", ENGINE_PLAIN, 2, .name_argument = 1},
};

const ChEngineName *
ch_find_engine(const ChEngine *engine)
{
	for (int i = 0; i < lengthof(engine_names); i++)
	{
		if (strcmp(engine->name, engine_names[i].name) != 0)
			continue;
		if (list_length(engine->args) > engine_names[i].max_args)
			ch_error(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
					 "engine %s has too many arguments", engine->name);
		return &engine_names[i];
	}
	ch_refuse(engine->spot, psprintf("engine \"%s\"", engine->name),
			  "Insert the rows into a MergeTree or Null table.");
}

const char *
ch_engine_name(EngineKind kind)
{
	for (int i = 0; i < lengthof(engine_names); i++)
	{
		if (engine_names[i].kind == kind)
			return engine_names[i].name;
	}
	return NULL;
}

List *
ch_sorting_key(const ChEngine *engine)
{
	return ch_key_parts(engine->order_by ? engine->order_by : engine->primary_key);
}

/* The parts of PARTITION BY that can tell apart rows of one sorting key. */
List *
ch_dividing_key(const ChEngine *engine)
{
	List *sorting = ch_sorting_key(engine);
	List *parts = NIL;

	foreach_ptr (ChNode, item, ch_key_parts(engine->partition_by))
	{
		bool divides = false;

		CHECK_FOR_INTERRUPTS();
		foreach_ptr (ChNode, name, ch_names_in(item))
			divides |= !ch_has_name(sorting, ch_dotted_name(name));
		foreach_ptr (ChNode, node, sorting)
			divides &= !ch_spots_read_alike(node->spot, item->spot);
		if (divides)
			parts = lappend(parts, item);
	}
	return parts;
}

/* Without keys, a constant by which to group. */
char *
ch_keys_sql(List *keys)
{
	List *texts = NIL;

	foreach_ptr (ChKey, key, keys)
		texts = lappend(texts, (char *) key->sql);
	return keys ? sql_join(texts, ", ") : "0::bigint";
}

static void
load_merging(ChTable *table, const Definition *def)
{
	Engine *engine = engine_load(def);
	EngineRequest *request = engine_request(def, engine);
	ListCell *cell;

	*table->merging = (ChMerging){NIL, request->version, request->is_deleted, request->ttl,
								  engine->drops_zero_rows};
	foreach (cell, engine->keys)
	{
		ChKey *key = palloc0(sizeof(ChKey));

		key->sql = sql_expression_text(lfirst(cell), def->relid, NULL);
		if (IsA(lfirst(cell), Var))
			key->column = get_attname(def->relid, lfirst_node(Var, cell)->varattno, false);
		table->merging->keys = lappend(table->merging->keys, key);
	}
	foreach_ptr (ChColumn, column, table->columns)
	{
		AttrNumber attnum = get_attnum(def->relid, column->name);
		const EngineColumn *stored = attnum > 0 ? &engine->columns[attnum - 1] : NULL;

		if (stored &&
			(stored->role == ROLE_SUMMED || stored->role == ROLE_COMBINED ||
			 (stored->role == ROLE_STATE && stored->expr && ((Aggref *) stored->expr)->aggorder)))
			column->rule = stored->expr ? sql_expression_text(stored->expr, def->relid, NULL)
										: psprintf("sum(%s)", quote_identifier(column->name));
	}
}

/* Few statements need this, so it is not loaded with the table. */
ChMerging *
ch_merging(ChScript *script, ChTable *table)
{
	if (!table->merging)
	{
		MemoryContext outer = MemoryContextSwitchTo(script->context);
		Definition *def = OidIsValid(table->relid) ? definition_find(table->relid) : NULL;

		table->merging = palloc0(sizeof(ChMerging));
		if (def && def->kind == KIND_STATE_TABLE)
			load_merging(table, def);
		MemoryContextSwitchTo(outer);
	}
	return table->merging;
}

static ChNode *
foreign_node(const char *sql)
{
	return ch_make_node(NODE_FOREIGN, NULL, NIL, ch_spot_of(sql));
}

static ChNode *
name_node(const char *name)
{
	return ch_make_node(NODE_NAME, name, NIL, ch_spot_of(ch_readable_name(name)));
}

static ChNode *
key_node(List *keys)
{
	List *parts = NIL;
	List *texts = NIL;

	foreach_ptr (ChKey, key, keys)
	{
		parts = lappend(parts, key->column ? name_node(key->column) : foreign_node(key->sql));
		texts = lappend(texts, ch_spot_text(((ChNode *) llast(parts))->spot));
	}
	if (list_length(parts) == 1)
		return linitial(parts);
	return ch_make_node(NODE_TUPLE, NULL, parts,
						ch_spot_of(keys ? psprintf("(%s)", sql_join(texts, ", ")) : "tuple()"));
}

ChEngine *
ch_engine_clause(ChScript *script, ChTable *table)
{
	const ChMerging *merging;
	ChEngine *clause;
	EngineKind named;

	if (!table->engine || !table->engine->name)
		return NULL;
	merging = ch_merging(script, table);
	clause = ch_copy(table->engine);

	/* The name stands if it is one that ch_emit_engine() could have given this kind. */
	named = ch_find_engine(clause)->kind;
	if (named != table->engine_kind &&
		!(named == ENGINE_SUMMING && table->engine_kind == ENGINE_AGGREGATING) &&
		!(ch_kind_combines(named) && !ch_merges(table) && !ch_sorting_key(clause)))
	{
		clause->name = ch_engine_name(table->engine_kind);
		clause->args = NIL;
	}
	if (table->engine_kind == ENGINE_REPLACING)
		clause->args = merging->version ? list_make1(name_node(merging->version)) : NIL;
	if (merging->version && merging->is_deleted)
		clause->args = lappend(clause->args, name_node(merging->is_deleted));
	if (!clause->order_by && !clause->primary_key && (merging->keys || ch_merges(table)))
		clause->order_by = key_node(merging->keys);
	if (!merging->ttl || !clause->ttl)
		clause->ttl = merging->ttl ? foreign_node(merging->ttl) : NULL;
	return clause;
}
