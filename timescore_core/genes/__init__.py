"""Gene identifiers and Gene Ontology."""
