"""What a history allows for: the mix of given columns, and a model's metric."""
