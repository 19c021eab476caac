rule_files: [../../deploy/rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'gpuwhy_gpu_up{gpu="0"}', values: 1x70}
      - {series: 'gpuwhy_gpu_up{gpu="9"}', values: 0x70}
      - {series: 'gpuwhy_throttled_ratio{gpu="0",reason="power"}', values: 1x70}
      - {series: 'gpuwhy_throttled_ratio{gpu="1",reason="thermal"}', values: 1x70}
      # Job 1 is underfilled, job 2 idle, job 3 has no SM counters, and one GPU has no job.
      - {series: 'gpuwhy_utilization_ratio{gpu="0",jobid="1"}', values: 1x70}
      - {series: 'gpuwhy_sm_ratio{gpu="0",jobid="1"}', values: 0.1x70}
      - {series: 'gpuwhy_utilization_ratio{gpu="1",jobid="2"}', values: 0x70}
      - {series: 'gpuwhy_utilization_ratio{gpu="2",jobid="3"}', values: 1x70}
      - {series: 'gpuwhy_utilization_ratio{gpu="3"}', values: 0x70}
    promql_expr_test:
      - expr: count by (alertname, gpu, jobid) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="GpuGivesNoReadings",gpu="9"}', value: 1}
          - {labels: '{alertname="GpuThrottledByHardware",gpu="1"}', value: 1}
          - {labels: '{alertname="JobHasHighUtilButLowSm",jobid="1"}', value: 1}
          - {labels: '{alertname="JobLeavesGpusIdle",jobid="2"}', value: 1}
