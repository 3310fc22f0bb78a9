# Add this job to prometheus.yml. Prometheus needs get, list and watch on nodes.
#
# The guard listens on 127.0.0.1 until told otherwise. On each node, first put
#   metrics-address: 0.0.0.0:20259
# in /etc/cri-guard/config.yaml and reload it. The port has no TLS and no authentication.
scrape_configs:
  - job_name: cri-guard
    scrape_interval: 15s
    # Nodes rather than pods: a node whose kubelet is blind stays a target.
    kubernetes_sd_configs:
      - role: node
    relabel_configs:
      # The guard does not run on Windows.
      - source_labels: [__meta_kubernetes_node_label_kubernetes_io_os]
        regex: windows
        action: drop
      - source_labels: [__address__]
        regex: '(.+):\d+'
        replacement: '${1}:20259'
        target_label: __address__
      - source_labels: [__meta_kubernetes_node_name]
        target_label: node
