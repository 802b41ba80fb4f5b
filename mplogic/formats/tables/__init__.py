"""Tabular formats: truth tables and sample data in CSV, Markdown, LaTeX, workbooks and `.truth` files."""
