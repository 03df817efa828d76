/*
 * parse_statement.c
 *    Parses a statement: tells its kind, and reads those that define nothing.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"

/* Each parses what follows its keyword, and returns the statement or several copies of it. */
typedef List *(*StatementParser)(ChParser *p, ChStatement *statement);

static const ChRefusal refused_statements[] = {
	{"EXPLAIN", "Put EXPLAIN before the query that matview_ch.translate() gives."},
	{"GRANT", "PostgreSQL has its own GRANT."},
	{"REVOKE", "PostgreSQL has its own REVOKE."},
	{"KILL", "PostgreSQL has pg_cancel_backend()."},
	{"BEGIN", "A script is one transaction already."},
	{"COMMIT", "A script is one transaction already."},
	{"ROLLBACK", "A script is one transaction already."},
	{"BACKUP", "PostgreSQL has pg_dump."},
	{"RESTORE", "PostgreSQL has pg_restore."},
	{"CHECK", NULL},
	{"UNDROP", NULL},
	{"WATCH", NULL},
	{NULL},
};

/* Refuses the statement by its first words. */
pg_noreturn static void
refuse_form(ChParser *p, const char *keyword)
{
	if (ch_peek(p, 0)->kind != TOKEN_WORD)
		ch_unexpected(p, "a keyword");
	ch_refuse(ch_here(p),
			  ch_peek(p, 1)->kind == TOKEN_WORD
				  ? psprintf("%s %s %s", keyword, ch_peek(p, 0)->text, ch_peek(p, 1)->text)
				  : psprintf("%s %s", keyword, ch_peek(p, 0)->text),
			  NULL);
}

static void
parse_subject(ChParser *p, ChStatement *statement)
{
	statement->is_optional |= ch_accept(p, "IF EXISTS") || ch_accept(p, "IF NOT EXISTS");
	statement->name = ch_parse_name(p);
	ch_skip_cluster(p);
}

static void
skip_sync(ChParser *p)
{
	ch_accept(p, "PERMANENTLY");
	if (!ch_accept(p, "SYNC"))
		ch_accept(p, "NO DELAY");
}

static List *
parse_insert(ChParser *p, ChStatement *statement)
{
	if (ch_at(p, "FUNCTION") || ch_at(p, "TABLE FUNCTION"))
		ch_refuse(ch_here(p), "INSERT INTO FUNCTION", "PostgreSQL has COPY ... TO.");
	if (ch_at(p, "TABLE") && ch_token_is_name(ch_peek(p, 1)) && !ch_at(p, "TABLE VALUES"))
		ch_take(p);
	statement->name = ch_parse_name(p);
	if (!ch_at_query(p) && !ch_accept(p, "( * )") && ch_accept(p, "("))
		statement->columns = ch_parse_column_names(p);
	if (ch_accept(p, "SETTINGS"))
		statement->settings = ch_parse_settings(p);

	if (ch_accept(p, "VALUES") || ch_accept(p, "FORMAT VALUES"))
	{
		do
		{
			statement->rows = lappend(statement->rows, ch_parse_row(p));
			ch_accept(p, ",");
		} while (ch_at(p, "("));
	}
	else if (ch_accept(p, "FORMAT"))
	{
		statement->format = ch_expect_name(p);
		statement->data = ch_here(p);
	}
	else if (ch_at(p, "FROM INFILE"))
		ch_refuse(ch_here(p), "INSERT FROM INFILE",
				  "Load the rows with COPY, which feeds the views as well.");
	else if (ch_at_query(p))
		statement->query = ch_parse_query(p);
	else
		ch_unexpected(p, "VALUES or SELECT");
	return list_make1(statement);
}

static List *
parse_delete(ChParser *p, ChStatement *statement)
{
	parse_subject(p, statement);
	ch_expect(p, "WHERE");
	statement->expr = ch_parse_expr(p);
	return list_make1(statement);
}

static List *
parse_update(ChParser *p, ChStatement *statement)
{
	parse_subject(p, statement);
	ch_expect(p, "SET");
	ch_parse_update(p, statement);
	return list_make1(statement);
}

static List *
parse_truncate(ChParser *p, ChStatement *statement)
{
	if (ch_at(p, "DATABASE") || ch_at(p, "ALL TABLES"))
		refuse_form(p, "TRUNCATE");
	ch_accept(p, "TABLE");
	parse_subject(p, statement);
	skip_sync(p);
	return list_make1(statement);
}

/* Merging more than the partition named is what a background merge may do at any time. */
static List *
parse_optimize(ChParser *p, ChStatement *statement)
{
	parse_subject(p, statement);
	if (ch_accept(p, "PARTITION ID") || ch_accept(p, "PARTITION"))
		statement->expr = ch_parse_expr(p);
	ch_accept(p, "FINAL");
	statement->cleans_up = ch_accept(p, "CLEANUP");
	statement->deduplicates = ch_accept(p, "DEDUPLICATE");
	if (statement->deduplicates && (statement->expr || ch_at(p, "BY")))
		ch_refuse(statement->spot, "DEDUPLICATE with PARTITION or BY", "Use a ReplacingMergeTree.");
	return list_make1(statement);
}

