/*
 * identity.c
 *    A replica identity for the tables that we delete from.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/identity.h"

bool
identity_is_published(Relation rel)
{
	PublicationDesc desc;

	RelationBuildPublicationDesc(rel, &desc);
	return desc.pubactions.pubinsert || desc.pubactions.pubupdate || desc.pubactions.pubdelete ||
		   desc.pubactions.pubtruncate;
}

static void
provide(Oid relid, bool only_published)
{
	Relation rel = relation_open(relid, AccessShareLock);
	bool lacks = rel->rd_rel->relkind == RELKIND_RELATION &&
				 rel->rd_rel->relreplident != REPLICA_IDENTITY_FULL &&
				 !OidIsValid(RelationGetReplicaIndex(rel)) &&
				 (!only_published || identity_is_published(rel));

	relation_close(rel, NoLock);
	if (lacks && object_ownercheck(RelationRelationId, relid, GetUserId()))
		sql_run("ALTER TABLE %s REPLICA IDENTITY FULL", sql_relation_name(relid));
}

void
identity_provide(Oid relid)
{
	foreach_oid (member, find_all_inheritors(relid, AccessShareLock, NULL))
		provide(member, false);
}

void
identity_provide_if_published(Oid relid)
{
	provide(relid, true);
}
