# Prometheus rules for /waypost/metrics, scraped as the job "waypost".
groups:
  - name: waypost
    rules:
      - alert: WaypostUnreachable
        expr: up{job="waypost"} == 0
        for: 5m
        annotations:
          summary: Airflow's API server or Waypost's database is down.
      - alert: WaypostConfigurationBroken
        expr: waypost_config_valid == 0
        for: 5m
        annotations:
          summary: waypost.toml cannot be read. The console names the cause.
      - alert: WaypostHostDown
        expr: waypost_host_up == 0
        for: 2m
        annotations:
          summary: No registry host is running, so no feed is polled.
      - alert: WaypostRunFailed
        expr: waypost_dag_last_run_succeeded == 0
        annotations:
          summary: The last run of {{ $labels.dag }} failed.
      - alert: WaypostDatasetBehind
        expr: waypost_dataset_state{state=~"held|paused|stale"} == 1
        for: 5m
        annotations:
          summary: "{{ $labels.dataset }} is {{ $labels.state }}."
      - alert: WaypostMatchRateFell
        expr: max_over_time(waypost_stops_match_ratio[3d]) - waypost_stops_match_ratio > 0.02
        annotations:
          summary: The match rate fell by over two points.
      - alert: WaypostPlacesBehind
        expr: waypost_places_lag_days > 45
        annotations:
          summary: The served Overture release is {{ $value }} days old.
      - alert: WaypostAssetStale
        expr: waypost_asset_stale == 1
        for: 5m
        annotations:
          summary: The asset {{ $labels.asset }} is stale.
      - alert: WaypostPipelineFailing
        expr: waypost_pipeline_last_run_failed == 1
        for: 5m
        annotations:
          summary: The pipeline {{ $labels.pipeline }} is failing.
      - alert: WaypostWebhookFailing
        expr: waypost_alerts_pending > 0
        for: 15m
        annotations:
          summary: The alert webhook is not taking alerts.
