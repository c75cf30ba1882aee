"""One module for each editing feature. None of them takes an operator."""
