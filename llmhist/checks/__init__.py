"""The CI gate: rules, the rules file, findings and baselines."""
