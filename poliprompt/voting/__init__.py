"""The second and third stages: votes, and the judge."""
