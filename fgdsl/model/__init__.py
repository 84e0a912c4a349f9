"""What a model is: alphabets, variables, factor groups and tables."""
