# Alerting rules for Prometheus. Name this file under rule_files.
groups:
  - name: gpuwhy
    rules:
      - alert: GpuGivesNoReadings
        expr: gpuwhy_gpu_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} gives no readings"
          description: Look for Xid messages in dmesg.

      - alert: GpuThrottledByHardware
        expr: gpuwhy_throttled_ratio{reason=~"thermal|other"} > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} is throttled ({{ $labels.reason }})"
          description: Have the cooling or the power supply checked.

      - alert: JobLeavesGpusIdle
        expr: max by (cluster, jobid, userid) (gpuwhy_utilization_ratio{jobid!=""}) < 0.01
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Job {{ $labels.jobid }} has not used its GPUs for an hour"
          description: "`gpuwhy job {{ $labels.jobid }}` shows when it stopped."

      - alert: JobHasHighUtilButLowSm
        expr: >-
          avg by (cluster, jobid, userid) (gpuwhy_utilization_ratio{jobid!=""}) >= 0.7
          and avg by (cluster, jobid, userid) (gpuwhy_sm_ratio{jobid!=""}) <= 0.15
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Job {{ $labels.jobid }} keeps its GPUs busy with few SMs at work"
          description: "`gpuwhy job {{ $labels.jobid }}` says why."
