rule_files: [../../deploy/alerts.yml]
tests:
  - name: Two gateways raise one alert, and only for what is wrong
    interval: 1m
    input_series:
      - { series: 'seaway_members{cluster="c", service="capture", instance="a"}', values: 1 0x20 }
      - { series: 'seaway_members{cluster="c", service="capture", instance="b"}', values: 1 0x20 }
      - { series: 'seaway_members{cluster="c", service="worker", instance="a"}', values: 2x20 }
      - { series: 'seaway_largest_lag_seconds{cluster="c", half="apply"}', values: 0+60x20 }
      - { series: 'seaway_largest_lag_seconds{cluster="c", half="capture"}', values: 0x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SeawayServiceDown"}', value: 1 }
          - { labels: '{alertname="SeawayTargetBehind"}', value: 1 }
