groups:
  - name: kernelframe.records
    rules:
      - record: job_reason:kernelframe_frames:rate15m
        expr: sum by (job, reason) (rate(kernelframe_frames_total{job="kernelframe"}[15m]))
      # Stateless-redraw callers ask for keyframes, single ones too, so they are left out of both shares.
      - record: job:kernelframe_conversation_frames:rate15m
        expr: sum by (job) (job_reason:kernelframe_frames:rate15m{reason!="stateless_redraw"})
      - record: job:kernelframe_delta_share:ratio_rate15m
        expr: sum by (job) (job_reason:kernelframe_frames:rate15m{reason="none"}) / job:kernelframe_conversation_frames:rate15m
      - record: job:kernelframe_not_held_share:ratio_rate15m
        expr: sum by (job) (job_reason:kernelframe_frames:rate15m{reason="not_held"}) / job:kernelframe_conversation_frames:rate15m
      # From the providers' own usage, against the same state as JSON. Below 0, frames cost more.
      - record: job:kernelframe_tokens_saved:ratio_rate5m
        expr: |
          1 - sum by (job) (rate(kernelframe_caller_billed_tokens_total{job="kernelframe", form="billed"}[5m]))
            / sum by (job) (rate(kernelframe_caller_billed_tokens_total{job="kernelframe", form="baseline"}[5m]))
      - record: job_caller_model_form:kernelframe_billed_tokens:increase1h
        expr: sum by (job, caller, model, form) (increase(kernelframe_caller_billed_tokens_total{job="kernelframe"}[1h]))
      - record: job_caller:kernelframe_wasted_keyframes:increase15m
        expr: sum by (job, caller) (increase(kernelframe_caller_frame_traits_total{job="kernelframe", trait="wasted"}[15m]))
      # The server's own faults. A bad request is the caller's, and a drain or an idle close is routine.
      - record: job:kernelframe_errors:rate5m
        expr: sum by (job) (rate(kernelframe_rejections_total{job="kernelframe", cause=~"internal|streams|memory|connections|store"}[5m]))
      - record: job:kernelframe_errors:ratio_rate5m
        expr: |
          job:kernelframe_errors:rate5m
            / (job:kernelframe_errors:rate5m + sum by (job) (rate(kernelframe_frames_total{job="kernelframe"}[5m])))
      - record: job:kernelframe_frame_duration_seconds:p99_5m
        expr: histogram_quantile(0.99, sum by (job, le) (rate(kernelframe_frame_duration_seconds_bucket{job="kernelframe"}[5m])))
      - record: job:kernelframe_streams_used:ratio
        expr: sum by (job) (kernelframe_streams_active{job="kernelframe"}) / sum by (job) (kernelframe_streams_limit{job="kernelframe"})
      - record: job:kernelframe_memory_used:ratio
        expr: sum by (job) (kernelframe_memory_held_bytes{job="kernelframe"}) / sum by (job) (kernelframe_memory_limit_bytes{job="kernelframe"})

  - name: kernelframe.pages
    rules:
      - alert: KernelframeDown
        expr: absent(up{job="kernelframe"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica answers, so agents get no frames.
          runbook: docs/runbook.md#kernelframedown
      - alert: KernelframeErrors
        expr: job:kernelframe_errors:ratio_rate5m > 0.01
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail through the server's fault."
          runbook: docs/runbook.md#kernelframeerrors
      - alert: KernelframeSlowFrames
        expr: job:kernelframe_frame_duration_seconds:p99_5m > 0.25
        for: 10m
        labels: {severity: page}
        annotations:
          summary: The 99th percentile of frame time is {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#kernelframeslowframes
      - alert: KernelframeStreamsSaturated
        expr: job:kernelframe_streams_used:ratio > 0.85
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the replicas' streams are in use."
          runbook: docs/runbook.md#kernelframestreamssaturated
      - alert: KernelframeMemorySaturated
        expr: job:kernelframe_memory_used:ratio > 0.75
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the replicas' memory for streams is in use."
          runbook: docs/runbook.md#kernelframememorysaturated

  - name: kernelframe.tickets
    rules:
      # The second half catches a trip before a replica's first scrape, which increase() cannot see.
      - alert: KernelframeGuardTripped
        expr: |
          sum by (job, guard) (
            increase(kernelframe_guard_trips_total{job="kernelframe"}[1h]) > 0
              or (kernelframe_guard_trips_total{job="kernelframe"} > 0 unless kernelframe_guard_trips_total{job="kernelframe"} offset 1h)
          )
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.guard }} guard refused a draft. Frames are right, but the server has a bug.
          runbook: docs/runbook.md#kernelframeguardtripped
      # The floor keeps out a few short conversations, whose first keyframes have not paid for themselves yet.
      - alert: KernelframeCostsMoreThanJSON
        expr: |
          job_caller_model_form:kernelframe_billed_tokens:increase1h{form="billed"}
            / ignoring (form) (job_caller_model_form:kernelframe_billed_tokens:increase1h{form="baseline"} > 100000) > 1.05
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "On {{ $labels.model }}, {{ $labels.caller }} pays {{ $value | humanizePercentage }} of what its state as JSON would cost."
          runbook: docs/runbook.md#kernelframecostsmorethanjson
      # The floor of 0.1 frames a second keeps a few short conversations from raising these two.
      - alert: KernelframeDeltaShareLow
        expr: job:kernelframe_delta_share:ratio_rate15m < 0.5 and job:kernelframe_conversation_frames:rate15m > 0.1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of frames are deltas.
          runbook: docs/runbook.md#kernelframedeltasharelow
      - alert: KernelframeNotHeldStorm
        expr: job:kernelframe_not_held_share:ratio_rate15m > 0.2 and job:kernelframe_conversation_frames:rate15m > 0.1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of frames are keyframes because the model no longer held the kernel."
          runbook: docs/runbook.md#kernelframenotheldstorm
      # One keyframe after each compaction is normal, and so are a few from short conversations.
      - alert: KernelframeCallerWastesTokens
        expr: |
          job_caller:kernelframe_wasted_keyframes:increase15m
            / sum by (job, caller) (increase(kernelframe_caller_frames_total{job="kernelframe"}[15m])) > 0.3
          and job_caller:kernelframe_wasted_keyframes:increase15m > 10
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the frames of {{ $labels.caller }} are keyframes that it did not ask for."
          runbook: docs/runbook.md#kernelframecallerwastestokens
      - alert: KernelframeReplicaDown
        expr: up{job="kernelframe"} == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/runbook.md#kernelframereplicadown
      - alert: KernelframeCallerAtCap
        expr: sum by (job, caller) (rate(kernelframe_caller_rejections_total{job="kernelframe", cause="caller_streams"}[5m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.caller }} is being refused new streams at its own cap."
          runbook: docs/runbook.md#kernelframecalleratcap
      - alert: KernelframeReloadFailing
        expr: max by (job, files) (kernelframe_reload_failing{job="kernelframe"}) == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The new {{ $labels.files }} files have a fault.
          runbook: docs/runbook.md#kernelframereloadfailing
      - alert: KernelframeCertificateExpiring
        expr: min by (job) (kernelframe_tls_certificate_expiry_timestamp_seconds{job="kernelframe"}) - time() < 7 * 86400
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A replica's certificate ends in {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#kernelframecertificateexpiring
