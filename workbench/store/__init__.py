"""A set's folder: cases, versions and runs."""
