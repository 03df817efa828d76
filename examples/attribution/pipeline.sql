-- Last-touch attribution: each install is credited to the last ad that its device saw.

CREATE TABLE impressions (shown_at timestamptz NOT NULL, device bigint NOT NULL, campaign text NOT NULL);
CREATE INDEX ON impressions (device, shown_at);

CREATE TABLE installs (installed_at timestamptz NOT NULL, device bigint NOT NULL);
CREATE INDEX ON installs (installed_at);

-- Impressions can be reported after the install, so the last hour is worked out again every
-- five seconds.  Older installs are settled, and cost nothing however many there are.
SELECT matview_ch.create_view('attributed',
  refresh => 'EVERY 5 SECOND',
  scope => $$installed_at >= now() - interval '1 hour'$$,
  query => $$
    SELECT i.installed_at, i.device, coalesce(last.campaign, 'organic') AS campaign, last.shown_at
    FROM installs i
    LEFT JOIN LATERAL (
      SELECT campaign, shown_at FROM impressions
      WHERE device = i.device AND shown_at BETWEEN i.installed_at - interval '7 days' AND i.installed_at
      ORDER BY shown_at DESC, campaign LIMIT 1) last ON true $$);
SELECT matview_ch.create_index('attributed', 'installed_at');

-- This runs after each refresh of the view above, over the hours that it can have changed.
SELECT matview_ch.create_view('campaign_hours',
  refresh => 'DEPENDS ON attributed',
  scope => $$hour >= now() - interval '3 hours'$$,
  query => $$
    SELECT date_trunc('hour', installed_at) AS hour, campaign, count(*) AS installs,
           avg(installed_at - shown_at) AS time_to_install
    FROM attributed GROUP BY 1, 2 $$);
SELECT matview_ch.create_index('campaign_hours', 'hour');
