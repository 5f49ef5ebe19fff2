"""Language models: text, estimation, mixing and files."""
