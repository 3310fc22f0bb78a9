"""A real Kubernetes node in private namespaces, for the end-to-end tests and the demo."""
