"""From a run's labels to findings: scores, audits, estimates, reports and archives."""
