"""What the end-to-end tests need beyond the lab: the product's driver, and fakes for faults."""
