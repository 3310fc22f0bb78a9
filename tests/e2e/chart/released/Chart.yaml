# The first release: its default values, and what it made of them as cri-guard in kube-system.
# Upgrades are tested from this, so it must not follow the chart.
apiVersion: v2
name: cri-guard
version: 0.1.0
