/*
 * script.c
 *    Goes through a script, a statement at a time.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "row_format.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "dialect/query/query_settings.h"
#include "dialect/runtime/scalar.h"
#include "dialect/statement/script.h"
#include "dialect/statement/translators.h"

/* A statement may expand to this much SQL, counted at each level of its expressions. */
#define BASE_ALLOWANCE (32 * 1024 * 1024)
#define ALLOWANCE_PER_BYTE 16

/* Those that change no definition leave nothing for later statements to remember. */
static const struct
{
	ChTranslator *translate;
	bool is_passing;
} translators[] = {
	[STATEMENT_SELECT] = {ch_select, true},
	[STATEMENT_INSERT] = {ch_insert, true},
	[STATEMENT_DELETE] = {ch_delete, true},
	[STATEMENT_TRUNCATE] = {ch_truncate, true},
	[STATEMENT_OPTIMIZE] = {ch_optimize, true},
	[STATEMENT_CREATE_DATABASE] = {ch_create_database},
	[STATEMENT_DROP_DATABASE] = {ch_drop_database},
	[STATEMENT_USE] = {ch_use},
	[STATEMENT_SET] = {ch_set, true},
	[STATEMENT_CREATE_TABLE] = {ch_create_table},
	[STATEMENT_CREATE_VIEW] = {ch_create_view},
	[STATEMENT_CREATE_MATERIALIZED_VIEW] = {ch_create_materialized_view},
	[STATEMENT_CREATE_DICTIONARY] = {ch_create_dictionary},
	[STATEMENT_CREATE_FUNCTION] = {ch_create_function},
	[STATEMENT_DROP_FUNCTION] = {ch_drop_function},
	[STATEMENT_DROP] = {ch_drop},
	[STATEMENT_DETACH] = {ch_attachment},
	[STATEMENT_ATTACH] = {ch_attachment},
	[STATEMENT_RENAME] = {ch_rename},
	[STATEMENT_EXCHANGE] = {ch_exchange},
	[STATEMENT_SHOW_CREATE] = {ch_show_create, true},
	[STATEMENT_SHOW_TABLES] = {ch_show_tables, true},
	[STATEMENT_DESCRIBE] = {ch_describe, true},
	[STATEMENT_EXISTS] = {ch_exists, true},
	[STATEMENT_SYSTEM] = {ch_system, true},
	[STATEMENT_SYSTEM_MERGES] = {ch_system_merges, true},
	[STATEMENT_ADD_COLUMN] = {ch_add_column},
	[STATEMENT_DROP_COLUMN] = {ch_drop_column},
	[STATEMENT_MODIFY_COLUMN] = {ch_modify_column},
	[STATEMENT_RENAME_COLUMN] = {ch_rename_column},
	[STATEMENT_MATERIALIZE_COLUMN] = {ch_materialize_column, true},
	[STATEMENT_CLEAR_COLUMN] = {ch_clear_column, true},
	[STATEMENT_ADD_CONSTRAINT] = {ch_add_constraint, true},
	[STATEMENT_DROP_CONSTRAINT] = {ch_drop_constraint, true},
	[STATEMENT_UPDATE] = {ch_update, true},
	[STATEMENT_DROP_PARTITION] = {ch_drop_partition, true},
	[STATEMENT_COPY_PARTITION] = {ch_copy_partition, true},
	[STATEMENT_MODIFY_TTL] = {ch_modify_ttl},
	[STATEMENT_MODIFY_ORDER_BY] = {ch_modify_order_by},
	[STATEMENT_MODIFY_QUERY] = {ch_modify_query},
	[STATEMENT_MODIFY_REFRESH] = {ch_modify_refresh},
	[STATEMENT_IGNORED] = {NULL, true},
};

typedef struct Walk
{
	ChScript script;
	const char *text;
	int counted; /* the offset up to which `line` counts */
	int line;
	bool is_outdated; /* the database lacks functions that this library calls */

	/* Takes each step. */
	void (*take)(struct Walk *walk, const ChStep *step);
	StringInfoData out;
	ChLineCallback callback;
	void *callback_arg;
	const ChStatement *statement;
	const ChStep *step;
	const ChFormat *format;
	MemoryContext row_context;
} Walk;

