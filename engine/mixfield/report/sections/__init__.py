"""The parts of the page: which figures and tables each has, and their captions."""
