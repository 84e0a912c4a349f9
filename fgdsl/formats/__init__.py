"""Model files on disk: other tools' formats and fitted .fg files."""
