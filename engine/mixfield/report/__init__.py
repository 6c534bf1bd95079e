"""A campaign's report: its figures, its tables and the page that shows them."""
