"""The files beside the prices, each read onto the bars and symbols of the panel."""
