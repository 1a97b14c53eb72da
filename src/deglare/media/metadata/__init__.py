"""The blocks of metadata that several file formats share. Edits leave every other byte as it was."""
