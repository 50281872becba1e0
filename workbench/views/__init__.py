"""Charts, static HTML and Markdown."""
