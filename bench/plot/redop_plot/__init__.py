"""redop-plot: draws redop-bench's results."""