static void
report_statement(void *arg)
{
	const Walk *walk = arg;

	if (walk->is_outdated && geterrcode() == ERRCODE_UNDEFINED_FUNCTION)
		errhint("Run ALTER EXTENSION matview_ch UPDATE.");
	errcontext("ClickHouse statement at line %d", walk->line);
}

static void
translate_statement(Walk *walk, const ChStatement *statement)
{
	ErrorContextCallback context = {error_context_stack, report_statement, walk};
	ChScript *script = &walk->script;

	for (; walk->counted < statement->spot.start; walk->counted++)
		walk->line += walk->text[walk->counted] == '\n';

	/* Each statement has its own now(), by which rows of one script are often told apart. */
	if (script->is_running)
	{
		SetCurrentStatementStartTimestamp();
		*script = (ChScript){.is_running = true,
							 .parameters = script->parameters,
							 .settings = ch_session_settings(),
							 .context = CurrentMemoryContext};
	}
	script->steps = script->released = script->narrow = NIL;
	script->allowance =
		BASE_ALLOWANCE + (int64) ALLOWANCE_PER_BYTE * (statement->spot.end - statement->spot.start);

	walk->statement = statement;
	error_context_stack = &context;
	if (translators[statement->kind].translate && !ch_ignores_alter(script, statement))
		translators[statement->kind].translate(script, statement);
	foreach_ptr (ChStep, step, script->steps)
		walk->take(walk, step);
	error_context_stack = context.previous;
}

/* Returns whether later statements need anything that this one allocated. */
static bool
walk_statement(Walk *walk, int *offset)
{
	ChScript *script = &walk->script;
	List *statements = ch_parse_statement(walk->text, offset, script->parameters);
	bool is_passing = true;

	foreach_ptr (ChStatement, statement, statements)
		is_passing &= script->is_running || translators[statement->kind].is_passing;
	foreach_ptr (ChStatement, statement, statements)
		translate_statement(walk, statement);
	return !is_passing;
}

/* `json` is an object, or NULL. */
static List *
read_parameters(const char *json)
{
	List *parameters = NIL;
	List *names = NIL;
	List *values;

	if (json)
		ch_take_json_members(&json, json + strlen(json), &names, &values);
	foreach_ptr (char, name, names)
	{
		const char *value = list_nth(values, foreach_current_index(name));

		parameters = lappend(
			parameters,
			ch_copy(&(ChParameter){name, value, *value == '"' ? ch_json_string(value) : NULL}));
	}
	return parameters;
}

static void
check_size(const char *text)
{
	if (strlen(text) > (size_t) CH_MAX_SCRIPT_MB * 1024 * 1024)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("script is larger than %d MB", CH_MAX_SCRIPT_MB),
				errhint("Split it, or load the rows with COPY."));
}

static void
walk_script(Walk *walk, const char *text)
{
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext context = NULL;
	int offset = 0;

	check_size(text);
	walk->text = text;
	walk->line = 1;
	walk->script.settings = ch_session_settings();
	walk->script.context = outer;
	initStringInfo(&walk->out);
	while (text[offset] != '\0')
	{
		bool is_needed;

		if (!context)
			context =
				AllocSetContextCreate(outer, "matview_ch statement", ALLOCSET_START_SMALL_SIZES);
		MemoryContextSwitchTo(context);
		is_needed = walk_statement(walk, &offset);
		MemoryContextSwitchTo(outer);
		if (is_needed)
			context = NULL;
		else
			MemoryContextReset(context);
	}
}

static void
print_step(Walk *walk, const ChStep *step)
{
	appendStringInfoString(&walk->out, step->sql);
	appendStringInfoString(&walk->out, ";\n");
}

char *
ch_translate_script(const char *text, const char *parameters)
{
	Walk walk = {.script = {.parameters = read_parameters(parameters)}, .take = print_step};
	int nest_level = NewGUCNestLevel();

	walk_script(&walk, text);
	AtEOXact_GUC(true, nest_level);
	return walk.out.data;
}

