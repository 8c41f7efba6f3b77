"""Results as rows, as a web page and as a picture."""
