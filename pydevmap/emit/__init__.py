"""Write decisions as headers, annotated source and HTML."""
