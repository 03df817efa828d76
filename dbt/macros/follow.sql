{#
  A post-hook.  dbt rebuilds a table or view under a new relation, and drops the old one with
  CASCADE.  This moves our views over to the new one first.  One whose query does not fit that
  is left to the cascade, and to its own model.
#}
{% macro follow() %}
  {% if execute %}
    {% set backup = make_backup_relation(this, 'table') %}
    {% set body %}
      DECLARE
        reader record;
      BEGIN
        FOR reader IN SELECT relation, definition FROM matview_ch.views
                      WHERE to_regclass({{ matview_ch.name_of(backup) }}) = ANY (sources) LOOP
          BEGIN
            PERFORM matview_ch.alter_view(reader.relation, query => replace(
              reader.definition, {{ matview_ch.literal(backup.identifier) }}, {{ matview_ch.literal(this.identifier) }}));
            PERFORM {{ matview_ch.refresh_sql('reader.relation') }};
          EXCEPTION WHEN OTHERS THEN
            RAISE WARNING 'could not keep view %: %', reader.relation, SQLERRM;
          END;
        END LOOP;
      END
    {% endset %}
    DO {{ matview_ch.literal(body) }}
  {% endif %}
{% endmacro %}
