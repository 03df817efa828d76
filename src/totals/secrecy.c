/*
 * secrecy.c
 *    Keeping rows that a role may not read out of error messages.
 *
 * A security barrier keeps hidden rows from the reader's code, but the view's
 * own still meets them: in HAVING, under a window, or when a group is recomputed.
 * If it fails, the error may quote one.  Nothing says which part of a plan an
 * error came from, so any such error of the statement is withheld.
 *
 * Without preloading, planning the view has loaded this library by then.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "base/compat.h"
#include "totals/secrecy.h"

typedef struct Secret
{
	dlist_node node;
	MemoryContextCallback forget;
	const EState *estate;
	const char *view;
} Secret;

/* Each is in its statement's memory, and leaves the list along with that. */
static dlist_head secrets = DLIST_STATIC_INIT(secrets);

static ExecutorRun_hook_type next_run_hook;
static ExecutorFinish_hook_type next_finish_hook;

static void
forget_secret(void *secret)
{
	dlist_delete(&((Secret *) secret)->node);
}

void
secrecy_note_reader(EState *estate, const Definition *def)
{
	Secret *secret;

	if (has_privs_of_role(GetUserId(), def->owner))
		return;
	secret = MemoryContextAlloc(estate->es_query_cxt, sizeof(Secret));
	*secret = (Secret){.forget = {forget_secret, secret},
					   .estate = estate,
					   .view = MemoryContextStrdup(estate->es_query_cxt, def->name)};
	dlist_push_head(&secrets, &secret->node);
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &secret->forget);
}

/* The name of a view whose rows the statement must keep secret, or NULL. */
static const char *
secret_of(const QueryDesc *query)
{
	dlist_iter iter;

	dlist_foreach (iter, &secrets)
		if (dlist_container(Secret, node, iter.cur)->estate == query->estate)
			return dlist_container(Secret, node, iter.cur)->view;
	return NULL;
}

/* Only those that a reader must act on, and that say nothing of a value, get through. */
static bool
may_quote_a_row(const ErrorData *error)
{
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_TRANSACTION_ROLLBACK:
			break;
		default:
			if (error->sqlerrcode != ERRCODE_DIVISION_BY_ZERO &&
				error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE &&
				!(error->sqlerrcode == ERRCODE_UNDEFINED_OBJECT && error->filename != NULL &&
				  strcmp(error->filename, "guc.c") == 0))
				return true;
	}

	/* A procedural language can raise any code with any text. */
	return strcmp(error->domain, PG_TEXTDOMAIN("postgres")) != 0;
}

/* Call it from PG_CATCH. */
static void
withhold_error(const char *view, MemoryContext context)
{
	ErrorData *error;

	MemoryContextSwitchTo(context);
	error = CopyErrorData();
	if (!may_quote_a_row(error))
		PG_RE_THROW();
	FlushErrorState();
	ereport(ERROR, errcode(error->sqlerrcode),
			errmsg("a statement that reads view \"%s\" failed", view),
			errdetail("The error is withheld, since it might show a row that row_filter hides."),
			errdetail_log("The error was: %s", error->message),
			errhint("The server's log has it, and the view's owner is shown it."));
}

/* The SQLSTATE and the names of the table and constraint stay, since applications go by them. */
void
secrecy_withhold_from_writer(const char *view, Withheld withheld, MemoryContext context)
{
	ErrorData *error;

	MemoryContextSwitchTo(context);
	error = CopyErrorData();
	if (withheld == WITHHOLD_DETAIL && error->detail == NULL)
		PG_RE_THROW();
	FlushErrorState();
	error->detail_log = psprintf("The error was: %s%s%s", error->message, error->detail ? ": " : "",
								 error->detail ? error->detail : "");
	error->detail =
		"The rest is withheld, since it might show values that the writer may not read.";
	error->hint = "The server's log has it, and the view's owner is shown it.";
	error->context = psprintf("updating view \"%s\"", view);
	error->internalquery = NULL;
	error->internalpos = 0;
	if (withheld == WITHHOLD_MESSAGE && may_quote_a_row(error))
		error->message = psprintf("could not update view \"%s\"", view);
	ReThrowError(error);
}

static void
run_statement(COMPAT_EXECUTOR_RUN_PARAMETERS)
{
	ExecutorRun_hook_type run = next_run_hook ? next_run_hook : standard_ExecutorRun;
	MemoryContext context = CurrentMemoryContext;
	const char *view = secret_of(query);

	if (view == NULL)
	{
		run(COMPAT_EXECUTOR_RUN_ARGUMENTS);
		return;
	}
	PG_TRY();
	{
		run(COMPAT_EXECUTOR_RUN_ARGUMENTS);
	}
	PG_CATCH();
	{
		withhold_error(view, context);
	}
	PG_END_TRY();
}

/* A WITH query that writes, and that nothing has read, runs now. */
static void
finish_statement(QueryDesc *query)
{
	ExecutorFinish_hook_type finish = next_finish_hook ? next_finish_hook : standard_ExecutorFinish;
	MemoryContext context = CurrentMemoryContext;
	const char *view = secret_of(query);

	if (view == NULL || query->estate->es_auxmodifytables == NIL)
	{
		finish(query);
		return;
	}
	PG_TRY();
	{
		finish(query);
	}
	PG_CATCH();
	{
		withhold_error(view, context);
	}
	PG_END_TRY();
}

void
secrecy_init(void)
{
	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_statement;
	next_finish_hook = ExecutorFinish_hook;
	ExecutorFinish_hook = finish_statement;
}
