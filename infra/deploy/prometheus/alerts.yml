# `page` is for what stops tenants' work now, and `ticket` for what can wait until morning.
groups:
  - name: bridle
    rules:
      - alert: BridleDown
        expr: absent(up{job="bridle"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No node answers Prometheus.
          advice: Ask a node for /healthz. If it answers, check that Prometheus sends BRIDLE_METRICS_KEY.

      - alert: BridleNodeDown
        expr: up{job="bridle"} == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          advice: Read the end of its log and start it again. Other nodes have taken up its runs.

      - alert: BridleDatabaseUnavailable
        expr: bridle_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read the database."
          advice: Check PostgreSQL and its connection limit. Runs go on by themselves once it is back.

      - alert: BridleRedisUnavailable
        expr: sum(increase(bridle_events_total{event="redis.unavailable"}[2m])) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Redis is away.
          advice: Start it again, empty if need be. Nothing is lost, but text does not stream between nodes.

      - alert: BridleServerErrors
        expr: sum(rate(bridle_requests_total{status=~"5.."}[5m])) / sum(rate(bridle_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a 5xx."
          advice: Group bridle_requests_total by route and error, and search the log for request.broke.

      - alert: BridleRunsFailing
        expr: |
          sum(increase(bridle_runs_total{ending="failed"}[10m])) / sum(increase(bridle_runs_total[10m])) > 0.2
          and sum(increase(bridle_runs_total{ending="failed"}[10m])) >= 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of runs fail."
          advice: Group the log's run.failed lines by tenant_id and error. One tenant's bad key can cause this.

      - alert: BridleProviderFailing
        expr: |
          sum by (provider) (increase(bridle_model_calls_total{error=~"provider_timeout|provider_unavailable"}[5m]))
          / sum by (provider) (increase(bridle_model_calls_total[5m])) > 0.25
          and sum by (provider) (increase(bridle_model_calls_total[5m])) >= 10
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.provider }} time out or fail."
          advice: Check the vendor's status, and have tenants put another vendor's model in their routing.

      - alert: BridlePlatformKeyRefused
        # A series begins with its first refusals already counted, which `increase` cannot see.
        expr: |
          sum by (provider, error) (
            increase(bridle_model_calls_total{keys="platform", error=~"provider_auth|provider_out_of_credit"}[10m]) > 0
            or (
              bridle_model_calls_total{keys="platform", error=~"provider_auth|provider_out_of_credit"}
              unless bridle_model_calls_total offset 10m
            ) and on (instance) up{job="bridle"} offset 10m == 1
          )
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.provider }} refuses the operator's key with {{ $labels.error }}."
          advice: Add credit to the account, or replace the key in BRIDLE_PLATFORM_PROVIDERS and restart the nodes.

      - alert: BridleQueueStuck
        expr: max(bridle_cluster_oldest_queued_run_seconds) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A run has been queued for {{ $value | humanizeDuration }}.
          advice: Start a worker. If workers hold few runs, a tenant is at its limit of concurrent runs.

      - alert: BridleApprovalsStuck
        expr: max(bridle_cluster_oldest_approval_seconds) > 3 * 86400
        labels: {severity: ticket}
        annotations:
          summary: An approval has waited for {{ $value | humanizeDuration }}.
          advice: The log's approval.reminded lines name the tenant. Check that its notices reach an approver.

      - alert: BridleOutcomesUnknown
        expr: max(bridle_cluster_unknown_outcomes) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} sends or changes may or may not have happened."
          advice: Have the tenant list GET /v1/effects?status=outcome_unknown, check each with the vendor, and resolve it.

      - alert: BridleRunsRecovered
        expr: sum(increase(bridle_events_total{event="run.recovered"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Runs were taken up after their node died or froze.
          advice: Look for a node that ran out of memory, or was stopped before BRIDLE_DRAIN_SECONDS had passed.

      - alert: BridleBugs
        expr: sum by (event) (increase(bridle_events_total{level="error"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.event }} was logged."
          advice: Search the log for that event. Its line has the traceback and the request's id.

      - alert: BridleAgentsDisabled
        # It happens during start-up, before any scrape, so it never shows as an increase.
        expr: max(bridle_events_total{event="agents.disabled"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: A plugin or an agent did not load.
          advice: The agents.disabled line at the start of the log has the reason. Fix it and restart.

      - alert: BridleEventLoopSlow
        expr: histogram_quantile(0.9, sum by (le, instance) (rate(bridle_event_loop_lag_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} is slow to wake, so its streams stutter."
          advice: Add nodes if its CPU is near one core. Otherwise look for a plugin that blocks the loop.

      - alert: BridleTelemetryLost
        expr: sum by (event) (increase(bridle_events_total{event=~"logs.dropped|collector.unavailable"}[10m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Log lines or spans are being lost: {{ $labels.event }}."
          advice: Check whatever reads the nodes' output, or the OTLP collector. Runs are not affected.
