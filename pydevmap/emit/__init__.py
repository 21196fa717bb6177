"""Decisions into and out of builds: records, headers, source annotations and reports."""
