"""A `Document` for the terminal, in Markdown and as a page. This layer knows no result."""
