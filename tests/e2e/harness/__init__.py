"""What the end-to-end tests drive a cluster with. It shares no code with the product."""
