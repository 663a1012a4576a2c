global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  # The rules and the dashboard select this job's name.
  - job_name: kernelframe
    static_configs:
      - targets: ["kernelframe:9464"]