/* The script's one query, with its columns cast to `columns`. */
char *
ch_translate_query(const char *text, const char *parameters, TupleDesc columns)
{
	ChScript script = {.parameters = read_parameters(parameters),
					   .settings = ch_session_settings(),
					   .context = CurrentMemoryContext,
					   .allowance = BASE_ALLOWANCE + (int64) ALLOWANCE_PER_BYTE * strlen(text)};
	const ChStatement *statement;
	List *statements;
	int offset = 0;
	ChRows *rows;

	check_size(text);
	statements = ch_parse_statement(text, &offset, script.parameters);
	statement = statements ? linitial(statements) : NULL;
	if (!statement || statement->kind != STATEMENT_SELECT || statement->format ||
		statement->totalled || ch_parse_statement(text, &offset, script.parameters) ||
		text[offset] != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("query must be one SELECT, without FORMAT or WITH TOTALS"),
				errhint("Use execute()."));
	ch_apply_settings(&script.settings, statement->settings);
	rows = ch_query(ch_scope_new(&script, statement->spot), statement->query);
	if (list_length(rows->fields) != columns->natts)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("query has %d columns, but the list after AS has %d",
					   list_length(rows->fields), columns->natts));
	foreach_ptr (ChField, field, rows->fields)
	{
		Form_pg_attribute column = TupleDescAttr(columns, foreach_current_index(field));

		ch_rows_replace(rows, field,
						ch_make(&ch_string, LEVEL_ATOM, "CAST(%v AS %s)",
								column->atttypid == BOOLOID && ch_is_integer(field->value->type)
									? ch_condition(NULL, field->value)
									: ch_exact(field->value),
								sql_type_name(column->atttypid, column->atttypmod)));
	}
	return (char *) ch_rows_sql(rows);
}

static void
send_line(Walk *walk, List *items)
{
	resetStringInfo(&walk->out);
	ch_write_row(&walk->out, walk->format, walk->step->names, items);
	if (walk->format->layout != LAYOUT_NULL)
		walk->callback(walk->out.data, walk->out.len, walk->callback_arg);
}

static void
send_row(TupleTableSlot *slot, void *arg)
{
	Walk *walk = arg;
	MemoryContext outer = MemoryContextSwitchTo(walk->row_context);
	List *items = NIL;

	slot_getallattrs(slot);
	for (int i = 0; i < list_length(walk->step->result); i++)
		items =
			lappend(items, ch_copy(&(ChItem){slot->tts_values[i], slot->tts_isnull[i],
											 TupleDescAttr(slot->tts_tupleDescriptor, i)->atttypid,
											 list_nth(walk->step->result, i)}));
	send_line(walk, items);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(walk->row_context);
}

static void
run_step(Walk *walk, const ChStep *step)
{
	SPIExecuteOptions options = {.dest = step->result ? sql_row_receiver(send_row, walk)
													  : None_Receiver};
	int result;

	walk->step = step;
	if (step->result)
	{
		walk->format = ch_find_format(walk->statement);
		for (int i = 0; i < (step->is_totals ? 0 : walk->format->header_lines); i++)
			send_line(walk, ch_header(walk->format, step, i));
		if (step->is_totals)
			send_line(walk, NIL);
	}
	SPI_connect();
	if ((result = SPI_execute_extended(step->sql, &options)) < 0)
		elog(ERROR, "could not run a translated statement: %s", SPI_result_code_string(result));
	SPI_finish();
}

void
ch_execute_script(const char *text, const char *parameters, ChLineCallback callback, void *arg)
{
	Walk walk = {.script = {.is_running = true, .parameters = read_parameters(parameters)},
				 .take = run_step,
				 .callback = callback,
				 .callback_arg = arg};

	walk.is_outdated = !sql_extension_is_updated();
	walk.row_context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch row", ALLOCSET_DEFAULT_SIZES);
	walk_script(&walk, text);
}