static List *
parse_create(ChParser *p, ChStatement *statement)
{
	ch_parse_create(p, statement);
	return list_make1(statement);
}

static List *
parse_replace(ChParser *p, ChStatement *statement)
{
	statement->or_replace = true;
	return parse_create(p, statement);
}

static List *
parse_alter(ChParser *p, ChStatement *statement)
{
	List *commands = NIL;

	if (!ch_accept(p, "TABLE"))
		refuse_form(p, "ALTER");
	parse_subject(p, statement);
	do
	{
		ChStatement *command = ch_copy(statement);
		bool in_parentheses = ch_accept(p, "(");

		ch_parse_alter_command(p, command);
		if (in_parentheses)
			ch_expect(p, ")");
		commands = lappend(commands, command);
	} while (ch_accept(p, ","));
	return commands;
}

static List *
parse_ignored(ChParser *p, ChStatement *statement)
{
	statement->kind = STATEMENT_IGNORED;
	ch_skip_item(p);
	return list_make1(statement);
}

/* TABLE and its like, where it says nothing that the name does not. */
static bool
skip_noun(ChParser *p)
{
	return ch_accept(p, "TABLE") || ch_accept(p, "VIEW") || ch_accept(p, "DICTIONARY");
}

static List *
parse_drop(ChParser *p, ChStatement *statement)
{
	List *drops = NIL;

	if (ch_accept(p, "DATABASE"))
		statement->kind = STATEMENT_DROP_DATABASE;
	else if (ch_accept(p, "FUNCTION"))
		statement->kind = STATEMENT_DROP_FUNCTION;
	else if (ch_accept(p, "VIEW") || ch_accept(p, "DICTIONARY"))
		statement->word = "VIEW";
	else if (ch_accept(p, "INDEX"))
		return parse_ignored(p, statement);
	else if (!ch_accept(p, "TABLE"))
		refuse_form(p, "DROP");
	do
	{
		parse_subject(p, statement);
		drops = lappend(drops, ch_copy(statement));
	} while (ch_accept(p, ","));
	skip_sync(p);
	return drops;
}

static List *
parse_attachment(ChParser *p, ChStatement *statement)
{
	if (!skip_noun(p))
		refuse_form(p, statement->kind == STATEMENT_DETACH ? "DETACH" : "ATTACH");
	parse_subject(p, statement);
	skip_sync(p);
	return list_make1(statement);
}

static List *
parse_rename(ChParser *p, ChStatement *statement)
{
	List *renames = NIL;

	if (statement->kind == STATEMENT_RENAME
			? !skip_noun(p)
			: !ch_accept(p, "TABLES") && !ch_accept(p, "DICTIONARIES"))
		refuse_form(p, statement->kind == STATEMENT_RENAME ? "RENAME" : "EXCHANGE");
	do
	{
		statement->is_optional = ch_accept(p, "IF EXISTS");
		statement->name = ch_parse_name(p);
		ch_expect(p, statement->kind == STATEMENT_RENAME ? "TO" : "AND");
		statement->other = ch_parse_name(p);
		renames = lappend(renames, ch_copy(statement));
	} while (ch_accept(p, ","));
	ch_skip_cluster(p);
	return renames;
}

static List *
parse_use(ChParser *p, ChStatement *statement)
{
	statement->name = ch_parse_name(p);
	return list_make1(statement);
}

static List *
parse_describe(ChParser *p, ChStatement *statement)
{
	skip_noun(p);
	if (statement->kind != STATEMENT_DESCRIBE || !ch_at_query(p))
		return parse_use(p, statement);
	statement->query = ch_parse_query(p);
	return list_make1(statement);
}

static List *
parse_set(ChParser *p, ChStatement *statement)
{
	statement->settings = ch_parse_settings(p);
	return list_make1(statement);
}

static List *
parse_show(ChParser *p, ChStatement *statement)
{
	if (ch_accept(p, "TABLES"))
	{
		statement->kind = STATEMENT_SHOW_TABLES;
		if (ch_accept(p, "FROM") || ch_accept(p, "IN"))
			statement->name = ch_parse_name(p);
		return list_make1(statement);
	}
	if (ch_at(p, "CREATE DATABASE") || !ch_accept(p, "CREATE"))
		refuse_form(p, "SHOW");
	return parse_describe(p, statement);
}

