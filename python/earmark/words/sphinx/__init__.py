"""Readers for the files of CMU Sphinx. They trust no size that a file states."""
