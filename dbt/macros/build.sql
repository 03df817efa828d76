{# Changes the view in place, and only if the model has changed, so that what reads it stays. #}
{% macro build(sql, own_options, pre_hooks, post_hooks) %}
  {% set target_relation = this.incorporate(type='view') %}
  {% set cached = load_cached_relation(this) %}

  {{ run_hooks(pre_hooks, inside_transaction=False) }}
  {% set before = matview_ch.describe(this) %}
  {% if before.call is not none and cached is none %}
    {% do matview_ch.drop_forgotten_readers(this) %}
  {% elif cached is not none and (before.call is none or should_full_refresh()) %}
    {# Also if a cascade has dropped it already: dbt then forgets the models that went with it. #}
    {% do adapter.drop_relation(cached) %}
    {% set before = matview_ch.describe(this) %}
  {% endif %}
  {{ run_hooks(pre_hooks, inside_transaction=True) }}

  {% call statement('main') %}
    {{ matview_ch.create_or_replace_sql(this, sql, own_options) }}
  {% endcall %}

  {% set after = matview_ch.describe(this) %}
  {% if after.oid != before.oid %}
    {% do adapter.cache_dropped(target_relation) %}
    {% do create_indexes(target_relation) %}
  {% elif after.call != before.call %}
    {% do run_query('SELECT ' ~ matview_ch.refresh_sql(after.oid)) %}
  {% endif %}

  {% do apply_grants(target_relation, config.get('grants'), should_revoke=after.oid == before.oid) %}
  {% do persist_docs(target_relation, model) %}
  {{ run_hooks(post_hooks, inside_transaction=True) }}
  {% do adapter.commit() %}
  {{ run_hooks(post_hooks, inside_transaction=False) }}
  {{ return({'relations': [target_relation]}) }}
{% endmacro %}

{% macro literal(value) -%}
  E'{{ (value if value is string else tojson(value)) | replace('\\', '\\\\') | replace("'", "''") }}'
{%- endmacro %}

{% macro name_of(relation) -%}
  {{ matview_ch.literal(relation.include(database=false) | string) }}
{%- endmacro %}

{# Both are none unless the relation is a view of matview_ch. #}
{% macro describe(relation) %}
  {% set rows = run_query(
    "SELECT relation::oid::bigint, CASE WHEN definition IS NULL THEN '' ELSE matview_ch.show_create(relation) END
     FROM matview_ch.views JOIN pg_class ON oid = relation AND relkind = 'v'
     WHERE relation = to_regclass(" ~ matview_ch.name_of(relation) ~ ")").rows %}
  {{ return({'oid': rows[0][0], 'call': rows[0][1] or ''} if rows else {'oid': none, 'call': none}) }}
{% endmacro %}

{# What follows SELECT or PERFORM.  Only a view that replaces its rows can be refreshed at any time. #}
{% macro refresh_sql(oid) %}
  matview_ch.refresh_view(relation) FROM matview_ch.views
  WHERE relation = {{ oid }}::oid AND refresh !~ '\mAPPEND\M'
{% endmacro %}

{#
  Models that use a column which goes are dropped, as with dbt's own views, to be built in
  their turn.  That takes the view itself, so one that may hold history gives the error.
#}
{% macro create_or_replace_sql(relation, sql, own_options) %}
  {% set create %}
    PERFORM matview_ch.create_view({{ matview_ch.name_of(relation) }}, {{ matview_ch.literal(sql) }},
      {%- for name in own_options + ['row_filter', 'notify', 'settings', 'wait'] if config.get(name) is not none %}
      {{ name }} => {{ matview_ch.literal(config.get(name)) }},
      {%- endfor %}
      or_replace => true);
  {% endset %}
  {% set body %}
    BEGIN
      {{ create }}
    EXCEPTION WHEN dependent_objects_still_exist THEN
      IF matview_ch.show_create({{ matview_ch.name_of(relation) }}) ~ '\n *(on_change =>|scope =>|refresh => [^\n]*\mAPPEND\M)' THEN
        RAISE;
      END IF;
      DROP VIEW {{ relation }} CASCADE;
      {{ create }}
    END
  {% endset %}
  DO {{ matview_ch.literal(body) }}
{% endmacro %}

{#
  dbt takes a view that joins a rebuilt table for dropped, with the models on top.  It would
  then fail to build those that are still there.
#}
{% macro drop_forgotten_readers(relation) %}
  {% set readers = run_query(
    "SELECT DISTINCT nspname::text, relname::text, CASE relkind WHEN 'm' THEN 'materialized_view' ELSE 'view' END
     FROM pg_depend JOIN pg_rewrite AS rule ON classid = 'pg_rewrite'::regclass AND rule.oid = objid
          JOIN pg_class AS reader ON reader.oid = ev_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
     WHERE refclassid = 'pg_class'::regclass AND refobjid <> ev_class
       AND refobjid = to_regclass(" ~ matview_ch.name_of(relation) ~ ")
       AND ev_class NOT IN (SELECT relation FROM matview_ch.views)") %}
  {% for schema, name, type in readers.rows
     if graph.nodes.values() | selectattr('schema', 'eq', schema) | selectattr('alias', 'eq', name) | list %}
    {% do adapter.drop_relation(api.Relation.create(relation.database, schema, name, type)) %}
  {% endfor %}
{% endmacro %}
