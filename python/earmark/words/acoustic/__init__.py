"""Acoustic models, their training and their adaptation."""
