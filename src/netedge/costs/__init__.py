"""What trading costs, as a share of equity."""
