"""The replication report: `report.typ` has the words, and stored results supply every number."""
