"""Out-of-sample scores: from expressions, fitted models and imported predictions."""
