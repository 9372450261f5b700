"""The bundled tables, and the files that are downloaded because they may not be bundled."""
