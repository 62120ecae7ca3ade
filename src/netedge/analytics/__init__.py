"""What results are made of: the summary, trades, predictions, attribution and feature screening."""
