"""The grammars of the .fg language, shipped as package data."""
