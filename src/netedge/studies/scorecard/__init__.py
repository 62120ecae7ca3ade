"""Each strategy from every side, overall and by fold."""