static List *
parse_system(ChParser *p, ChStatement *statement)
{
	static const char *const verbs[] = {"REFRESH", "WAIT", "CANCEL", "STOP", "PAUSE", "START"};
	/* Nothing here is cached, buffered or replicated. */
	static const char *const idle[] = {
		"RELOAD DICTIONARY", "RELOAD DICTIONARIES",	   "FLUSH", "SYNC REPLICA", "DROP QUERY",
		"DROP MARK CACHE",	 "DROP UNCOMPRESSED CACHE"};
	bool on_all = ch_token_is(ch_peek(p, 1), "VIEWS");

	/* The first three take only one view. */
	for (int i = on_all ? 3 : 0; i < lengthof(verbs); i++)
	{
		if (ch_accept(p, psprintf("%s %s", verbs[i], on_all ? "VIEWS" : "VIEW")))
		{
			statement->word = verbs[i];
			ch_skip_cluster(p);
			if (!on_all)
				parse_subject(p, statement);
			return list_make1(statement);
		}
	}
	if (ch_at(p, "STOP MERGES") || ch_at(p, "START MERGES"))
	{
		statement->kind = STATEMENT_SYSTEM_MERGES;
		statement->word = ch_token_is(ch_take(p), "STOP") ? "stop" : "start";
		ch_take(p);
		ch_skip_cluster(p);
		return ch_peek(p, 0)->kind == TOKEN_END ? list_make1(statement) : parse_use(p, statement);
	}
	for (int i = 0; i < lengthof(idle); i++)
	{
		if (ch_at(p, idle[i]))
			return parse_ignored(p, statement);
	}
	refuse_form(p, "SYSTEM");
}

static const struct
{
	const char *phrase;
	ChStatementKind kind; /* unless the parser finds a better one */
	StatementParser parse;
} statement_parsers[] = {
	{"INSERT INTO", STATEMENT_INSERT, parse_insert},
	{"DELETE FROM", STATEMENT_DELETE, parse_delete},
	{"UPDATE", STATEMENT_UPDATE, parse_update},
	{"TRUNCATE", STATEMENT_TRUNCATE, parse_truncate},
	{"OPTIMIZE TABLE", STATEMENT_OPTIMIZE, parse_optimize},
	{"CREATE", STATEMENT_CREATE_TABLE, parse_create},
	{"REPLACE", STATEMENT_CREATE_TABLE, parse_replace},
	{"ALTER", STATEMENT_IGNORED, parse_alter},
	{"DROP", STATEMENT_DROP, parse_drop},
	{"DETACH", STATEMENT_DETACH, parse_attachment},
	{"ATTACH", STATEMENT_ATTACH, parse_attachment},
	{"RENAME", STATEMENT_RENAME, parse_rename},
	{"EXCHANGE", STATEMENT_EXCHANGE, parse_rename},
	{"DESCRIBE", STATEMENT_DESCRIBE, parse_describe},
	{"DESC", STATEMENT_DESCRIBE, parse_describe},
	{"EXISTS", STATEMENT_EXISTS, parse_describe},
	{"USE", STATEMENT_USE, parse_use},
	{"SET", STATEMENT_SET, parse_set},
	{"SHOW", STATEMENT_SHOW_CREATE, parse_show},
	{"SYSTEM", STATEMENT_SYSTEM, parse_system},
};

static List *
parse_any(ChParser *p, ChStatement *statement)
{
	if (ch_at_query(p))
	{
		statement->kind = STATEMENT_SELECT;
		statement->query = ch_parse_query(p);
		return list_make1(statement);
	}
	for (int i = 0; i < lengthof(statement_parsers); i++)
	{
		if (ch_accept(p, statement_parsers[i].phrase))
		{
			statement->kind = statement_parsers[i].kind;
			return statement_parsers[i].parse(p, statement);
		}
	}
	ch_check_refusals(p, refused_statements);
	ch_unexpected(p, "a statement");
}

List *
ch_parse_statement(const char *script, int *offset, List *parameters)
{
	ChParser p;
	ChStatement *first = palloc0(sizeof(ChStatement));
	List *statements;
	List *settings = NIL;

	ch_parser_start(&p, script, offset);
	p.parameters = parameters;
	if (p.ntokens == 1)
		return NIL;
	first->spot = ch_here(&p);
	statements = parse_any(&p, first);

	for (;;)
	{
		if (ch_accept(&p, "FORMAT"))
			first->format = ch_expect_name(&p);
		else if (ch_accept(&p, "SETTINGS"))
			settings = list_concat(settings, ch_parse_settings(&p));
		else
			break;
	}
	ch_expect_end(&p);

	foreach_ptr (ChStatement, statement, statements)
	{
		ChSpot kept = p.identifier.script || statement->kind == STATEMENT_CREATE_VIEW ? p.identifier
																					  : p.parameter;

		statement->spot = ch_since(&p, statement->spot);
		statement->tables = p.tables;
		statement->totalled = p.totalled;

		/* A definition keeps its text, which would lack the value. */
		if (kept.script && statement->kind > STATEMENT_OPTIMIZE &&
			statement->kind != STATEMENT_UPDATE && statement->kind != STATEMENT_DROP_PARTITION &&
			statement->kind != STATEMENT_COPY_PARTITION)
			ch_refuse(kept, "a parameter in a definition", NULL);
		if (foreach_current_index(statement) == 0)
			statement->settings = list_concat(statement->settings, settings);
	}
	pfree(p.tokens);
	return statements;
}
