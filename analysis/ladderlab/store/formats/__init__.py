"""Other tools' trace files, in and out (docs/import-export.md). Each format is one module."""
