"""Figures and a report from records. It reads records and nothing else."""
