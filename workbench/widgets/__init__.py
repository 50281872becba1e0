"""Notebook panels, built around one grid."""
