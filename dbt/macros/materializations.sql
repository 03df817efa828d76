{% materialization live_view, adapter='postgres' %}
  {{ return(matview_ch.build(sql, ['on_change', 'ttl'], pre_hooks, post_hooks)) }}
{% endmaterialization %}

{% materialization refreshable_view, adapter='postgres' %}
  {% do config.require('refresh') %}
  {{ return(matview_ch.build(sql, ['refresh', 'scope'], pre_hooks, post_hooks)) }}
{% endmaterialization %}
