# For `promtool test rules`: which alerts fire, given these series.
rule_files: [../../infra/deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy cluster raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="bridle", instance="a"}', values: 1+0x30}
      - {series: 'bridle_database_up{instance="a"}', values: 1+0x30}
      - {series: 'bridle_requests_total{status="200"}', values: 0+100x30}
      - {series: 'bridle_requests_total{status="503"}', values: 0+1x30}
      - {series: 'bridle_runs_total{ending="completed"}', values: 0+100x30}
      - {series: 'bridle_runs_total{ending="failed"}', values: 0+2x30}
      - {series: 'bridle_model_calls_total{provider="openai", keys="tenant", error="none"}', values: 0+10x30}
      - {series: 'bridle_model_calls_total{provider="openai", keys="tenant", error="provider_auth"}', values: 0+50x30}
      - {series: 'bridle_events_total{event="run.broke", level="error"}', values: 3+0x30}
      - {series: 'bridle_cluster_oldest_queued_run_seconds{instance="a"}', values: 200+0x30}
      - {series: 'bridle_cluster_oldest_queued_run_seconds{instance="b"}', values: 200+0x30}
      - {series: 'bridle_cluster_oldest_approval_seconds{instance="a"}', values: 172800+0x30}
      - {series: 'bridle_cluster_oldest_approval_seconds{instance="b"}', values: 172800+0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: the first refusal of the operator's key is raised, and an old one is not
    interval: 1m
    input_series:
      - {series: 'up{job="bridle", instance="a"}', values: 1+0x40}
      - {series: 'bridle_model_calls_total{instance="a", keys="platform", error="provider_auth"}', values: _x15 1+0x25}
      - {series: 'up{job="bridle", instance="b"}', values: _x30 1+0x10}
      - {series: 'bridle_model_calls_total{instance="b", keys="platform", error="provider_auth"}', values: _x30 7+0x10}
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 17m, exp_samples: [{labels: "{}", value: 1}]}
      - {expr: ALERTS, eval_time: 33m, exp_samples: []}

  - name: with no node, that alone is raised
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="BridleDown"}', value: 1}]

  - name: every other alert fires, and once although two nodes report
    interval: 1m
    input_series:
      - {series: 'up{job="bridle", instance="a"}', values: 1+0x30}
      - {series: 'up{job="bridle", instance="b"}', values: 0+0x30}
      - {series: 'bridle_database_up{instance="a"}', values: 0+0x30}
      - {series: 'bridle_requests_total{status="503"}', values: 0+10x30}
      - {series: 'bridle_runs_total{ending="failed"}', values: 0+2x30}
      - {series: 'bridle_model_calls_total{provider="openai", keys="tenant", error="provider_timeout"}', values: 0+10x30}
      - {series: 'bridle_model_calls_total{provider="openai", keys="platform", error="provider_auth"}', values: 0+1x30}
      - {series: 'bridle_events_total{event="redis.unavailable", level="warning"}', values: 0+2x30}
      - {series: 'bridle_events_total{event="run.recovered", level="info"}', values: 0+1x30}
      - {series: 'bridle_events_total{event="run.broke", level="error"}', values: 0+1x30}
      - {series: 'bridle_events_total{event="agents.disabled", level="error"}', values: 1+0x30}
      - {series: 'bridle_events_total{event="logs.dropped", level="warning"}', values: 0+1x30}
      - {series: 'bridle_event_loop_lag_seconds_bucket{instance="a", le="0.1"}', values: 0+10x30}
      - {series: 'bridle_event_loop_lag_seconds_bucket{instance="a", le="1"}', values: 0+100x30}
      - {series: 'bridle_event_loop_lag_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x30}
      - {series: 'bridle_cluster_oldest_queued_run_seconds{instance="a"}', values: 0+60x30}
      - {series: 'bridle_cluster_oldest_approval_seconds{instance="a"}', values: 300000+60x30}
      - {series: 'bridle_cluster_unknown_outcomes{instance="a"}', values: 1+0x30}
      - {series: 'bridle_cluster_unknown_outcomes{instance="c"}', values: 1+0x30}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing", alertname!="BridleDown"}) == 1)
        eval_time: 30m
        exp_samples: [{labels: "{}", value: 15}]
