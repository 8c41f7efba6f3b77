global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: copyhound
    # Each name resolves to every container of its stage, so `--scale` needs no change here.
    dns_sd_configs:
      - names: [extract, index, verify]
        type: A
        port: 8751
