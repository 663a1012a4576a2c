# A query with no exp_samples has to return nothing.
rule_files: [rules.yml]
evaluation_interval: 1m
group_eval_order: [kernelframe.records, kernelframe.pages, kernelframe.tickets]

tests:
  - name: one lost replica is a ticket, and the last is a page
    interval: 1m
    input_series:
      - series: 'up{job="kernelframe", instance="a"}'
        values: 1x4 0x40
      - series: 'up{job="kernelframe", instance="b"}'
        values: 1x29 0x15
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname="KernelframeReplicaDown"}'
        eval_time: 15m
      - expr: 'count(ALERTS{alertname="KernelframeReplicaDown", alertstate="firing", severity="ticket", instance="a"})'
        eval_time: 25m
        exp_samples: [{value: 1}]
      - expr: 'ALERTS{alertstate="firing", alertname="KernelframeDown"}'
        eval_time: 31m
      - expr: 'count(ALERTS{alertname="KernelframeDown", alertstate="firing", severity="page"})'
        eval_time: 33m
        exp_samples: [{value: 1}]

  - name: so is having no targets
    interval: 1m
    input_series:
      - series: 'up{job="kernelframe", instance="a"}'
        values: 1x4 stale
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname="KernelframeDown"}'
        eval_time: 4m
      - expr: 'count(ALERTS{alertname="KernelframeDown", alertstate="firing", severity="page"})'
        eval_time: 8m
        exp_samples: [{value: 1}]

  - name: bad requests and drains do not page, and the server's faults do
    interval: 1m
    input_series:
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="none"}'
        values: 0+600x60
      - series: 'kernelframe_rejections_total{job="kernelframe", instance="a", cause="invalid_request"}'
        values: 0+600x60
      - series: 'kernelframe_rejections_total{job="kernelframe", instance="a", cause="draining"}'
        values: 0+600x60
      - series: 'kernelframe_rejections_total{job="kernelframe", instance="a", cause="internal"}'
        values: 0x30 12+12x30
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 30m
      - expr: 'count(ALERTS{alertname="KernelframeErrors", alertstate="firing", severity="page"})'
        eval_time: 50m
        exp_samples: [{value: 1}]

  - name: one short burst of refusals does not page
    interval: 1m
    input_series:
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="none"}'
        values: 0+600x30
      - series: 'kernelframe_rejections_total{job="kernelframe", instance="a", cause="streams"}'
        values: 0x10 500x20
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 15m
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 22m

  - name: a server that refuses everything pages
    interval: 1m
    input_series:
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="none"}'
        values: 0x30
      - series: 'kernelframe_rejections_total{job="kernelframe", instance="a", cause="memory"}'
        values: 0+60x30
    promql_expr_test:
      - expr: 'count(ALERTS{alertname="KernelframeErrors", alertstate="firing", severity="page"})'
        eval_time: 15m
        exp_samples: [{value: 1}]

  - name: slow frames
    interval: 1m
    input_series:
      - series: 'kernelframe_frame_duration_seconds_bucket{job="kernelframe", instance="a", le="0.25"}'
        values: 0+100x30 3090+90x30
      - series: 'kernelframe_frame_duration_seconds_bucket{job="kernelframe", instance="a", le="1"}'
        values: 0+100x61
      - series: 'kernelframe_frame_duration_seconds_bucket{job="kernelframe", instance="a", le="+Inf"}'
        values: 0+100x61
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 30m
      - expr: 'count(ALERTS{alertname="KernelframeSlowFrames", alertstate="firing", severity="page"})'
        eval_time: 50m
        exp_samples: [{value: 1}]

  - name: one full replica is no emergency while another has room
    interval: 1m
    input_series:
      - series: 'kernelframe_streams_active{job="kernelframe", instance="a"}'
        values: 100x40
      - series: 'kernelframe_streams_limit{job="kernelframe", instance="a"}'
        values: 100x40
      - series: 'kernelframe_streams_active{job="kernelframe", instance="b"}'
        values: 10x19 80x20
      - series: 'kernelframe_streams_limit{job="kernelframe", instance="b"}'
        values: 100x40
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 19m
      - expr: 'count(ALERTS{alertname="KernelframeStreamsSaturated", alertstate="firing", severity="page"})'
        eval_time: 30m
        exp_samples: [{value: 1}]

  - name: memory
    interval: 1m
    input_series:
      - series: 'kernelframe_memory_held_bytes{job="kernelframe", instance="a"}'
        values: 70x19 80x20
      - series: 'kernelframe_memory_limit_bytes{job="kernelframe", instance="a"}'
        values: 100x40
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 19m
      - expr: 'count(ALERTS{alertname="KernelframeMemorySaturated", alertstate="firing", severity="page"})'
        eval_time: 30m
        exp_samples: [{value: 1}]

  - name: a single guard trip, which clears after an hour
    interval: 1m
    input_series:
      - series: 'kernelframe_guard_trips_total{job="kernelframe", instance="a", guard="composed"}'
        values: 0x69 1x80
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 69m
      - expr: 'count(ALERTS{alertname="KernelframeGuardTripped", alertstate="firing", severity="ticket", guard="composed"})'
        eval_time: 71m
        exp_samples: [{value: 1}]
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 140m

  - name: a guard trip before the first scrape
    interval: 1m
    input_series:
      - series: 'kernelframe_guard_trips_total{job="kernelframe", instance="a", guard="lead"}'
        values: 1x10
    promql_expr_test:
      - expr: 'count(ALERTS{alertname="KernelframeGuardTripped", alertstate="firing", severity="ticket", guard="lead"})'
        eval_time: 2m
        exp_samples: [{value: 1}]

  - name: the delta share collapses, and stateless-redraw does not count
    interval: 1m
    input_series:
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="none"}'
        values: 0+600x60 36060+60x70
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="structural_change"}'
        values: 0+100x131
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="stateless_redraw"}'
        values: 0+6000x131
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 60m
      - expr: 'count(ALERTS{alertname="KernelframeDeltaShareLow", alertstate="firing", severity="ticket"})'
        eval_time: 120m
        exp_samples: [{value: 1}]

  - name: a NOT_HELD storm
    interval: 1m
    input_series:
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="none"}'
        values: 0+600x90
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="not_held"}'
        values: 0+30x45 1650+300x45
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 45m
      - expr: 'count(ALERTS{alertname="KernelframeNotHeldStorm", alertstate="firing", severity="ticket"})'
        eval_time: 80m
        exp_samples: [{value: 1}]
      - expr: 'ALERTS{alertstate="firing", alertname="KernelframeDeltaShareLow"}'
        eval_time: 80m

  - name: a trickle of keyframes, or no traffic, raises nothing
    interval: 1m
    input_series:
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="none"}'
        values: 0x120
      - series: 'kernelframe_frames_total{job="kernelframe", instance="a", reason="not_held"}'
        values: 0+1x60 60x60
      - series: 'kernelframe_rejections_total{job="kernelframe", instance="a", cause="internal"}'
        values: 0x120
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 60m
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 120m

  - name: a caller at its cap
    interval: 1m
    input_series:
      - series: 'kernelframe_caller_rejections_total{job="kernelframe", instance="a", caller="desk", cause="caller_streams"}'
        values: 0x20 5+5x30
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 20m
      - expr: 'count(ALERTS{alertname="KernelframeCallerAtCap", alertstate="firing", severity="ticket", caller="desk"})'
        eval_time: 45m
        exp_samples: [{value: 1}]

  - name: files that will not load
    interval: 1m
    input_series:
      - series: 'kernelframe_reload_failing{job="kernelframe", instance="a", files="tokens"}'
        values: 0 1 0x8 1x20
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 10m
      - expr: 'count(ALERTS{alertname="KernelframeReloadFailing", alertstate="firing", severity="ticket", files="tokens"})'
        eval_time: 20m
        exp_samples: [{value: 1}]

  - name: a certificate with a week and an hour left
    interval: 1m
    input_series:
      - series: 'kernelframe_tls_certificate_expiry_timestamp_seconds{job="kernelframe", instance="a"}'
        values: 608400x90
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing", alertname!="KernelframeDown"}'
        eval_time: 59m
      - expr: 'count(ALERTS{alertname="KernelframeCertificateExpiring", alertstate="firing", severity="ticket"})'
        eval_time: 80m
        exp_samples: [{value: 1}]

  - name: one caller's waste, among others that compact often or are nearly idle
    interval: 1m
    input_series:
      - series: 'kernelframe_caller_frames_total{job="kernelframe", caller="dropping", kind="keyframe"}'
        values: 0+5x30
      - series: 'kernelframe_caller_frame_traits_total{job="kernelframe", caller="dropping", trait="wasted"}'
        values: 0+5x30
      - series: 'kernelframe_caller_frames_total{job="kernelframe", caller="compacting", kind="keyframe"}'
        values: 0+100x30
      - series: 'kernelframe_caller_frame_traits_total{job="kernelframe", caller="compacting", trait="wasted"}'
        values: 0+10x30
      - series: 'kernelframe_caller_frames_total{job="kernelframe", caller="idle", kind="keyframe"}'
        values: 0+0.2x30
      - series: 'kernelframe_caller_frame_traits_total{job="kernelframe", caller="idle", trait="wasted"}'
        values: 0+0.2x30
    promql_expr_test:
      - expr: 'count by (caller) (ALERTS{alertname="KernelframeCallerWastesTokens", alertstate="firing", severity="ticket"})'
        eval_time: 20m
        exp_samples: [{labels: '{caller="dropping"}', value: 1}]

  - name: tokens saved
    interval: 1m
    input_series:
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", instance="a", form="billed"}'
        values: 0+60x10
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", instance="a", form="baseline"}'
        values: 0+240x10
    promql_expr_test:
      - expr: sum(job:kernelframe_tokens_saved:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{value: 0.75}]

  - name: a caller pays more than for JSON
    interval: 1m
    input_series:
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="losing", model="gpt-5.6", form="billed"}'
        values: 0+12000x40
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="losing", model="gpt-5.6", form="baseline"}'
        values: 0+10000x40
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="saving", model="gpt-5.6", form="billed"}'
        values: 0+6000x40
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="saving", model="gpt-5.6", form="baseline"}'
        values: 0+10000x40
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="level", model="gpt-5.6", form="billed"}'
        values: 0+10200x40
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="level", model="gpt-5.6", form="baseline"}'
        values: 0+10000x40
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="brief", model="gpt-5.6", form="billed"}'
        values: 0+120x40
      - series: 'kernelframe_caller_billed_tokens_total{job="kernelframe", caller="brief", model="gpt-5.6", form="baseline"}'
        values: 0+100x40
    promql_expr_test:
      - expr: 'count by (caller, model) (ALERTS{alertname="KernelframeCostsMoreThanJSON", alertstate="firing", severity="ticket"})'
        eval_time: 35m
        exp_samples: [{labels: '{caller="losing", model="gpt-5.6"}', value: 1}]
