"""Text files and workbooks become points."""
