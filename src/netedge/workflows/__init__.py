"""A module for each command. Only these chain the stages together."""
