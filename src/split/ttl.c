/*
 * ttl.c
 *    Leaving what has expired out of reads, for live views and state tables.
 *
 * Until a worker comes, an expired key's rows may be only a part of its total:
 * a late one, or what a step of expiry has left.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "split/helper.h"
#include "split/stability.h"
#include "split/template.h"
#include "split/ttl.h"

/* The steps that heed the time zone in most ttls are has_expired()'s, which spares a helper. */
char *
ttl_expired_sql(const Definition *def, Node *ttl, Oid relid, const char *alias)
{
	Node *time = ttl;
	Node *delay = template_expand("interval '0'", NIL, NULL);

	Assert(definition_is_entered(def));

	/* final() has only the reader's rights, so it can call no helper that has the owner's. */
	if (def->kind == KIND_STATE_TABLE &&
		(checkExprHasSubLink(ttl) || stability_of(ttl, NULL) >= STABILITY_OWNER))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("ttl of merging table \"%s\" must be a built-in function of the row", def->name),
			errdetail("Readers could not tell which keys have expired, and would take a late "
					  "row for a total."),
			errhint("Store the time in a column, and name that."));

	if (IsA(time, OpExpr) && get_opcode(((OpExpr *) time)->opno) == F_TIMESTAMPTZ_PL_INTERVAL)
	{
		delay = lsecond(((OpExpr *) time)->args);
		time = linitial(((OpExpr *) time)->args);
	}
	if (IsA(time, FuncExpr) && (((FuncExpr *) time)->funcid == F_TIMESTAMPTZ_DATE ||
								((FuncExpr *) time)->funcid == F_TIMESTAMPTZ_TIMESTAMP))
		time = linitial(((FuncExpr *) time)->args);
	time = template_cast(time, getBaseType(exprType(time)), -1);

	return psprintf("matview_ch.has_expired(%s, %s, %s)",
					sql_expression_text(helper_pin_whole(def, time), relid, alias),
					sql_expression_text(helper_pin_whole(def, delay), relid, alias),
					quote_literal_cstr(GetConfigOption("TimeZone", false, false)));
}
