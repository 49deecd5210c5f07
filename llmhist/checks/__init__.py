"""The CI gate: rules, the shapes of secrets, and findings."""
